"""Labels from kinematics: movement phrases, and where the fingertips are in each picture."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import cv2
import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode
from hivla_ros.learning.labelling.grips import Grips, closures
from hivla_ros.learning.labelling.stills import stills
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.description import Rig
from hivla_ros.rig.movements import Grip, Movement, as_vector, write_phrase
from hivla_ros.rig.projection import Projection

MOVEMENT_FRAMES = 10
_GRIP_CHANGE = 0.1
_SAMPLES, _FEWEST_SAMPLES, _MOVING_SHARE = 12, 4, 0.6
_STEP_SECONDS, _GREY_CHANGE, _CHANGED_SHARE = 0.2, 25, 0.02
_TRAVEL, _PATCH = 0.012, 0.02
"""As shares of the picture's width."""


def hands(rig: Rig, poses: Array, inset: float = 0.0) -> tuple[Array, Array]:
    """(frames, arms, 3) points `inset` short of the fingertips, and the grippers' rotations."""
    frames = Chain(rig).frames(poses.astype(float))[:, :, -1]
    reach = np.array([[arm.fingertip - inset] for arm in rig.arms.values()])
    return frames[..., :3, 3] + frames[..., :3, 0] * reach, frames[..., :3, :3]


def poses_of(episode: Episode, rig: Rig, camera: str | None = None) -> Array:
    """In the rig's joint order. With a camera, as they were when each picture was taken."""
    if missing := [joint for joint in rig.joints if joint not in episode.joints]:
        raise BadInputError(
            f'{episode.name} has no joint {missing[0]}, so it is not of the rig {rig.name!r}. '
            f'Its joints are: {", ".join(episode.joints):.300}. Leave out --rig.'
        )
    poses = episode.states[:, [episode.joints.index(joint) for joint in rig.joints]].astype(float)
    if camera not in episode.capture_times:
        return poses
    # A row's picture can be a thirtieth of a second old, which is a centimetre of motion.
    rows, taken = np.arange(len(episode)) / episode.rate, episode.capture_times[str(camera)]
    return np.stack([np.interp(taken, rows, column) for column in poses.T], 1)


def movements(episode: Episode, rig: Rig, grips: Grips, starts: Sequence[int]) -> list[str]:
    """For each frame, what the arms do in the next few, in steps where a new subtask starts."""
    tips, turns = hands(rig, poses_of(episode, rig))
    states = [_grip_states(episode, grips, side) for side in rig.arms]

    def step(start: int, end: int) -> list[Movement]:
        made = [
            Movement(
                side,
                as_vector(tips[end, arm] - tips[start, arm]),
                as_vector(cv2.Rodrigues(turns[end, arm] @ turns[start, arm].T)[0].ravel()),
                _grip(states[arm], start, end),
            )
            for arm, side in enumerate(rig.arms)
        ]
        return [movement for movement in made if not movement.is_idle] or made

    phrases = []
    for frame in range(len(episode)):
        last = min(frame + MOVEMENT_FRAMES, len(episode) - 1)
        edges = [frame, *starts[bisect_right(starts, frame) : bisect_left(starts, last)], last]
        steps = [step(*span) for span in itertools.pairwise(edges)]
        active = [each for each in steps if not each[0].is_idle]
        phrases.append(write_phrase(active or steps[-1:]))
    return phrases


def _grip_states(episode: Episode, grips: Grips, side: str) -> tuple[Array, Array] | None:
    """The measured opening, and whether it is told to be closed."""
    if side not in grips.arms or not (both := grips.openings(episode, grips.arms.index(side))):
        return None
    closed = np.zeros(len(episode), bool)
    for start, end in closures(both[0]):
        closed[start:end] = True
    return both[1], closed


def _grip(states: tuple[Array, Array] | None, start: int, end: int) -> Grip | None:
    if states is None:
        return None
    opening, closed = states
    if abs(change := opening[end] - opening[start]) > _GRIP_CHANGE:
        return 'open the gripper' if change > 0 else 'close the gripper'
    return 'keep the gripper closed' if closed[start] else 'keep the gripper open'


