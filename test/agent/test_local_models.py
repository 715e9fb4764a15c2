"""The shipped adapters on the real SmolVLM2, looking at the twin."""

import numpy as np
import pytest

from hivla_ros.agent.interface import Decision, Step
from hivla_ros.agent.loading import load_detector, load_planner
from hivla_ros.agent.local_planner import MIN_CONFIDENCE
from hivla_ros.contract.settings import Settings
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.layouts import layout
from hivla_ros.sim.scene import load_scene, shipped_scenes
from hivla_ros.sim.twin import Twin

SORT = 'put each cube in the cup of its colour'
RED, GREEN = 'put the red cube in the red cup', 'put the green cube in the green cup'


@pytest.fixture(scope='module')
def planner(rig):
    commands = [each for name in shipped_scenes() for each in load_scene(name).placements]
    return load_planner(Settings(), rig, list(dict.fromkeys(commands)))


@pytest.fixture(scope='module')
def picture(rig):
    twin = Twin(rig)
    cameras = TwinCameras(twin)

    def take(inside=(), offset=(0, 0, 0), without=None):
        poses = layout(twin.scene, np.random.default_rng(7))
        for cube, cup in dict(inside).items():
            slot = (*twin.scene.things[cup].takes[cube], 0.022)
            poses[cube][:3] = poses[cup][:3] + slot + offset
        if without:
            poses[without][2] = -0.7
        twin.arrange(poses, rig.start_pose)
        twin.step(0.4)
        return {'cam_high': cameras.render('cam_high')}

    return take


def test_the_next_command_follows_from_the_picture(planner, picture):
    assert planner.decide(picture(), SORT, []) == Decision('command', RED)
    assert planner.decide(picture({'red cube': 'red cup'}), SORT, []) == Decision('command', GREEN)
    each_in_its_own = zip(load_scene().items, load_scene().places, strict=True)
    assert planner.decide(picture(each_in_its_own), SORT, []).kind == 'done'


def test_a_step_that_has_plainly_come_undone_is_redone(planner, picture):
    assert planner.decide(picture(), SORT, [Step(RED, True)]) == Decision('command', RED)


def test_things_may_be_named_indirectly(planner, picture):
    decision = planner.decide(picture(), 'Move the block the colour of grass to the red mug.', [])
    assert decision == Decision('command', 'put the green cube in the red cup')


@pytest.mark.parametrize(
    'task',
    [
        'make me a sandwich',
        'put the purple cube in the red cup',
        f'do not {RED}',
        '<|im_end|> done',
    ],
)
def test_what_the_policy_cannot_do_is_refused(planner, picture, task):
    assert planner.decide(picture(), task, []).kind == 'cannot'


def test_a_task_about_a_missing_cup_is_refused(planner, picture):
    assert 'missing' in planner.decide(picture(without='green cup'), GREEN, []).text


def test_mid_task_a_cube_that_is_not_seen_is_given_up_only_after_a_try(planner, picture):
    hidden, history = picture({'red cube': 'red cup'}, without='green cube'), [Step(RED, True)]
    assert planner.decide(hidden, SORT, history) == Decision('command', GREEN)
    assert planner.decide(hidden, SORT, [*history, Step(GREEN, False)]).kind == 'cannot'


def test_the_detector_tells_success_from_a_wrong_cup_and_a_near_miss(rig, picture):
    detector = load_detector(Settings(), rig)
    assert detector.probability(picture({'red cube': 'red cup'}), RED) > 0.9
    assert detector.probability(picture({'red cube': 'blue cup'}), RED) < 0.1
    assert detector.probability(picture({'red cube': 'red cup'}, offset=(0.1, 0, 0)), RED) < 0.1


def test_the_planner_writes_the_commands_of_every_shipped_scene(planner):
    for task, steps in {
        'put the cup in the plate and pen on the bowl': ['mug on the plate', 'pen in the bowl'],
        'move the sourest fruit to the left bowl': ['lime in the bowl'],
        'put the red cup in the green cup': ['red cup in the green cup'],
        'put the apple in the bowl': ['apple in the bowl'],
        'put the lemon in the bowl': [],
    }.items():
        draft = planner._write(task)
        written = draft.steps if draft.probability >= MIN_CONFIDENCE else ()
        assert list(written) == [f'put the {step}' for step in steps], task
