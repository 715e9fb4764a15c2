"""Tunes the planner's and the detector's adapters on a lab's recordings, with no simulator."""

import dataclasses
import logging
from collections.abc import Sequence

from hivla_ros.agent.adapter import BASE_MODEL, AdapterConfig
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.datasets import made_alike
from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Labels
from hivla_ros.learning.attempts import Account, accounts_of
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.labelling.stills import fixed_cameras
from hivla_ros.learning.lora import SCALE
from hivla_ros.learning.plan_fitting import fit_planner
from hivla_ros.learning.recorded_plans import recorded_syllabus
from hivla_ros.learning.recorded_verdicts import RecordedVerdicts
from hivla_ros.learning.verdict_fitting import fit_detector

log = logging.getLogger(__name__)
STEPS = {'planner': 300, 'detector': 1500}


def tune_planner_on(
    episodes: Sequence[Episode],
    labels: Sequence[Labels | None],
    run: Run,
    steps: int,
    base: str = BASE_MODEL,
) -> dict[str, float]:
    """It reads only words, so it needs no camera."""
    blind = [dataclasses.replace(episode, cameras={}) for episode in episodes]
    return fit_planner(recorded_syllabus(_accounts(blind, labels), run.seed), run, base, steps)


def tune_detector_on(
    episodes: Sequence[Episode],
    labels: Sequence[Labels | None],
    run: Run,
    steps: int,
    base: str = BASE_MODEL,
) -> dict[str, float]:
    camera = _overview_camera(episodes[0])
    if lacking := [episode for episode in episodes if camera not in episode.cameras]:
        raise BadInputError(
            f'{lacking[0].name} has no camera {camera}, only {list(lacking[0].cameras)}. '
            'Leave it out, with `hivla data convert --skip`.'
        )
    seeing = [dataclasses.replace(e, cameras={camera: e.cameras[camera]}) for e in episodes]
    examples = RecordedVerdicts(_accounts(seeing, labels), camera, 3 * steps, run.seed)
    log.info('%d commands, seen in %s at %s', len(examples.commands), camera, examples.view.crop)
    # The language model reads only a command's own map, for which two layers are plenty.
    config = AdapterConfig(
        version=1, role='detector', base=base, lora_scale=SCALE, text_layers=2, vision_layers=3,
        cameras={camera: examples.view}, image_size=examples.image_size,
        commands=examples.commands, maps=len(examples.commands),
        simulated=any(episode.simulated for episode in episodes),
    )  # fmt: skip
    return fit_detector(config, examples, run, steps)


def _accounts(episodes: Sequence[Episode], labels: Sequence[Labels | None]) -> list[Account]:
    accounts = accounts_of(made_alike(episodes), labels)
    if not any(account.attempts for account in accounts):
        raise BadInputError(
            'No episode has a task or a named subtask. Give them words with `hivla label`, or '
            'with `hivla data convert --task`.'
        )
    return accounts


def _overview_camera(episode: Episode) -> str:
    if not episode.cameras:
        raise BadInputError(f'{episode.name} has no camera, and a detector needs pictures.')
    return [*fixed_cameras(episode), *episode.cameras][0]
