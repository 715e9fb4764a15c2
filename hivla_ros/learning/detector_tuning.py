"""The shipped detector's recipe: pictures of the twin's scenes, labelled from its physics."""

import itertools
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from hivla_ros.agent.adapter import AdapterConfig
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.lora import SCALE
from hivla_ros.learning.picture_bank import Truth, Use
from hivla_ros.learning.twin_sights import sights
from hivla_ros.learning.twin_verdicts import TwinVerdicts
from hivla_ros.learning.verdict_fitting import fit_detector
from hivla_ros.policy.manifest import View
from hivla_ros.rig.description import Rig
from hivla_ros.rig.projection import Projection
from hivla_ros.sim.cameras import WORKSPACE_CROP, TwinCameras
from hivla_ros.sim.practice import FIRST_TRAINING_SEED
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.twin import Twin

log = logging.getLogger(__name__)
STEPS = 4500
CAMERA = 'cam_high'
_PICTURES_A_STEP, _ANSWER_STEPS, _REPAINTED = 3, 250, 0.3


def examples(
    twin: Twin, verdicts: TwinVerdicts, view: View, count: int, seed: Sequence[int]
) -> Iterator[tuple[Images, Truth]]:
    cameras, projection = TwinCameras(twin), Projection(twin.rig)
    stage, paint = twin.model.geom_bodyid == 0, twin.model.geom_rgba.copy()

    def project(points: Array) -> Array:
        return view.fractions(projection.pixels(CAMERA, twin.joints, points))

    # The language model sees pictures new to the connector, and so learns how far to trust it.
    shares: dict[Use, int] = {'connector': count, 'language': count // 10, 'held_out': count // 12}
    for part, (use, share) in enumerate(shares.items()):
        rng = np.random.default_rng([*seed, part])
        for _ in zip(range(share), sights(twin, rng), strict=False):
            twin.model.geom_rgba[:] = paint
            if use == 'connector' and rng.random() < _REPAINTED:
                # A thing must be known by its own looks, whatever it lies on.
                tint = rng.uniform(0.3, 1.2) * rng.uniform(0.4, 1, 3) ** rng.uniform(0, 1.5)
                twin.model.geom_rgba[stage, :3] = tint.clip(0, 1)
            yield {CAMERA: cameras.render(CAMERA)}, verdicts.truth(twin, use, project, rng)


def out_of_view(rig: Rig, scene: Scene, view: View) -> list[str]:
    """The things that may be laid where the detector does not look."""
    projection, found = Projection(rig), list[str]()
    for region in scene.layout:
        across = [*region.x, *(-x for x in region.x if region.mirrored)]
        corners = np.array(list(itertools.product(across, region.y, [rig.table_height])))
        points = view.fractions(projection.pixels(CAMERA, rig.start_pose, corners))
        if not (abs(points - 0.5) <= 0.5).all():
            found += region.things
    return found


def tune_detector(
    rig: Rig, scenes: Sequence[Scene], run: Run, base: str, steps: int
) -> dict[str, float]:
    camera, verdicts = rig.cameras[CAMERA], TwinVerdicts(rig, scenes)
    view = View(size=(camera.width, camera.height), crop=WORKSPACE_CROP)
    if hidden := [name for scene in scenes for name in out_of_view(rig, scene, view)]:
        log.warning(
            'The detector sees only the middle of the table, and will miss these where their '
            'regions reach past it: %s. Move the regions inwards.', ', '.join(hidden),
        )  # fmt: skip
    config = AdapterConfig(
        version=2, role='detector', base=base, lora_scale=SCALE, text_layers=6, vision_layers=1,
        cameras={CAMERA: view}, maps=len(verdicts.maps), traits=len(verdicts.traits), fine=True,
        commands=list(verdicts.steps),
        readings=list(map(verdicts.reading, verdicts.steps.values())),
    )  # fmt: skip
    each = max(24, _PICTURES_A_STEP * steps // len(scenes))
    pictures = (
        example
        for index, scene in enumerate(scenes)
        for example in examples(
            Twin(rig, scene=scene), verdicts, view, each, (FIRST_TRAINING_SEED + run.seed, index)
        )
    )
    return fit_detector(config, pictures, run, steps, min(steps, _ANSWER_STEPS))
