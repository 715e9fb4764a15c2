"""Puts the board into words, for the panel, the terminal, the 3D scene and the diagnostics."""

import math
import re
import unicodedata
from typing import Literal, NamedTuple

from hivla_ros.contract import topics
from hivla_ros.control.gate import IDLE
from hivla_ros.dashboard.board import STALE, Board

Tone = Literal['good', 'active', 'idle', 'warn', 'bad']
COLOURS: dict[Tone, tuple[int, int, int]] = {
    'good': (74, 201, 126),
    'active': (92, 168, 255),
    'idle': (150, 160, 176),
    'warn': (250, 184, 60),
    'bad': (255, 99, 92),
}
_SLOW = 0.9
"""A rate under this share of its budget is a warning."""
_SETTLING = 0.7
"""Inference has a rate only once a command has run for this long."""
_LOW_DISK = 5e9
_MAX_LENGTH = 1000
_OUTCOMES: dict[str, Tone] = {'done': 'good', 'failed': 'bad', 'refused': 'warn', 'stopped': 'warn'}


class Headline(NamedTuple):
    title: str
    tone: Tone
    cause: str
    remedy: str = ''
    """Given only when the operator has to act."""


class Line(NamedTuple):
    text: str
    tone: Tone


class Step(NamedTuple):
    number: int
    command: str
    verdict: str
    tone: Tone


class Gauge(NamedTuple):
    name: str
    reading: str
    tone: Tone
    share: float = 0.0
    """Of its budget."""


class Recording(NamedTuple):
    state: Line
    figures: dict[str, Line]
    facts: dict[str, Line]


def plain(text: str) -> str:
    """With control characters, which would act on a terminal, replaced. Line breaks stay."""
    lines = text[:_MAX_LENGTH].expandtabs(1).splitlines()
    return '\n'.join(
        ''.join(c if unicodedata.category(c) not in ('Cc', 'Cs') else '?' for c in line)
        for line in lines
    )


def headline(board: Board) -> Headline:
    gate = board.gate
    if gate is None:
        if board.is_replay and not board.pulses['arms'].count:
            return Headline('RECORDED', 'idle', '')
        if not (board.is_lost('arms') or board.pulses['arms'].count):
            return Headline('CONNECTING', 'idle', 'Waiting for the arms.')
        cause = f'The arms node has been silent for {_seconds(board, "arms")}.'
        remedy = 'The servos keep their last goal. Read its log, and start it again.'
        return Headline('STALE', 'bad', cause, remedy)
    if gate.state == 'fault':
        cause, *advice = re.split(r'(?<=[.!?])\s+', gate.reason.strip(), maxsplit=1)
        resume = 'Then choose resume.' if advice else 'Mend that, then choose resume.'
        told = any('resume' in words for words in advice)
        return Headline('FAULT', 'bad', cause, ' '.join(advice + [resume] * (not told)))
    if gate.latched:
        return Headline('STOPPED', 'warn', gate.reason, 'The arms hold until you choose resume.')
    if gate.shadow:
        return Headline('SHADOW', 'idle', f'Nothing is sent to the motors ({gate.state}).')
    if gate.state == 'running':
        return Headline('RUNNING', 'good', 'The arms are moving by themselves.')
    if gate.state == 'teleop':
        return Headline('TELEOP', 'active', 'The arms follow the leaders.')
    reason = gate.reason[:1].upper() + gate.reason[1:]
    reason = 'The arms are still.' if gate.reason == IDLE else reason
    if gate.state == 'parking':
        return Headline('MOVING', 'warn', reason)
    return Headline('PARKED' if gate.parked else 'HOLDING', 'idle', reason)


def progress(board: Board) -> Line:
    task = board.task
    if task is None:
        lost = board.is_lost('planner')
        return Line('Stale: the planner does not answer.', 'bad') if lost else Line('', 'idle')
    if task.outcome:
        return Line(f'{task.outcome.title()}. {task.reason}'.strip(), _OUTCOMES[task.outcome])
    if task.question:
        return Line(f'Asks: {task.question}', 'warn')
    return {
        'planning': Line('Choosing the next command', 'active'),
        'executing': Line(f'Carrying out command {len(task.commands)}', 'active'),
        'paused': Line('Paused until you hand back', 'warn'),
    }.get(task.state, Line('Waiting for a task', 'idle'))


def steps(board: Board) -> list[Step]:
    task, found = board.task, list[Step]()
    for index, command in enumerate(task.commands if task else ()):
        assert task is not None
        state: tuple[str, Tone] = ('ended', 'idle')
        if index < len(task.results):
            if task.results[index] is not None:
                state = ('done', 'good') if task.results[index] else ('failed', 'bad')
        elif index == len(task.commands) - 1 and task.state in ('executing', 'paused'):
            state = ('now', 'active') if task.state == 'executing' else ('paused', 'warn')
        found.append(Step(index + 1, command, *state))
    return found


def answer(board: Board) -> Line:
    """To the question of whether the current command is finished."""
    if (verdict := board.verdict) is not None:
        tones: dict[str, Tone] = {'yes': 'good', 'no': 'active', 'uncertain': 'warn'}
        return Line(f'{verdict.answer} ({verdict.probability:.0%})', tones[verdict.answer])
    if 'detector' in board.nodes and board.is_lost('detector'):
        return Line('stale', 'bad')
    return Line('no answer yet' if board.is_executing else '', 'idle')


