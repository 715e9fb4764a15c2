"""Finds what in a dataset would spoil training."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.conventions import in_joint_order
from hivla_ros.data.datasets import differences, first_non_finite
from hivla_ros.data.episode import Episode
from hivla_ros.data.pictures import decoded, thumbnail
from hivla_ros.data.workers import Workers, count_pictures
from hivla_ros.rig.description import is_gripper
from hivla_ros.rig.gripper_scales import SCALES

PICTURE_BUDGET = 3000
_STILL, _MOVED = 1e-4, 0.05
# Ordinary demonstrations reach about 5 rad/s.
_JUMP_SPEED, _JUMP_SHARE = 10.0, 0.2
_SHORT_SECONDS, _IDLE_SECONDS, _GAP_SECONDS, _FROZEN_SECONDS = 1.0, 2.0, 0.2, 1.0
_SLOW_CAMERA, _SLOW_JOINTS, _BLANK_SPREAD = 14.0, 0.85, 8
_RECORDER_WARNINGS = {
    r'(\S+) ran at (?P<figure>\S+ Hz), not (\S+)\.': r'\1 ran below \3 Hz.',
    r'(\S+) has gaps of (?P<figure>up to \S+ s)\.': r'\1 has gaps.',
    r'(\S+ (?:lost|repeated)) (?P<figure>\d+) of its (\w+)\.': r'\1 \3.',
    r'The gate often limited (?P<figure>.+)\.': 'The gate often limited a joint.',
}
Finding = tuple[str, str]
"""What is wrong, in words that episodes share, and where in this episode."""


def sample_for_pictures(episodes: Sequence[Episode]) -> list[Episode]:
    """Evenly spread episodes with about `PICTURE_BUDGET` pictures in all, and at least one."""
    share = PICTURE_BUDGET / max(1, count_pictures(episodes))
    count = min(len(episodes), max(1, int(share * len(episodes))))
    return [episodes[index] for index in np.linspace(len(episodes) - 1, 0, count).astype(int)][::-1]


def find_warnings(episodes: Sequence[Episode], watched: Sequence[Episode]) -> list[str]:
    """Each says a thing once, and names its episodes. Only `watched` has its pictures decoded."""
    first, found = episodes[0], defaultdict(list)
    usual_length = float(np.median([len(episode) for episode in episodes]))
    originals: dict[tuple[int, int], Episode] = {}
    sound = []
    for episode in (in_joint_order(one, first.joints) for one in episodes):
        findings = [_shared(warning) for warning in episode.warnings]
        unlike = differences(episode, first)
        findings += [(f'It differs from {first.name} in its {what}.', '') for what in unlike]
        findings += [*_of_labels(episode, usual_length), *_of_timing(episode)]
        if problem := first_non_finite(episode):
            findings.append(('Some values are not finite.', problem))
        else:
            findings += _of_motion(episode)
            sound += [] if unlike else [episode]
        key = zlib.crc32(episode.states.tobytes()), zlib.crc32(episode.actions.tobytes())
        if (original := originals.setdefault(key, episode)) is not episode:
            findings.append(('It is a copy of another episode.', original.name))
        for what, where in findings:
            found[what].append((episode.name, where))
    workers = Workers(watched)
    jobs = [(episode, camera) for episode in watched for camera in episode.cameras]
    seen = workers.map(lambda job: _of_pictures(*job, workers), jobs)
    for (episode, _), findings in zip(jobs, seen, strict=True):
        for what, where in findings:
            found[what].append((episode.name, where))
    listed = [_listed(what, places, len(episodes)) for what, places in found.items()]
    return listed + (list(_of_all(sound)) if sound else [])


def _shared(warning: str) -> Finding:
    """The recorder's figures differ in each episode, and would give each a line of its own."""
    for pattern, what in _RECORDER_WARNINGS.items():
        if match := re.fullmatch(pattern, warning):
            return match.expand(what), match['figure']
    return warning, ''


def _listed(what: str, places: list[tuple[str, str]], total: int) -> str:
    if len(places) == total and not any(where for _, where in places):
        return what
    names = [f'{name} ({where})' if where else name for name, where in places[:10]]
    more = f' and {len(places) - len(names)} more' if len(places) > len(names) else ''
    return f'{what} In {", ".join(names)}{more}.'


def _of_all(episodes: Sequence[Episode]) -> Iterator[str]:
    first = episodes[0]
    if not first.cameras:
        yield 'There is no camera.'
    if first.gripper_convention != 'servo_angle':
        yield (
            'The scale of the grippers is not known, so a policy trained on this cannot drive a '
            'rig. If this is an ALOHA, see --grippers.'
        )
    if SCALES['ros1'].stops in first.gripper_stops.values():
        yield (
            'The grippers run from -0.62 to 1.49 rad, as on a ROS 1 ALOHA. To train for a rig with '
            'other end stops, convert with --rig first.'
        )
    if len({episode.simulated for episode in episodes}) > 1:
        yield 'Simulated and real episodes are mixed.'
    ends = [[(s.closed, s.open) for _, s in sorted(one.gripper_stops.items())] for one in episodes]
    if len({np.shape(end) for end in ends}) == 1 and np.ptp(ends, axis=0).max(initial=0) > 0.1:
        yield "The grippers' end stops differ between episodes. Fit them to one rig with --rig."
    spans = np.ptp(np.concatenate([episode.actions for episode in episodes]), axis=0)
    if still := [name for name, span in zip(first.joints, spans, strict=True) if span < _STILL]:
        yield (
            f'The actions of {", ".join(still)} are constant. Their standard deviation is zero, '
            'which some trainers divide by.'
        )


