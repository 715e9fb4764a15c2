"""`hivla eval`."""

import argparse

from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import make_settings
from hivla_ros.evaluation.episodes import Conditions, run_lockstep
from hivla_ros.evaluation.scoring import summarise
from hivla_ros.sim.tasks import draw_task


def run(args: argparse.Namespace) -> Report:
    settings, conditions = settings_from(args), Conditions(args.agent, args.disturb)
    if args.delay:
        added = {'controller.added_delay': args.delay / 1000}
        settings = make_settings(settings.model_dump(), added)
    seeds = range(args.first_seed, args.first_seed + args.episodes)
    tasks = ((seed, draw_task(args.suite, seed, args.wordings)) for seed in seeds)
    if not args.graph:
        episodes = run_lockstep(settings, tasks, conditions)
    elif conditions == Conditions():
        from hivla_ros.evaluation.on_graph import run_on_graph

        episodes = run_on_graph(settings, tasks)
    else:
        raise BadInputError('--agent and --disturb work only in lockstep. Leave out --graph.')
    results = []
    for result in episodes:
        results.append(result)
        mark = 'ok  ' if result.success else 'FAIL'
        print(
            f'{mark} seed {result.seed}  {result.seconds:4.1f} s  {result.outcome}: {result.task}',
            flush=True,
        )
    values = {'suite': args.suite, 'agent': args.agent, 'wordings': args.wordings} | summarise(
        results
    )
    low, high = values['interval']
    return Report(
        values,
        f'{values["successes"]} of {len(results)} (95 % interval: {low:.1%} to {high:.1%})',
    )
