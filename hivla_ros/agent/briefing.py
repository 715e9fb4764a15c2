"""Tells a planner on a server how things stand: task, scene, memory, notes and remarks."""

import json
import logging
from collections.abc import Sequence
from typing import Any

from hivla_ros.agent.chat_client import ChatClient
from hivla_ros.agent.interface import Context, Decision, ModelError, Step, UnusableReplyError
from hivla_ros.agent.memory import remembered, step_words
from hivla_ros.agent.notes import Notebook, Notes
from hivla_ros.agent.replies import one_line, parse_object, parse_text, schema_of, text_field
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.settings import Settings

_OPENING = 'You direct a two-armed robot. The pictures show the scene now.'
_FREE_TEXT = """The robot follows short commands in plain words, each for one step with things \
that it can see, such as "pick up the sponge"."""
_ENDINGS = """Answer done if the pictures show the whole task finished, or cannot if it is unsafe \
or these commands and objects cannot finish it."""
_ASK = """ Answer ask, with a question for the operator as the reason, only if the task can mean \
several things that call for different commands."""
_FIND = """Find each object that matters to this task, and both of the robot's grippers: {task}
Reply with JSON only: {{"boxes": [{{"label": "<name>", "box_2d": [y_min, x_min, y_max, x_max]}}]}}
with coordinates from 0 to 1000."""
_DESCRIBE = """A two-armed robot has this task: {task}
{evidence}In at most four sentences, say where the objects that matter to it are, and what the \
robot is doing."""
_SUMMARISE = """A two-armed robot has this task: {task}
{steps}
In at most three terse sentences, say what was achieved and what this shows the robot can do."""
_LEARN = """These are a robot's latest tasks, with the commands that it was given.
{tasks}
{lessons}Write two or three terse notes on which commands it can and cannot carry out, to help \
in choosing later ones. Reply with JSON only: {{"notes": ["<note>"]}}"""
_BOX = schema_of(label=text_field(), box_2d={'type': 'array', 'items': {'type': 'number'}})
_MAX_BOXES, _SHOWN_TALLIES = 30, 40
log = logging.getLogger(__name__)


def pictures_of(images: Images, cameras: Sequence[str]) -> Images:
    if missing := [camera for camera in cameras if camera not in images]:
        raise ModelError(f'No picture came from {", ".join(missing)}. Check the cameras.')
    return {camera: images[camera] for camera in cameras}


