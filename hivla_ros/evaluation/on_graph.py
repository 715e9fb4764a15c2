"""Runs episodes through the ROS graph, in real time."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import GateStatus, TaskStatus, Verdict
from hivla_ros.contract.settings import Settings
from hivla_ros.data.pictures import as_rgb
from hivla_ros.data.recording import jpeg
from hivla_ros.evaluation.episodes import Played
from hivla_ros.evaluation.reel import Reel, Shot
from hivla_ros.evaluation.scoring import EpisodeResult, score
from hivla_ros.evaluation.trace import Tracer
from hivla_ros.nodes.base import Mailbox
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.pictures import Pictures
from hivla_ros.nodes.session import private_graph
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.tasks import Task

_DEPTH, _QUALITY = 50, 85


class GraphBench:
    """Gives tasks to a running graph and traces them. Pictures are taken only if it `films`."""

    def __init__(self, client: Client, settings: Settings, films: bool) -> None:
        self._client, self._settings, self._rig = client, settings, load_rig(settings.rig)
        self._pictures = Pictures(client.node, topics.PREVIEW, list(self._rig.cameras) * films)
        kinds = {topics.TASK_STATUS: TaskStatus, topics.VERDICT: Verdict, topics.STATUS: GateStatus}
        self._boxes: dict[Any, Mailbox] = {
            kind: client.node.mailbox(topic, False, _DEPTH) for topic, kind in kinds.items()
        }

    def play(self, seed: int, task: Task) -> Played:
        self._client.call('resume')
        self._client.reset_twin(seed)
        return self.follow(seed, task)

    def follow(self, seed: int, task: Task, must_stop: Callable[[], bool] = bool) -> Played:
        """Runs the task on the scene as it is."""
        client, reel = self._client, Reel(self._rig, self._settings)
        self._unread()
        tracer = Tracer(time.monotonic, None if self._rig.hardware else self._placed, task.scene)
        is_stopped = False

        def stop_if_asked() -> None:
            nonlocal is_stopped
            if not is_stopped and must_stop():
                is_stopped, _ = client.call('stop')

        stop_if_asked()  # The task then ends at a latched gate, and never has the arms.
        task_id = client.submit(task.text)

        def has_ended() -> bool:
            stop_if_asked()
            for event in self._unread():
                if not isinstance(event, TaskStatus) or event.id == task_id:
                    tracer.hear(event)
            tracer.tick()
            reel.offer(tracer.now, self._shoot)
            while len(reel.stills) < tracer.commands_ended:
                reel.stills.append(self._shoot())
            status = client.task_status
            return tracer.has_finished or bool(status and status.id > task_id)

        client.wait_until(has_ended)
        status = client.result(task_id)
        return Played(score(seed, task, status, self._placed(), tracer.now), tracer, reel)

    def _placed(self) -> dict[str, str]:
        twin = self._client.twin
        return twin.placed if twin and not self._rig.hardware else {}

    def _unread(self) -> list[Any]:
        """A task's status is read first and told last, so that its causes come before it."""
        statuses, *causes = (
            [kind.model_validate_json(message.data) for message in iter(box.take, None)]
            for kind, box in self._boxes.items()
        )
        return [event for events in (*causes, statuses) for event in events]

    def _shoot(self) -> Shot:
        kept: dict[str, bytes] = {}
        with contextlib.suppress(HivlaError):  # A lost camera then shows as having no picture.
            pictures = self._pictures.latest()[0]
            kept = {name: jpeg.encode(picture, _QUALITY) for name, picture in pictures.items()}
        return lambda cameras: {name: as_rgb(kept[name]) for name in cameras if name in kept}


@contextlib.contextmanager
def graph_bench(settings: Settings, films: bool) -> Iterator[Callable[[int, Task], Played]]:
    with private_graph(settings) as (graph, client):
        bench, first = GraphBench(client, settings, films), dict(graph.processes)

        def play(seed: int, task: Task) -> Played:
            played = bench.play(seed, task)
            if ended := [name for name, process in first.items() if process.poll() is not None]:
                raise HivlaError(
                    f'The {ended[0]} node ended, so seed {seed} is not counted. '
                    f'See {graph.folder / ended[0]}.log.'
                )
            return played

        yield play


def run_episode(client: Client, seed: int, task: Task) -> EpisodeResult:
    """With no trace, for benchmarks that must add no load."""
    client.call('resume')
    client.reset_twin(seed)
    started = time.monotonic()
    status = client.do(task.text)
    assert client.twin is not None
    return score(seed, task, status, client.twin.placed, time.monotonic() - started)
