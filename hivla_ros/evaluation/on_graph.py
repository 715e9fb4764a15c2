"""Runs a suite's episodes through the ROS graph, in real time."""

import time
from collections.abc import Iterable, Iterator

from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.scoring import EpisodeResult, score
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.session import private_graph
from hivla_ros.sim.tasks import Task


def run_on_graph(settings: Settings, tasks: Iterable[tuple[int, Task]]) -> Iterator[EpisodeResult]:
    with private_graph(settings) as (_, client):
        for seed, task in tasks:
            yield run_episode(client, seed, task)


def run_episode(client: Client, seed: int, task: Task) -> EpisodeResult:
    client.call('resume')
    client.reset_twin(seed)
    started = time.monotonic()
    status = client.do(task.text)
    assert client.twin is not None
    return score(seed, task, status, client.twin.placed, time.monotonic() - started)
