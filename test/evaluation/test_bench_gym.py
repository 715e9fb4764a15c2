import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import PRETRAINED, make_settings
from hivla_ros.data.datasets import open_dataset
from hivla_ros.evaluation import bench_gym
from hivla_ros.evaluation.gym_demonstrations import PICTURE_EVERY, record_demonstrations
from hivla_ros.evaluation.gym_expert import plan_transfer
from hivla_ros.evaluation.gym_trials import Trial, run_trial, same_episode
from hivla_ros.evaluation.gym_world import CAMERA, RIG, TASK, Step, open_world
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.projection import Projection

LEFT = [f'vx300s_left/10_{side}_gripper_finger' for side in ('left', 'right')]
BOTH = [*LEFT, 'vx300s_right/10_left_gripper_finger']


def python_with(folder, source):
    (folder / 'gymnasium.py').write_text(source)
    python = folder / 'python'
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{folder}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    return python


@pytest.fixture(scope='module')
def world(tmp_path_factory):
    source = (Path(__file__).parents[1] / 'gymnasium_stand_in.py').read_text()
    with open_world(python_with(tmp_path_factory.mktemp('gym'), source)) as opened:
        yield opened


class Scripted:
    """A world whose rewards are fixed beforehand, as {first step: (reward, touching)}."""

    def __init__(self, changes, shade=0):
        self.changes, self.picture = {0: (0, ['table']), **changes}, np.full((2, 2, 3), shade)

    def reset(self, seed):
        self.count = 0
        return self.step(), self.picture

    def play(self, actions):
        return [self.step() for _ in actions], self.picture

    def step(self):
        reward, touching = self.changes[max(at for at in self.changes if at <= self.count)]
        self.count += 1
        return Step([0.0] * 14, reward, self.count > 300, [0.1, 0.5, 0.02], touching)


class Replaying:
    def __init__(self, actions, length=40):
        self.actions, self.length, self.seen = actions, length, []

    def infer(self, observation):
        first = len(self.seen) * min(self.length, 25)
        self.seen.append(observation)
        return np.take(self.actions, range(first, first + self.length), 0, mode='clip')


@pytest.mark.parametrize('length', [7, 40])
@pytest.mark.parametrize(
    ('changes', 'trial'),
    [
        ({100: (2, [])}, Trial(2)),
        ({100: (2, []), 301: (4, LEFT)}, Trial(2)),
        ({300: (4, LEFT)}, Trial(4, True, True)),
        ({200: (4, BOTH)}, Trial(4, True, False)),
        ({200: (4, BOTH), 250: (0, ['table'])}, Trial(4, False, False)),
        ({200: (4, LEFT), 251: (0, ['table'])}, Trial(4, True, True)),
    ],
)
def test_the_reward_decides_in_time_and_the_hold_is_read_a_second_later(changes, trial, length):
    assert run_trial(Scripted(changes), Replaying(np.zeros((1, 14)), length), 0) == trial


def test_the_policy_gets_a_fresh_picture_and_the_joints_and_nothing_else_is_drawn(world):
    actions = plan_transfer((0.1, 0.5))
    policy = Replaying(actions)
    assert run_trial(world, policy, 0) == Trial(4, True, True)
    for count, seen in enumerate(policy.seen[1:11], 1):
        assert list(seen.images) == [CAMERA] and seen.command == TASK
        assert seen.images[CAMERA][0, 0, :2].tolist() == [count + 1, 25 * count]
        assert np.array_equal(seen.joints, actions[25 * count - 1])


def test_any_difference_from_the_plain_environment_shows():
    assert same_episode(Scripted({}), Scripted({}), 0)
    assert not same_episode(Scripted({}), Scripted({300: (1, [])}), 0)
    assert not same_episode(Scripted({}), Scripted({}, shade=1), 0)


def test_a_demonstration_pairs_each_action_with_what_was_seen_before_it(world, tmp_path):
    record_demonstrations(world, [7], tmp_path / 'demos')
    (episode,) = open_dataset(tmp_path / 'demos')
    assert (episode.rig, episode.rate, episode.task, episode.extras) == (RIG, 50, TASK, {})
    assert np.allclose(episode.actions, plan_transfer((0.1, 0.457))[: len(episode)], atol=1e-6)
    assert np.allclose(episode.states[1:], episode.actions[:-1], atol=1e-6)
    for row, images in zip(range(30), episode.frames(), strict=False):
        assert abs(int(images[CAMERA][99, 99, 1]) - row // PICTURE_EVERY * PICTURE_EVERY) <= 1


@given(st.floats(0, 0.2), st.floats(0.4, 0.6))
def test_the_expert_shuts_its_hand_at_the_cube_smoothly_and_within_limits(x, y):
    actions = plan_transfer((x, y))
    lowest, highest = np.array(list(RIG.limits.values())).T
    assert ((actions >= lowest) & (actions <= highest)).all()
    assert np.abs(np.diff(actions, axis=0)).max() < 0.06
    shutting = np.flatnonzero(np.diff(actions[:, 13]) < 0)[0]
    assert np.linalg.norm(Chain(RIG).fingertips(actions[shutting])[1] - (x, y, 0.02)) < 0.015


def test_the_rig_projects_the_cube_to_where_gym_aloha_drew_it():
    pixel = Projection(RIG).pixels(CAMERA, RIG.start_pose, np.array([[0.0872, 0.4052, 0.05]]))
    assert np.abs(pixel - (354.5, 317.0)).max() < 1


def test_a_missing_or_broken_gym_aloha_and_another_rigs_policy_are_refused(tmp_path):
    def bench(python, **more):
        bench_gym.bench(make_settings({'foreign.gym_python': str(python), **more}), 1)

    with pytest.raises(BadInputError, match='make gym-aloha'):
        bench(tmp_path / 'none')
    python = python_with(tmp_path, 'raise ImportError("no mujoco")')
    with pytest.raises(BadInputError, match='needs a camera cam_high'):
        bench(python, policy=str(PRETRAINED / 'policy'))
    with pytest.raises(BadInputError, match='gym-aloha failed.*no mujoco'), open_world(python) as w:
        w.reset(0)


@pytest.mark.parametrize(
    ('failures', 'identical', 'passed'), [(6, True, True), (7, True, False), (0, False, False)]
)
def test_it_passes_from_97_percent(monkeypatch, tmp_path, failures, identical, passed):
    def trial(world, policy, seed):
        return Trial(2) if seed < bench_gym.FIRST_SEED + failures else Trial(4, seed % 2 == 0)

    monkeypatch.setattr(bench_gym, 'run_trial', trial)
    monkeypatch.setattr(bench_gym, 'same_episode', lambda *_: identical)
    monkeypatch.setattr(bench_gym, '_open_policy', lambda *_: object())
    settings = make_settings({'foreign.gym_python': str(python_with(tmp_path, '')), 'policy': 'p'})
    report = bench_gym.bench(settings, 1)
    assert (report['successes'], report['passed']) == (200 - failures, passed)
    assert report['held_a_second_later'] == (200 - failures) // 2
    assert report['failed_seeds'] == [bench_gym.FIRST_SEED + n for n in range(failures)]
