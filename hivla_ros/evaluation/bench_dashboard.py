"""What the dashboard costs, what it does to the loop, and how soon it shows a dead node."""

import signal
import time
from typing import Any

from hivla_ros.contract import topics
from hivla_ros.contract.settings import Settings
from hivla_ros.dashboard.panel import shows_lost_node
from hivla_ros.evaluation.loop_meter import LoopMeter
from hivla_ros.evaluation.reaction import CpuMeter
from hivla_ros.nodes.client import Client
from hivla_ros.nodes.dashboard_watcher import DashboardWatcher
from hivla_ros.nodes.graph import Graph
from hivla_ros.nodes.images import pixels
from hivla_ros.nodes.session import private_graph

_MAX_WATCHED, _MAX_UNWATCHED, _MAX_STALE = 10.0, 1.0, 1.0


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    """Half of the time goes to each side, with the same tasks."""
    with private_graph(settings) as (graph, client):
        meter = LoopMeter(graph, client, settings)
        unwatched = _measure(graph, meter, seconds / 2)
        watcher = DashboardWatcher(client.node, raw=True)
        client.wait_until(lambda: watcher.has_all, 'the dashboard', 60)
        watcher.counts.clear()
        began = time.monotonic()
        watched = _measure(graph, meter, seconds / 2)
        span = time.monotonic() - began
        rates = {name: round(count / span, 1) for name, count in watcher.counts.items()}
        watcher.close()
        stale = {
            name: _time_to_stale(graph, client, name) for name in ('planner', 'controller', 'arms')
        }
    cheap = watched['cpu_percent'] < _MAX_WATCHED and unwatched['cpu_percent'] < _MAX_UNWATCHED
    return {
        # This benchmark is held to budgets; it has no baseline to race.
        'speedup': None,
        'baseline': None,
        'unwatched': unwatched,
        'watched': watched,
        'received_hz': rates,
        'seconds_to_stale': stale,
        'passed': cheap and watched['passed'] and max(stale.values()) < _MAX_STALE,
    }


def _measure(graph: Graph, meter: LoopMeter, seconds: float) -> dict[str, Any]:
    cpu = CpuMeter({'dashboard': graph.processes['dashboard'].pid})
    figures = meter.measure(seconds)
    return {'cpu_percent': cpu.percent()['all'], **figures}


def _time_to_stale(graph: Graph, client: Client, node: str) -> float:
    """From freezing an idle node until a panel that says so has arrived."""
    watcher, process = DashboardWatcher(client.node), graph.processes[node]

    def says_so() -> bool:
        return shows_lost_node(pixels(watcher.newest[topics.PANEL.name]))

    client.wait_until(lambda: watcher.has_all and not says_so(), 'a healthy panel', 30)
    client.pause(1.0)
    process.send_signal(signal.SIGSTOP)
    frozen_at = time.monotonic()
    try:
        client.wait_until(says_so, f'the panel to miss {node}', 30)
        return round(time.monotonic() - frozen_at, 2)
    finally:
        process.send_signal(signal.SIGCONT)
        watcher.close()
