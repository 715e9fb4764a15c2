"""The detector's examples from recordings: when each command was plainly done, and plainly not."""

import logging
import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from hivla_ros.agent.adapter import MAX_MAPS, PATCH
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.labels import Subtask
from hivla_ros.data.pictures import as_rgb, decoding
from hivla_ros.learning.attempts import Account
from hivla_ros.learning.fitting import split_by_episode
from hivla_ros.learning.labelling.boundaries import events_in
from hivla_ros.learning.labelling.geometry import gripper_points
from hivla_ros.learning.picture_bank import NO, UNCHANGED, UNKNOWN, YES, Truth, Use
from hivla_ros.policy.manifest import View
from hivla_ros.policy.preprocessing import words
from hivla_ros.rig.description import is_gripper

log = logging.getLogger(__name__)
_MOST_OF_A_KIND, _MAX_PATCHES = 5, 300
SHORTEST, _BEFORE_THE_MARK, _SETTLING, _DONE_FOR, _DOUBT, _LAST_STRETCH = (
    1.0,
    0.3,
    0.2,
    0.6,
    0.25,
    0.8,
)
"""In seconds."""
_SURELY_UNDONE = 0.6
"""The share of an attempt's way that comes before it can have worked."""
_HELD_OUT, _CROP_MARGIN = 0.2, 0.06


def moments(account: Account, attempt: Subtask, each: int) -> dict[int, int]:
    """YES or NO for a few frames. Those between, where it may or may not be done, are left out."""
    episode, start, end = account.episode, attempt.start, attempt.end

    def frames(seconds: float) -> int:
        return math.ceil(seconds * episode.rate)

    def spread(first: int, stop: int, answer: int) -> dict[int, int]:
        chosen = np.linspace(stop - 1, first, each if first < stop else 0)
        return dict.fromkeys(map(round, chosen.tolist()), answer)

    if end - start < max(2, frames(SHORTEST)):
        return {}
    last_event = max((event.frame for event in events_in(attempt, account.events)), default=start)
    done = max(
        end - frames(_BEFORE_THE_MARK), min(last_event + frames(_SETTLING), len(episode) - 1)
    )
    arms = [not is_gripper(joint) for joint in episode.joints]
    way = np.linalg.norm(np.diff(episode.states[start:end, arms], axis=0), axis=1).cumsum()
    undone = max(last_event, start + int(np.searchsorted(way, _SURELY_UNDONE * way[-1])))
    undone = max(start + 1, min(undone, done - frames(_DOUBT)))
    # The near misses come last: a thing that is held just over its place.
    close = max(start, undone - frames(_LAST_STRETCH))
    answers = spread(start, close, NO) | spread(close, undone, NO)
    if attempt.succeeded:
        return answers | spread(done, min(done + frames(_DONE_FOR), len(episode)), YES)
    return answers | (spread(undone, end, NO) if attempt.succeeded is False else {})


