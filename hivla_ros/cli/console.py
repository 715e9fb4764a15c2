"""Runs the rig from a terminal: a live view, a log, and the controls that rviz has."""

import contextlib
import difflib
import os
import queue
import re
import sys
import time
from collections.abc import Callable

from hivla_ros.cli import keyboard
from hivla_ros.cli.console_view import live_view
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import MAX_TASK_LENGTH, TaskStatus, means_stop
from hivla_ros.contract.settings import Settings
from hivla_ros.dashboard.board import Event, Note
from hivla_ros.dashboard.controls import STOP, Control, Job, controls_of
from hivla_ros.dashboard.narration import Narrator
from hivla_ros.dashboard.view import plain
from hivla_ros.nodes.board_feed import BoardFeed
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.operator_controls import OperatorControls
from hivla_ros.rig.description import Rig
from hivla_ros.rig.movements import parse_phrase

_REFRESH = 0.2
_LOOK = 0.5
_CONFIRM = '!'
_STEERING = 'Steer with "left arm: up 2 cm", or + and a correction for the planner.'
_ENTER, _ERASE, _ERASE_LINE = '\r\n', '\x7f\b', '\x15'


class Console:
    """For autonomy the operator types lines. For the other jobs each control has a key, and
    `on_key` gets the other keys, on the thread that calls `run`; `help` says what they do.

    With `takes_tasks` off, a typed task is refused and a pipe is left unread.
    """

    def __init__(
        self,
        client: Client,
        rig: Rig,
        job: Job,
        on_key: Callable[[str], None] | None = None,
        help: str = '',
        settings: Settings | None = None,
        takes_tasks: bool = True,
        started: float | None = None,
    ) -> None:
        settings = settings or Settings()
        self._client, self._on_key, self._takes_tasks = client, on_key, takes_tasks
        self._started = started or time.monotonic()
        self._types, self._controls = job == 'autonomy', controls_of(job)
        self._saved = settings.dashboard.saved_tasks
        self._help = '\n'.join(filter(None, [self._own_help(), help]))
        self._typed = ''
        self._asked: Control | None = None
        self._entered: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._operator = OperatorControls(client.node, self._controls, self._tell)
        self.feed = BoardFeed(client.node, rig, settings, job)
        self._narrator, self._task, self._arms = Narrator(self.say), TaskStatus(), list(rig.arms)
        self.feed.listener = self._hear
        self.feed.want({'health'})

    def say(self, text: str) -> None:
        line = ' '.join(plain(text).splitlines())
        print(f'{time.monotonic() - self._started:6.1f} s  {line}', flush=True)

    def run(self, until: Callable[[], bool]) -> None:
        """Blocks until `until()`. The terminal is restored however it ends."""
        in_front = keyboard.can_read()
        is_live = in_front and sys.stdout.isatty() and os.environ.get('TERM') != 'dumb'
        has_keys = in_front and os.isatty(0) and (is_live or not self._types)
        with contextlib.ExitStack() as stack:
            if has_keys:
                stack.enter_context(keyboard.keys(self._key, self._paste))
            elif in_front and (self._takes_tasks or os.isatty(0)):
                stack.enter_context(keyboard.lines(self._line))
            show = stack.enter_context(live_view()) if is_live else None
            if has_keys and not is_live:
                self.say(f'keys     {self._help}')
            refreshed = looked = 0.0
            typed = ''

            def step() -> bool:
                nonlocal refreshed, looked, typed
                now, finished = time.monotonic(), until()
                with contextlib.suppress(queue.Empty):
                    while not finished:
                        self._obey(self._entered.get_nowait())
                self._operator.collect()
                if now - looked > _LOOK:
                    looked = now
                    self.feed.look_for_nodes()
                if finished or now - refreshed > _REFRESH or typed != self._typed:
                    refreshed, typed, board = now, self._typed, self.feed.poll()
                    if show:
                        show(board, self._help, typed if has_keys and self._types else None)
                return finished

            self._client.wait_until(step)

    def _own_help(self) -> str:
        others = [control for control in self._controls if control != STOP]
        if not self._types:
            return '   '.join(['Space stop', *(f'{c.key} {c.label}' for c in others)])
        words = ', '.join(control.label for control in others)
        lines = [f'Esc stops. Type {words}, or > and a command.', _STEERING]
        if self._takes_tasks:
            saved = ''.join(f'  {n} {task:.40}' for n, task in enumerate(self._saved, 1))
            lines.append('Anything else is a task.' + f' Saved:{saved}' * bool(saved))
        return '\n'.join(lines)

    def _hear(self, event: Event) -> None:
        self._narrator.hear(event)
        if isinstance(event, TaskStatus):
            before, self._task = self._task, event
            # The same words refused again bring the same status again.
            is_news = event.reason != before.reason or event == before
            if event.reason and is_news and not event.outcome:
                self._tell(Note(event.reason, False))
            if event.question and event.question != before.question:
                self.say(f'question {event.question} Type the answer.')

    def _tell(self, note: Note) -> None:
        self.feed.board.tell(note)
        self.say(f'{"control" if note.accepted else "refused":8} {note.text}')

    # The next four run on the keyboard's thread, so a stop never waits for drawing or printing.

    def _stop(self) -> None:
        self._asked = None
        # Whatever was entered before it, a `resume` above all, must not take effect after it.
        with contextlib.suppress(queue.Empty):
            while True:
                self._entered.get_nowait()
        self._operator.press(STOP)

    def _key(self, key: str) -> None:
        if key == keyboard.ESCAPE or (key == STOP.key and not self._typed):
            self._stop()
            self._typed = ''
        elif not self._types:
            self._entered.put(key)
        elif key in _ENTER:
            line, self._typed = self._typed, ''
            self._line(line)
        elif key in _ERASE + _ERASE_LINE:
            self._typed = self._typed[:-1] if key in _ERASE else ''
        elif key.isprintable():
            self._paste(key)

    def _paste(self, character: str) -> None:
        # One over the limit, so that a long task is refused and not cut short.
        if self._types and len(self._typed) <= MAX_TASK_LENGTH:
            self._typed += character if character.isprintable() else ' '

    def _line(self, line: str) -> None:
        if means_stop(line):
            self._stop()
        elif line.strip():
            self._entered.put(line if len(line) > MAX_TASK_LENGTH else line.strip())

    def _press_key(self, control: Control) -> None:
        """A word typed by mistake must not move the arms, so no letter alone does."""
        if control.confirmation:
            self._asked = control
            self._tell(Note(f'{control.confirmation}? Press {_CONFIRM} to do it.', True))
        else:
            self._operator.press(control)

    def _obey(self, entry: str) -> None:
        asked, self._asked = self._asked, None
        for control in self._controls:
            if _word(entry) == control.label or (entry == _CONFIRM and control == asked):
                return self._operator.press(control)
            if entry == control.key and not self._types:
                return self._press_key(control)
        if not self._types:
            if len(entry) > 1:
                self._tell(Note(f'{entry!r:.40} is no control. {self._own_help()}', False))
            elif self._on_key:
                self._on_key(entry)
        elif entry.startswith('>'):
            self._operator.give_command(entry[1:])
        elif entry.startswith('+'):
            self._operator.give_correction(entry[1:])
        elif self._is_movement(entry):
            self._operator.give_command(entry)
        elif self._task.question:
            self._operator.give_answer(entry)
        elif close := difflib.get_close_matches(
            _word(entry), [c.label for c in self._controls], 1, 0.75
        ):
            self._tell(Note(f'{entry!r:.40} is no control. Did you mean {close[0]}?', False))
        elif not self._takes_tasks:
            self._tell(Note('This run has its task. Type a control, or > and a command.', False))
        else:
            saved = {str(number): task for number, task in enumerate(self._saved, 1)}
            self._operator.give_task(saved.get(entry, entry))
        return None

    def _is_movement(self, entry: str) -> bool:
        """As a task it would end the running one. If it is flawed, the planner says how."""
        if self._task.question and not re.search(r'(?i)\b(arm|gripper)\b', entry):
            return False  # "5 cm to the left" may well be the answer.
        try:
            return parse_phrase(entry, self._arms) is not None
        except BadInputError:
            return True


def _word(line: str) -> str:
    return line.strip().lower().rstrip('.!').replace('_', ' ')
