"""The recipe of the shipped policy: imitate the expert, then learn to mend its own mistakes."""

import functools
import logging
import math
from pathlib import Path

from hivla_ros.learning.policy_training import PolicyTrainer
from hivla_ros.learning.samples import Samples
from hivla_ros.learning.saving import export_graph, save_checkpoint
from hivla_ros.learning.twin_samples import TwinCollector, policy_views
from hivla_ros.policy.engines.torch_engine import TorchEngine
from hivla_ros.policy.learned import LearnedPolicy
from hivla_ros.rig.description import Rig
from hivla_ros.sim import expert
from hivla_ros.sim.tasks import PLACEMENTS

log = logging.getLogger(__name__)
STEPS = 8000


def train_twin_policy(
    rig: Rig, out: Path, scratch: Path, steps: int, seed: int, prefix: bool = False
) -> dict[str, float]:
    """Every stage, data collection included, scales with `steps`."""
    samples = Samples(scratch / 'views', policy_views(rig))
    collector = TwinCollector(rig, samples, seed)
    log.info('Collecting demonstrations from the scripted expert')
    collector.collect(max(32, 6 * steps))
    manifest = samples.manifest(
        rig.name, rig.joints, 'servo_angle', expert.RATE, list(PLACEMENTS), prefix
    )
    trainer = PolicyTrainer(
        manifest, samples, functools.partial(save_checkpoint, out, manifest, samples)
    )
    log.info('Training the whole network')
    trainer.train_whole(steps)
    trainer.train_head(steps)
    learner = LearnedPolicy(manifest, TorchEngine(trainer.network), 'torch')
    for share in (1.5, 3):
        log.info('Letting the policy drive, while the expert labels')
        collector.collect(math.ceil(1.5 * steps), learner)
        losses = trainer.train_head(math.ceil(share * steps))
    if prefix:
        log.info('Training the head to go on from a prefix')
        losses = trainer.train_prefix(2 * steps)
    export_graph(out)
    return losses
