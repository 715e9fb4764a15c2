"""Trains the small policy on recorded demonstrations."""

import functools
import logging
from collections.abc import Sequence
from pathlib import Path

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.datasets import made_alike
from hivla_ros.data.episode import Episode
from hivla_ros.learning.motion_labels import MotionLabels, can_label, work_area
from hivla_ros.learning.policy_training import PolicyTrainer
from hivla_ros.learning.samples import Samples
from hivla_ros.learning.saving import export_graph, save_checkpoint
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.manifest import View
from hivla_ros.policy.preprocessing import words

log = logging.getLogger(__name__)
STEPS = 1000
CHUNK_SECONDS = 0.64


def train_recorded_policy(
    episodes: Sequence[Episode],
    source: str,
    out: Path,
    scratch: Path,
    steps: int,
    prefix: bool = False,
) -> dict[str, float]:
    episodes = made_alike(episodes)
    first = episodes[0]
    if not first.cameras:
        raise BadInputError(f'{source} has no camera, and a policy needs pictures.')
    if not any(words(task) for episode in episodes for task in set(episode.tasks)):
        raise BadInputError(
            f'{source} has no task text. Give it some, with `hivla data convert --task`.'
        )
    if odd := [
        episode.name for episode in episodes if episode.gripper_stops != first.gripper_stops
    ]:
        raise BadInputError(
            f'{odd[0]} has other gripper end stops than {first.name}. '
            'Fit them all to one rig, with `hivla data convert --rig`.'
        )
    views = {name: View(size=size, crop=(0, 0, *size)) for name, size in first.cameras.items()}
    labels = [MotionLabels(episode) for episode in episodes] if can_label(episodes) else []
    if not labels:
        log.info('No labels come from motion: that takes our MCAP, and a grasp in each episode.')
    for name, camera in first.rig.cameras.items() if first.rig and labels else ():
        if camera.position and not camera.arm:
            views[name] = work_area(labels, name, views[name].size)
    samples, length = Samples(scratch / 'views', views), max(2, round(CHUNK_SECONDS * first.rate))
    log.info('Decoding %d frames', sum(map(len, episodes)))
    for index, episode in enumerate(episodes):
        columns = labels[index].columns(views) if labels else {}
        for frame, images in enumerate(episode.frames()):
            observation = Observation(images, episode.states[frame], episode.tasks[frame])
            reasoning = {name: column[frame] for name, column in columns.items()}
            samples.add(observation, episode.chunk(frame, length), **reasoning)
    commands = sorted(set(samples.commands))
    manifest = samples.manifest(
        source, first.joints, first.gripper_convention, first.rate, commands, prefix
    ).model_copy(
        update={
            'simulated': all(episode.simulated for episode in episodes),
            'gripper_stops': dict(first.gripper_stops),
        }
    )
    trainer = PolicyTrainer(
        manifest, samples, functools.partial(save_checkpoint, out, manifest, samples)
    )
    log.info('Training the whole network')
    trainer.train_whole(steps)
    log.info('Training the action head')
    losses = trainer.train_head(steps)
    if prefix:
        log.info('Training the head to go on from a prefix')
        losses = trainer.train_prefix(2 * steps)
    export_graph(out)
    return losses