class RecordedVerdicts:
    def __init__(self, accounts: Sequence[Account], camera: str, pictures: int, seed: int) -> None:
        """It gives about that many pictures, but three to fifteen of each attempt."""
        self._accounts, self._camera, self._seed = accounts, camera, seed
        attempts = sum(len(account.attempts) for account in accounts)
        self._each = min(max(pictures // (3 * attempts), 1), _MOST_OF_A_KIND)
        shown = [self._shown(account) for account in accounts]
        self.commands = sorted(set.union(*shown))
        self._check_commands()
        self._held_out = split_by_episode(np.arange(len(accounts)), _HELD_OUT)
        taught = set().union(
            *(each for each, out in zip(shown, self._held_out, strict=True) if not out)
        )
        for index in np.flatnonzero(self._held_out):
            self._held_out[index] = shown[index] <= taught
            taught |= shown[index]
        self._points = [_fingertips(account, camera) for account in accounts]
        self.view = self._work_area()
        scale = min(1.0, math.sqrt(_MAX_PATCHES * PATCH**2 / math.prod(self.view.crop[2:])))
        width, height = (
            PATCH * min(64, max(2, int(side * scale / PATCH + 1e-6))) for side in self.view.crop[2:]
        )
        self.image_size = width, height
        self._alike = self._synonyms()

    def __iter__(self) -> Iterator[tuple[Images, Truth]]:
        rng, count = np.random.default_rng(self._seed), 0
        for index, account in enumerate(self._accounts):
            wanted, first = self._answers(account), count
            uses: tuple[Use, ...] = ('connector', 'language')
            with decoding(account.episode.name):
                pictures = account.episode.pictures(self._camera)
                for frame, picture in zip(range(max(wanted) + 1), pictures, strict=False):
                    if frame not in wanted:
                        continue
                    rgb, (answers, points) = (
                        as_rgb(picture),
                        self._truth(index, frame, wanted[frame]),
                    )
                    if self._held_out[index]:
                        uses = ('held_out',)
                    else:
                        rgb, points = self._varied(rgb, points, rng)
                    found = np.where(self._untouched(account, frame), UNCHANGED, answers)
                    truth = Truth(uses, answers, found, self.view.fractions(points), first)
                    yield {self._camera: rgb}, truth
                    count += 1

    def _shown(self, account: Account) -> set[str]:
        """The commands that it shows both undone and done."""
        return {a.command for a in account.attempts if YES in moments(account, a, 1).values()}

    def _check_commands(self) -> None:
        needs = (
            f'That takes a subtask of {SHORTEST:g} s or more which a person drove, or which the '
            'operator marked as a success.'
        )
        if not self.commands:
            raise BadInputError(f'No command is ever shown done. {needs} Record some.')
        if len(self.commands) > MAX_MAPS:
            raise BadInputError(
                f'There are {len(self.commands)} different commands, and a detector takes '
                f'{MAX_MAPS}. Give the same subtask the same words in each episode.'
            )
        tried = {attempt.command for account in self._accounts for attempt in account.attempts}
        for command in sorted(tried - set(self.commands))[:10]:
            log.warning('%r is never shown done, so it will not be judged. %s', command, needs)

    def _answers(self, account: Account) -> dict[int, list[tuple[Subtask, int]]]:
        """By frame. The first is always there, for later ones to be compared with."""
        wanted: dict[int, list[tuple[Subtask, int]]] = {0: []}
        for attempt in account.attempts:
            if attempt.command in self.commands:
                for frame, answer in moments(account, attempt, self._each).items():
                    wanted.setdefault(frame, []).append((attempt, answer))
        return wanted

    def _truth(
        self, index: int, frame: int, known: Sequence[tuple[Subtask, int]]
    ) -> tuple[Array, Array]:
        answers = np.full(len(self.commands), UNKNOWN)
        points = np.full((len(self.commands), 2), np.nan)
        for attempt, answer in known:
            command = self.commands.index(attempt.command)
            answers[command], points[command] = answer, np.nan
            for event in events_in(attempt, self._accounts[index].events)[-1:]:
                if answer == YES and event.arm in self._points[index]:
                    # A thing stays where it was let go, or else with the hand.
                    when = frame if event.kind == 'pick' else event.frame
                    points[command] = self._points[index][event.arm][when]
        return answers, points

    def _untouched(self, account: Account, frame: int) -> Array:
        """The commands that nobody has begun. They may be true, but they cannot have come true."""
        begun = [attempt for attempt in account.attempts if attempt.start <= frame]
        touched = {text for a in begun for text in (a.command, *self._alike.get(a.command, ()))}
        # An attempt that went wrong may have carried out another command by mistake.
        as_told = account.is_whole and all(attempt.succeeded for attempt in begun)
        return np.array([as_told and command not in touched for command in self.commands])

    def _synonyms(self) -> dict[str, set[str]]:
        """Commands of which one was given as a paraphrase of the other."""
        by_words = {tuple(words(command)): command for command in self.commands}
        alike: dict[str, set[str]] = {}
        for attempt in (attempt for account in self._accounts for attempt in account.attempts):
            for text in attempt.paraphrases:
                if other := by_words.get(tuple(words(text))):
                    alike.setdefault(attempt.command, set()).add(other)
                    alike.setdefault(other, set()).add(attempt.command)
        return alike

    def _work_area(self) -> View:
        """Around all that is grasped or let go, if every attempt has that and all is in view."""
        size, pixels = self._accounts[0].episode.cameras[self._camera], []
        for account, tips in zip(self._accounts, self._points, strict=True):
            for attempt in account.attempts:
                events = events_in(attempt, account.events)
                # What is picked up is judged in the hand, wherever that has gone.
                ends = [(e.arm, attempt.end - 1) for e in events[-1:] if e.kind == 'pick']
                places = [(event.arm, event.frame) for event in events] + ends
                if attempt.succeeded and not (places and all(arm in tips for arm, _ in places)):
                    return View(size=size, crop=(0, 0, *size))
                pixels += [tips[arm][frame] for arm, frame in places if attempt.succeeded]
        if np.isnan(pixels).any():
            return View(size=size, crop=(0, 0, *size))
        low, high = np.min(pixels, 0), np.max(pixels, 0)
        extent = PATCH * np.ceil((high - low + 2 * _CROP_MARGIN * size[0]) / PATCH)
        extent = np.minimum(extent, size)
        corner = np.clip(np.round((low + high - extent) / 2), 0, size - extent)
        return View(size=size, crop=np.r_[corner, extent].astype(int).tolist())

    def _varied(self, rgb: Array, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Neighbouring frames are nearly the same, until they fall differently on the patches."""
        reach = round(PATCH / 2 * self.view.crop[2] / self.image_size[0])
        shift = rng.integers(-reach, reach + 1, 2)
        lit = cv2.convertScaleAbs(np.roll(rgb, shift[::-1], (0, 1)), alpha=rng.uniform(0.88, 1.12))
        return lit, points + shift


def _fingertips(account: Account, camera: str) -> dict[str, Array]:
    """By arm, a pixel for each frame. Empty for a camera whose pose is not known."""
    points, arms, rig = account.labels.gripper_points, account.labels.arms, account.episode.rig
    if camera not in points and rig and not account.labels.origins:
        points, arms = gripper_points(account.episode, rig)[0], list(rig.arms)
    return dict(zip(arms, points[camera].swapaxes(0, 1), strict=True)) if camera in points else {}
