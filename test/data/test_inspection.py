import dataclasses

import numpy as np
import pytest
from small_dataset import aloha_episode, motion, picture

from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.exporting import export
from hivla_ros.data.inspection import find_warnings, sample_for_pictures
from hivla_ros.data.pictures import Footage

ROWS = 150
GOOD = [aloha_episode(index, ROWS) for index in range(3)]
STATES, ACTIONS = motion(2, ROWS)
GRID = np.arange(ROWS) / 50


def edited(values, where, value):
    copy = values.copy()
    copy[where] = value
    return copy


def showing(pictures):
    return Footage({**GOOD[2].frames.sources, 'cam_high': lambda: iter(pictures)})


def test_good_episodes_get_no_warning():
    assert find_warnings(GOOD, GOOD) == []


@pytest.mark.parametrize(
    ('changes', 'expected'),
    [
        ({'states': edited(STATES, (9, 1), np.nan)}, 'left_shoulder is not finite at frame 9'),
        ({'actions': edited(ACTIONS, (9, 7), 2.0)}, 'action jumps in one step'),
        ({'states': edited(STATES, (9, 0), -np.pi)}, 'failed bus read'),
        ({'actions': STATES}, 'copy of the states'),
        ({'actions': ACTIONS + 1}, 'does not follow'),
        ({'actions': edited(ACTIONS, slice(120), ACTIONS[120])}, 'long pause'),
        ({'actions': edited(ACTIONS, slice(None), ACTIONS[0])}, 'Nothing moves'),
        ({'states': GOOD[0].states, 'actions': GOOD[0].actions}, 'copy of another episode'),
        ({'tasks': [''] * ROWS}, 'no task text'),
        ({'rate': 30.0}, 'in its rate'),
        ({'capture_times': {'joints': GRID * 50 / 35}}, 'not the stated 50 Hz'),
        ({'capture_times': {'cam_high': GRID // 0.15 * 0.15}}, 'cam_high are repeated'),
        ({'capture_times': {'cam_high': edited(GRID, slice(9, 30), GRID[9])}}, 'gap in cam_high'),
        ({'frames': showing([picture(0, 0)] * ROWS)}, 'cam_high is frozen'),
        ({'frames': showing([np.zeros((48, 64, 3), np.uint8)] * ROWS)}, 'cam_high is blank'),
        ({'frames': showing([picture(0, 0)] * 9)}, '9 pictures from cam_high'),
        ({'warnings': ['The recorder said so.']}, 'The recorder said so.'),
    ],
)
def test_a_spoilt_episode_is_named_with_its_fault(changes, expected):
    spoilt = dataclasses.replace(GOOD[2], **changes)
    warnings = find_warnings([*GOOD[:2], spoilt], [spoilt])
    assert [text for text in warnings if expected in text and 'take_2' in text], warnings


def test_a_frozen_camera_shows_through_a_video(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    export([dataclasses.replace(GOOD[2], frames=showing([noise] * ROWS))], tmp_path / 'out')
    episodes = open_dataset(tmp_path / 'out')
    [warning] = find_warnings(episodes, episodes)
    assert 'cam_high is frozen' in warning


def test_the_sample_of_a_large_dataset_is_small_and_spread():
    episodes = [dataclasses.replace(GOOD[0], name=str(index)) for index in range(1000)]
    names = [episode.name for episode in sample_for_pictures(episodes)]
    assert (len(names), names[0], names[-1]) == (10, '0', '999')
