"""Trains a policy on recorded demonstrations."""

import logging
from collections.abc import Sequence

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.datasets import made_alike
from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Labels
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.motion_labels import MotionLabels, can_label, work_area
from hivla_ros.learning.policy_training import PolicyTrainer, load_base
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.recorded_samples import add_numbers, add_pictures, frames_to_learn
from hivla_ros.learning.samples import Source
from hivla_ros.learning.table import Table
from hivla_ros.policy.manifest import View
from hivla_ros.policy.preprocessing import words
from hivla_ros.rig.description import MAX_CAMERAS

log = logging.getLogger(__name__)
STEPS = 1000
MAX_COMMANDS = 2000
"""So that the manifest stays within the size that is read."""


def train_recorded_policy(
    episodes: Sequence[Episode],
    labels: Sequence[Labels | None],
    name: str,
    recipe: Recipe,
    run: Run,
) -> dict[str, float]:
    recipe, base = recipe.with_steps(STEPS), load_base(recipe, run)
    source, samples = prepare(episodes, labels, name, recipe, run)
    trainer = PolicyTrainer(source, samples, recipe, run, base)
    trainer.train()
    return trainer.finish()


def prepare(
    episodes: Sequence[Episode],
    labels: Sequence[Labels | None],
    name: str,
    recipe: Recipe,
    run: Run,
) -> tuple[Source, Table]:
    """The leader decodes the pictures, unless an interrupted run has done so."""
    episodes = made_alike(episodes)
    _check(episodes, name)
    frames = [frames_to_learn(*pair, recipe.stride) for pair in zip(episodes, labels, strict=True)]
    kept = [index for index, some in enumerate(frames) if len(some)]
    if not kept:
        raise BadInputError(f'Every subtask of {name} is marked as failed. Record some successes.')
    episodes, labels = [episodes[i] for i in kept], [labels[i] for i in kept]
    frames = [frames[i] for i in kept]
    first, commands = episodes[0], _commands(episodes, labels, name)
    motion = [MotionLabels(episode) for episode in episodes] if can_label(episodes) else []
    if not motion:
        log.info('No points come from motion: that takes our MCAP, and a grasp in each episode.')
    if recipe.design(None) and recipe.reasoning and not any(labels):
        log.info('%s has no reasoning labels. `hivla label` makes them.', name)
    if not recipe.design(None) and any(labels):
        log.info(
            'Of the labels, the direct head uses only wordings and verdicts. '
            'With --set head=flow the rest is learned too.'
        )
    views = _views(first, motion)
    if run.team.leads and not len(table := Table(run.work / 'samples')):
        for number, episode in enumerate(episodes):
            columns = motion[number].columns(views) if motion else {}
            add_numbers(table, number, episode, labels[number], columns, views, recipe)
        add_pictures(table, episodes, frames, views, recipe.image_size)
        table.seal()
    run.team.wait()
    simulated = all(episode.simulated for episode in episodes)
    source = Source(
        name, views, first.joints, first.rate, commands, first.gripper_convention,
        dict(first.gripper_stops), simulated,
    )  # fmt: skip
    return source, Table(run.work / 'samples')


def _check(episodes: Sequence[Episode], name: str) -> None:
    first = episodes[0]
    if not first.cameras:
        raise BadInputError(f'{name} has no camera, and a policy needs pictures.')
    if len(first.cameras) > MAX_CAMERAS:
        raise BadInputError(
            f'{name} has {len(first.cameras)} cameras, and a policy takes up to {MAX_CAMERAS}. '
            'Train on a copy that has fewer.'
        )
    if odd := [each.name for each in episodes if each.gripper_stops != first.gripper_stops]:
        raise BadInputError(
            f'{odd[0]} has other gripper end stops than {first.name}. '
            'Fit them all to one rig, with `hivla data convert --rig`.'
        )


def _commands(episodes: Sequence[Episode], labels: Sequence[Labels | None], name: str) -> list[str]:
    """What the planner may ask for: nothing that only failed, and no paraphrase."""
    texts = set()
    for episode, own in zip(episodes, labels, strict=True):
        texts |= {episode.tasks[frame] for frame in frames_to_learn(episode, own, 1).tolist()}
        texts |= {s.command for s in own.subtasks if s.succeeded is not False} if own else set()
    commands = sorted(filter(words, texts))
    if not commands:
        raise BadInputError(
            f'{name} has no task text. Give it some, with `hivla data convert --task`.'
        )
    if len(commands) > MAX_COMMANDS:
        raise BadInputError(
            f'{name} has {len(commands)} different commands, over the limit of {MAX_COMMANDS}. '
            'Keep rewordings as paraphrases in its labels.'
        )
    return commands


def _views(first: Episode, motion: Sequence[MotionLabels]) -> dict[str, View]:
    views = {name: View(size=size, crop=(0, 0, *size)) for name, size in first.cameras.items()}
    for name, camera in first.rig.cameras.items() if first.rig and motion else ():
        if camera.position and not camera.arm:
            views[name] = work_area(motion, name, views[name].size)
    return views
