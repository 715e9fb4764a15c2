"""`hivla record`."""

import argparse
import contextlib
import itertools
from collections import deque
from collections.abc import Callable
from pathlib import Path

from hivla_ros.cli import twin_keys
from hivla_ros.cli.console import Console
from hivla_ros.cli.options import settings_from
from hivla_ros.cli.report import Report
from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.evaluation.expert_teleop import ExpertTeleop
from hivla_ros.nodes.arm_session import arms_alone
from hivla_ros.nodes.client import Client
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.policies import open_scene
from hivla_ros.sim.scene import load_scene
from hivla_ros.sim.tasks import Task, draw_task

_MAX_FAILURES = 5


def run(args: argparse.Namespace) -> Report:
    settings = _settings(args)
    rig = load_rig(settings.rig)
    if args.expert and rig.hardware:
        raise BadInputError('The scripted expert reads simulator state. Use it on the twin.')
    if not rig.hardware:
        open_scene(settings, rig)
    if args.expert and not _experts_task(settings, args.suite, settings.seed).possible:
        raise BadInputError(f'The suite {args.suite!r} has nothing to show. Choose another.')
    statuses: deque[RecorderStatus] = deque(maxlen=1)
    with arms_alone(settings, 'record') as client:
        client.node.on_event(topics.RECORDER_STATUS, RecorderStatus, statuses.append)
        before = client.wait_until(lambda: statuses, 'the recorder', 30)[0].kept

        def is_over() -> bool:
            status = statuses[-1]
            return status.state == 'quit' or status.kept - before >= (args.episodes or float('inf'))

        with contextlib.suppress(KeyboardInterrupt):
            if args.expert:
                _by_expert(client, settings, args.suite, args.episodes or 1)
            else:
                _by_hand(client, settings, rig, is_over)
        client.call('stop')
        client.call('recorder/quit')
        client.wait_until(
            lambda: statuses[-1].state == 'quit' and not statuses[-1].saving, 'the disk', 60
        )
    kept = statuses[-1].kept
    text = f'{kept - before} new episodes; {args.folder} holds {kept}.'
    text += ' The arms hold: run `hivla park` before you stop the drivers.' * rig.hardware
    return Report({'folder': args.folder, 'recorded': kept - before, 'episodes': kept}, text)


def _settings(args: argparse.Namespace) -> Settings:
    if not args.folder.strip():
        raise BadInputError('The folder has no name. Say where the episodes go.')
    own = {'recorder.folder': args.folder}
    own |= {
        f'recorder.{key}': getattr(args, key) for key in ('task', 'subtasks') if getattr(args, key)
    }
    expert = {'twin.operator': 'expert', 'recorder.auto_start': False} if args.expert else {}
    return make_settings(settings_from(args).model_dump(), own, expert)


def _experts_task(settings: Settings, suite: str, seed: int) -> Task:
    if not (command := settings.recorder.task):
        return draw_task(suite, seed, scene=settings.scene)
    if command not in (placements := load_scene(settings.scene).placements):
        raise BadInputError(
            f'The expert cannot do {command!r}. Give a command such as '
            f'{next(iter(placements))!r}, or leave the task out.'
        )
    return Task(command, (placements[command],), 'one', settings.scene)


def _by_hand(client: Client, settings: Settings, rig: Rig, is_over: Callable[[], bool]) -> None:
    keys = twin_keys.TwinKeys(list(rig.arms), client.node.event_publisher(topics.SIM_HANDS))
    on_key, about = (None, '') if rig.hardware else (keys.press, twin_keys.HELP)
    console = Console(client, rig, 'record', on_key, about, settings)
    client.require('take_over')
    console.run(until=is_over)


def _by_expert(client: Client, settings: Settings, suite: str, count: int) -> None:
    expert, kept, failures = ExpertTeleop(client, lambda text: print(text, flush=True)), 0, 0
    # A folder that is resumed goes on with new scenes.
    earlier = len(list(Path(settings.recorder.folder).expanduser().rglob('episode_*')))
    for seed in itertools.count(settings.seed + earlier):
        succeeded = expert.demonstrate(seed, _experts_task(settings, suite, seed))
        kept, failures = kept + succeeded, 0 if succeeded else failures + 1
        if kept == count:
            return
        if failures == _MAX_FAILURES:
            raise HivlaError(
                f'The expert failed {failures} times in a row. It needs the shipped twin.'
            )
