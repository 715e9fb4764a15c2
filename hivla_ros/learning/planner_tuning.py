"""The shipped planner's recipe: tasks from the twin's own wordings."""

import random
from collections.abc import Sequence

from hivla_ros.learning.fitting import Run
from hivla_ros.learning.plan_fitting import Example, Syllabus, fit_planner
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.tasks import PLACEMENTS, Task, TaskWriter
from hivla_ros.sim.wordings import Split

STEPS = 1300


def training_task(writer: TaskWriter, rng: random.Random) -> Task:
    [draw] = rng.choices(*zip(
        (writer.short, 6), (lambda: writer.direct('one_with_asides'), 5), (writer.long, 12),
        (writer.named, 19), (writer.long_named, 2), (lambda: writer.rule(indirect=0.12), 26),
        (writer.lacking, 12), (writer.meaningless, 20),
        strict=True,
    ))  # fmt: skip
    return draw()


def with_typo(text: str, rng: random.Random) -> str:
    words = text.split()
    long_words = [index for index, word in enumerate(words) if len(word) > 3]
    if long_words:
        index = rng.choice(long_words)
        word, at = words[index], rng.randrange(1, len(words[index]) - 1)
        swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        words[index] = rng.choice([swapped, word[:at] + word[at] + word[at:]])
    return ' '.join(words)


def example(rng: random.Random, split: Split = 'trained') -> Example:
    task = training_task(TaskWriter(rng, split), rng)
    text = with_typo(task.text, rng) if rng.random() < 0.04 else task.text
    return Example(text, tuple(step.command for step in task.steps))


def tune_planner(scenes: Sequence[Scene], run: Run, base: str, steps: int) -> dict[str, float]:
    rng = random.Random(run.seed)
    held_out = [example(rng, 'validation') for _ in range(1 + min(100, steps // 10))]
    syllabus = Syllabus(list(PLACEMENTS), example, held_out, simulated=True)
    return fit_planner(syllabus, run, base, steps)