class Briefing:
    """With no `commands`, the policy takes free text."""

    def __init__(
        self,
        client: ChatClient,
        cameras: Sequence[str],
        commands: Sequence[str],
        settings: Settings,
    ) -> None:
        self.client, self.cameras, self.commands = client, cameras, commands
        self.design, self.notebook = settings.design, Notebook(settings)
        may_ask = self.design.questions == 'on'
        self.endings = ('done', 'cannot', *['ask'] * may_ask)
        self.ending_rules = _ENDINGS + _ASK * may_ask
        self._scenes: dict[int, str] = {}
        """By how many commands had ended."""

    def write(self, images: Images, task: str, history: Sequence[Step], context: Context) -> str:
        if not history:
            self._scenes = {}
        scene = self._describe(pictures_of(images, self.cameras), task, context)
        parts = [
            f'{_OPENING}\nTask: {task}',
            _listed("The operator's words since, which overrule the task", context.remarks),
            _listed('Notes from earlier tasks', self._notes(is_new_task=not history)),
            self._memory(task, history),
            context.finishing
            and f'"{context.finishing}" is still under way. Decide as if it had just ended.',
            scene and f'The scene: {scene}',
            _listed('The robot knows only these commands', self.commands) or _FREE_TEXT,
        ]
        if scene and not context.finishing and self.design.description != 'raw_contacts':
            self._scenes[len(history)] = scene
        return '\n'.join(filter(None, parts))

    def ending(self, answer: str, reason: str) -> Decision | None:
        """None if the answer is a command."""
        if answer == 'ask' and not (reason and 'ask' in self.endings):
            raise UnusableReplyError('"ask" needs a question, and must be among the choices')
        return {
            'done': Decision('done'),
            'cannot': Decision('cannot', reason or 'The model gave no reason.'),
            'ask': Decision('ask', reason),
        }.get(answer)

    def _describe(self, images: Images, task: str, context: Context) -> str:
        kind, evidence = self.design.description, ''
        if kind in ('image', 'raw_contacts'):
            return ' '.join(context.contacts) if kind == 'raw_contacts' else ''
        if kind == 'contacts':
            evidence = _listed('Its sensors report', context.contacts)
        elif kind == 'boxes':
            camera, shape = self.cameras[0], schema_of(boxes={'type': 'array', 'items': _BOX})
            boxes = self.client.ask(
                {camera: images[camera]}, _FIND.format(task=task), shape, _boxes
            )
            evidence = _listed(f'Boxes in {camera}, as [y_min, x_min, y_max, x_max] of 1000', boxes)
        prompt = _DESCRIBE.format(task=task, evidence=evidence and f'{evidence}\n')
        return self.client.ask(images, prompt, None, parse_text)

    def _memory(self, task: str, history: Sequence[Step]) -> str:
        def line(place: int) -> str:
            after = self._scenes.get(place + 1)
            return f'{place + 1}. {step_words(history[place])}' + f' Then: {after}' * bool(after)

        lines = [line(place) for place in remembered(history, self.design)]
        if history and self.design.memory.endswith('summary'):
            first = len(history) - 1 if self.design.memory == 'step_summary' else 0
            steps = '\n'.join(line(place) for place in range(first, len(history)))
            prompt = _SUMMARISE.format(task=task, steps=steps)
            lines.append(self.client.ask({}, prompt, None, parse_text))
        if self.design.memory == 'none' and not lines:
            return ''
        return '\n'.join(['Commands tried so far:', *(lines or ['none'])])

    def _notes(self, is_new_task: bool) -> list[str]:
        notes = self.notebook.read()
        if is_new_task and len(notes.recent) >= self.design.notes_every:
            self._learn(notes)
            notes = self.notebook.read()
        counts = [
            f'"{tally.command}"{" with something in a gripper" * tally.held} worked in '
            f'{tally.successes} of {tally.successes + tally.failures} tries'
            for tally in notes.tallies[-_SHOWN_TALLIES:]
        ]
        return [*notes.lessons, *counts]

    def _learn(self, notes: Notes) -> None:
        tasks = '\n'.join(_listed(f'{it.task} ({it.outcome})', it.steps) for it in notes.recent)
        old = _listed('Your notes so far, which the new ones replace', notes.lessons)
        prompt = _LEARN.format(tasks=tasks, lessons=old and f'{old}\n')
        shape = schema_of(notes={'type': 'array', 'items': text_field()})
        try:
            self.notebook.learn(self.client.ask({}, prompt, shape, _lessons), len(notes.recent))
        except ModelError as error:
            log.warning('The old notes stay. %s', error)


def _listed(title: str, lines: Sequence[str]) -> str:
    return '\n'.join([f'{title}:', *(f'- {line}' for line in lines)]) if lines else ''


def _boxes(reply: str) -> list[str] | None:
    """A box that no picture could have is left out."""
    found = parse_object(reply).get('boxes')
    if not isinstance(found, list):
        return None
    return [
        f'{one_line(box["label"])[:60]}: {json.dumps([round(value) for value in box["box_2d"]])}'
        for box in found[:_MAX_BOXES]
        if _is_box(box)
    ]


def _is_box(box: Any) -> bool:
    match box:
        case {'label': str(), 'box_2d': [top, left, bottom, right] as sides}:
            are_numbers = all(type(side) in (int, float) for side in sides)
            return are_numbers and 0 <= top < bottom <= 1000 and 0 <= left < right <= 1000
    return False


def _lessons(reply: str) -> list[str] | None:
    found = parse_object(reply).get('notes')
    notes = [note for note in found if isinstance(note, str)] if isinstance(found, list) else []
    return list(filter(None, map(one_line, notes))) or None
