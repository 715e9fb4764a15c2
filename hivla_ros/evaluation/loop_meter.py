"""Measures tick timing and picture transport, while the whole graph does tasks."""

import functools
import os
import time
from collections import defaultdict
from typing import Any

from hivla_ros.contract import topics
from hivla_ros.contract.events import TickReport
from hivla_ros.contract.settings import Settings
from hivla_ros.data.recording import cdr
from hivla_ros.evaluation.on_graph import run_episode
from hivla_ros.evaluation.scoring import EpisodeResult
from hivla_ros.evaluation.statistics import percentiles_ms
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.graph import Graph
from hivla_ros.nodes.messages import raw_stamp
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.tasks import draw_task

MAX_LATENESS_MS = 0.5
"""At p99, with real-time priority."""


class FrameAudit:
    """Each picture has a `camera_info` with its stamp, sent reliably: that is the list to check."""

    def __init__(self, client: Client, cameras: list[str]) -> None:
        self._sent: dict[tuple[str, int], float] = {}
        self._delays: dict[tuple[str, int], float] = {}
        for name in cameras:
            on_image = functools.partial(self._on_image, name)
            on_info = functools.partial(self._on_info, name)
            client.node.subscribe(topics.IMAGE.of(name), on_image, raw=True, depth=10)
            client.node.subscribe(topics.CAMERA_INFO.of(name), on_info, raw=True)

    def _on_image(self, name: str, image: bytes) -> None:
        self._delays[name, cdr.stamp_of(image)] = time.monotonic() - raw_stamp(image)

    def _on_info(self, name: str, info: bytes) -> None:
        self._sent[name, cdr.stamp_of(info)] = raw_stamp(info)

    def report(self, start: float, end: float) -> dict[str, Any]:
        sent = [key for key, at in self._sent.items() if start <= at < end]
        delays = [self._delays[key] for key in sent if key in self._delays]
        rates: dict[str, float] = defaultdict(float)
        for name, *_ in sent:
            rates[name] += 1 / (end - start)
        return {
            'frames_sent': len(sent),
            'frames_lost': len(sent) - len(delays),
            'camera_rates': {name: round(rate, 2) for name, rate in rates.items()},
            'capture_to_arrival_ms': percentiles_ms(delays) if delays else None,
        }


class LoopMeter:
    def __init__(self, graph: Graph, client: Client, settings: Settings) -> None:
        self._graph, self._client, self._seed = graph, client, settings.seed
        self._scene = settings.scene
        self._reports: list[TickReport] = []
        client.node.on_event(topics.TICKS, TickReport, self._reports.append)
        self._audit = FrameAudit(client, list(load_rig(settings.rig).cameras))
        client.pause(1.0)

    def measure(self, seconds: float) -> dict[str, Any]:
        """Each call does the same tasks, from the first, until `seconds` have passed."""
        client, results = self._client, list[EpisodeResult]()
        assert client.twin is not None
        self._reports.clear()
        start, lag = time.monotonic(), client.twin.lag
        while time.monotonic() - start < seconds:
            seed = self._seed + len(results)
            task = draw_task('long', seed, scene=self._scene)
            results.append(run_episode(client, seed, task))
        end, lag = time.monotonic(), client.twin.lag - lag
        client.pause(0.5)
        pids = [self._graph.processes[name].pid for name in ('arms', 'controller')]
        real_time = all(os.sched_getscheduler(pid) == os.SCHED_FIFO for pid in pids)
        lateness = [value for report in self._reports for value in report.lateness]
        missed = sum(report.missed for report in self._reports)
        frames, pace = self._audit.report(start, end), 1 - lag / (end - start)
        punctual = (
            bool(lateness)
            and not missed
            and (not real_time or percentiles_ms(lateness)['p99'] < MAX_LATENESS_MS)
        )
        delivered = frames['frames_sent'] > 0 and not frames['frames_lost']
        return {
            'seconds': round(end - start, 1),
            'tasks': len(results),
            'tasks_done': sum(result.success for result in results),
            'real_time_priority': real_time,
            'ticks': len(lateness),
            'ticks_missed': missed,
            'lateness_ms': percentiles_ms(lateness) if lateness else None,
            **frames,
            'real_time_factor': round(pace, 4),
            'passed': punctual and pace > 0.99 and delivered,
        }
