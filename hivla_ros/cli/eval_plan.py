"""Turns the options of `hivla eval` into a plan. They win over a sweep file."""

import argparse

from hivla_ros.cli.options import settings_from
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import validate
from hivla_ros.evaluation.sweeps.plan import Mode, Plan, SweepFile, make_plan, read_sweep


def plan_from(args: argparse.Namespace) -> Plan:
    mode: Mode = 'blind' if args.blind else 'graph' if args.graph else 'lockstep'
    if mode != 'lockstep' and (args.ray or (args.workers or 1) > 1):
        raise BadInputError(f'--{mode} runs in real time, alone. Leave out --workers and --ray.')
    sweep = dict(read_sweep(args.sweep) if args.sweep else SweepFile(version=1))
    if args.suite or args.task:
        sweep |= {'suites': args.suite or [], 'tasks': args.task or []}
    sweep |= _stated({'episodes': args.episodes, 'first_seed': args.first_seed})
    vary: dict[str, list[str]] = {}
    for key, values in (_pair(words, '--vary') for words in args.vary):
        vary.setdefault(key, []).extend(value.strip() for value in values.split(','))
    variants = {}
    for name, *changes in args.variant:
        if name in variants or not changes:
            raise BadInputError(
                f'--variant {name!r:.60} needs a name of its own, and then its changes: '
                '--variant strict detector.threshold=0.9.'
            )
        variants[name] = dict(_pair(words, '--variant') for words in changes)
    sweep |= {'vary': sweep['vary'] | vary, 'variants': sweep['variants'] | variants}
    given = settings_from(args).model_dump(exclude_unset=True)
    flags = _stated({
        'agent': args.agent,
        'disturb': args.disturb,
        'wordings': args.wordings,
        'controller.added_delay': args.delay and args.delay / 1000,
    })  # fmt: skip
    return make_plan(validate(SweepFile, sweep, 'The options'), mode, given, flags, skip=args.skip)


def _pair(words: str, option: str) -> tuple[str, str]:
    key, equals, value = words.partition('=')
    if not equals:
        raise BadInputError(f'{option} {words!r:.60} has no value. Write it as KEY=VALUE.')
    return key.strip(), value.strip()


def _stated(values: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}
