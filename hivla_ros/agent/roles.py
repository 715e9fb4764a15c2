"""Which model takes each role, and whether it can honour the `agent` settings."""

from collections.abc import Iterator, Sequence
from typing import Literal

from hivla_ros.agent.adapter import Role
from hivla_ros.agent.saycan import MAX_COMMANDS
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import EXPERT, PRETRAINED, Settings
from hivla_ros.policy.manifest import read_manifest
from hivla_ros.rig.description import Rig

PlannerKind = Literal['flat', 'server', 'local', 'literal']
_NO_LANGUAGE = {
    'thinking': ('auto', 'off'),
    'termination': ('detector', 'horizon'),
    'description': ('image',),
    'notes': ('off',),
    'questions': ('off',),
    'corrections': ('off',),
}
_HONOURED: dict[PlannerKind, dict[str, tuple[str, ...]]] = {
    'server': {},
    'local': {
        'strategy': ('feedback', 'plan'),
        **_NO_LANGUAGE,
        'memory': ('none', 'window', 'full'),
    },
    'literal': {'strategy': ('feedback',), **_NO_LANGUAGE, 'memory': ('full',)},
    'flat': {**_NO_LANGUAGE, 'memory': ('none',)},
}
_NAMES = {
    'local': 'The local planner',
    'literal': "The local planner has not learnt this policy's language, so it",
    'flat': 'With agent.strategy=flat there is no planner, so it',
}


def planner_kind(settings: Settings, commands: Sequence[str] | None) -> PlannerKind:
    """With no `commands` the policy takes free text; with None, they are not known yet."""
    if settings.design.strategy == 'flat':
        return 'flat'
    if settings.planner.server:
        return 'server'
    if commands is None or (commands and settings.planner.adapter):
        return 'local'
    # The shipped adapter has learnt the shipped policy's commands, and would refuse any others.
    learnt = set(commands) & set(read_manifest(PRETRAINED / 'policy').commands)
    return 'local' if learnt else 'literal'


def needs_detector(settings: Settings) -> bool:
    return settings.design.termination == 'detector'


def local_adapters(settings: Settings, commands: Sequence[str] | None) -> list[Role]:
    """The local planner looks at the table with the detector's adapter."""
    if planner_kind(settings, commands) == 'local':
        return ['planner', 'detector']
    return ['detector'] if needs_detector(settings) and not settings.detector.server else []


def check_design(settings: Settings, rig: Rig, commands: Sequence[str] | None = None) -> None:
    """No setting is ever ignored: one that could have no effect is refused."""
    design, kind = settings.design, planner_kind(settings, commands)
    for name, values in _HONOURED[kind].items():
        if (value := getattr(design, name)) not in values:
            remedy = f'Choose {" or ".join(values)}'
            remedy += ', or set planner.server' * (kind != 'flat')
            raise BadInputError(f'{_NAMES[kind]} cannot honour agent.{name}={value}. {remedy}.')
    for is_wrong, message in _conflicts(settings, rig, commands):
        if is_wrong:
            raise BadInputError(message)


def _conflicts(
    settings: Settings, rig: Rig, commands: Sequence[str] | None
) -> Iterator[tuple[object, str]]:
    design = settings.design
    for name in ('false_yes', 'false_no'):
        is_set = getattr(design, name) > 0
        yield is_set and rig.hardware, f'agent.{name} is for the twin, not real arms. Leave it out.'
        yield is_set and not needs_detector(settings), _needs(name, 'termination=detector')
    is_oracle = design.contacts == 'simulator'
    yield is_oracle and rig.hardware, 'agent.contacts=simulator is for the twin. Choose felt.'
    yield (
        is_oracle and not design.description.endswith('contacts'),
        _needs('contacts=simulator', 'description=contacts or raw_contacts'),
    )
    yield (
        settings.agent.horizon and design.termination != 'horizon',
        _needs('horizon', 'termination=horizon'),
    )
    given = design.model_dump(exclude_defaults=True)
    yield 'window' in given and design.memory != 'window', _needs('window', 'memory=window')
    yield (
        design.termination == 'planner' and design.strategy != 'feedback',
        _needs('termination=planner', 'strategy=feedback'),
    )
    yield (
        design.strategy == 'flat' and settings.policy == EXPERT,
        'The scripted expert cannot read a task. Use a learned policy with a flat agent.',
    )
    if design.strategy == 'saycan':
        for name in ('thinking', 'questions'):
            yield getattr(design, name) == 'on', _needs('strategy=saycan', f'{name}=off')
        yield (
            commands is not None and not 0 < len(commands) <= MAX_COMMANDS,
            f'agent.strategy=saycan needs a policy that lists 1 to {MAX_COMMANDS} commands. '
            'Choose another strategy.',
        )


def _needs(setting: str, other: str) -> str:
    return f'agent.{setting} needs agent.{other}. Change one of them.'
