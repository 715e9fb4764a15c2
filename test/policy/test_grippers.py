import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.contract.errors import BadInputError
from hivla_ros.policy.grippers import Grippers
from hivla_ros.rig.description import Gripper

STOCK, MODIFIED = Gripper(closed=0.6197, open=1.6214), Gripper(closed=1.5, open=2.487)
ENDS = {
    'ros1': (0, 1),
    'main': (-0.08, 1.33),
    '2.0': (41.4, 113.5),
    '0..1': (0, 1),
    '100..0': (100, 0),
    '-0.62..1.49': (-0.62, 1.49),
}


def grippers(units, stops=STOCK):
    return Grippers(units, ['waist', 'gripper'], {'gripper': stops})


@pytest.mark.parametrize('stops', [STOCK, MODIFIED])
@pytest.mark.parametrize('units', ENDS)
def test_closed_and_open_read_as_they_do_in_the_stack_that_made_the_data(units, stops):
    read = [grippers(units, stops).state_from_rig([0.3, end]) for end in (stops.closed, stops.open)]
    assert [state[1] for state in read] == pytest.approx(ENDS[units], abs=0.01, rel=0.001)
    assert read[0][0] == 0.3


def test_actions_go_to_this_rigs_stops_and_no_further():
    rows = np.array([[9, -0.62], [9, 1.49], [9, 2.0], [9, np.inf]])
    found = grippers('-0.62..1.49', MODIFIED).actions_to_rig(rows)
    assert found[:3].tolist() == [[9, 1.5], [9, 2.487], [9, 2.487]] and np.isnan(found[3, 1])


@given(st.sampled_from([*ENDS, 'pi0', 'servo_angle']), st.floats(0, 0.9))
def test_each_conversion_has_its_inverse(units, opening):
    convert, joints = grippers(units, MODIFIED), np.array([0.1, MODIFIED.angle(opening)])
    assert convert.state_to_rig(convert.state_from_rig(joints)) == pytest.approx(joints, abs=1e-4)
    assert convert.actions_to_rig(convert.actions_from_rig([joints]))[0] == pytest.approx(joints)


@pytest.mark.parametrize('units', ['', 'normal', '1..1', '0..nan', '0..inf', '0..1..2'])
def test_unknown_units_are_refused(units):
    with pytest.raises(BadInputError, match='Choose servo_angle'):
        grippers(units)
