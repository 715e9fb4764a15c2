import pytest
from rclpy.qos import ReliabilityPolicy

from hivla_ros.contract import topics
from hivla_ros.nodes.base import _qos

ALL = [topic for topic in vars(topics).values() if isinstance(topic, topics.Topic)]
MUST_ARRIVE = (
    topics.TASK, topics.SUBGOAL, topics.ACTION_CHUNK, topics.EXECUTION, topics.FAULT, topics.STATUS,
    topics.SIM_JOINT_COMMAND, topics.SIM_LEADER_COMMAND,
)  # fmt: skip


def is_reliable(topic, subscribing=True, depth=0):
    return _qos(topic, subscribing, depth).reliability == ReliabilityPolicy.RELIABLE


def test_every_writer_is_reliable_and_so_is_each_reader_of_what_is_not_soon_repeated():
    assert all(is_reliable(topic, subscribing=False) for topic in ALL)
    assert all(is_reliable(topic, depth=1) for topic in MUST_ARRIVE)


@pytest.mark.parametrize('topic', [topics.JOINT_STATES, topics.CAMERA_INFO.of('top')])
def test_a_stream_is_acknowledged_only_by_a_reader_that_keeps_all_of_it(topic):
    assert not is_reliable(topic, depth=1) and is_reliable(topic, depth=200)
