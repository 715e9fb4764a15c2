"""Plays a recorded episode's actions through the gate."""

import time
from typing import Any

import numpy as np

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.control.blending import Chunk
from hivla_ros.control.checker import MAX_ROWS, Checker
from hivla_ros.control.glide import glide
from hivla_ros.control.timing import LEAD, next_tick
from hivla_ros.data.conventions import fitted_to
from hivla_ros.data.episode import Episode
from hivla_ros.nodes.arm_session import MOVE_TIME, arms_alone
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.messages import by_name, joint_message
from hivla_ros.rig.description import Rig

_SETTLING = 0.5


def planned_path(episode: Episode, rig: Rig, checker: Checker) -> Array:
    """One target for each tick, or an error if any part of the episode may not be played."""
    if sorted(episode.joints) != sorted(rig.joints):
        raise BadInputError(
            f'{episode.name} has the joints {episode.joints}, but the rig has {rig.joints}. '
            'Use the rig that it was recorded on.'
        )
    if episode.gripper_convention != 'servo_angle':
        raise BadInputError(
            f'The gripper scale of {episode.name} is not known. Name it, with '
            '`hivla data convert --to mcap --grippers`.'
        )
    if rig.hardware and episode.simulated:
        raise BadInputError(f'{episode.name} is from a simulation. Replay it on the twin.')
    episode = fitted_to(episode, rig) if episode.gripper_stops else episode
    rows = episode.chunk(0, len(episode) + 1)[
        :, [episode.joints.index(name) for name in rig.joints]
    ]
    for start in range(0, len(rows) - 1, MAX_ROWS - 1):
        if problem := checker.problem(rows[start : start + MAX_ROWS].astype(float)):
            raise BadInputError(f'{episode.name} {problem}')
    chunk = Chunk(rows.astype(float), 0.0, episode.rate)
    return np.array([chunk.at(moment) for moment in np.arange(0, chunk.ends_at, topics.TICK)])


def play(episode: Episode, rig: Rig, settings: Settings) -> dict[str, Any]:
    checker = Checker(rig, settings.gate)
    path = planned_path(episode, rig, checker)
    with arms_alone(settings, 'replay') as client:
        player = _Player(client, rig.joints)
        approach = glide(player.take_gate(), path[0], checker.arm)
        if problem := checker.problem(approach):
            raise BadInputError(f"The way to the episode's first pose {problem}")
        player.follow(approach)
        errors = np.abs(player.follow(path) - path)[:, checker.arm]
        player.follow(np.tile(path[-1], (round(_SETTLING / topics.TICK), 1)))
        client.call('release')
        placed = {'placed': client.twin.placed} if client.twin and not rig.hardware else {}
    return {
        'outcome': 'done',
        'episode': episode.name,
        'seconds': round(len(path) * topics.TICK, 2),
        'tracking_error_rad': {'mean': float(errors.mean()), 'max': float(errors.max())},
        'limited': sorted(player.limited),
    } | placed


class _Player:
    def __init__(self, client: Client, names: list[str]) -> None:
        self._client, self._names, self._epoch = client, names, ''
        self._targets = client.node.publisher(topics.JOINT_TARGET)
        self._states, self._commands = map(
            client.node.mailbox, (topics.JOINT_STATES, topics.JOINT_COMMAND)
        )
        self.limited: set[str] = set()

    def take_gate(self) -> Array:
        """Returns the command in force."""
        client = self._client
        client.wait_until(self._targets.get_subscription_count, 'the gate', 10)
        self._epoch = client.require('acquire', MOVE_TIME)
        client.wait_until(lambda: client.gate and client.gate.epoch == self._epoch, 'the gate', 1)
        command = client.wait_until(self._commands.take, 'the gate', 1)
        return by_name(command.name, command.position, self._names)

    def follow(self, path: Array) -> Array:
        """Returns the measured pose at each tick."""
        client, measured, pose = self._client, [], path[0]
        for target in path:
            tick = next_tick(time.monotonic() + LEAD)
            client.pause(tick - LEAD - time.monotonic())
            assert client.gate is not None
            if client.gate.epoch != self._epoch:
                raise HivlaError(
                    f'The replay was cut short, and the arms hold. {client.gate.reason}'
                )
            self._targets.publish(joint_message(self._names, target, tick, self._epoch))
            self.limited |= set(client.gate.limited)
            if state := self._states.take():
                pose = by_name(state.name, state.position, self._names)
            measured.append(pose)
        return np.array(measured)
