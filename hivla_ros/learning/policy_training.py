"""Trains any of our policy networks on a table of samples, stage by stage."""

import contextlib
import functools
import logging
import shutil
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import nn

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.learning.base_model import BaseModel
from hivla_ros.learning.batches import Batch, Batches, read_rows
from hivla_ros.learning.direct_objective import DirectObjective
from hivla_ros.learning.fitting import Losses, Run, split_by_episode
from hivla_ros.learning.objective import Objective
from hivla_ros.learning.recipe import Recipe
from hivla_ros.learning.samples import Source
from hivla_ros.learning.saving import export_graph, save_policy
from hivla_ros.learning.table import Table
from hivla_ros.learning.vla_objective import VlaObjective
from hivla_ros.policy.learned import LearnedPolicy
from hivla_ros.policy.preprocessing import command_tokenizer

log = logging.getLogger(__name__)
_ALWAYS = ('views', 'state', 'chunk', 'command', 'points', 'slants')
_INPUTS = ('views', 'state', 'command', 'pictures')
_CHECKED_ROWS, _AT_ONCE = 128, 16


def load_base(recipe: Recipe, run: Run) -> BaseModel | None:
    """Before any data is read, so that a wrong name costs no time."""
    return BaseModel(recipe, run.team) if recipe.has_vlm else None


