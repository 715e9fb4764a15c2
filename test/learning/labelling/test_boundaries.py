from dataclasses import replace

import numpy as np
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivla_ros.data.conventions import aloha_joints
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.episode import Episode
from hivla_ros.learning.labelling.boundaries import is_empty_handed
from hivla_ros.learning.labelling.grips import Grips
from hivla_ros.learning.labelling.labeller import Labeller

TASK = 'put the red cube in the blue cup'


def episode(*stages, task=TASK, scale=1.0, offset=0.0):
    """Each stage lasts a second: the gripper's command, and the width of what stops it."""
    told, widths = np.repeat(stages, 50, 0).T
    measured = [max(told[0], widths[0])]
    for goal in np.maximum(told, widths)[1:]:
        measured.append(measured[-1] + np.clip(goal - measured[-1], -0.1, 0.1))
    arm = np.linspace(0, 1, len(told))
    states, actions = (np.c_[arm, offset + scale * np.array(v)] for v in (measured, told))
    return Episode(
        'e', 50, ['lift', 'gripper'], {}, [task] * len(told), states, actions, list, task=task
    )


def begin(made, **options):
    return Labeller(Grips([made]), **options).begin(made)


def events(made):
    return [(event.kind, round(event.frame / 50)) for event in begin(made).events]


OPEN, EMPTY, HELD = (1, 0), (0, 0), (0, 0.5)


@settings(max_examples=25)
@given(st.floats(1e-3, 1e3), st.sampled_from([-1, 1]), st.floats(-100, 100))
def test_events_are_found_in_any_units_and_an_empty_grasp_is_none(size, sign, offset):
    made = episode(OPEN, EMPTY, OPEN, HELD, OPEN, EMPTY, scale=size * sign, offset=offset)
    assert events(made) == [('pick', 3), ('place', 4)]


def test_a_slip_a_full_hand_and_a_thin_thing():
    assert events(episode(OPEN, HELD, EMPTY, OPEN)) == [('pick', 1), ('drop', 2)]
    assert events(episode(HELD, OPEN, EMPTY, OPEN)) == [('place', 1)]
    assert events(episode(OPEN, EMPTY, OPEN)) == [('pick', 1), ('place', 2)]
    assert events(episode(OPEN, HELD, (0, 0.7), OPEN)) == [('pick', 1), ('place', 3)]


def test_the_tasks_words_are_handed_out_only_if_the_grippers_did_just_that():
    once, twice = (OPEN, HELD, OPEN), (OPEN, HELD, OPEN, HELD, OPEN)
    commands = [subtask.command for subtask in begin(episode(*once)).subtasks]
    assert commands == ['pick up the red cube', TASK, '']
    assert not any(subtask.command for subtask in begin(episode(*twice)).subtasks)
    other = 'put the pen on the book'
    assert begin(episode(*twice, task=f'{TASK}, then {other}'), split='carries').plan == [
        TASK,
        other,
    ]
    assert begin(episode(*twice, task=f'{TASK} and {other}'), split='carries').plan == []


def test_the_hand_is_empty_before_a_pick_and_after_a_placement():
    found = begin(episode(HELD, OPEN, HELD, OPEN)).events
    assert [is_empty_handed(f, found) for f in (25, 75, 125, 175)] == [False, True, False, True]


def test_marks_beat_events_and_a_number_is_no_command():
    marks = [''] * 2 + ['reach'] * 28 + ['subtask 2'] * 120
    labels = begin(replace(episode(OPEN, HELD, OPEN), subtasks=marks))
    assert [(s.start, s.end, s.command) for s in labels.subtasks] == [
        (0, 30, 'reach'),
        (30, 150, ''),
    ]


def test_with_a_still_gripper_pauses_divide_the_motion():
    made = episode(*[OPEN] * 5)
    made.states[:, 0] = np.interp(range(250), [25, 75, 125, 200], [0, 1, 1, 0])
    made.states[:, 1] += np.random.default_rng(0).normal(0, 1e-3, 250)
    assert [subtask.start for subtask in begin(made).subtasks] == pytest.approx([0, 100], abs=2)


@pytest.mark.parametrize('rows', [1, 2, 40])
def test_a_short_or_motionless_episode_is_one_subtask(rows):
    still = np.zeros((rows, 2))
    assert begin(replace(episode(OPEN), states=still, actions=still)).plan == [TASK]


def test_a_persons_handovers_are_found(real_data):
    """The cube twists in these grips and pries the fingers apart, which is no release."""
    [path] = (real_data / 'aloha-sim-transfer-cube-50-episodes').glob('*.arrow')
    table = pyarrow.ipc.open_stream(path).read_all()
    states, actions = (
        np.reshape(table[name].to_pylist(), (50, 400, 14))
        for name in ('observation.state', 'action')
    )
    joints = aloha_joints('left', 'right')
    episodes = [
        Episode('e', 50, joints, {}, [], s, a, list) for s, a in zip(states, actions, strict=True)
    ]
    grips = Grips(episodes)
    found = [sorted((event.arm, event.kind) for event in grips.events(e)) for e in episodes]
    assert found.count([('left', 'pick'), ('right', 'pick'), ('right', 'place')]) >= 45


def test_a_real_robot_with_unnamed_joints(real_data):
    episodes = open_dataset(real_data / 'reachy2-v30')
    labeller = Labeller(Grips(episodes, ['joint_7', 'joint_15']))
    for each in episodes:
        assert [event.kind for event in labeller.begin(each).events] == ['pick', 'place']
