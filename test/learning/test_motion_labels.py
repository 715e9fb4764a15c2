from dataclasses import replace

import numpy as np

from hivla_ros.data.episode import Episode
from hivla_ros.evaluation import gym_world
from hivla_ros.evaluation.gym_expert import plan_transfer
from hivla_ros.learning.motion_labels import MotionLabels, can_label, work_area
from hivla_ros.policy.manifest import View
from hivla_ros.rig.projection import Projection
from hivla_ros.sim.expert import ScriptedExpert
from hivla_ros.sim.tasks import PLACEMENTS
from hivla_ros.sim.twin import Twin

CAMERAS = {'cam_high': (640, 480)}


def demonstration(rig, seed):
    twin, rows = Twin(rig, seed), []
    cube, cup = twin.position('red cube'), twin.position('blue cup')
    for _ in range(125):
        action = ScriptedExpert(twin).plan(PLACEMENTS['put the red cube in the blue cup']).chunk[2]
        rows.append((twin.joints, action))
        twin.command(action)
        twin.step(twin.time + 0.04)
    states, actions = np.moveaxis(rows, 1, 0)
    episode = Episode('e', 25, rig.joints, CAMERAS, ['t'] * 125, states, actions, list, rig=rig)
    return replace(episode, simulated=True), cube, cup


def test_the_motion_alone_shows_where_the_cube_and_the_cup_were(rig):
    episode, cube, cup = demonstration(rig, 1)
    labels = MotionLabels(episode)
    assert can_label([episode]) and np.linalg.norm(labels.places[0, 0] - cube) < 0.015
    assert np.linalg.norm((labels.places[0, 1] - cup)[:2]) < 0.04
    view = work_area([labels], 'cam_high', (640, 480))
    truth = view.fractions(Projection(rig).pixels('cam_high', episode.states[0], cube[None]))
    columns = labels.columns({'cam_high': view})
    assert view.crop[2] < 400 and np.abs(columns['points'][0, 0, 0] - truth).max() < 0.04
    assert np.isfinite(columns['points'][:, 0, 1]).all()
    assert sorted(set(columns['phases'].ravel())) == [0, 1, 2]


def test_an_episode_with_no_grasp_or_no_trusted_pose_gets_no_such_labels(rig):
    episode, *_ = demonstration(rig, 1)
    cameras = {'cam_high': rig.cameras['cam_high'].model_copy(update={'position': None})}
    unplaced = replace(episode, rig=rig.model_copy(update={'cameras': cameras}))
    for doubted in (unplaced, replace(episode, simulated=False)):
        labels, whole = MotionLabels(doubted), View(size=(640, 480), crop=(0, 0, 640, 480))
        assert can_label([doubted]) and not can_label([episode, doubted])
        assert work_area([MotionLabels(episode), labels], 'cam_high', (640, 480)) == whole
        assert 'points' not in labels.columns({'cam_high': whole})
    assert not can_label([episode, replace(episode, actions=episode.actions[:1].repeat(125, 0))])
    assert not can_label([replace(episode, rig=None)])


def test_a_thing_that_is_handed_over_or_kept_in_hand_has_no_goal_to_point_at():
    actions, rig = plan_transfer((0.1, 0.5)), gym_world.RIG
    states = actions.copy()
    states[100:, [6, 13]] = states[100:, [6, 13]].clip(0.6)  # The cube stops the fingers.
    cameras, tasks = {'top': (640, 480)}, ['t'] * len(actions)
    episode = Episode('e', 50, rig.joints, cameras, tasks, states, actions, list, rig=rig)
    view = View(size=(640, 480), crop=(0, 0, 640, 480))
    points = MotionLabels(replace(episode, simulated=True)).columns({'top': view})['points']
    assert np.isnan(points[:, 0, 1]).all() and np.isfinite(points[:, 0, [0, 2]]).all()
