"""Tunes the detector's adapter on pictures of the twin, labelled from its physics."""

import itertools
import logging
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from hivla_ros.agent import smolvlm
from hivla_ros.agent.adapter import AdapterConfig
from hivla_ros.agent.step_checker import PATCH, Answer, Connector, StepChecker
from hivla_ros.contract.arrays import Array
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.lora import SCALE, add_lora, save_adapter
from hivla_ros.learning.reasoning import point_loss
from hivla_ros.learning.twin_samples import policy_views
from hivla_ros.rig.description import Rig
from hivla_ros.rig.projection import Projection
from hivla_ros.sim import cups
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.expert import Phase
from hivla_ros.sim.practice import FIRST_TRAINING_SEED, odd_layout, practise
from hivla_ros.sim.tasks import PLACEMENTS
from hivla_ros.sim.twin import Twin

log = logging.getLogger(__name__)
STEPS = 3000
CAMERA = 'cam_high'


def scenes(twin: Twin, rng: np.random.Generator) -> Iterator[None]:
    """Puts the twin in one state after another: moments of practice, and still lifes."""
    while True:
        for moment in practise(twin, odd_layout(rng), rng):
            # The hard calls are those with a gripper near a cup.
            near = (
                Phase.APPROACH not in moment.plan.phases and moment.plan.paths[:, 0, 2].min() < 0.2
            )
            if rng.random() < (0.16 if near else 0.04):
                yield
        for _ in range(5):
            poses = odd_layout(rng, in_cups=0.45, clearance=0.075)
            for pose in poses.values():
                if rng.random() < 0.05:
                    pose[:3] = (*rng.uniform(-0.3, 0.3, 2), -0.7)
            twin.arrange(poses, twin.rig.start_pose + rng.normal(0, 0.04, len(twin.rig.joints)))
            twin.step(0.3)
            yield


def true_answers(twin: Twin) -> list[int]:
    """For each command, an index into `Answer`."""
    placed, answers = twin.placed(), []
    for step in PLACEMENTS.values():
        gone = min(twin.position(step.item)[2], twin.position(step.container)[2]) < -0.05
        elsewhere = placed.get(step.item, step.container) != step.container
        word = 'cannot' if gone or elsewhere else 'yes' if step.item in placed else 'no'
        answers.append(Answer._fields.index(word))
    return answers


def landmarks(twin: Twin) -> Array:
    """A point for each cup, and for each cube one for each place it might be in; NaN if untrue."""
    placed = twin.placed()
    points = [twin.position(cup) for cup in cups.CUPS] + [
        twin.position(cube) if placed.get(cube) == place else np.full(3, np.nan)
        for cube in cups.CUBES
        for place in [*cups.CUPS, None]
    ]
    return np.array([point if point[2] > -0.05 else np.full(3, np.nan) for point in points])


def tune_detector(rig: Rig, run: Run, base: str, steps: int) -> dict[str, float]:
    view = policy_views(rig)[CAMERA]
    config = AdapterConfig(
        version=1, role='detector', base=base, lora_scale=SCALE, text_layers=8, vision_layers=3,
        cameras={CAMERA: view},
    )  # fmt: skip
    model, tokenizer = smolvlm.load_base(config)
    connector, lora = Connector(), add_lora(model)
    checker = StepChecker(model, tokenizer, connector, config)
    twin, count = Twin(rig), max(40, 3 * steps)
    cameras, grid = TwinCameras(twin), (view.crop[2] // PATCH, view.crop[3] // PATCH)

    log.info('Encoding %d pictures', count)
    rows = [
        (
            checker.patches({CAMERA: cameras.render(CAMERA)}).bfloat16(),
            torch.tensor(
                view.fractions(Projection(rig).pixels(CAMERA, twin.joints, landmarks(twin)))
            ).float(),
            torch.tensor(true_answers(twin)),
        )
        for _ in itertools.islice(
            scenes(twin, np.random.default_rng(FIRST_TRAINING_SEED + run.seed)), count
        )
    ]
    # The language model sees pictures new to the connector, and so learns how far to trust it.
    for_connector, for_language = rows[: -count // 8], rows[-count // 8 :]

    def save() -> None:
        save_adapter(run.folder, config, lora | connector.state_dict())

    def grounding_losses() -> Iterator[dict[str, Tensor]]:
        while True:
            chosen = torch.randint(len(for_connector), (32,))
            patches, points, _ = map(
                torch.stack, zip(*(for_connector[i] for i in chosen), strict=True)
            )
            with torch.autocast('cpu', torch.bfloat16):
                heat = connector.heat(patches)
            yield {'grounding': point_loss(heat[:, : points.shape[1]], points, grid)}

    def answer_losses() -> Iterator[dict[str, Tensor]]:
        with torch.no_grad():
            heat = torch.cat([connector.eval().heat(row[0][None]) for row in for_language])
        answers, commands = torch.stack([row[2] for row in for_language]), list(PLACEMENTS)
        while True:
            chosen = torch.randint(len(heat), (24,))
            with torch.autocast('cpu', torch.bfloat16):
                logits = checker.answer_logits(heat[chosen], commands)
            yield {'answer': cross_entropy(logits.float().permute(1, 2, 0), answers[chosen])}

    log.info('Teaching the connector where things are')
    grounding, answers = grounding_losses(), answer_losses()
    losses = run.fit(
        'grounding', connector, lambda _: next(grounding), steps, 3e-3, save, None, 0.1
    )
    log.info('Teaching the language model to answer')
    tuned = torch.nn.ModuleList([model, connector.embed])
    return losses | run.fit(
        'answer', tuned, lambda _: next(answers), max(1, steps // 6), 2e-3, save
    )
