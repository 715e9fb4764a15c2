from dataclasses import replace

import numpy as np
from small_checkpoints import STORED

from hivla_ros.evaluation.side_by_side import range_from_pictures, shortfalls
from hivla_ros.policy.foreign.samples import made_up
from hivla_ros.policy.foreign.staged import open_network


def test_neither_noise_nor_joints_count_towards_the_range():
    network = open_network(STORED / 'smolvla/exported', 'onnxruntime', 1)
    seen, radians = made_up(network.manifest, 3), np.ones(14)
    assert range_from_pictures(network, seen, radians) > 0
    same_pictures = [replace(one, images=seen[0].images) for one in seen]
    assert range_from_pictures(network, same_pictures, radians) == 0


def test_a_policy_that_ignores_its_pictures_cannot_pass():
    assert not shortfalls(is_fast=True, error=0.005, moved=1.0, others=0.0)
    [shortfall] = shortfalls(is_fast=True, error=0.005, moved=0.08, others=0.0)
    assert 'pictures' in shortfall
    assert len(shortfalls(is_fast=False, error=float('nan'), moved=0.08, others=0.5)) == 4
