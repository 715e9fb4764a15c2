"""`hivla run`."""

import argparse
import contextlib
import datetime
import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path

from hivla_ros.cli.console import Console
from hivla_ros.cli.options import new_folder, settings_from
from hivla_ros.cli.report import Report
from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import TaskStatus, clean_task
from hivla_ros.dashboard.panel import Panel
from hivla_ros.dashboard.video import RATE, VideoWriter
from hivla_ros.nodes.board_feed import BoardFeed
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.session import check_inputs, hold, running_graph
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.scene import load_scene

log = logging.getLogger(__name__)
_CLOSING_SHOT = 0.6


def run(args: argparse.Namespace) -> Report:
    started = time.monotonic()
    task = None if args.task is None else clean_task(args.task)
    settings = settings_from(args)
    check_inputs(settings)
    rig = load_rig(settings.rig)
    folder = args.out or Path('runs', f'{datetime.datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}')
    video = folder / 'video.mp4'
    with new_folder(folder), running_graph(settings, folder) as (_, client):
        console = Console(
            client, rig, 'autonomy', settings=settings, takes_tasks=not task, started=started
        )
        with _filming(client, console.feed, video):
            status = _operate(client, console, task)
        placed = client.twin.placed if client.twin and not rig.hardware else {}
    values = status.model_dump(include={'task', 'outcome', 'reason', 'commands'})
    values |= {} if rig.hardware else {'placed': placed}
    values['video'] = str(video) if video.exists() else None
    summary = [
        f'The {item} is {load_scene(settings.scene).things[place].word} the {place}.'
        for item, place in placed.items()
    ]
    summary += [f'Video: {video}'] * video.exists()
    succeeded = status.outcome == ('done' if task else 'stopped')
    return Report(values, '\n'.join(summary), 0 if succeeded else 1)


def _operate(client: Client, console: Console, task: str | None) -> TaskStatus:
    """A run that is cut short still reports how far it came."""
    status = None
    try:
        if task is None:
            console.say(
                f'ready    Type a task, or publish it on {topics.NAMESPACE}/task. Ctrl-C ends.'
            )
            console.run(until=lambda: False)
        else:
            task_id = client.submit(task)
            console.run(until=lambda: _has_ended(client, task_id))
            status = client.result(task_id)
            client.pause(_CLOSING_SHOT)
            return status
    except KeyboardInterrupt:
        ending = {'outcome': 'stopped', 'reason': 'Interrupted. The arms hold.'}
    except HivlaError as error:
        ending = {'outcome': 'failed', 'reason': str(error)}
    # The planner is about to report our stop, which is no news.
    console.feed.listener = lambda _: None
    hold(client)
    if status is None:
        console.say(f'{ending["outcome"]:8} {ending["reason"]}')
    return status or (client.task_status or TaskStatus()).model_copy(update=ending)


def _has_ended(client: Client, task_id: int) -> bool:
    status = client.task_status
    return status is not None and (status.id > task_id or status.state == 'finished')


@contextlib.contextmanager
def _filming(client: Client, feed: BoardFeed, video: Path) -> Iterator[None]:
    """Film each task and a moment after it, but not the waits between tasks."""
    panel, writer, until = Panel(), VideoWriter(video), 0.0

    @contextlib.contextmanager
    def dispensable() -> Iterator[None]:
        """A full disk must not end the run."""
        try:
            yield
        except OSError as error:
            if not timer.is_canceled():
                log.warning('The video %s ends early: %s.', video, error.strerror)
            timer.cancel()

    def shoot() -> None:
        nonlocal until
        if client.task_status and client.task_status.state in ('planning', 'executing', 'paused'):
            until = time.monotonic() + _CLOSING_SHOT
        if time.monotonic() < until:
            board = feed.poll()
            # A video opens on its cameras, not on the wait for their first pictures.
            if writer.frames or all(board.picture(name) is not None for name in board.rig.cameras):
                with dispensable():
                    writer.add(panel.draw(board, f'{writer.frames / RATE:.0f} s'))

    feed.want({'health', 'pictures'})
    timer = client.node.every(1 / RATE, shoot)
    try:
        yield
    finally:
        with dispensable():
            writer.close()
        timer.cancel()
