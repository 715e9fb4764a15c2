"""The strategy in which the model writes a program over the policy's commands.

For each decision the program is replayed from its start, with what its commands and looks have
given so far, until it comes to a command that has not been run.
"""

import contextlib
import functools
import logging
from collections import deque
from collections.abc import Callable, Sequence

from hivla_ros.agent.briefing import Briefing, pictures_of
from hivla_ros.agent.interface import (
    NO_CONTEXT,
    Context,
    Decision,
    ModelError,
    Step,
    UnusableReplyError,
)
from hivla_ros.agent.program import Program
from hivla_ros.agent.replies import known_command, one_line, parse_object, schema_of, text_field
from hivla_ros.agent.server_models import ServerDetector
from hivla_ros.agent.whole_plan import TOO_EARLY, Origin
from hivla_ros.contract.arrays import Images

MAX_LOOKS = 12
"""Between two commands."""
_WRITE = """Write a short Python program that does what is left of the task, with only these calls:
do(command): runs one of the robot's commands, again if it fails
attempt(command): runs it once, and gives True if it worked
is_done(command): True if the pictures show that command carried out
visible(thing): True if the pictures show that thing
cannot(reason): gives up, if the task is unsafe or impossible{ask}
You may use if, for, while, break, continue, pass, not, and, or, ==, !=, variables, lists and \
f-strings. There are no numbers, functions, attributes or imports.
Reply with JSON only: {{"program": "<the program>"}}"""
_ASK = '\nask(question): asks the operator, only if the task can mean several things'
_VISIBLE = """Do the pictures show this: {}?
Reply with JSON only: {{"answer": "<yes, no or uncertain>"}}"""
_TAKE_COMMANDS = ('do', 'attempt', 'is_done')
log = logging.getLogger(__name__)


class _Decided(Exception):
    def __init__(self, decision: Decision) -> None:
        self.decision = decision


class ProgramPlanner:
    def __init__(self, briefing: Briefing) -> None:
        self._briefing, self.cameras = briefing, briefing.cameras
        self._eyes = ServerDetector(briefing.client, briefing.cameras)
        self._skills = [*_TAKE_COMMANDS, 'visible', *briefing.endings[1:]]
        self._written: tuple[Origin, Program] | None = None
        self._seen: dict[tuple[int, str, str], bool] = {}
        """By how many of the program's commands had ended, the skill and its text."""

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        since = self._written[0].since(task, history, context) if self._written else None
        if self._written is None or since is None:
            if context.finishing:
                return TOO_EARLY
            self._written, self._seen, since = None, {}, ()
            program = self._write(images, task, history, context)
            self._written = Origin(task, history, context), program
        look = functools.partial(self._look, None if context.finishing else images)
        try:
            return _Replay(self._briefing.commands, since, look).of(self._written[1])
        except UnusableReplyError as error:
            raise ModelError(f"The planner's program broke off: {error}.") from None

    def _write(
        self, images: Images, task: str, history: Sequence[Step], context: Context
    ) -> Program:
        briefing = self._briefing
        question = _WRITE.format(ask=_ASK * ('ask' in self._skills))
        return briefing.client.ask(
            pictures_of(images, self.cameras),
            f'{briefing.write(images, task, history, context)}\n{question}',
            schema_of(program=text_field()),
            self._read,
        )

    def _read(self, reply: str) -> Program | None:
        source, commands = parse_object(reply).get('program'), self._briefing.commands
        if not isinstance(source, str) or not source.strip():
            return None
        program = Program(source, self._skills)
        for skill, text in program.literal_calls():
            if skill in _TAKE_COMMANDS:
                _command(text, commands)
        _rehearse(program, commands)
        log.info('The program: %r', source)
        return program

    def _look(self, images: Images | None, ended: int, skill: str, text: str) -> bool:
        key = ended, skill, text
        if key not in self._seen:
            if images is None:
                raise _Decided(TOO_EARLY)
            if sum(seen[0] == ended for seen in self._seen) >= MAX_LOOKS:
                raise UnusableReplyError(f'it may look {MAX_LOOKS} times between two commands')
            if skill == 'is_done':
                self._seen[key] = self._eyes.probability(images, text) == 1
            else:
                self._seen[key] = self._eyes.likelihood(images, _VISIBLE.format(text)) == 1
        return self._seen[key]


class _Replay:
    def __init__(
        self, commands: Sequence[str], since: Sequence[Step], look: Callable[[int, str, str], bool]
    ) -> None:
        self._commands, self._since, self._look = commands, deque(since), look
        self._ended: list[Step] = []

    def of(self, program: Program) -> Decision:
        skills: dict[str, Callable[[str], bool]] = {
            'do': self._do,
            'attempt': self._attempt,
            'is_done': lambda it: self._look(
                len(self._ended), 'is_done', _command(it, self._commands)
            ),
            'visible': lambda thing: self._look(len(self._ended), 'visible', thing),
            'cannot': lambda why: _decide(
                Decision('cannot', one_line(why) or 'It gave no reason.')
            ),
            'ask': lambda question: _decide(
                Decision('ask', one_line(question) or 'What is meant?')
            ),
        }
        try:
            program.run(skills)
        except _Decided as decided:
            return decided.decision
        if self._ended and not self._ended[-1].goes_on:
            return Decision(
                'cannot', f'The program ended after "{self._ended[-1].command}" failed.'
            )
        return Decision('done')

    def _do(self, text: str) -> bool:
        while not self._attempt(text):
            pass
        return True

    def _attempt(self, text: str) -> bool:
        command = _command(text, self._commands)
        while self._since:  # It may also hold commands that the operator typed.
            if (step := self._since.popleft()).command == command:
                self._ended.append(step)
                return step.goes_on
        return _decide(Decision('command', command))


def _rehearse(program: Program, commands: Sequence[str]) -> None:
    """As if all went well, so that a flawed program is found before anything moves."""
    done: list[str] = []

    def do(text: str) -> bool:
        done.append(_command(text, commands))
        return True

    def end(text: str) -> bool:
        return _decide(Decision('cannot', text))

    skills: dict[str, Callable[[str], bool]] = {
        'do': do,
        'attempt': do,
        'is_done': lambda text: _command(text, commands) in done,
        # What a loop clears away must go from sight in the end.
        'visible': lambda thing: len(done) < MAX_LOOKS,
        'cannot': end,
        'ask': end,
    }
    with contextlib.suppress(_Decided):
        program.run(skills)


def _decide(decision: Decision) -> bool:
    raise _Decided(decision)


def _command(text: str, commands: Sequence[str]) -> str:
    if command := known_command(text, commands):
        return command
    raise UnusableReplyError(f"{text!r:.80} is not one of the robot's commands")
