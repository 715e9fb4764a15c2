"""The short form of `hivla bench soak`: each kind of fault, several at a time."""

from hivla_ros.contract.settings import make_settings
from hivla_ros.evaluation.bench_soak import soak
from hivla_ros.evaluation.soak.plan import Blow

PLAN = [
    [Blow('kill', 'planner'), Blow('kill', 'arms'), Blow('clock', step=-3600)],
    [Blow('freeze', 'controller', 0.5), Blow('camera', 'cam_low'), Blow('kill', 'recorder')],
    [Blow('disk', 'recorder', 1.5), Blow('server', 'detector'), Blow('hogs')],
]


def test_each_kind_of_fault_is_recovered_by_resume_within_limits_and_with_no_episode_lost():
    result = soak(make_settings({'policy': 'expert'}), lambda _: PLAN)
    assert result['problems'] == []
    assert result['restarts'] >= 3 and result['tasks']['failed'] >= 2 and result['tasks']['done']
    assert result['motor_commands'] > 200 and sum(result['episodes'].values()) >= 4
    assert result['pictures']['sent'] >= result['pictures']['received'] > 100
