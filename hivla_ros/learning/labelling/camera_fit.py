"""Finds a fixed camera's pose and field of view from pixels at which the fingertips were seen."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import Field

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.schema import UserRecord
from hivla_ros.data.episode import Episode
from hivla_ros.learning.labelling.geometry import camera_problem, hands, poses_of
from hivla_ros.rig.calibration import revised
from hivla_ros.rig.description import Camera, Rig
from hivla_ros.rig.projection import camera_axes

ASKED, FEWEST = 20, 10
MAX_ERROR = 4 / 640
"""As a share of the picture's width."""
_STRAY_SHARE, _SLOWEST_SHARE = 0.2, 0.7
_NUDGE, _LENSES = 1e-6, (0.2, 2.5)


class Click(UserRecord):
    episode: str
    frame: int = Field(ge=0)
    arm: str
    pixel: tuple[float, float]


class Clicks(UserRecord):
    version: Literal[1]
    camera: str
    clicks: list[Click] = Field(max_length=200)


@dataclass(frozen=True)
class Fit:
    rig: Rig
    error: float
    """The root mean square miss, in pixels, of each click by a fit made without it."""
    strays: list[Click]
    """Clicks that were left out."""


class PoorFitError(HivlaError):
    pass


def moments_to_click(
    episodes: Sequence[Episode], rig: Rig, camera: str
) -> list[tuple[int, int, str]]:
    """Episode, frame and arm, with the fingertips far apart and slow enough to be sharp."""
    tips = [_tips(episode, rig, camera) for episode in episodes]
    places = [(index, *at) for index, each in enumerate(tips) for at in np.ndindex(each.shape[:2])]
    points = np.concatenate([each.reshape(-1, 3) for each in tips])
    steps = np.concatenate(
        [np.diff(each, axis=0, append=each[-1:]).reshape(-1, 3) for each in tips]
    )
    speeds = np.linalg.norm(steps, axis=1)
    usable = speeds <= np.quantile(speeds[speeds >= speeds.mean() / 10], _SLOWEST_SHARE)
    chosen: list[int] = []
    gaps = np.linalg.norm(points - points.mean(0), axis=1) + 1
    while len(chosen) < ASKED and (gaps * usable).max() > 0.01:
        chosen.append(int((gaps * usable).argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
    if len(chosen) < FEWEST:
        raise BadInputError(
            'The arms hardly move. Record an episode that takes them over the table.'
        )
    return [(places[k][0], places[k][1], list(rig.arms)[places[k][2]]) for k in sorted(chosen)]


def fit_camera(episodes: Sequence[Episode], rig: Rig, clicks: Clicks) -> Fit:
    """Refuses a pose that misses the clicks, or that they leave loose anywhere the arms went."""
    name, kept = clicks.camera, list(range(len(clicks.clicks)))
    if len(kept) < FEWEST:
        raise BadInputError(f'There are {len(kept)} clicks. It takes at least {FEWEST}.')
    tips = {episode.name: _tips(episode, rig, name) for episode in episodes}
    points = np.array([_clicked(click, tips, rig) for click in clicks.clicks])
    camera, width = rig.cameras[name], episodes[0].cameras[name][0]
    pixels = np.array([click.pixel for click in clicks.clicks]) * camera.width / width
    rough, allowed = _rough_pose(camera, points, pixels), MAX_ERROR * camera.width
    while True:
        without = [[other for other in kept if other != k] for k in kept]
        fits, costs = zip(
            *(_refined(camera, rough, points[r], pixels[r]) for r in without), strict=True
        )
        misses = [
            math.dist(_pixels(camera, fit, points[[k]])[0], pixels[k])
            for k, fit in zip(kept, fits, strict=True)
        ]
        worst = int(np.argmin(costs))
        may_drop = len(kept) > max(FEWEST, math.ceil((1 - _STRAY_SHARE) * len(points)))
        if misses[worst] <= 2 * allowed or not may_drop:
            break
        del kept[worst]
    if not (error := float(np.sqrt(np.mean(np.square(misses))))) <= allowed:
        raise PoorFitError(
            f'No pose of {name} fits: the clicks are missed by {error:.1f} pixels, and '
            f"{allowed:.1f} is allowed. Click again, on the named arm. Check that the arms' bases "
            'are measured, and that the camera has not moved.'
        )
    visited = np.concatenate([each[::10].reshape(-1, 3) for each in tips.values()])
    best, _ = _refined(camera, rough, points[kept], pixels[kept])
    seen = _pixels(camera, best, visited)
    visited = visited[((seen >= 0) & (seen < (camera.width, camera.height))).all(1)]
    # The jackknife's standard error, at each place that a fingertip visited.
    spread = np.var([_pixels(camera, fit, visited) for fit in fits], axis=0).sum(-1) * (
        len(kept) - 1
    )
    if not (len(visited) and np.sqrt(np.quantile(spread, 0.95)) <= allowed):
        raise PoorFitError(
            f'The clicks are too close together to fix the pose of {name}. Click in more of the '
            'pictures, with each arm near and far, and high and low.'
        )
    strays = [click for k, click in enumerate(clicks.clicks) if k not in kept]
    return Fit(
        revised(rig, 'cameras', {name: _as_fields(best) | {'measured': True}}), error, strays
    )


def _tips(episode: Episode, rig: Rig, camera: str) -> Array:
    if camera not in episode.cameras:
        raise BadInputError(
            f'{episode.name} has no camera {camera!r}. Choose from: {", ".join(episode.cameras)}.'
        )
    if problem := camera_problem(episode, rig, camera):
        raise BadInputError(f'{camera}: {problem} Mend the rig file.')
    if rig.cameras[camera].arm:
        raise BadInputError(f'{camera} moves with an arm. Name a fixed camera.')
    return hands(rig, poses_of(episode, rig, camera))[0]


def _clicked(click: Click, tips: dict[str, Array], rig: Rig) -> Array:
    if click.arm not in rig.arms or click.frame >= len(tips.get(click.episode, ())):
        raise BadInputError(
            f'The data has no frame {click.frame} of {click.episode!r:.60} with an arm '
            f'{click.arm!r:.60}. Give the data and the rig that the page was made from.'
        )
    return tips[click.episode][click.frame, list(rig.arms).index(click.arm)]


def _as_fields(pose: Array) -> dict[str, Any]:
    """As a rig file gives it."""
    right, _, ahead = cv2.Rodrigues(pose[3:6])[0]
    yaw, tilt = math.atan2(ahead[1], ahead[0]), math.atan2(-ahead[2], math.hypot(*ahead[:2]))
    level = camera_axes(Camera(yaw=yaw, tilt=tilt))
    roll = math.atan2(-right @ level[1], right @ level[0])
    angles = {'yaw': yaw, 'tilt': tilt, 'roll': roll, 'vertical_fov': float(pose[6])}
    return {'position': pose[:3].round(4).tolist(), **{k: round(v, 5) for k, v in angles.items()}}


def _pixels(camera: Camera, pose: Array, points: Array) -> Array:
    """A pose is a position, a rotation vector and the field of view.

    Yaw and roll would be one and the same in a camera that looks straight down.
    """
    seen = (points - pose[:3]) @ cv2.Rodrigues(pose[3:6])[0].T
    scale = camera.height / 2 / math.tan(pose[6] / 2) / np.maximum(seen[:, 2:], 1e-3)
    return seen[:, :2] * scale + (camera.width / 2, camera.height / 2)


def _rough_pose(camera: Camera, points: Array, pixels: Array) -> Array:
    """It takes only the field of view from the rig, whose pose may be anything."""
    lens = np.diag([camera.focal_length, camera.focal_length, 1])
    lens[:2, 2] = camera.width / 2, camera.height / 2
    with contextlib.suppress(cv2.error):
        found, turn, shift, _ = cv2.solvePnPRansac(
            points,
            pixels,
            lens,
            None,
            reprojectionError=camera.width / 20,
            flags=cv2.SOLVEPNP_SQPNP,
        )
        if found:
            position = -cv2.Rodrigues(turn)[0].T @ shift.ravel()
            return np.r_[position, turn.ravel(), camera.vertical_fov]
    raise PoorFitError('No pose comes near the clicks. Click again, on the named arm.')


def _refined(camera: Camera, pose: Array, points: Array, pixels: Array) -> tuple[Array, float]:
    """By Levenberg-Marquardt, with the sum of the squared misses that remain."""

    def misses(values: Array) -> Array:
        return (_pixels(camera, values, points) - pixels).ravel()

    damping, now = 1e-6, misses(pose)
    for _ in range(50):
        slopes = np.stack([misses(pose + nudge) - now for nudge in _NUDGE * np.eye(7)], 1) / _NUDGE
        normal = slopes.T @ slopes
        step = np.linalg.lstsq(normal * (1 + damping * np.eye(7)), -slopes.T @ now, None)[0]
        then = misses(pose + step)
        if abs(gain := now @ now - then @ then) < 1e-3:
            break
        if gain > 0 and _LENSES[0] < (pose + step)[6] < _LENSES[1]:
            pose, now, damping = pose + step, then, damping / 10
        else:
            damping *= 10
    return pose, float(now @ now)