def _of_labels(episode: Episode, usual_length: float) -> Iterator[Finding]:
    if not all(task.strip() for task in set(episode.tasks)):
        yield 'There are frames with no task text; see --task.', ''
    frames = f'{len(episode)} frames'
    if len(episode) < _SHORT_SECONDS * episode.rate:
        yield 'It lasts under a second.', frames
    elif not usual_length / 3 <= len(episode) <= usual_length * 3:
        yield f'It is far from the usual length of {usual_length:.0f} frames.', frames


def _of_timing(episode: Episode) -> Iterator[Finding]:
    for stream, times in episode.capture_times.items():
        if len(times) < 2:
            continue
        steps, seconds = np.diff(times), (len(times) - 1) / episode.rate
        if abs(times[-1] - times[0] - seconds) > max(0.05 * seconds, _GAP_SECONDS):
            took = f'{times[-1] - times[0]:.1f} s, not {seconds:.1f}'
            yield f'By the clock of {stream}, the rate is not the stated {episode.rate:g} Hz.', took
        least = min(_SLOW_CAMERA, episode.rate / 2)
        least = _SLOW_JOINTS * episode.rate if stream == 'joints' else least
        if seconds >= 1 and (rate := np.count_nonzero(steps) / seconds) < least:
            yield f'Samples of {stream} are repeated.', f'{rate:.0f} new ones a second'
        if steps.max() > max(_GAP_SECONDS, 2 / episode.rate):
            yield f'There is a gap in {stream}.', f'{steps.max():.2f} s at frame {steps.argmax()}'
        if steps.min() < 0:
            yield f'The clock of {stream} runs backwards.', f'frame {steps.argmin()}'


def _of_motion(episode: Episode) -> Iterator[Finding]:
    arm = [column for column, name in enumerate(episode.joints) if not is_gripper(name)]
    if len(episode) < 2 or not arm:
        return
    states, actions = episode.states[:, arm], episode.actions[:, arm]

    def place(marks: Array) -> str:
        frame, column = np.argwhere(marks)[0]
        return f'{episode.joints[arm[column]]} at frame {frame}'

    for kind, values in (('An action', actions), ('A state', states)):
        # The share of the range keeps this quiet for a robot that is not in radians.
        least = np.maximum(_JUMP_SPEED / episode.rate, _JUMP_SHARE * np.ptp(values, axis=0))
        if (jumps := abs(np.diff(values, axis=0, prepend=values[:1])) > least).any():
            yield f'{kind} jumps in one step.', place(jumps)
    if (failed := abs(states + np.pi) < _STILL).any():
        yield 'A joint reads -pi, which is how a failed bus read looks.', place(failed)
    moving = (abs(episode.actions - episode.actions[0]) > _MOVED).any(1)
    if not moving.any():
        yield 'Nothing moves.', ''
        return
    if (idle := moving.argmax() / episode.rate) > _IDLE_SECONDS:
        yield 'It starts with a long pause, which a policy learns to stay in.', f'{idle:.1f} s'
    if np.array_equal(states, actions):
        yield 'The actions are a copy of the states, so a policy learns to hold still.', ''
    apart = np.median(abs(states - actions), axis=0) > np.maximum(0.3, np.ptp(actions, axis=0) / 4)
    if apart.any():
        name = episode.joints[arm[apart.argmax()]]
        yield 'A joint does not follow its action. Are the order and the units alike?', name


def _of_pictures(episode: Episode, camera: str, workers: Workers) -> list[Finding]:
    # A wrist camera may see nothing change while only the other arm moves.
    side = next((side for side in ('left', 'right') if side in camera), '')
    states = episode.states[:, [name.startswith(side) for name in episode.joints]]
    findings: dict[str, str] = {}
    recent: list[bytes] = []
    changed = 0
    try:
        for row, pixels in enumerate(decoded(workers.pictures(episode, camera), thumbnail)):
            # In a video, one picture comes out in two ways: as a keyframe and after one.
            if (key := pixels.tobytes()) not in recent:
                changed = row
            recent = [*recent[-1:], key]
            if np.ptp(pixels) < _BLANK_SPREAD:
                findings.setdefault(f'{camera} is blank.', f'frame {row}')
            elif (
                row - changed > _FROZEN_SECONDS * episode.rate
                and (abs(states[row] - states[changed]) > 4 * _MOVED).any()
            ):
                findings.setdefault(f'{camera} is frozen while the arms move.', f'frame {changed}')
    except BadInputError as error:
        findings[str(error)] = ''
    return list(findings.items())


def printable(line: str) -> str:
    """A dataset's text must not drive the terminal."""
    return ''.join(letter if letter.isprintable() else '?' for letter in line)
