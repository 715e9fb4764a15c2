"""Policy samples from the twin, labelled by the scripted expert with actions and reasoning."""

import functools
import itertools
import logging
import random
from collections.abc import Iterator, Sequence

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.narration import narrate, places_text
from hivla_ros.learning.reasoning import SEVERAL, geometry_label, slant_label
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
from hivla_ros.sim.layouts import layout
from hivla_ros.sim.practice import FIRST_TRAINING_SEED, Moment, odd_layout, practise
from hivla_ros.sim.recasting import Recaster, errand
from hivla_ros.sim.scene import Scene
from hivla_ros.sim.scene_tasks import SceneWriter
from hivla_ros.sim.tasks import Placement, TaskWriter
from hivla_ros.sim.twin import Twin

log = logging.getLogger(__name__)
_REWORDED = 0.5
_WHOLE_TASKS, _IN_THE_TASKS_WORDS = 0.4, 0.7
"""Of episodes, and of their samples. So the flat agent has a policy that was trained for it."""
_RECAST, _SAMPLES_PER_CAST = 0.5, 300
"""With several scenes, the share of samples for which they swap things."""


def policy_views(rig: Rig) -> dict[str, View]:
    """The workspace from above, and the whole of each wrist picture."""
    sizes = {name: (camera.width, camera.height) for name, camera in rig.cameras.items()}
    wrists = [name for name, camera in rig.cameras.items() if camera.arm]
    return {'cam_high': View(size=sizes['cam_high'], crop=WORKSPACE_CROP)} | {
        name: View(size=sizes[name], crop=(0, 0, *sizes[name])) for name in wrists
    }


def twin_source(rig: Rig, scenes: Sequence[Scene]) -> Source:
    """One scene's unseen pairings are left out: recasting, which teaches them, needs more."""
    steps = (s.placements.values() if len(scenes) > 1 else s.trained_placements for s in scenes)
    commands = list(dict.fromkeys(step.command for step in itertools.chain(*steps)))
    return Source(rig.name, policy_views(rig), rig.joints, RATE, commands)


