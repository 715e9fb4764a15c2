import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.contract.errors import BadInputError
from hivla_ros.rig import calibration
from hivla_ros.rig.files import load_rig, rig_text
from hivla_ros.rig.kinematics import GRASP_DEPTH, PlanarKinematics

NOMINAL = load_rig('stationary')
MARKS = np.array([(0, 0, 0), (0, 0, 0), (0.15, 0, 0), (0.05, 0.18, 0)])


def operator(true_rig, pitches=(1.55, 0.8, 1.2, 1.2), slip=(0, 0, 0)):
    """Answers with the poses, in encoder counts, in which the true arms touch the marks."""
    poses = []
    for index, arm in enumerate(true_rig.arms.values()):
        kinematics = PlanarKinematics(arm)
        kinematics._hand += arm.fingertip - GRASP_DEPTH
        marks = MARKS + np.outer([0, 0, 0, index], slip)
        for angles in (*kinematics.inverse(np.c_[marks, pitches]), np.zeros(6)):
            poses.append(true_rig.parked_pose)
            poses[-1][7 * index : 7 * index + 6] = np.round(angles / 0.001534) * 0.001534
    answers = iter(poses)
    return lambda text: next(answers)


small = st.floats(-0.03, 0.03)


@given(st.tuples(small, small, small), st.floats(-0.3, 0.3), st.floats(0.12, 0.17))
def test_a_touch_off_finds_the_bases_and_the_fingertips(shift, turn, fingertip):
    changes = {
        side: {
            'position': np.add(arm.position, shift).tolist(),
            'yaw': arm.yaw - turn,
            'fingertip': fingertip,
        }
        for side, arm in NOMINAL.arms.items()
    }
    true_rig = calibration.revised(NOMINAL, 'arms', changes)
    before = calibration.revised(NOMINAL, 'cameras', {'cam_high': {'measured': True}})
    found = calibration.touch_off(before, operator(true_rig))
    assert not found.cameras['cam_high'].measured
    for arm, truth in zip(found.arms.values(), true_rig.arms.values(), strict=True):
        assert arm.position == pytest.approx(truth.position, abs=0.004) and arm.measured
        assert abs(np.angle(np.exp(1j * (arm.yaw - truth.yaw)))) < 0.01
        assert arm.fingertip == pytest.approx(fingertip, abs=0.002)


@pytest.mark.parametrize(
    ('clumsiness', 'message'),
    [
        ({'pitches': (1.5, 1.4, 1.2, 1.2)}, 'slanted too little'),
        ({'slip': (0, 0.03, 0)}, "other arm's touches"),
        ({'slip': (0, 0, 0.02)}, 'a level table'),
    ],
)
def test_a_clumsy_touch_off_is_refused(clumsiness, message):
    with pytest.raises(BadInputError, match=message):
        calibration.touch_off(NOMINAL, operator(NOMINAL, **clumsiness))


def test_measured_end_stops_are_saved_and_read_back(tmp_path):
    readings = iter([np.full(14, 1.5), np.full(14, 2.487), np.full(14, 0.3), np.full(14, -0.6)])
    rig = calibration.measure_grippers(NOMINAL, lambda _: next(readings))
    rig = calibration.measure_grippers(rig, lambda _: next(readings), leaders=True)
    (tmp_path / 'rig.yaml').write_text(rig_text(rig))
    assert load_rig(str(tmp_path / 'rig.yaml')) == rig
    assert (
        rig.limits['right_gripper'] == (1.5, 2.487) and rig.arms['left'].leader.gripper.open == -0.6
    )
    with pytest.raises(BadInputError, match='moved only'):
        calibration.measure_grippers(NOMINAL, lambda _: np.ones(14))
