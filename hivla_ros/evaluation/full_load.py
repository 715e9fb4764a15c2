"""The whole graph at work: planner, detector and recorder on, and the dashboard watched."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from hivla_ros.contract import topics
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.evaluation.loop_meter import LoopMeter
from hivla_ros.evaluation.reaction import CpuMeter, reaction_figures
from hivla_ros.evaluation.reaction_log import ReactionLog
from hivla_ros.nodes.dashboard_watcher import DashboardWatcher
from hivla_ros.nodes.graph import Graph
from hivla_ros.nodes.session import private_graph
from hivla_ros.rig.files import load_rig

Measure = Callable[[float], dict[str, Any]]


@contextlib.contextmanager
def loaded_graph(settings: Settings) -> Iterator[tuple[Graph, Measure]]:
    """With what runs long tasks on it for so many seconds, and gives their figures."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix='hivla-'))
        settings = make_settings(settings.model_dump(), {'recorder.folder': folder})
        graph, client = stack.enter_context(private_graph(settings))
        recorder: list[RecorderStatus] = []
        client.node.on_event(topics.RECORDER_STATUS, RecorderStatus, recorder.append)
        watcher = DashboardWatcher(client.node, raw=True)
        heard = ReactionLog(client.node, load_rig(settings.rig).cameras)
        meter = LoopMeter(graph, client, settings)
        client.wait_until(lambda: watcher.has_all and recorder, 'the dashboard and recorder', 60)

        def measure(seconds: float) -> dict[str, Any]:
            heard.clear()
            cpu = CpuMeter({name: process.pid for name, process in graph.processes.items()})
            kept, figures = recorder[-1].kept, meter.measure(seconds)
            figures['cpu_percent'] = cpu.percent()
            figures['episodes_recorded'] = recorder[-1].kept - kept
            figures['inference_rate'] = settings.controller.inference_rate
            # The scripted expert takes no pictures.
            if commands := [command for command in heard.commands() if command.captured]:
                figures |= reaction_figures(commands, heard.frames())
            return figures

        yield graph, measure
