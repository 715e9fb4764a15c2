"""Shows a recorded episode to a policy, in the policy's order of joints and its camera names."""

import collections
import itertools
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode
from hivla_ros.policy.foreign.binding import Foreign
from hivla_ros.policy.grippers import Grippers, rig_stops
from hivla_ros.policy.interface import Observation
from hivla_ros.rig.description import Rig

_MOST_EPISODES = 8


@dataclass(frozen=True)
class Showing:
    episode: Episode
    columns: list[int]
    cameras: Mapping[str, str]
    """The episode's name for each of the policy's."""
    history: int = 1
    grippers: Grippers | None = None
    """None if the episode is already in the policy's units."""

    def observations(self, frames: Container[int] | None = None) -> Iterator[Observation]:
        earlier: collections.deque[Observation] = collections.deque(maxlen=self.history - 1)
        for frame, images in enumerate(self.episode.frames()):
            state, command = self.episode.states[frame, self.columns], self.episode.tasks[frame]
            state = self.grippers.state_from_rig(state) if self.grippers else state
            pictures = {theirs: images[ours] for theirs, ours in self.cameras.items()}
            if frames is None or frame in frames:
                yield Observation(pictures, state, command, list(earlier))
            earlier.append(Observation(pictures, state, command))


def show_by_name(
    episode: Episode, joints: Sequence[str], cameras: Sequence[str], history: int = 1
) -> Showing:
    _require(episode, joints, cameras)
    columns = [episode.joints.index(name) for name in joints]
    return Showing(episode, columns, {name: name for name in cameras}, history)


def show_to_foreign(episode: Episode, foreign: Foreign, rig: Rig) -> Showing:
    """Data whose joints have other names or unknown units is taken for the policy's own."""
    outline, stated = foreign.outline, foreign.conventions
    pairs = zip(outline.cameras, foreign.cameras, strict=True)
    cameras = {theirs: ours if ours in episode.cameras else theirs for theirs, ours in pairs}
    is_named = set(foreign.joints) <= set(episode.joints)
    joints = foreign.joints if is_named else episode.joints
    _require(episode, joints, list(cameras.values()))
    if {len(outline.state.centre), len(outline.action.centre)} != {len(joints)}:
        raise BadInputError(
            f'The policy has {len(outline.action.centre)} joints and {episode.name} has '
            f'{len(joints)}. Use data from the robot that it was trained on.'
        )
    for theirs, ours in cameras.items():
        if (size := outline.cameras[theirs]) != episode.cameras[ours]:
            raise BadInputError(
                f'The policy needs {ours} at {size[0]}x{size[1]}, and {episode.name} has another '
                'size. Use data like that which it was trained on.'
            )
    grippers = None
    if episode.gripper_convention == 'servo_angle':
        foreign.require('joints', 'gripper')
        _require(episode, foreign.joints, [])
        grippers = Grippers(stated.gripper, joints, rig_stops(rig) | dict(episode.gripper_stops))
    columns = [episode.joints.index(name) for name in joints]
    return Showing(episode, columns, cameras, outline.history, grippers)


def spread_over(showings: Sequence[Showing], count: int) -> list[Observation]:
    """Evenly along a few evenly chosen episodes."""
    places = np.unique(np.linspace(0, len(showings) - 1, min(_MOST_EPISODES, count)).astype(int))
    each = -(-count // len(places))
    found = (
        showing.observations(set(np.linspace(0, len(showing.episode) - 1, each).astype(int)))
        for showing in (showings[place] for place in places)
    )
    return list(itertools.chain.from_iterable(found))


def _require(episode: Episode, joints: Sequence[str], cameras: Sequence[str]) -> None:
    missing = [name for name in joints if name not in episode.joints]
    missing += [name for name in cameras if name not in episode.cameras]
    if missing:
        raise BadInputError(
            f'The policy needs {", ".join(missing)}, which {episode.name} lacks. '
            'Use a policy that was trained on this robot.'
        )