class PolicyTrainer:
    def __init__(
        self,
        source: Source,
        samples: Table,
        recipe: Recipe,
        run: Run,
        base: BaseModel | None = None,
    ) -> None:
        self._samples, self._recipe, self._run = samples, recipe, run
        design, columns = recipe.design(base.about if base else None), self._columns()
        self.manifest = source.manifest(columns, self._split()[0], recipe.prefix, design)
        torch.manual_seed(run.seed)
        self.objective: Objective = (
            VlaObjective(self.manifest, recipe, columns, base)
            if design
            else DirectObjective(self.manifest, recipe, columns)
        ).to(run.team.device)
        self.objective.network.perception.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        if base and run.team.leads:
            base.save_description(run.folder)
        self._fixed, self._frozen = Table(run.work / 'fixed'), Table(run.work / 'frozen')
        run.team.wait()
        self._report: dict[str, float] = {}
        self.waited = 0.0
        """Seconds that the model has spent waiting for data."""

    def train(self) -> None:
        """With the costly part frozen its output is computed once, and a step costs far less."""
        recipe, objective = self._recipe, self.objective
        assert recipe.steps and recipe.head_steps is not None
        columns = self._columns()
        self._check(columns)
        if recipe.grounding_steps:
            self._fit(
                'grounding',
                objective.network.perception,
                lambda batch: objective.perceive(batch)[1],
                _only(columns, 'views', 'command', 'points', 'slants'),
                recipe.grounding_steps,
                3e-3,
            )
        rate = recipe.learning_rate or objective.learning_rate
        self._fit('whole', objective, objective.losses, self._with_fixed(), recipe.steps, rate)
        self.train_head('head', recipe.head_steps)

    def train_head(self, stage: str, steps: int) -> None:
        if steps:
            objective = self.objective
            self._fit(stage, objective.head(), objective.losses, self._with_frozen(), steps, 1.5e-3)

    def finish(self) -> dict[str, float]:
        """The folder then holds a whole policy. Returns the last losses."""
        objective, recipe = self.objective, self._recipe
        if recipe.prefix and isinstance(objective, DirectObjective):
            losses = functools.partial(objective.losses, prefix=True)
            steps = 2 * (recipe.head_steps or recipe.steps or 0)
            self._fit('prefix', objective.network.head, losses, self._with_frozen(), steps, 6e-4)
        if self._run.team.leads:
            self.save()
            export_graph(self._run.folder)
        return self._report

    def save(self) -> None:
        """All of a policy but its graph, which `hivla export` can add if training is cut short."""
        save_policy(self._run, self.manifest, self.objective.weights(), self._samples.columns)

    def policy(self) -> LearnedPolicy:
        """The network as it is now."""
        network = self.objective.eval().network

        def engine(inputs: Mapping[str, Array]) -> Array:
            # Only a VLM's frozen weights are in 16 bits.
            with torch.no_grad(), self._run.team.autocast(self._recipe.has_vlm):
                tensors = self._placed({name: torch.from_numpy(x) for name, x in inputs.items()})
                return network(**tensors).cpu().numpy()

        tokenizer = command_tokenizer(self.manifest, self._run.folder)
        return LearnedPolicy(self.manifest, tokenizer, engine, 'torch')

    def _check(self, columns: Mapping[str, Array]) -> None:
        """What would otherwise show only after hours, or never."""
        recipe = self._recipe
        if recipe.grounding_steps and 'points' not in columns:
            raise BadInputError(
                'grounding_steps needs points, and this data has none. Leave it out.'
            )
        told = 'reasoning' in columns and (columns['reasoning'] != b'').any()
        if recipe.reasoning_dropout != Recipe().reasoning_dropout and not told:
            raise BadInputError(
                'reasoning_dropout has no reasoning to drop. Leave it out, or run `hivla label`.'
            )
        first = _only(columns, *_INPUTS), np.arange(1)
        parts = [self.objective.fixed, *[self.objective.frozen] * bool(recipe.head_steps)]
        row = sum(x.nbytes for part in parts for x in self._encoded(part, *first).values())
        needed = row * len(self._samples)
        if needed > (free := shutil.disk_usage(self._run.work).free):
            raise BadInputError(
                f"The frozen parts' outputs need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB "
                'is free. Set head_steps=0, a larger stride or a smaller image_size, or put --out '
                'on a larger disk.'
            )

    def _fit(
        self,
        stage: str,
        module: nn.Module,
        losses: Callable[[Batch], Losses],
        columns: Mapping[str, Array],
        steps: int,
        rate: float,
    ) -> None:
        run, objective, (trained, held_out) = self._run, self.objective, self._split()
        size = self._recipe.batch * (1 if 'views' in columns else objective.head_batches)
        read = functools.partial(read_rows, columns, encoders=objective.encoders)
        batches = Batches(read, trained, size, run.seed_for(stage), run.team)

        def step_losses(step: int) -> Losses:
            if not objective.training:
                objective.train()
            with run.team.autocast():
                return losses(self._placed(batches(step)))

        checked = held_out[:: -(-len(held_out) // _CHECKED_ROWS) or 1]
        validate = functools.partial(self._validate, read, checked)
        with contextlib.closing(batches):
            self._report = run.fit(
                stage, module, step_losses, steps, rate, self.save,
                validate if len(checked) and 'chunk' in columns else None, 0.05,
            )  # fmt: skip
        self.waited += batches.waited

    def _validate(self, read: Callable[[Array], Batch], rows: Array) -> dict[str, float]:
        """The mean error of the chunks that it would really give, in the joints' own units."""
        self.objective.eval()
        errors = []
        for part in _parts(rows):
            batch = self._placed(read(part))
            with self._run.team.autocast():
                errors.append((self.objective.predict(batch) - batch['chunk']).abs())
        return {'error': torch.cat(errors).mean().item()}

    def _split(self) -> tuple[Array, Array]:
        held_out = split_by_episode(self._samples.columns['episode'], self._recipe.validation)
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def _columns(self) -> dict[str, Array]:
        """Those that this network learns from."""
        wanted = [*_ALWAYS]
        if self._recipe.reasoning:
            direct = self._recipe.design(None) is None
            wanted += ['roles', 'phases', 'geometry'] if direct else ['reasoning']
        return _only(self._samples.columns, *wanted)

    def _with_fixed(self) -> dict[str, Array]:
        return self._filled(self._fixed, self.objective.fixed, self._columns())

    def _with_frozen(self) -> dict[str, Array]:
        columns = self._filled(self._frozen, self.objective.frozen, self._with_fixed())
        unused = {'views', 'points', 'slants', 'pictures'}
        unused |= {'reasoning'} if 'memory' in columns else set()
        unused |= set() if self.manifest.design else {'command', 'roles'}
        return {name: column for name, column in columns.items() if name not in unused}

    def _filled(
        self, cache: Table, compute: Callable[[Batch], Batch], columns: dict[str, Array]
    ) -> dict[str, Array]:
        """The columns, and what `compute` gives for each row."""
        inputs, team = _only(columns, *_INPUTS), self._run.team
        parts = _parts(np.arange(len(cache), len(self._samples)))
        # A process must write something, to learn the columns.
        for number, rows in enumerate(parts[team.rank :: team.size] or parts[:1]):
            if not (found := self._encoded(compute, inputs, rows)):
                return columns
            if number % 1000 == 0 and team.leads:
                log.info('Encoding sample %d of %d', rows[0] + 1, len(self._samples))
            cache.put(rows[0], found)
        team.wait()
        cache.resize(len(self._samples))
        return columns | cache.columns

    def _encoded(
        self, compute: Callable[[Batch], Batch], inputs: Mapping[str, Array], rows: Array
    ) -> dict[str, Array]:
        batch = self._placed(read_rows(inputs, rows, self.objective.eval().encoders))
        with torch.no_grad(), self._run.team.autocast(self._recipe.has_vlm):
            return {name: _stored(values) for name, values in compute(batch).items()}

    def _placed(self, batch: Batch) -> Batch:
        return {name: values.to(self._run.team.device) for name, values in batch.items()}


def _only(columns: Mapping[str, Array], *names: str) -> dict[str, Array]:
    return {name: columns[name] for name in names if name in columns}


def _parts(rows: Array) -> list[Array]:
    return [rows[start : start + _AT_ONCE] for start in range(0, len(rows), _AT_ONCE)]


def _stored(values: torch.Tensor) -> Array:
    """NumPy has no bfloat16."""
    return (values.float() if values.dtype == torch.bfloat16 else values).cpu().numpy()
