import logging

import numpy as np
import pytest
from small_dataset import aloha_episode
from small_lab import lamp_episode

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.labels import Labels, Subtask
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.recorded_policy import prepare


def test_a_chunk_holds_its_last_action_before_a_failure_and_at_the_end(tmp_path, caplog):
    caplog.set_level(logging.INFO, 'hivla_ros')
    episode = aloha_episode(0, 12)
    labels = Labels('', [Subtask(0, 5), Subtask(5, 8, succeeded=False), Subtask(8, 12)])
    recipe = Recipe(stride=2, chunk_seconds=4 / episode.rate)
    _, table = prepare([episode], [labels], 'data', recipe, Run(tmp_path))
    rows = [[0, 1, 2, 3], [2, 3, 4, 4], [4, 4, 4, 4], [8, 9, 10, 11], [10, 11, 11, 11]]
    assert len(np.unique(episode.actions, axis=0)) == 12
    assert np.allclose(table.columns['chunk'], episode.actions[rows])
    assert 'only wordings and verdicts' in caplog.text


def test_more_cameras_than_a_policy_takes_are_refused_before_any_is_decoded(tmp_path):
    episode = lamp_episode(cameras={f'cam_{number}': (64, 48) for number in range(17)})
    with pytest.raises(BadInputError, match='17 cameras, and a policy takes up to 16'):
        prepare([episode], [None], 'data', Recipe(), Run(tmp_path))
