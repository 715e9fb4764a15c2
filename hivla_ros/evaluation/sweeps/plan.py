"""What a sweep runs: the variants, and the episodes that each of them gets."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from hivla_ros.contract.addresses import without_secrets
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import clean_task
from hivla_ros.contract.schema import UserRecord, read_file, validate
from hivla_ros.contract.settings import Settings, flatten, make_settings
from hivla_ros.evaluation.episodes import Conditions
from hivla_ros.evaluation.shifts import Shift
from hivla_ros.rig.files import CONFIG_FOLDER
from hivla_ros.sim.tasks import Task, draw_task
from hivla_ros.sim.wordings import Split

BASELINE = 'baseline'
MAX_VARIANTS, MAX_EPISODES, MAX_NAME = 100, 200_000, 200
TYPED = 'typed'
"""The suite of the tasks that an operator gives for trials."""
Mode = Literal['lockstep', 'graph', 'blind']
Changes = dict[str, Any]
_FIXED = {
    'lockstep': ('seed',),
    'graph': ('seed',),
    'blind': ('seed', 'rig', 'scene', 'shadow', 'wordings'),
}


class SweepFile(UserRecord):
    version: Literal[1, '1']
    suites: list[str] = Field([], max_length=50)
    tasks: list[str] = Field([], max_length=100)
    episodes: int = Field(20, ge=1, le=100_000)
    first_seed: int = Field(0, ge=0, le=9_900_000)
    baseline: Changes = Field({})
    vary: dict[str, list[Any]] = Field({}, max_length=MAX_VARIANTS)
    variants: dict[str, Changes] = Field({}, max_length=MAX_VARIANTS)


class Options(UserRecord):
    """What a variant may change beside the settings."""

    oracle: bool = False
    disturb: Literal['none', 'knock', 'blank-images', 'swapped-command', Shift] = 'none'
    wordings: Split = 'trained'


@dataclass(frozen=True)
class Variant:
    name: str
    settings: Settings
    options: Options

    @property
    def conditions(self) -> Conditions:
        oracle, disturb = self.options.oracle, self.options.disturb
        return Conditions('oracle' if oracle else 'best', None if disturb == 'none' else disturb)

    @property
    def in_force(self) -> tuple[Settings, Options]:
        return self.settings.model_copy(update={'agent': self.settings.design}), self.options

    @property
    def values(self) -> dict[str, Any]:
        """By dotted name, and fit to be stored or shown."""
        values = {key: value for key, value, _ in flatten(self.settings)}
        values |= self.options.model_dump()
        return {key: _without_secrets(value) for key, value in values.items()}


class Case(NamedTuple):
    """One layout and one task, which every variant meets."""

    suite: str
    seed: int


@dataclass(frozen=True)
class Plan:
    mode: Mode
    variants: tuple[Variant, ...]
    """The first is the baseline, which the others are compared with."""
    suites: tuple[str, ...]
    seeds: range
    tasks: tuple[str, ...] = ()

    @property
    def cases(self) -> list[Case]:
        return [Case(suite, seed) for seed in self.seeds for suite in self.suites]

    def task(self, variant: Variant, case: Case) -> Task:
        if self.tasks:
            text = self.tasks[(case.seed - self.seeds.start) % len(self.tasks)]
            return Task(text, (), TYPED, variant.settings.scene)
        return draw_task(case.suite, case.seed, variant.options.wordings, variant.settings.scene)


def read_sweep(name_or_path: str) -> SweepFile:
    shipped = {path.stem: path for path in sorted(CONFIG_FOLDER.glob('sweeps/*.yaml'))}
    path = shipped.get(name_or_path, Path(name_or_path).expanduser())
    if not path.is_file():
        raise BadInputError(
            f'There is no sweep {name_or_path!r}. Give a file, or one of: {", ".join(shipped)}.'
        )
    return validate(SweepFile, read_file(path), str(path))


def make_plan(
    sweep: SweepFile, mode: Mode, *given: Mapping[str, Any], skip: Sequence[str] = ()
) -> Plan:
    """`given` is laid over the file's baseline, and each variant's changes over both."""
    if sweep.tasks and (mode != 'blind' or sweep.suites):
        raise BadInputError(
            'Only an operator can judge tasks in your own words. Give them with --blind, and with '
            'no suite.'
        )
    if not (sweep.suites or sweep.tasks):
        raise BadInputError('Nothing says which tasks to run. Add --suite, such as --suite short.')
    suites = tuple(dict.fromkeys(sweep.suites)) or (TYPED,)
    variants = _variants(sweep, [sweep.baseline, *given])
    for pattern in skip:
        kept = [variant for variant in variants[1:] if not fnmatchcase(variant.name, pattern)]
        if len(kept) == len(variants) - 1:
            names = ', '.join(variant.name for variant in variants[1:]) or 'none'
            raise BadInputError(f'--skip {pattern!r:.60} fits no variant. Those left: {names}.')
        variants = (variants[0], *kept)
    if (total := len(variants) * len(suites) * sweep.episodes) > MAX_EPISODES:
        raise BadInputError(
            f'That is {total} episodes, and the limit is {MAX_EPISODES}. Split the sweep.'
        )
    for variant in variants:
        _check(variant, variants[0], mode)
    notes = [each.settings.agent.notes for each in variants if each.settings.agent.keeps_notes]
    if mode == 'blind' and ('on' in notes or len(set(notes)) < len(notes)):
        raise BadInputError(
            'Variants would learn from each other, or from other runs. '
            'Give each its own agent.notes file.'
        )
    seeds = range(sweep.first_seed, sweep.first_seed + sweep.episodes)
    return Plan(mode, variants, suites, seeds, tuple(map(clean_task, sweep.tasks)))


def changes_of(variant: Variant, baseline: Variant) -> Changes:
    before = baseline.values
    return {key: value for key, value in variant.values.items() if value != before[key]}


def _variants(sweep: SweepFile, shared: list[Mapping[str, Any]]) -> tuple[Variant, ...]:
    if len(sweep.variants) + sum(map(len, sweep.vary.values())) > MAX_VARIANTS:
        raise BadInputError(f'A sweep has at most {MAX_VARIANTS} variants. Split it.')
    variants = [_variant(BASELINE, *shared)]
    for key, levels in sweep.vary.items():
        if not levels:
            raise BadInputError(f'{key} has no values to try. List them, or leave it out.')
        for level in levels:
            variant = _variant(f'{key}={_shown(level)}', *shared, {key: level})
            # The baseline already stands for its own level of each axis.
            if all(variant.in_force != other.in_force for other in variants):
                variants.append(variant)
    for name, changes in sweep.variants.items():
        if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME):
            raise BadInputError(
                f'{name!r:.60} cannot name a variant. Use one line of 1 to {MAX_NAME} characters.'
            )
        variants.append(_variant(name, *shared, changes))
    [(name, count)] = Counter(variant.name for variant in variants).most_common(1)
    if count > 1:
        raise BadInputError(f'There is already a variant named {name!r}. Choose another name.')
    return tuple(variants)


def _variant(name: str, *layers: Mapping[str, Any]) -> Variant:
    own, layers = Options.model_fields, tuple(map(_spell_agent_out, layers))
    options = {key: value for layer in layers for key, value in layer.items() if key in own}
    rest = ({key: value for key, value in layer.items() if key not in own} for layer in layers)
    try:
        settings = make_settings(*rest).for_measuring()
        return Variant(name, settings, validate(Options, options, 'settings'))
    except BadInputError as error:
        if name == BASELINE:
            raise
        raise BadInputError(f'The variant {name!r:.80}: {error}') from None


def _spell_agent_out(layer: Mapping[str, Any]) -> Mapping[str, Any]:
    """`agent` is a section of the settings, and with one word it means what `--agent` does."""
    if not isinstance(agent := layer.get('agent'), str):
        return layer
    meant = {'oracle': True} if agent == 'oracle' else {'oracle': False, 'agent.preset': agent}
    return {key: value for key, value in layer.items() if key != 'agent'} | meant


def _check(variant: Variant, baseline: Variant, mode: Mode) -> None:
    if fixed := [key for key in changes_of(variant, baseline) if key in _FIXED[mode]]:
        raise BadInputError(
            f'The variant {variant.name!r} changes {fixed[0]}, which all of them must share. '
            'Leave it out.'
        )
    if mode != 'lockstep' and variant.conditions != Conditions():
        raise BadInputError(
            f'--agent oracle and --disturb work only in lockstep. Leave out --{mode}.'
        )


def _shown(level: Any) -> str:
    if isinstance(level, dict | list):
        raise BadInputError('Each value under `vary` is one word or number. Use `variants`.')
    if not str(level).isprintable():
        raise BadInputError(
            'A value under `vary` names its variant, so write it as one plain line.'
        )
    return str(level).lower() if isinstance(level, bool) else _without_secrets(str(level))


def _without_secrets(value: Any) -> Any:
    return without_secrets(value) if isinstance(value, str) else value
