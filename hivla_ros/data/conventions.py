"""What other people's files leave unsaid: arm order, gripper scale and colour order."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode, commands
from hivla_ros.data.pictures import Footage, swapped
from hivla_ros.rig.arm_model import arm_model
from hivla_ros.rig.description import Rig, is_gripper
from hivla_ros.rig.gripper_scales import SCALES

Grippers = Literal['servo_angle', 'as_recorded', 'ros1', 'main', '2.0']
ColourOrder = Literal['rgb', 'bgr']
_Stored = TypeVar('_Stored')
# Finger travel folds back at a right angle, so an export keeps the measured angles beside it.
_EXACT_ANGLES = 'gripper_servo_angles'


@dataclass(frozen=True)
class Hints:
    """What the user knows about the data. Each overrides what a reader finds or assumes."""

    grippers: Grippers | None = None
    colour_order: ColourOrder | None = None
    """As an ordinary viewer shows the stored pictures."""
    first_arm: str | None = None
    rate: float | None = None
    task: str | None = None
    skip: Sequence[str] = ()
    """Episodes that are not even read, so they may be damaged."""

    def unskipped(self, named: Sequence[tuple[str, _Stored]]) -> list[_Stored]:
        if unknown := set(self.skip) - {name for name, _ in named}:
            raise BadInputError(
                f'There is no episode {min(unknown)!r} to skip. Give a name such as {named[0][0]}.'
            )
        if not (kept := [stored for name, stored in named if name not in self.skip]):
            raise BadInputError('Every episode is skipped. Keep at least one.')
        return kept


NO_HINTS = Hints()


def aloha_joints(*sides: str) -> list[str]:
    names = (*arm_model('aloha_vx300s').joints, 'gripper')
    return [f'{side}_{name}' for side in sides for name in names]


def gripper_columns(episode: Episode) -> list[int]:
    return [column for column, name in enumerate(episode.joints) if is_gripper(name)]


def in_joint_order(episode: Episode, joints: list[str]) -> Episode:
    """Unchanged if those are not its joints."""
    if joints == episode.joints or sorted(joints) != sorted(episode.joints):
        return episode
    columns = [episode.joints.index(name) for name in joints]
    return replace(
        episode,
        joints=joints,
        states=episode.states[:, columns],
        actions=episode.actions[:, columns],
        velocities=None if episode.velocities is None else episode.velocities[:, columns],
        efforts=None if episode.efforts is None else episode.efforts[:, columns],
    )


def with_colours_swapped(episode: Episode) -> Episode:
    sources = {
        camera: functools.partial(swapped, functools.partial(episode.pictures, camera))
        for camera in episode.cameras
    }
    return replace(episode, frames=Footage(sources))


def with_task(episode: Episode, task: str) -> Episode:
    tasks = [task] * len(episode)
    return replace(episode, task=task, tasks=commands(episode.subtasks or tasks, tasks))


def from_scale(episode: Episode, grippers: Grippers) -> Episode:
    """An episode as it was stored, with its grippers turned into servo angles."""
    if grippers == 'as_recorded':
        return episode
    if grippers == 'servo_angle':
        return replace(episode, gripper_convention='servo_angle')
    scale, columns, extras = SCALES[grippers], gripper_columns(episode), dict(episode.extras)
    if not columns:
        raise BadInputError(
            f'No joint of {episode.name} is named as a gripper, so no gripper scale applies. '
            'Leave out --grippers.'
        )
    commanded = scale.action_angle(episode.actions[:, columns].astype(float))
    measured = extras.pop(_EXACT_ANGLES, None)
    if measured is None or measured.size != commanded.size:
        measured = scale.state_angle(episode.states[:, columns].astype(float), commanded)
    angles = _with_grippers(episode, measured, commanded, 1 if scale.linkage else scale.span)
    stops = episode.gripper_stops or {episode.joints[column]: scale.stops for column in columns}
    return replace(angles, gripper_convention='servo_angle', gripper_stops=stops, extras=extras)


def to_scale(episode: Episode, grippers: Grippers) -> Episode:
    """The reverse of `from_scale`."""
    columns = gripper_columns(episode)
    if grippers not in SCALES or not columns:
        return episode
    scale, angles = SCALES[grippers], episode.states[:, columns]
    states = scale.state(angles.astype(float))
    actions = scale.action(episode.actions[:, columns].astype(float))
    stored = _with_grippers(episode, states, actions, 1 if scale.linkage else 1 / scale.span)
    extras = {**episode.extras, _EXACT_ANGLES: angles}
    return replace(stored, gripper_convention='as_recorded', extras=extras)


def likeliest_scale(episodes: Sequence[Episode], candidates: Sequence[Grippers]) -> Grippers:
    """The scale that can give these values, and under which the grippers follow their commands."""
    columns = gripper_columns(episodes[0])
    states = np.concatenate([episode.states[:, columns] for episode in episodes]).astype(float)
    actions = np.concatenate([episode.actions[:, columns] for episode in episodes]).astype(float)
    finite = np.isfinite(states + actions)
    states, actions = states[finite], actions[finite]
    misfits: dict[Grippers, float] = {}
    for name in candidates if states.size else ():
        scale = SCALES[name]
        commanded = scale.action_angle(actions)
        angles = scale.state_angle(states, commanded)
        impossible = (abs(scale.state(angles) - states) > 0.01) | (abs(actions - 0.5) > 1.5)
        if impossible.mean() < 0.01:
            misfits[name] = float(np.median(abs(angles - commanded)))
    return min(misfits, key=misfits.__getitem__, default='as_recorded')


def fitted_to(episode: Episode, rig: Rig) -> Episode:
    """Gives each gripper the angle at which this rig's is open by the same share."""
    columns = gripper_columns(episode)
    names = [episode.joints[column] for column in columns]
    stops = {f'{side}_gripper': arm.gripper for side, arm in rig.arms.items()}
    if not names or not all(name in stops and name in episode.gripper_stops for name in names):
        raise BadInputError(
            f'{episode.name} has end stops for {list(episode.gripper_stops)} and the rig for '
            f'{list(stops)}. Name the scale with --grippers, or leave out --rig.'
        )
    old, new = (
        np.array([(ends[name].closed, ends[name].open - ends[name].closed) for name in names]).T
        for ends in (episode.gripper_stops, stops)
    )
    gain = new[1] / old[1]
    states, actions = (
        new[0] + gain * (values[:, columns] - old[0])
        for values in (episode.states, episode.actions)
    )
    fitted = _with_grippers(episode, states, actions, gain)
    return replace(fitted, gripper_stops={name: stops[name] for name in names})


def _with_grippers(
    episode: Episode, states: Array, actions: Array, velocity_gain: Array | float
) -> Episode:
    columns = gripper_columns(episode)

    def merged(values: Array, grippers: Array) -> Array:
        result = values.copy()
        result[:, columns] = grippers.reshape(len(values), -1)
        return result

    speeds = episode.velocities
    return replace(
        episode,
        states=merged(episode.states, states),
        actions=merged(episode.actions, actions),
        velocities=None if speeds is None else merged(speeds, speeds[:, columns] * velocity_gain),
    )
