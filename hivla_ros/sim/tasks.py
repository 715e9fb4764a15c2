"""Suites of tasks: words for the agent, and a goal for scoring and labels."""

import random
from dataclasses import replace

from hivla_ros.contract.errors import BadInputError
from hivla_ros.sim.cups_tasks import PLACEMENTS as PLACEMENTS
from hivla_ros.sim.cups_tasks import TaskWriter as TaskWriter
from hivla_ros.sim.goals import Placement as Placement
from hivla_ros.sim.goals import Task as Task
from hivla_ros.sim.scene import STUDY, Scene, load_scene
from hivla_ros.sim.scene_tasks import SceneWriter
from hivla_ros.sim.wordings import Split

STUDY_TASKS = {
    'short': [
        ('dining', 'banana_in_bowl'),
        ('dining', 'mug_on_plate'),
        ('dining', 'pen_in_container'),
        ('fruit', 'bottle_in_bowl'),
        ('fruit', 'lime_in_bowl'),
    ],
    'long': [
        ('cups', 'all_cubes_in_green_cup'),
        ('nesting', 'cup_in_cup_then_cube'),
        ('dining', 'banana_and_pen_in_bowl'),
        ('dining', 'banana_and_mug_on_plate'),
        ('dining', 'banana_in_bowl_mug_on_plate'),
    ],
    'reasoning': [
        ('dining', 'monkey_food'),
        ('dining', 'thing_for_coffee'),
        ('dining', 'everything_long'),
        ('cups', 'each_cube_in_its_cup'),
        ('fruit', 'most_sour'),
    ],
}
"""The Hi-VLA study's 15 tasks, as (scene, task)."""
_CUPS_SUITES = ('short', 'long', 'reasoning', 'impossible')


def draw_task(suite: str, seed: int, split: Split = 'trained', scene: str = 'cups') -> Task:
    """Listed tasks take turns by seed, so that each has an equal share of the episodes."""
    if scene == STUDY:
        if suite not in STUDY_TASKS:
            raise _no_suite(suite, scene, list(STUDY_TASKS))
        scene, suite = STUDY_TASKS[suite][seed % len(STUDY_TASKS[suite])]
    loaded, rng = load_scene(scene), random.Random(f'{suite} {seed}')
    if suite not in (known := suites_of(loaded)):
        raise _no_suite(suite, scene, known)
    writer = SceneWriter(loaded, rng, split)
    names = [name for name, task in loaded.tasks.items() if task.suite == suite]
    if names or suite in loaded.tasks:
        task = writer.listed(names[seed % len(names)] if names else suite)
    elif suite in _CUPS_SUITES and loaded.is_like('cups'):
        task = getattr(TaskWriter(rng, split), suite)()
    elif suite == 'impossible':
        task = writer.impossible()
    else:
        task = writer.pairing(unseen=suite == 'unseen-pairings')
    return replace(task, scene=scene)


def scenes_of(scene: str) -> list[str]:
    """Every scene that the tasks of `--scene` can be set in."""
    if scene != STUDY:
        return [scene]
    return sorted({name for tasks in STUDY_TASKS.values() for name, _ in tasks})


def suites_of(scene: Scene) -> list[str]:
    """A listed task's name is a suite of that task alone."""
    return list(dict.fromkeys([
        *_CUPS_SUITES * scene.is_like('cups'),
        *(task.suite for task in scene.tasks.values()),
        'impossible',
        'pairings',
        *['unseen-pairings'] * bool(scene.unseen_pairings),
        *scene.tasks,
    ]))  # fmt: skip


def _no_suite(suite: str, scene: str, known: list[str]) -> BadInputError:
    return BadInputError(
        f'The scene {scene!r} has no suite or task {suite!r:.60}. Choose from: {", ".join(known)}.'
    )
