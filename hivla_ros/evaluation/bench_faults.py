"""How soon the arms hold after each kind of loss, on the live graph and the driver's interface."""

import random
import signal
import time
from typing import Any

from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.evaluation.fault_drill import Drill
from hivla_ros.evaluation.statistics import percentiles_ms
from hivla_ros.nodes.session import private_graph
from hivla_ros.rig.files import load_rig

DEADLINES = {
    'controller': 0.1,
    'joint_states': 0.1,
    'camera': 0.3,
    'inference': None,
    'planner': None,
    'blocked': None,
    'frozen_joints': None,
    'overload': None,
}
_TASK = 'put each cube in the cup of its colour'
_LEAST_TRIALS = 3


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    settings = make_settings(settings.model_dump(), {'twin.xs_sdk': True})
    held: dict[str, list[float]] = {fault: [] for fault in DEADLINES}
    told: dict[str, list[float]] = {fault: [] for fault in DEADLINES}
    with private_graph(settings) as (graph, client):
        drill, rng = Drill(graph, client, settings, _TASK), random.Random(settings.seed)
        end = time.monotonic() + seconds
        while time.monotonic() < end or len(held['overload']) < _LEAST_TRIALS:
            for fault in DEADLINES:
                last_command, status = _trial(drill, fault, settings, rng.uniform(0, 0.1))
                held[fault].append(last_command)
                told[fault].append(status)
    return {
        # This benchmark is held to deadlines; it has no baseline to race.
        'speedup': None,
        'baseline': None,
        'trials': len(held['camera']),
        **{
            f'{fault}_ms': {'last_command': _brief(held[fault]), 'fault_seen': _brief(told[fault])}
            for fault in DEADLINES
        },
        'passed': all(max(told[fault]) <= limit for fault, limit in DEADLINES.items() if limit),
    }


def _brief(times: list[float]) -> dict[str, float]:
    return {key: round(value) for key, value in percentiles_ms(times).items() if key != 'p99'}


def _trial(drill: Drill, fault: str, settings: Settings, wait: float) -> tuple[float, float]:
    """From the loss to the last command that the motors got, and to the `fault` status."""
    rig, process = load_rig(settings.rig), drill.graph.processes.get(fault)
    side = next(iter(rig.arms))
    if fault in ('blocked', 'frozen_joints'):
        # These show only on a joint that is being moved, and parking moves the shoulder.
        drill.client.require('park')
        drill.client.wait_until(lambda: drill.gate.state == 'parking', 'parking', 10)
        wait += 0.6
    else:
        drill.start_moving()
    drill.client.pause(wait)
    began = time.monotonic()
    if process:
        process.send_signal(signal.SIGSTOP)
    elif fault == 'camera':
        drill.inject('camera_stall', next(iter(rig.cameras)))
    else:
        kind = {'joint_states': 'bus_error', 'frozen_joints': 'frozen'}.get(fault, fault)
        drill.inject(kind, f'{side}_{"gripper" if kind == "overload" else "shoulder"}')
    drill.wait_for_fault()
    drill.client.pause(0.5)
    if process:
        process.send_signal(signal.SIGCONT)
    times = max(0.0, drill.sent_at - began), drill.faulted_at - began
    client = drill.client
    client.wait_until(
        lambda: client.task_status and client.task_status.state == 'finished', 'the end', 10
    )
    drill.recover(reboot=fault == 'overload')
    return times
