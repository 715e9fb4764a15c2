"""The shipped detector, on the real SmolVLM2, in each of the shipped scenes."""

import numpy as np
import pytest

from hivla_ros.agent.loading import load_detector
from hivla_ros.contract.settings import Settings
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.layouts import layout, put_inside
from hivla_ros.sim.scene import load_scene, shipped_scenes
from hivla_ros.sim.twin import Twin


@pytest.fixture(scope='module')
def detector(rig):
    return load_detector(Settings(), rig)


@pytest.mark.parametrize('name', shipped_scenes())
def test_it_tells_what_is_done_what_is_to_do_and_what_is_not_on_this_table(rig, detector, name):
    twin = Twin(rig, scene=load_scene(name))
    scene, cameras = twin.scene, TwinCameras(twin)
    poses = layout(scene, np.random.default_rng(5))

    def answers(commands):
        twin.arrange(poses, rig.start_pose)
        twin.step(0.5)
        return detector.check({'cam_high': cameras.render('cam_high')}, commands)

    own = [step.command for step in scene.trained_placements]
    others = {s.command for each in shipped_scenes() for s in load_scene(each).trained_placements}
    foreign = sorted(others - set(scene.placements))
    assert min(answer.no for answer in answers(own)) > 0.8
    assert min(answer.cannot for answer in answers(foreign)) > 0.8
    steps = [scene.placement(*pair) for pair in list(scene.tasks.values())[1].steps]
    for step in steps:
        put_inside(scene, poses, step.item, step.container)
    done = {command for command, seen in zip(own, answers(own), strict=True) if seen.yes > 0.8}
    assert done == {step.command for step in steps}


def test_it_is_uncertain_of_a_command_that_it_has_not_learnt(detector):
    blank = {'cam_high': np.zeros((480, 640, 3), np.uint8)}
    strange, known = detector.check(blank, ['fold the towel', 'Put the pen in the bowl!'])
    assert strange == (0.5, 0.5, 0) and known.yes < 0.1
