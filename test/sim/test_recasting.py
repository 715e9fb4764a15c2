import random

import numpy as np
import pytest

from hivla_ros.sim.layouts import layout
from hivla_ros.sim.lessons import held_out_pairs
from hivla_ros.sim.practice import practise
from hivla_ros.sim.recasting import Recaster, errand
from hivla_ros.sim.scene import load_scene, shipped_scenes
from hivla_ros.sim.twin import Twin

SCENES = [load_scene(name) for name in shipped_scenes()]


def pairs(scenes):
    return {(step.item, step.container) for scene in scenes for step in scene.placements.values()}


@pytest.fixture(scope='module')
def recast(rig):
    recaster, rng = Recaster(rig, SCENES), random.Random(1)
    return [recaster.recast(scene, rng) for scene in 4 * SCENES]


def test_things_meet_new_partners_but_never_a_held_out_one(recast):
    assert len(pairs(recast) - pairs(SCENES)) > 10
    assert not pairs(recast) & held_out_pairs(SCENES)


def test_the_steps_of_an_errand_share_no_thing(recast):
    errands = [errand(scene, random.Random(seed)) for scene in recast for seed in range(5)]
    assert {len(steps) for steps in errands} == {1, 2}
    for steps in errands:
        assert len({name for step in steps for name in (step.item, step.container)}) == 2 * len(
            steps
        )


def test_the_expert_can_work_in_a_recast_scene(rig, recast):
    rng, done = np.random.default_rng(0), 0
    for scene in recast[:6]:
        twin, step = Twin(rig, scene=scene), scene.trained_placements[0]
        list(practise(twin, layout(scene, rng), rng, steps=[step]))
        done += twin.placed().get(step.item) == step.container
    assert done >= 4  # Practice shakes the arms, and knocks things from the grip.