class TwinCollector:
    """The processes of a team share the work. Samples that the table holds already are kept."""

    def __init__(
        self, rig: Rig, scenes: Sequence[Scene], samples: Table, size: tuple[int, int], run: Run
    ) -> None:
        names = sorted({name for scene in scenes for name in scene.things})
        self._stage = functools.partial(_Stage, rig, size, names)
        self._scenes, self._recaster = scenes, Recaster(rig, scenes)
        self._samples, self._run, self._kept = samples, run, len(samples)
        samples.resize(0)
        run.team.wait()

    def collect(self, count: int, learner: Policy | None = None) -> None:
        """Add samples. With a `learner` driving, they are the states that its errors lead to."""
        samples, team, first = self._samples, self._run.team, len(self._samples)
        samples.resize(first + count)
        if first + count <= self._kept:
            return
        rows = np.array_split(np.arange(first, first + count), team.size)[team.rank]
        # A scene with more tasks gets more samples.
        shares = np.cumsum([len(scene.tasks) + 2 for scene in self._scenes])
        parts = np.split(rows, len(rows) * shares[:-1] // shares[-1])
        for scene, part in zip(self._scenes, parts, strict=True):
            if team.leads:
                log.info('%d samples with the %s', len(part), ', '.join(scene.things))
            casts = int(len(part) * _RECAST / _SAMPLES_PER_CAST) * (len(self._scenes) > 1)
            own = len(part) - casts * _SAMPLES_PER_CAST
            for number, block in enumerate(
                np.split(part, range(own, len(part), _SAMPLES_PER_CAST))
            ):
                if len(block):
                    self._fill(scene, number > 0, block.tolist(), learner)
        team.wait()
        if team.leads:
            samples.seal()

    def _fill(self, scene: Scene, recast: bool, rows: list[int], learner: Policy | None) -> None:
        rng = np.random.default_rng([FIRST_TRAINING_SEED + self._run.seed, rows[0]])
        words = random.Random(int(rng.integers(2**63)))
        cast = self._recaster.recast(scene, words) if recast else scene
        stage = self._stage(cast, cast is not scene)
        for row, sample in zip(rows, stage.samples(rng, words, rows[0], learner), strict=False):
            self._samples.put(row, sample)


def _grain(view: View, size: tuple[int, int]) -> int:
    """A whole picture that shrinks by an odd factor keeps just the middle pixel of each square."""
    factor = view.size[0] // size[0]
    return factor if factor % 2 and view.crop == (0, 0, factor * size[0], factor * size[1]) else 1


class _Stage:
    """One scene's endless supply of samples."""

    def __init__(
        self, rig: Rig, size: tuple[int, int], names: list[str], scene: Scene, is_recast: bool
    ) -> None:
        self.scene, self._twin, self._is_recast = scene, Twin(rig, scene=scene), is_recast
        self._cameras, self._views = TwinCameras(self._twin), policy_views(rig)
        self._size, self._names, self._projection = size, names, Projection(rig)
        self._grains = [(name, _grain(view, size)) for name, view in self._views.items()]

    def samples(
        self,
        rng: np.random.Generator,
        words: random.Random,
        first_episode: int,
        learner: Policy | None,
    ) -> Iterator[dict[str, Array]]:
        twin, scene = self._twin, self.scene
        writer = SceneWriter(scene, words, 'trained')
        reworded = TaskWriter(words, 'trained') if scene.is_like('cups') else writer
        tasks = [name for name, task in scene.tasks.items() if not task.say or task.say.trained]
        observation: Observation
        asked: Sequence[Placement]

        def drive(moment: Moment) -> Array:
            return learner.infer(observation) if learner else moment.plan.chunk

        for episode in itertools.count(first_episode):
            task = words.choice(tasks) if tasks and rng.random() < _WHOLE_TASKS else None
            steps = writer.listed(task).steps if task else ()
            if self._is_recast:
                steps = errand(scene, words)
            poses = layout(scene, rng) if steps else odd_layout(rng, scene=scene)
            for moment in practise(twin, poses, rng, drive, steps):
                asked, text = (moment.placement,), moment.placement.command
                if task and rng.random() < _IN_THE_TASKS_WORDS:
                    asked, text = steps, writer.listed(task).text
                elif rng.random() < _REWORDED:
                    text = reworded.wording(moment.placement)
                images = {name: self._cameras.render(name, grain) for name, grain in self._grains}
                observation = Observation(images, twin.joints, text)
                numbers = {'state': twin.joints, 'chunk': moment.plan.chunk}
                numbers |= {'roles': self._roles(asked)} | self._labels(moment)
                yield {
                    'views': stack_views(images, self._views, self._size)[None],
                    'episode': np.array([episode]),
                    'command': text_column([text], COMMAND_BYTES),
                    'reasoning': text_column([self._narration(moment)], REASONING_BYTES),
                    **{name: np.asarray(x, np.float32)[None] for name, x in numbers.items()},
                }

    def _roles(self, steps: Sequence[Placement]) -> Array:
        named = {step.item for step in steps}, {step.container for step in steps}
        return np.array([self._names.index(min(x)) if len(x) == 1 else SEVERAL for x in named])

    def _long_axes(self, step: Placement) -> Array:
        """Of the item and the place; NaN for one that may lie any way."""
        item, place = self.scene.things[step.item], self.scene.things[step.container]
        axes = np.array([self._twin.axes(name)[:, 0] for name in (step.item, step.container)])
        return np.where([[item.grip == 'across'], [not place.hollow.is_round]], axes, np.nan)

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
        plan, places, axes = moment.plan, self._places(moment), self._long_axes(moment.placement)
        marks = np.concatenate([places, places[:2] + 0.005 * axes])
        points = np.array([
            view.fractions(self._projection.pixels(name, self._twin.joints, marks))
            for name, view in self._views.items()
        ])  # fmt: skip
        item, place = np.nan_to_num(axes)
        in_hand = item @ self._twin.axes(f'{plan.arm}_gripper_link')
        lie = np.array([item[:2], in_hand[1:], place[:2]])
        return {
            'phases': np.array(plan.phases),
            'points': points[:, :3],
            'slants': slant_label(points[:, :2], points[:, 3:]),
            'geometry': geometry_label(places, plan.paths[:, 3::4], lie),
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
