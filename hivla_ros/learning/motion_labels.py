"""Reasoning labels from a demonstration's own motion: where it grasps, and where it lets go."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.data.episode import Episode
from hivla_ros.learning.labelling.geometry import doubted_poses, hands
from hivla_ros.learning.labelling.grips import Grips
from hivla_ros.learning.reasoning import geometry_label
from hivla_ros.learning.samples import IMAGE_SIZE
from hivla_ros.policy.manifest import View
from hivla_ros.rig.projection import Projection

log = logging.getLogger(__name__)
_APPROACHING, _CARRYING, _DONE = range(3)
_INSIDE_FINGERTIPS = 0.013
_PATH_TIMES = (0.12, 0.28, 0.44, 0.6)
_HANDOVER_GAP = 0.08
_CROP_MARGIN = 0.06
"""Around all that is grasped or let go, as a share of the picture's width."""


def can_label(episodes: Sequence[Episode]) -> bool:
    """It takes the arms' kinematics, and a grasp in every episode."""
    if not all(e.rig and e.rig.joints == e.joints and _carries(e) for e in episodes):
        return False
    # Every row of a table has the same columns, and a NaN point would mean "out of view".
    doubted = [e.name for e in episodes if e.rig and doubted_poses(e, e.rig)]
    if are_mixed := 0 < len(doubted) < len(episodes):
        log.warning('Warning: %r lacks the trusted camera poses that others have.', doubted[0])
    return not are_mixed


class MotionLabels:
    """For each frame: the thing in hand or next to be grasped, where it will go, and the hand."""

    def __init__(self, episode: Episode) -> None:
        assert episode.rig is not None
        self._episode, self._rig = episode, episode.rig
        self.doubts = doubted_poses(episode, self._rig)
        self._hands = hands(self._rig, episode.states, _INSIDE_FINGERTIPS)[0]
        self.places = np.empty((len(episode), 3, 3))
        self._phases = np.full((len(episode), len(self._rig.arms)), _DONE)
        self._has_goal = np.ones(len(episode), bool)
        carries, start = _carries(episode), 0
        for index, (grasp, release, arm) in enumerate(carries):
            end = len(episode) if index == len(carries) - 1 else max(start, release)
            span, hand = np.arange(start, end), self._hands[:, arm]
            self.places[span] = np.stack(
                [hand[np.clip(span, grasp, release)], hand[span * 0 + release], hand[span]], 1
            )
            self._phases[span, arm] = np.searchsorted([grasp, release], span, 'right')
            gaps = np.linalg.norm(np.delete(self._hands[release], arm, 0) - hand[release], axis=1)
            self._has_goal[span] = release < len(episode) - 1 and (gaps > _HANDOVER_GAP).all()
            start = end

    def pixels(self, camera: str) -> Array:
        return Projection(self._rig).pixels(camera, self._episode.states.astype(float), self.places)

    def columns(self, views: Mapping[str, View]) -> dict[str, Array]:
        count = len(self.places)
        ahead = np.round(np.array(_PATH_TIMES) * self._episode.rate).astype(int)
        paths = self._hands[np.minimum(np.arange(count)[:, None] + ahead, count - 1)]
        labels = {
            'phases': self._phases,
            'geometry': np.array(list(map(geometry_label, self.places, paths))),
        }
        if not self.doubts:
            points = [view.fractions(self.pixels(name)) for name, view in views.items()]
            labels['points'] = np.stack(points, 1)
            # Nothing marks a place in mid-air. A heat map would find it by compression's faint
            # patterns, which live pictures lack.
            labels['points'][~self._has_goal, :, 1] = np.nan
        return labels


def work_area(labels: Sequence[MotionLabels], camera: str, size: tuple[int, int]) -> View:
    """The part of a fixed camera's picture in which things are handled, if that is known."""
    whole = View(size=size, crop=(0, 0, *size))
    if any(camera in each.doubts for each in labels):
        log.info('%s is not cropped, as the recording has no trusted pose for it.', camera)
        return whole
    pixels = np.concatenate([each.pixels(camera)[:, :2].reshape(-1, 2) for each in labels])
    if not ((pixels >= 0) & (pixels <= size)).all():
        return whole
    low, high = pixels.min(0), pixels.max(0)
    scale = max(1.0, *((high - low + 2 * _CROP_MARGIN * size[0]) / IMAGE_SIZE))
    extent = np.minimum(np.round(scale * np.array(IMAGE_SIZE)), size)
    corner = np.clip(np.round((low + high - extent) / 2), 0, size - extent)
    return View(size=size, crop=np.r_[corner, extent].astype(int).tolist())


def _carries(episode: Episode) -> list[tuple[int, int, int]]:
    """The frames at which a gripper is told to close on something and to let go, and its arm."""
    last = len(episode) - 1
    return [
        (carry.told[0], min(carry.told[1], last), carry.hand)
        for carry in Grips([episode]).carries(episode)
        if carry.grasp
    ]
