"""Policy samples from the twin, labelled by the scripted expert with actions and reasoning."""

import itertools
import logging
import random

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.reasoning import geometry_label
from hivla_ros.learning.samples import Samples
from hivla_ros.policy.interface import Observation, Policy
from hivla_ros.policy.manifest import View
from hivla_ros.rig.description import Rig
from hivla_ros.rig.projection import Projection
from hivla_ros.sim import cups
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.practice import FIRST_TRAINING_SEED, Moment, odd_layout, practise
from hivla_ros.sim.tasks import PLACEMENTS, Placement, TaskWriter
from hivla_ros.sim.twin import Twin

log = logging.getLogger(__name__)


def policy_views(rig: Rig) -> dict[str, View]:
    """The workspace from above, and the whole of each wrist picture."""
    sizes = {name: (camera.width, camera.height) for name, camera in rig.cameras.items()}
    wrists = [name for name, camera in rig.cameras.items() if camera.arm]
    return {'cam_high': View(size=sizes['cam_high'], crop=cups.WORKSPACE_CROP)} | {
        name: View(size=sizes[name], crop=(0, 0, *sizes[name])) for name in wrists
    }


class TwinCollector:
    def __init__(self, rig: Rig, samples: Samples, seed: int) -> None:
        self._twin = Twin(rig)
        self._cameras = TwinCameras(self._twin)
        self._samples, self._projection = samples, Projection(rig)
        self._rng = np.random.default_rng(FIRST_TRAINING_SEED + seed)
        self._writer = TaskWriter(random.Random(seed), 'trained')

    def collect(self, count: int, learner: Policy | None = None) -> None:
        """Add samples. With a `learner` driving, they are the states that its errors lead to."""
        samples, rng = self._samples, self._rng
        observation: Observation

        def drive(moment: Moment) -> Array:
            return learner.infer(observation) if learner else moment.plan.chunk

        episodes = (practise(self._twin, odd_layout(rng), rng, drive) for _ in itertools.count())
        for moment in itertools.islice(itertools.chain.from_iterable(episodes), count):
            images = {name: self._cameras.render(name) for name in samples.cameras}
            observation = Observation(images, self._twin.joints, self._wording(moment.placement))
            samples.add(observation, moment.plan.chunk, **self._reasoning(moment))
            if len(samples) % 5000 == 0:
                log.info('%d samples', len(samples))

    def _wording(self, placement: Placement) -> str:
        if self._rng.random() < 0.35:
            return placement.command
        return self._writer.wording(placement)

    def _reasoning(self, moment: Moment) -> dict[str, Array]:
        twin, plan = self._twin, moment.plan
        places = np.array([
            twin.position(moment.placement.item),
            np.add(twin.position(moment.placement.container), (0, 0, cups.CUP_HEIGHT / 2)),
            plan.paths[list(twin.rig.arms).index(plan.arm), 0],
        ])  # fmt: skip
        views = self._samples.cameras.items()
        return {
            'subtask': np.array(list(PLACEMENTS).index(moment.placement.command)),
            'phases': np.array(plan.phases),
            'points': np.array(
                [
                    view.fractions(self._projection.pixels(name, twin.joints, places))
                    for name, view in views
                ]
            ),
            'geometry': geometry_label(places, plan.paths[:, 3::4]),
        }
