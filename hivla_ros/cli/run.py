"""`hivla run`."""

import argparse
import contextlib
import datetime
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

from hivla_ros.cli.options import new_folder, settings_from
from hivla_ros.cli.report import Report
from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.events import TaskStatus, Verdict, clean_task
from hivla_ros.dashboard.narration import Narrator
from hivla_ros.dashboard.video import VideoWriter, compose
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.pictures import Pictures
from hivla_ros.nodes.session import check_inputs, hold, running_graph
from hivla_ros.rig.files import load_rig

_CLOSING_SHOT = 0.6


def run(args: argparse.Namespace) -> Report:
    started = time.monotonic()
    task = None if args.task is None else clean_task(args.task)
    settings = settings_from(args)
    check_inputs(settings)
    folder = args.out or Path('runs', f'{datetime.datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}')
    video = folder / 'video.mp4'

    def say(text: str) -> None:
        print(f'{time.monotonic() - started:6.1f} s  {text}', flush=True)

    with new_folder(folder), running_graph(settings, folder) as (_, client):
        narrator = Narrator(say)
        client.node.on_event(topics.TASK_STATUS, TaskStatus, narrator.on_status)
        client.node.on_event(topics.VERDICT, Verdict, narrator.on_verdict)
        with _filming(client, narrator, video, list(load_rig(settings.rig).cameras)):
            status = _operate(client, task, narrator)
        placed = client.twin.placed if client.twin else {}
    values = status.model_dump(include={'task', 'outcome', 'reason', 'commands'})
    values |= {'placed': placed, 'video': str(video) if video.exists() else None}
    summary = [f'The {item} is in the {container}.' for item, container in placed.items()]
    summary += [f'Video: {video}'] * video.exists()
    succeeded = status.outcome == ('done' if task else 'stopped')
    return Report(values, '\n'.join(summary), 0 if succeeded else 1)


def _operate(client: Client, task: str | None, narrator: Narrator) -> TaskStatus:
    """A run that is cut short still reports how far it came."""
    status = None
    try:
        if task is None:
            _serve(client, narrator.say)
        status = client.do(task)
        client.pause(_CLOSING_SHOT)
        return status
    except KeyboardInterrupt:
        ending = {'outcome': 'stopped', 'reason': 'Interrupted. The arms hold.'}
    except HivlaError as error:
        ending = {'outcome': 'failed', 'reason': str(error)}
    # The planner is about to report our stop, which is no news.
    say, narrator.say = narrator.say, lambda _: None
    hold(client)
    if status is None:
        say(f'{ending["outcome"]:8} {ending["reason"]}')
    return status or (client.task_status or TaskStatus()).model_copy(update=ending)


def _serve(client: Client, say: Callable[[str], None]) -> NoReturn:
    say(f'ready    Type a task, or publish it on {topics.NAMESPACE}/task. Ctrl-C ends.')
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    # A background job that reads its terminal is suspended.
    if sys.stdin and not (sys.stdin.isatty() and os.tcgetpgrp(0) != os.getpgrp()):
        threading.Thread(target=_read_lines, args=(lines,), daemon=True).start()
    while True:
        client.wait_until(lambda: not lines.empty())
        line = lines.get().strip()
        try:
            if (word := line.lower().rstrip('.!')) in ('stop', 'resume', 'cancel'):
                client.call(word)
            elif line:
                client.submit(line)
        except BadInputError as error:
            say(f'refused  {error}')


def _read_lines(lines: 'queue.SimpleQueue[str]') -> None:
    # Not `sys.stdin`, whose lock a blocked thread would still hold when Python exits.
    with open(0, encoding='utf-8', errors='replace', closefd=False) as keyboard:
        for line in keyboard:
            lines.put(line)


@contextlib.contextmanager
def _filming(client: Client, narrator: Narrator, video: Path, cameras: list[str]) -> Iterator[None]:
    """Film each task and a moment after it, but not the waits between tasks."""
    pictures, until = Pictures(client.node, topics.PREVIEW, cameras), 0.0

    def shoot() -> None:
        nonlocal until
        if client.task_status and client.task_status.state in ('planning', 'executing'):
            until = time.monotonic() + _CLOSING_SHOT
        if time.monotonic() < until:
            with contextlib.suppress(HivlaError):
                writer.add(compose(pictures.latest()[0], narrator.task, narrator.activity))

    with contextlib.closing(VideoWriter(video, int(topics.PREVIEW.rate))) as writer:
        timer = client.node.create_timer(topics.PREVIEW.period, shoot)
        try:
            yield
        finally:
            timer.cancel()
