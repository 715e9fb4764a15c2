"""`hivla eval`."""

import argparse
import contextlib
import datetime
import logging
import os
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from hivla_ros.cli.eval_plan import plan_from
from hivla_ros.cli.report import Report
from hivla_ros.contract.errors import BadInputError
from hivla_ros.evaluation.report.figures import Figures, diagnose, sum_up
from hivla_ros.evaluation.report.writing import write_report
from hivla_ros.evaluation.scoring import summarise
from hivla_ros.evaluation.sweeps import workers
from hivla_ros.evaluation.sweeps.folder import Episode, claim
from hivla_ros.evaluation.sweeps.plan import BASELINE, Plan
from hivla_ros.evaluation.sweeps.player import Player, check_plan
from hivla_ros.evaluation.sweeps.runner import Runner
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)
_MAX_TRIALS = 2000


def run(args: argparse.Namespace) -> Report:
    plan = plan_from(args)
    if args.blind and len(plan.cases) * len(plan.variants) > _MAX_TRIALS:
        raise BadInputError(f'That is over {_MAX_TRIALS} trials. Lower --episodes.')
    check_plan(plan)
    if not (args.out or args.blind or len(plan.variants) > 1):
        with tempfile.TemporaryDirectory() as scratch:
            runner = Runner(plan, Path(scratch), videos=0)
            _play(args, plan, runner, films=False)
        return _report(plan, runner.episodes, sum_up(plan, runner.episodes), None)
    name = f'eval-{datetime.datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}'
    folder = args.out or Path('runs', name)
    with claim(folder, plan), _resumable(folder):
        return _run_trials(plan, folder) if args.blind else _run_sweep(args, plan, folder)


def _run_sweep(args: argparse.Namespace, plan: Plan, folder: Path) -> Report:
    runner = Runner(plan, folder, args.videos)
    log.info('%s has %d episodes, and %d are left.', folder, len(runner.episodes), runner.left)
    try:
        _play(args, plan, runner, films=args.videos > 0)
    finally:
        figures = sum_up(plan, runner.episodes)
        page = write_report(folder, plan, runner.episodes, figures)
    return _report(plan, runner.episodes, figures, page)


def _run_trials(plan: Plan, folder: Path) -> Report:
    """There is no report before the end, since a tally would give the variants away."""
    from hivla_ros.cli.eval_operator import Terminal
    from hivla_ros.evaluation.trials.session import Session
    from hivla_ros.evaluation.trials.station import open_station

    terminal = Terminal(load_rig(plan.variants[0].settings.rig).hardware)
    session = Session(plan, folder, terminal, open_station)
    session.run()
    episodes = session.ledger.episodes()
    figures = sum_up(plan, episodes)
    for row in figures['variants']:
        row |= session.ledger.figures(row['name'])
    return _report(plan, episodes, figures, write_report(folder, plan, episodes, figures))


def _play(args: argparse.Namespace, plan: Plan, runner: Runner, films: bool) -> None:
    def tell(episode: Episode) -> None:
        result = episode.result
        mark = 'ok  ' if result.success else 'FAIL'
        name = f'{episode.variant}  ' * (len(plan.variants) > 1)
        cause = f'  [{episode.cause}]' * (not result.success)
        print(
            f'{mark} {name}seed {result.seed}  {result.seconds:4.1f} s  '
            f'{result.outcome}: {result.task}{cause}',
            flush=True,
        )

    if runner.left:
        with _hire(args, runner.left, films) as hired:
            runner.run(hired, tell)


def _hire(
    args: argparse.Namespace, episodes: int, films: bool
) -> AbstractContextManager[list[workers.Worker]]:
    if args.ray:
        return workers.on_ray(args.ray, args.workers, episodes)
    if (count := min(args.workers or 1, episodes)) > 1:
        return workers.in_processes(count)
    return workers.in_this_process(Player(args.graph, films))


@contextlib.contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        out = shlex.quote(str(folder))
        log.info('What has finished is kept. To go on, give the same command with --out %s.', out)
        raise


def _report(plan: Plan, episodes: Sequence[Episode], figures: Figures, page: Path | None) -> Report:
    """The top-level keys are the baseline's."""
    own = sorted((it for it in episodes if it.variant == BASELINE), key=lambda it: it.case)
    baseline = plan.variants[0]
    agent = 'oracle' if baseline.options.oracle else baseline.settings.agent.preset
    values = {'suite': ','.join(plan.suites), 'agent': agent, 'wordings': baseline.options.wordings}
    summary = summarise([episode.result for episode in own])
    failed = (episode for episode in own if not episode.result.success)
    for failure, episode in zip(summary['failures'], failed, strict=True):
        failure |= {'cause': episode.cause, 'why': episode.why}
    summary |= diagnose(own) | {'variants': figures['variants'], 'report': page and str(page)}
    rows = figures['variants']
    width = max(len(row['name']) + 2 for row in rows)
    lines = [f'{row["name"]:{width}}' * (len(rows) > 1) + _line(row) for row in rows]
    return Report(values | summary, '\n'.join(lines + [f'Report: {page}'] * bool(page)))


def _line(row: Figures) -> str:
    low, high = row['interval']
    line = f'{row["successes"]} of {row["episodes"]} (95 % interval: {low:.1%} to {high:.1%})'
    if paired := row['paired']:
        change, low, high = (100 * it for it in (paired['difference'], *paired['interval']))
        line += f'  {change:+.1f} points ({low:+.1f} to {high:+.1f}): {paired["verdict"]}'
    return line