def recording(board: Board) -> Recording:
    if (status := board.recorder) is None:
        lost = board.is_lost('recorder')
        return Recording(Line('Recorder: stale', 'bad') if lost else Line('', 'idle'), {}, {})
    state = Line('Recording is over' if status.state == 'quit' else 'Not recording', 'idle')
    if status.state == 'recording':
        minutes, seconds = divmod(int(status.seconds), 60)
        number = '' if status.episode is None else f' (episode {status.episode})'
        state = Line(f'Recording {minutes}:{seconds:02}{number}', 'active')
    disk: Tone = 'good' if status.free_bytes > _LOW_DISK else 'warn'
    figures = {
        'Episodes kept': Line(str(status.kept), 'idle'),
        'Free disk': Line(f'{status.free_bytes / 1e9:.1f} GB', disk),
    }
    words = {'Task': status.task, 'Subtask': status.subtask, 'Next subtask': status.next_subtask}
    facts = {name: Line(text, 'idle') for name, text in words.items() if text}
    if status.warnings:
        facts['Quality'] = Line(' '.join(status.warnings), 'warn')
    elif status.state == 'recording':
        facts['Quality'] = Line('No warnings', 'good')
    return Recording(state, {} if board.is_replay else figures, facts)


def camera_gauge(board: Board, name: str) -> Gauge:
    return _rate(board, name, topics.CAMERA_INFO.of(name).name, board.rig.cameras[name].rate)


def joints_gauge(board: Board) -> Gauge:
    return _rate(board, 'Joint states', topics.JOINT_STATES.name, board.joint_rate)


def tick_gauge(board: Board) -> Gauge:
    name, budget = 'Ticks on time', topics.JOINT_TARGET.rate
    lateness = [late for report in board.ticks for late in report.lateness]
    if not lateness:
        return Gauge(name, 'idle', 'idle') if board.gate else Gauge(name, 'stale', 'bad')
    missed = sum(report.missed for report in board.ticks)
    share = len(lateness) / (len(lateness) + missed)
    reading = f'{share * budget:.0f} / {budget:g} Hz, late {1000 * max(lateness):.1f} ms'
    return Gauge(name, reading, 'warn' if missed else 'good', share)


def gauges(board: Board) -> list[Gauge]:
    found = [] if board.is_replay else [tick_gauge(board)]
    if board.job == 'autonomy' and not board.is_replay:
        budget, chunks = board.settings.controller.inference_rate, topics.ACTION_CHUNK.name
        if board.execution and board.execution.interval > 1.2 / budget:
            budget = max(0.1, round(1 / board.execution.interval, 1))
        if 'inference' in board.nodes and board.is_lost('inference'):
            found.append(Gauge('Inference', 'stale', 'bad'))
        elif board.task and board.task.is_movement:
            found.append(Gauge('Inference', 'idle', 'idle'))
        elif board.is_executing and board.now > board.command_began + _SETTLING:
            # A chunk's stamp is its observation's, so it is old when it arrives.
            patience = STALE + topics.ACTION_CHUNK.max_age
            found.append(_rate(board, 'Inference', chunks, budget, patience))
        else:
            found.append(Gauge('Inference', 'starting' if board.is_executing else 'idle', 'idle'))
    cameras = [camera_gauge(board, name) for name in board.rig.cameras]
    slowest = sorted(cameras, key=lambda gauge: (gauge.tone != 'bad', gauge.share))[:1]
    return [*found, joints_gauge(board), *(it._replace(name='Slowest camera') for it in slowest)]


def node_lines(board: Board) -> list[Line]:
    return [
        Line(f'{name}: stale for {_seconds(board, name)}', 'bad')
        if board.is_lost(name)
        else Line(name, 'good' if board.pulses[name].count else 'idle')
        for name in board.nodes
    ]


def unread_arms(board: Board) -> list[str]:
    """The arms whose place is not known."""
    if board.pose is None:
        return list(board.rig.arms)
    poses = board.pose.reshape(len(board.rig.arms), -1).tolist()
    return [
        side
        for side, pose in zip(board.rig.arms, poses, strict=True)
        if not all(map(math.isfinite, pose))
    ]


def alert(board: Board) -> Line | None:
    """The one passing thing that the operator most needs to know."""
    if (note := board.note) is not None:
        return Line(note.text, 'active' if note.accepted else 'warn')
    if (gate := board.gate) is None:
        return None
    if gate.near:
        near = min(gate.near, key=lambda point: point.clearance)
        other = 'the table' if near.what == 'table' else 'the other arm'
        return Line(f'{1000 * near.clearance:.0f} mm from {other}', 'warn')
    limited = ', '.join(board.limited)
    return Line(f'Slowed by the gate: {limited}', 'warn') if limited else None


def _rate(board: Board, name: str, pulse: str, budget: float, patience: float = STALE) -> Gauge:
    if board.is_lost(pulse, patience):
        return Gauge(name, f'stale for {_seconds(board, pulse)}', 'bad')
    if (rate := board.pulses[pulse].rate) is None:
        return Gauge(name, 'waiting', 'idle')
    tone: Tone = 'good' if rate >= _SLOW * budget else 'warn'
    shown = round(rate, 1 if budget < 5 else None)
    return Gauge(name, f'{shown} / {budget:g} Hz', tone, min(1.0, shown / budget))


def _seconds(board: Board, name: str) -> str:
    return f'{max(1, board.silence(name)):.0f} s'