def gripper_points(episode: Episode, rig: Rig) -> tuple[dict[str, Array], dict[str, str]]:
    """The points of each camera that can be trusted, and what is wrong with each of the others."""
    doubts = doubted_poses(episode, rig)
    trusted = [name for name in episode.cameras if name not in doubts]
    return {name: _projected(episode, rig, name) for name in trusted}, doubts


def doubted_poses(episode: Episode, rig: Rig) -> dict[str, str]:
    """Why each camera's pose cannot be trusted, unless a simulator drew from it or it was measured.

    That the pictures do not belie a pose is no ground: they pass one that is tens of pixels off.
    """
    doubts, refuted = {}, False
    for name in episode.cameras:
        if problem := camera_problem(episode, rig, name):
            doubts[name] = problem
            continue
        if _was_drawn_from(episode, rig, name):
            continue
        camera = rig.cameras[name]
        remedy = '' if camera.arm else ' Find it with --calibrate.'
        if camera.position is None:
            doubts[name] = f'The rig gives no pose for it.{remedy}'
        elif not camera.measured:
            doubts[name] = f'Its pose in the rig is not marked as measured.{remedy}'
        elif not (camera.arm or _follow_the_pictures(episode, rig, name)):
            doubts[name] = f'Nothing moves in the pictures where its pose puts the gripper.{remedy}'
            refuted = True
    # Fingers stand still in a wrist camera, so only the fixed ones can expose a wrong rig.
    others = [name for name in episode.cameras if name not in doubts]
    if refuted and all(rig.cameras[name].arm for name in others):
        doubts |= dict.fromkeys(others, "The rig does not fit the fixed cameras' pictures.")
    return doubts


def _was_drawn_from(episode: Episode, rig: Rig, name: str) -> bool:
    own, camera = episode.rig, rig.cameras[name]
    if own is None or not episode.simulated or camera.is_real or camera.position is None:
        return False
    return own.cameras.get(name) == camera and own.arms == rig.arms


def camera_problem(episode: Episode, rig: Rig, name: str) -> str:
    if name not in rig.cameras:
        return f'The rig has no camera of this name, only {", ".join(rig.cameras)}.'
    (width, height), camera = episode.cameras[name], rig.cameras[name]
    if abs(width / height - camera.width / camera.height) > 0.01:
        return f'Its pictures are {width}x{height}, and {camera.width}x{camera.height} in the rig.'
    return ''


def _projected(episode: Episode, rig: Rig, name: str) -> Array:
    poses, size = poses_of(episode, rig, name), episode.cameras[name]
    pixels = Projection(rig).pixels(name, poses, hands(rig, poses)[0])
    pixels *= size[0] / rig.cameras[name].width
    in_view = ((pixels >= 0) & (pixels < size)).all(-1, keepdims=True)
    return np.where(in_view, pixels, np.nan).astype(np.float32)


def _follow_the_pictures(episode: Episode, rig: Rig, camera: str) -> bool:
    """Where a fingertip is said to move, the picture must change. This finds only gross errors."""
    points = _projected(episode, rig, camera)
    step, width = max(1, round(_STEP_SECONDS * episode.rate)), episode.cameras[camera][0]
    travel = np.nan_to_num(np.linalg.norm(points[step:] - points[:-step], axis=-1))
    moving = np.argwhere(travel > _TRAVEL * width)
    if len(moving) < _FEWEST_SAMPLES:
        return True
    samples = moving[np.linspace(0, len(moving) - 1, _SAMPLES).astype(int)].tolist()
    pictures = stills(episode, camera, (f + later for f, _ in samples for later in (0, step)))
    reach, changed = max(2, round(_PATCH * width)), []
    for frame, arm in samples:
        x, y = points[frame, arm].astype(int).tolist()
        patch = np.s_[max(0, y - reach) : y + reach, max(0, x - reach) : x + reach]
        change = cv2.absdiff(pictures[frame][patch], pictures[frame + step][patch]).max(-1)
        changed.append((change > _GREY_CHANGE).mean() > _CHANGED_SHARE)
    return bool(np.mean(changed) >= _MOVING_SHARE)
