"""The shipped detector's recipe: pictures of the twin's scenes, labelled from its physics."""

import itertools
import logging
import random
from collections.abc import Iterator, Mapping, Sequence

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
from hivla_ros.sim.recasting import Recaster
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.twin import Twin

log = logging.getLogger(__name__)
STEPS = 4500
CAMERA = 'cam_high'
_PICTURES_A_STEP, _ANSWER_STEPS = 3, 250
_TABLE_REPAINTED, _PLACES_REPAINTED = 0.3, 0.45
_CASTS_TRIED, _PICTURES_A_CAST = 5, 45
"""With several scenes, each step adds one more picture, of a scene in which they swap things."""
_EXPECTATION = 2.0
"""Most pictures lack a given item, but a table seldom lacks one that is asked for."""


def examples(
    twin: Twin, verdicts: TwinVerdicts, view: View, shares: Mapping[Use, int], seed: Sequence[int]
) -> Iterator[tuple[Images, Truth]]:
    cameras, projection = TwinCameras(twin), Projection(twin.rig)
    colours, bodies = twin.model.geom_rgba, twin.model.geom_bodyid
    fixed = [twin.model.body(n).id for n in twin.scene.places if n not in twin.scene.items]
    paint = colours.copy()

    def project(points: Array) -> Array:
        return view.fractions(projection.pixels(CAMERA, twin.joints, points))

    for part, (use, share) in enumerate(shares.items()):
        rng = np.random.default_rng([*seed, part])
        for _ in zip(range(share), sights(twin, rng), strict=False):
            colours[:], truth = paint, verdicts.truth(twin, use, project, rng)
            # A thing must be known by its own looks, whatever it lies on or in.
            if use == 'connector' and rng.random() < _TABLE_REPAINTED:
                colours[bodies == 0, :3] = _tint(rng)
            if use == 'connector' and rng.random() < _PLACES_REPAINTED:
                for body in fixed:
                    for colour in np.unique(paint[bodies == body], axis=0):
                        colours[(bodies == body) & (paint == colour).all(1), :3] = _tint(rng)
                truth = verdicts.with_places_unknown(truth)
            yield {CAMERA: cameras.render(CAMERA)}, truth


def _tint(rng: np.random.Generator) -> Array:
    return (rng.uniform(0.3, 1.2) * rng.uniform(0.25, 1, 3) ** rng.uniform(0, 1.5)).clip(0, 1)


def recast_scenes(rig: Rig, scenes: Sequence[Scene], rng: random.Random) -> Iterator[Scene]:
    """Those in which every thing has a pairing, since any other would be labelled as missing."""
    recaster = Recaster(rig, scenes)
    for scene in itertools.cycle(scenes):
        casts = (recaster.recast(scene, rng) for _ in range(_CASTS_TRIED))
        yield next((c for c in casts if c.things.keys() == {*c.items, *c.places}), scene)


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
        commands=list(verdicts.steps), expectation=_EXPECTATION,
        readings=list(map(verdicts.reading, verdicts.steps.values())),
    )  # fmt: skip
    each = max(24, _PICTURES_A_STEP * steps // len(scenes))
    # The language model sees pictures new to the connector, and so learns how far to trust it.
    shares: dict[Use, int] = {'connector': each, 'language': each // 10, 'held_out': each // 12}
    lessons = [(scene, shares) for scene in scenes]
    casts = (len(scenes) > 1) * steps // _PICTURES_A_CAST
    for recast in itertools.islice(recast_scenes(rig, scenes, random.Random(run.seed)), casts):
        lessons.append((recast, {'connector': _PICTURES_A_CAST}))
    pictures = (
        example
        for index, (scene, wanted) in enumerate(lessons)
        for example in examples(
            Twin(rig, scene=scene), verdicts, view, wanted, (FIRST_TRAINING_SEED + run.seed, index)
        )
    )
    return fit_detector(config, pictures, run, steps, min(steps, _ANSWER_STEPS))
