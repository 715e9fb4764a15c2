"""The shipped detector's recipe: pictures of the twin, labelled from its physics."""

from collections.abc import Iterator, Sequence

import numpy as np

from hivla_ros.agent.adapter import AdapterConfig
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.lora import SCALE
from hivla_ros.learning.twin_samples import policy_views
from hivla_ros.learning.verdict_fitting import CANNOT, NO, YES, Truth, Use, fit_detector
from hivla_ros.policy.manifest import View
from hivla_ros.rig.description import Rig
from hivla_ros.rig.projection import Projection
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.expert import Phase
from hivla_ros.sim.practice import FIRST_TRAINING_SEED, odd_layout, practise
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.twin import Twin

STEPS = 3000
CAMERA = 'cam_high'


def scenes(twin: Twin, rng: np.random.Generator) -> Iterator[None]:
    """Puts the twin in one state after another: moments of practice, and still lifes."""
    while True:
        for moment in practise(twin, odd_layout(rng, scene=twin.scene), rng):
            # The hard calls are those with a gripper near a thing.
            near = (
                Phase.APPROACH not in moment.plan.phases and moment.plan.paths[:, 0, 2].min() < 0.2
            )
            if rng.random() < (0.16 if near else 0.04):
                yield
        for _ in range(5):
            poses = odd_layout(rng, 0.45, 0.075, twin.scene)
            for pose in poses.values():
                if rng.random() < 0.05:
                    pose[:3] = (*rng.uniform(-0.3, 0.3, 2), -0.7)
            twin.arrange(poses, twin.rig.start_pose + rng.normal(0, 0.04, len(twin.rig.joints)))
            twin.step(0.3)
            yield


def true_answers(twin: Twin) -> list[int]:
    placed, answers = twin.placed(), []
    for step in twin.scene.trained_placements:
        gone = min(twin.position(step.item)[2], twin.position(step.container)[2]) < -0.05
        elsewhere = placed.get(step.item, step.container) != step.container
        answers.append(CANNOT if gone or elsewhere else YES if step.item in placed else NO)
    return answers


def landmarks(twin: Twin) -> Array:
    """A point for each place, and for each item one for each place it may be in; NaN if untrue."""
    placed, scene = twin.placed(), twin.scene
    points = [twin.position(place) for place in scene.places] + [
        twin.position(item) if placed.get(item) == place else np.full(3, np.nan)
        for item in scene.items
        for place in [*(name for name in scene.places if item in scene.things[name].takes), None]
    ]
    return np.array([point if point[2] > -0.05 else np.full(3, np.nan) for point in points])


def examples(twin: Twin, view: View, count: int, seed: int) -> Iterator[tuple[Images, Truth]]:
    cameras, projection = TwinCameras(twin), Projection(twin.rig)
    # The language model sees pictures new to the connector, and so learns how far to trust it.
    shares: dict[Use, int] = {
        'connector': count - count // 8,
        'language': count // 8,
        'held_out': count // 16,
    }
    for part, (use, share) in enumerate(shares.items()):
        rng = np.random.default_rng([FIRST_TRAINING_SEED + seed, part])
        for _ in zip(range(share), scenes(twin, rng), strict=False):
            points = view.fractions(projection.pixels(CAMERA, twin.joints, landmarks(twin)))
            found = np.where(np.isnan(points[:, 0]), NO, YES)
            truth = Truth((use,), np.array(true_answers(twin)), found, points)
            yield {CAMERA: cameras.render(CAMERA)}, truth


def tune_detector(
    rig: Rig, scenes: Sequence[Scene], run: Run, base: str, steps: int
) -> dict[str, float]:
    twin, view = Twin(rig, scene=scenes[0]), policy_views(rig)[CAMERA]
    config = AdapterConfig(
        version=1, role='detector', base=base, lora_scale=SCALE, text_layers=8, vision_layers=3,
        cameras={CAMERA: view}, maps=len(landmarks(twin)), simulated=True,
    )  # fmt: skip
    pictures = examples(twin, view, max(40, 3 * steps), run.seed)
    commands = [step.command for step in twin.scene.trained_placements]
    return fit_detector(config, commands, pictures, run, steps)
