"""The shipped planner's recipe: the cups scene first, and then every scene together."""

import functools
import random
from collections.abc import Callable, Container, Sequence

from hivla_ros.learning.fitting import Run
from hivla_ros.learning.plan_fitting import Example, Stage, Syllabus, fit_in_stages
from hivla_ros.sim.lessons import LessonWriter, held_out_pairs
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.scene_tasks import SceneWriter
from hivla_ros.sim.tasks import PLACEMENTS, Task, TaskWriter
from hivla_ros.sim.wordings import Split, WideSpeaker

CUPS_STEPS, MIXED_STEPS = 1300, 440
STEPS = CUPS_STEPS + MIXED_STEPS
Draw = Callable[[Sequence[Scene], random.Random, Split], Task | None]


def training_task(
    writer: TaskWriter, rng: random.Random, avoided: Container[tuple[str, str]] = ()
) -> Task:
    [draw] = rng.choices(*zip(
        (writer.short, 6), (lambda: writer.direct('one_with_asides'), 5), (writer.long, 12),
        (writer.named, 19), (writer.long_named, 2), (lambda: writer.rule(indirect=0.12), 26),
        (writer.lacking, 12), (lambda: writer.meaningless(avoided), 20),
        strict=True,
    ))  # fmt: skip
    return draw()


def cups_task(scenes: Sequence[Scene], rng: random.Random, split: Split) -> Task:
    return training_task(TaskWriter(rng, split), rng, held_out_pairs(scenes))


def mixed_task(scenes: Sequence[Scene], rng: random.Random, split: Split) -> Task | None:
    lessons = LessonWriter(scenes, rng, split)
    # "On the red cup" may mean on its rim, which the cups scene refuses.
    cups = TaskWriter(rng, split, WideSpeaker(rng, split, confuses=False))
    has_cups = lessons.has_cups
    [draw] = rng.choices(*zip(
        (lessons.listed, 10), (lessons.single, 5), (lessons.with_aside, 2), (lessons.several, 10),
        (lessons.described, 21), (lessons.group, 5), (lessons.strange, 11),
        (lessons.meaningless, 11),
        (lambda: training_task(cups, rng, held_out_pairs(scenes)), 27 * has_cups),
        (cups.reworded_rule, 4 * has_cups),
        # With no other refusals, it would take any sentence for a request.
        (lambda: SceneWriter(rng.choice(scenes), rng, split).meaningless(), 1 if has_cups else 4),
        strict=True,
    ))  # fmt: skip
    return draw()


def is_teachable(task: Task, scenes: Sequence[Scene]) -> bool:
    """No step is a pairing that a scene holds out, or calls a thing by a second name."""
    things = [(name, thing) for scene in scenes for name, thing in scene.things.items()]
    aliases = {alias for _, thing in things for alias in thing.called} - dict(things).keys()
    pairs = {(step.item, step.container) for step in task.steps}
    return not pairs & held_out_pairs(scenes) and not any(aliases & set(pair) for pair in pairs)


def with_typo(text: str, rng: random.Random) -> str:
    words = text.split()
    long_words = [index for index, word in enumerate(words) if len(word) > 3]
    if long_words:
        index = rng.choice(long_words)
        word, at = words[index], rng.randrange(1, len(words[index]) - 1)
        swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        words[index] = rng.choice([swapped, word[:at] + word[at] + word[at:]])
    return ' '.join(words)


def example(
    draw: Draw, scenes: Sequence[Scene], rng: random.Random, split: Split = 'trained'
) -> Example:
    task = None
    while not (task and is_teachable(task, scenes)):
        task = draw(scenes, rng, split)
    text = with_typo(task.text, rng) if rng.random() < 0.04 else task.text
    return Example(text, tuple(step.command for step in task.steps))


def tune_planner(scenes: Sequence[Scene], run: Run, base: str, steps: int) -> dict[str, float]:
    """The cups stage teaches phrasings, order and refusals, which serve any scene."""

    def syllabus(draw: Draw, commands: Sequence[str]) -> Syllabus:
        rng, count = random.Random(run.seed), 1 + min(100, steps // 10)
        held_out = [example(draw, scenes, rng, 'validation') for _ in range(count)]
        return Syllabus(commands, functools.partial(example, draw, scenes), held_out, True)

    commands = list(dict.fromkeys(command for scene in scenes for command in scene.placements))
    first = steps * CUPS_STEPS // STEPS
    stages = [
        Stage('cups', syllabus(cups_task, list(PLACEMENTS)), first),
        Stage('mixed', syllabus(mixed_task, commands), steps - first, 5e-4),
    ]
    return fit_in_stages(stages, run, base)
