"""Demonstrations on the twin, each with what its physics and its renderer say really happened."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.control.blending import Chunk, ChunkBlender
from hivla_ros.data.episode import Episode
from hivla_ros.data.pictures import Footage
from hivla_ros.data.recording import jpeg
from hivla_ros.rig.description import Rig
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.expert import RATE, ScriptedExpert
from hivla_ros.sim.tasks import Task
from hivla_ros.sim.twin import Twin

_RATE, _ROWS_A_PLAN, _ROWS_A_PICTURE = 50, 5, 6
_STEP_ROWS, _RETREAT_ROWS, _KNOCK_AFTER, _FLICKER = 750, 40, 30, 5
_HIDDEN, _MARKER = 5, 0.004


@dataclass(frozen=True)
class Demonstration:
    episode: Episode
    """With no marks and no pictures."""
    boundaries: list[int]
    """The frames at which both fingers of an arm begin, or cease, to touch a cube."""
    world: Array
    """The simulator's positions at each frame."""


def demonstrate(twin: Twin, seed: int, task: Task, knock: bool = False) -> Demonstration:
    """With `knock`, the first cube is pushed out of the grip, and picked up again."""
    twin.reset(seed)
    expert, blender, rig = ScriptedExpert(twin), ChunkBlender(ensembling=True, decay=-0.2), twin.rig
    rows: list[tuple[Array, Array, Array, list[bool]]] = []
    for step in task.steps:
        held = done = 0
        for _ in range(_STEP_ROWS):
            if len(rows) % _ROWS_A_PLAN == 0:
                blender.add(Chunk(expert.plan(step).chunk, twin.time, RATE))
            action = target if (target := blender.target(twin.time)) is not None else twin.goals
            holder = twin.holder(step.item)
            holds = [side == holder for side in rig.arms]
            rows.append((twin.joints, action, twin.data.qpos.copy(), holds))
            twin.command(action)
            if knock and (held := held + bool(holder)) == _KNOCK_AFTER:
                twin.knock(step.item)
                knock = False
            twin.step(twin.time + 1 / _RATE)
            done += bool(done) or (not holder and twin.container(step.item) == step.container)
            if done == _RETREAT_ROWS:
                break
    states, actions, world, touches = (np.array(column) for column in zip(*rows, strict=True))
    episode = Episode(
        name=f'seed_{seed}',
        rate=_RATE,
        joints=rig.joints,
        cameras={},
        tasks=[task.text] * len(rows),
        states=states,
        actions=actions,
        frames=Footage({}),
        gripper_convention='servo_angle',
        simulated=True,
        task=task.text,
        rig=rig,
    )
    return Demonstration(episode, sorted(f for arm in touches.T for f in _changes(arm)), world)


def _changes(touching: Array) -> list[int]:
    """A contact that comes and goes within a tenth of a second is no change."""
    frames: list[int] = []
    for frame in (np.flatnonzero(np.diff(touching)) + 1).tolist():
        frames = frames[:-1] if frames and frame - frames[-1] <= _FLICKER else [*frames, frame]
    return frames


class Studio:
    """Films demonstrations, and finds where MuJoCo draws the fingertips."""

    def __init__(self, rig: Rig) -> None:
        self._twin, self._bare = Twin(rig), Twin(rig)
        model = self._bare.model
        drawn = {
            model.body(model.geom_bodyid[g]).name: g for g in np.flatnonzero(model.geom_group < 3)
        }
        self._fingers = np.array(
            [[drawn[f'{side}_{f}_finger_link'] for f in ('left', 'right')] for side in rig.arms]
        )
        self._lengths = model.geom_size[self._fingers, :1].copy()
        # All else is hidden, and one finger of each arm becomes a marker, in red or in green.
        markers = self._fingers[:, 0]
        model.geom_group[:], model.geom_group[markers] = _HIDDEN, 0
        model.geom_size[markers], model.geom_matid[markers] = _MARKER, -1
        model.geom_rgba[markers] = [(1, 0, 0, 1), (0, 1, 0, 1)][: len(markers)]
        self._cameras, self._bare_cameras = TwinCameras(self._twin), TwinCameras(self._bare)

    def film(self, made: Demonstration, cameras: Sequence[str]) -> Episode:
        """As a recorder does, each row shows the latest picture of a slower camera."""
        taken = np.arange(len(made.episode)) // _ROWS_A_PICTURE * _ROWS_A_PICTURE
        pictures = {}
        for row in np.unique(taken).tolist():
            self._twin.mirror(made.world[row])
            pictures[row] = {name: jpeg.encode(self._cameras.render(name), 90) for name in cameras}
        shapes = self._twin.rig.cameras
        return replace(
            made.episode,
            cameras={name: (shapes[name].width, shapes[name].height) for name in cameras},
            frames=Footage(
                {n: functools.partial(iter, [pictures[row][n] for row in taken]) for n in cameras}
            ),
            capture_times=dict.fromkeys(cameras, taken / _RATE),
        )

    def fingertips(self, made: Demonstration, camera: str, frame: int) -> Array:
        """(arms, 2) pixels in that frame's picture, and NaN out of view."""
        self._bare.mirror(made.world[frame - frame % _ROWS_A_PICTURE])
        data = self._bare.data
        along = data.geom_xmat[self._fingers][..., ::3]
        ends = data.geom_xpos[self._fingers] + self._lengths * along
        data.geom_xpos[self._fingers[:, 0]] = ends.mean(1)
        picture = self._bare_cameras.render(camera)
        found = np.full((len(ends), 2), np.nan)
        for arm in range(len(ends)):
            own, other = picture[..., arm], np.maximum(picture[..., 1 - arm], picture[..., 2])
            drawn = np.argwhere(own // 2 > other)
            # A marker that the picture's edge cuts has no true centre.
            if len(drawn) and (drawn > 0).all() and (drawn + 1 < picture.shape[:2]).all():
                found[arm] = drawn.mean(0)[::-1] + 0.5
        return found
