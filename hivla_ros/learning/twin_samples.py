"""Policy samples from the twin, labelled by the scripted expert with actions and reasoning."""

import itertools
import logging
import random

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.narration import narrate, places_text
from hivla_ros.learning.reasoning import geometry_label
from hivla_ros.learning.samples import COMMAND_BYTES, REASONING_BYTES, Source, text_column
from hivla_ros.learning.table import Table
from hivla_ros.policy.interface import Observation, Policy
from hivla_ros.policy.manifest import View
from hivla_ros.policy.preprocessing import stack_views
from hivla_ros.rig.description import Rig
from hivla_ros.rig.movements import Movement, as_vector, write_phrase
from hivla_ros.rig.projection import Projection
from hivla_ros.sim.cameras import WORKSPACE_CROP, TwinCameras
from hivla_ros.sim.expert import RATE
from hivla_ros.sim.practice import FIRST_TRAINING_SEED, Moment, odd_layout, practise
from hivla_ros.sim.scene import Scene, load_scene
from hivla_ros.sim.scene_tasks import SceneWriter
from hivla_ros.sim.tasks import Placement, TaskWriter
from hivla_ros.sim.twin import Twin

log = logging.getLogger(__name__)


def policy_views(rig: Rig) -> dict[str, View]:
    """The workspace from above, and the whole of each wrist picture."""
    sizes = {name: (camera.width, camera.height) for name, camera in rig.cameras.items()}
    wrists = [name for name, camera in rig.cameras.items() if camera.arm]
    return {'cam_high': View(size=sizes['cam_high'], crop=WORKSPACE_CROP)} | {
        name: View(size=sizes[name], crop=(0, 0, *sizes[name])) for name in wrists
    }


def twin_source(rig: Rig, scene: Scene | None = None) -> Source:
    commands = list((scene or load_scene()).placements)
    return Source(rig.name, policy_views(rig), rig.joints, RATE, commands)


class TwinCollector:
    def __init__(
        self,
        rig: Rig,
        samples: Table,
        image_size: tuple[int, int],
        seed: int,
        scene: Scene | None = None,
    ) -> None:
        self._twin = Twin(rig, scene=scene)
        self._cameras, self._views = TwinCameras(self._twin), policy_views(rig)
        self._samples, self._size, self._projection = samples, image_size, Projection(rig)
        self._rng = np.random.default_rng(FIRST_TRAINING_SEED + seed)
        scene, words = self._twin.scene, random.Random(seed)
        self._writer = (
            TaskWriter(words, 'trained')
            if scene.is_like('cups')
            else SceneWriter(scene, words, 'trained')
        )
        self._episodes = itertools.count()

    def collect(self, count: int, learner: Policy | None = None) -> None:
        """Add samples. With a `learner` driving, they are the states that its errors lead to."""
        twin, rng = self._twin, self._rng
        observation: Observation

        def drive(moment: Moment) -> Array:
            return learner.infer(observation) if learner else moment.plan.chunk

        moments = (
            (episode, moment)
            for episode in self._episodes
            for moment in practise(twin, odd_layout(rng, scene=twin.scene), rng, drive)
        )
        for episode, moment in itertools.islice(moments, count):
            images = {name: self._cameras.render(name) for name in self._views}
            observation = Observation(images, twin.joints, self._wording(moment.placement))
            numbers = {'state': twin.joints, 'chunk': moment.plan.chunk} | self._labels(moment)
            self._samples.extend(
                views=stack_views(images, self._views, self._size)[None],
                episode=np.array([episode]),
                command=text_column([observation.command], COMMAND_BYTES),
                reasoning=text_column([self._narration(moment)], REASONING_BYTES),
                **{name: np.asarray(value, np.float32)[None] for name, value in numbers.items()},
            )
            if len(self._samples) % 5000 == 0:
                log.info('%d samples', len(self._samples))

    def _wording(self, placement: Placement) -> str:
        if self._rng.random() < 0.35:
            return placement.command
        return self._writer.wording(placement)

    def _places(self, moment: Moment) -> Array:
        """The item, its goal and the hand."""
        twin, plan = self._twin, moment.plan
        rim = twin.scene.things[moment.placement.container].hollow.rim
        return np.array([
            twin.position(moment.placement.item),
            np.add(twin.position(moment.placement.container), (0, 0, rim / 2)),
            plan.paths[list(twin.rig.arms).index(plan.arm), 0],
        ])  # fmt: skip

    def _labels(self, moment: Moment) -> dict[str, Array]:
        plan, places = moment.plan, self._places(moment)
        points = [
            view.fractions(self._projection.pixels(name, self._twin.joints, places))
            for name, view in self._views.items()
        ]
        return {
            'subtask': np.array(list(self._twin.scene.placements).index(moment.placement.command)),
            'phases': np.array(plan.phases),
            'points': np.array(points),
            'geometry': geometry_label(places, plan.paths[:, 3::4]),
        }

    def _narration(self, moment: Moment) -> str:
        plan, (camera, view) = moment.plan, next(iter(self._views.items()))
        arm = list(self._twin.rig.arms).index(plan.arm)
        path = plan.paths[arm]
        places = np.concatenate([self._places(moment), path[7::8]])
        item, goal, hand, *ahead = self._projection.pixels(camera, self._twin.joints, places)
        return narrate(
            subtask=plan.phases[arm].name.lower().replace('_', ' '),
            movement=write_phrase([[Movement(plan.arm, as_vector(path[10] - path[0]))]]),
            gripper=places_text({'': hand}, view),
            trajectory=places_text({'': np.array(ahead)}, view),
            objects=places_text(
                {moment.placement.item: item, moment.placement.container: goal}, view
            ),
        )
