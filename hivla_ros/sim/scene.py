"""The scene file: which things there are, where they may lie, and the tasks to do with them."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import UserRecord, read_file, validate
from hivla_ros.rig.description import Name as Key
from hivla_ros.rig.description import Radians
from hivla_ros.sim.goals import Placement
from hivla_ros.sim.things import Name, Thing

SCENE_FOLDER = Path(__file__).with_name('scenes')
STUDY = 'paper'
"""Not a scene: the Hi-VLA study's 15 tasks, each in the scene that it belongs to."""
MAX_PRIMITIVES = MAX_TASKS = 200
_PLAIN = r'(?:[^][()|@^]|\([^][()@^]*\))*'
_PATTERN = re.compile(rf'{_PLAIN}(?:\[{_PLAIN} [@^] {_PLAIN}\]{_PLAIN})*')


def _is_a_pattern(text: str) -> str:
    if not text.strip() or not _PATTERN.fullmatch(text):
        raise ValueError('Write words, with brackets only as (one|two), [A @ B] or [A ^ B]')
    if not re.sub(r'\(([^()]*\|)?\s*(\|[^()]*)?\)', '', text).strip():
        raise ValueError('It can come to nothing. Write a word outside the round brackets')
    return text


def _rises(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError('Give the lower end first')
    return span


Version = Annotated[Literal[1], BeforeValidator(lambda value: 1 if value == '1' else value)]
Sentence = Annotated[str, Field(max_length=300), AfterValidator(_is_a_pattern)]
Sentences = Annotated[tuple[Sentence, ...], Field(max_length=100)]
Across = Annotated[float, Field(ge=-0.6, le=0.6)]
Along = Annotated[float, Field(ge=-0.38, le=0.38)]


class Region(UserRecord):
    """Where on the table some things are laid, at random."""

    things: tuple[Name, ...] = Field(min_length=1, max_length=12)
    x: Annotated[tuple[Across, Across], AfterValidator(_rises)]
    y: Annotated[tuple[Along, Along], AfterValidator(_rises)]
    mirrored: bool = False
    """Its mirror image at -x serves too, and each side gets a thing if there are enough."""
    yaw: Annotated[tuple[Radians, Radians], AfterValidator(_rises)] = (-3.1416, 3.1416)
    either_way: bool = False
    """The yaw may be negated."""
    apart: float | None = Field(None, gt=0, le=1)
    """The least distance between their centres; left out, enough for fingers to pass."""


class Wordings(UserRecord):
    trained: Sentences = ()
    validation: Sentences = ()
    unseen: Sentences = ()


class ListedTask(UserRecord):
    suite: Key
    steps: tuple[tuple[Name, Name], ...] = Field(min_length=1, max_length=12)
    say: Wordings | None = None
    """Left out, the task names its steps outright."""


class _Tasks(UserRecord):
    """A file that adds tasks to a shipped scene."""

    version: Version
    extends: str
    tasks: dict[Key, ListedTask] = Field(min_length=1, max_length=MAX_TASKS)


class Scene(UserRecord):
    version: Version
    things: dict[Name, Thing] = Field(min_length=2, max_length=12)
    layout: tuple[Region, ...] = Field(min_length=1, max_length=12)
    unseen_pairings: tuple[tuple[Name, Name], ...] = Field((), max_length=100)
    """Kept out of all training, so that they can test it."""
    tasks: dict[Key, ListedTask] = Field({}, max_length=MAX_TASKS)

    @model_validator(mode='after')
    def _is_consistent(self) -> 'Scene':
        count = sum(len(part.primitives()) for t in self.things.values() for part in t.parts)
        if count > MAX_PRIMITIVES:
            raise ValueError(
                f'The things come to {count} primitives, and the limit is {MAX_PRIMITIVES}. '
                'Use fewer parts, or rings with fewer sides'
            )
        laid = Counter(name for region in self.layout for name in region.things)
        self._must_have(laid, 'layout')
        for name, thing in self.things.items():
            self._must_have(thing.takes, f'things.{name}.takes')
            if name in thing.takes:
                raise ValueError(f'The {name} takes itself. Leave that out')
            if laid[name] != 1:
                raise ValueError(
                    f'The {name} is in {laid[name]} regions. Put it in one of `layout`'
                )
        self._must_pair(self.unseen_pairings, 'unseen_pairings')
        if not self.trained_placements:
            raise ValueError('Nothing can be put anywhere. Give a thing `takes`, not all unseen')
        for name, task in self.tasks.items():
            self._must_pair(task.steps, f'tasks.{name}')
            if len(dict(task.steps)) < len(task.steps):
                raise ValueError(f'tasks.{name} moves a thing twice. Give each thing one step')
            if held_out := set(task.steps) & set(self.unseen_pairings):
                raise ValueError(
                    f'tasks.{name} uses {list(min(held_out))}, one of the unseen_pairings. '
                    'Choose another step, or draw it with `--suite unseen-pairings`'
                )
        return self

    def _must_have(self, names: Iterable[str], where: str) -> None:
        if unknown := [name for name in names if name not in self.things]:
            raise ValueError(f'{where} names {unknown[0]!r}. Choose from {list(self.things)}')

    def _must_pair(self, pairs: Iterable[tuple[str, str]], where: str) -> None:
        for item, place in pairs:
            self._must_have((item, place), where)
            if item not in self.things[place].takes:
                raise ValueError(
                    f'{where} pairs the {item} with the {place}, which does not take it. '
                    f'Write [thing, place], or add it to things.{place}.takes'
                )

    @cached_property
    def places(self) -> list[str]:
        return [name for name, thing in self.things.items() if thing.takes]

    @cached_property
    def items(self) -> list[str]:
        """What commands move. A thing may be an item and a place."""
        return [n for n in self.things if any(n in t.takes for t in self.things.values())]

    @cached_property
    def placements(self) -> dict[str, Placement]:
        """By command."""
        pairs = [(i, p) for i in self.items for p in self.places if i in self.things[p].takes]
        return {step.command: step for step in (self.placement(*pair) for pair in pairs)}

    @cached_property
    def trained_placements(self) -> list[Placement]:
        steps = self.placements.values()
        return [step for step in steps if (step.item, step.container) not in self.unseen_pairings]

    def placement(self, item: str, place: str) -> Placement:
        return Placement(item, place, self.things[place].word)

    def is_like(self, shipped: str) -> bool:
        """Whether it is a shipped scene in all but its tasks."""
        other, keys = _shipped(shipped), {'things', 'layout'}
        return self is other or self.model_dump(include=keys) == other.model_dump(include=keys)


def shipped_scenes() -> list[str]:
    return sorted(path.stem for path in SCENE_FOLDER.glob('*.yaml'))


def load_scene(name_or_path: str = 'cups') -> Scene:
    if name_or_path in shipped_scenes():
        return _shipped(name_or_path)
    if name_or_path == STUDY:
        raise BadInputError(
            f'`--scene {STUDY}` spans several scenes, so only `hivla eval` takes it, and without '
            f'--graph. Choose one of: {", ".join(shipped_scenes())}.'
        )
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        raise BadInputError(
            f'There is no scene {name_or_path!r}. '
            f'Give a scene file, or one of: {", ".join(shipped_scenes())}.'
        )
    content = read_file(path)
    if isinstance(content, dict) and 'extends' in content:
        content = _extended(validate(_Tasks, content, str(path)), path)
    return validate(Scene, content, str(path))


@functools.cache
def _shipped(name: str) -> Scene:
    path = SCENE_FOLDER / f'{name}.yaml'
    return validate(Scene, read_file(path), str(path))


def _extended(own: _Tasks, path: Path) -> dict[str, Any]:
    """The file's tasks take the place of those in the same suites."""
    if own.extends not in shipped_scenes():
        raise BadInputError(
            f'{path}: extends is {own.extends!r:.60}. Choose from: {", ".join(shipped_scenes())}.'
        )
    base, suites = _shipped(own.extends), {task.suite for task in own.tasks.values()}
    kept = {name: task for name, task in base.tasks.items() if task.suite not in suites}
    return {key: getattr(base, key) for key in Scene.model_fields} | {'tasks': kept | own.tasks}
