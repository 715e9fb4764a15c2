"""Our loop beside LeRobot's policy server and remote rollout, on one ACT checkpoint."""

import json
import logging
import os
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np

from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.evaluation.bench_act import example
from hivla_ros.evaluation.example_checkpoints import CONVENTIONS
from hivla_ros.evaluation.loop_race import time_ours
from hivla_ros.evaluation.reaction import Command, CpuMeter, compare, reaction_figures
from hivla_ros.policy.foreign import lerobot_process
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)
_PEER = 'hivla_ros.evaluation.bench_loop_peer'
_COMMAND = 'put the red cube in the blue cup'
_LOOPBACK = '127.0.0.1'


def race_lerobot(settings: Settings, seconds: float) -> dict[str, Any]:
    """Both policies have all cores. Ours shares them with the twin, which LeRobot does without."""
    alike = {
        'controller.engine': settings.controller.engine,
        'controller.threads': len(os.sched_getaffinity(0)),
        'controller.inference_rate': settings.controller.inference_rate,
        'foreign.lerobot_python': settings.foreign.lerobot_python,
    }
    checkpoint, exported = example(make_settings(alike))
    chosen = {'policy': str(exported), 'foreign': CONVENTIONS.model_dump() | {'command': _COMMAND}}
    log.info("Racing LeRobot's asynchronous runtime.")
    ours = time_ours(make_settings(alike, chosen), _COMMAND, seconds)
    return compare(ours, time_lerobot(settings, checkpoint, seconds))


def time_lerobot(settings: Settings, checkpoint: Path, seconds: float) -> dict[str, Any]:
    python, rig = lerobot_process.find_python(settings.foreign), load_rig()
    with socket.create_server((_LOOPBACK, 0)) as spare:
        address = spare.getsockname()
    job = {
        'checkpoint': str(checkpoint),
        'endpoint': 'tcp/{}:{}'.format(*address),
        'rate': CONVENTIONS.rate,
        'joints': rig.joints,
        'cameras': {name: (one.height, one.width, 3) for name, one in rig.cameras.items()},
        'camera_rate': (camera_rate := min(camera.rate for camera in rig.cameras.values())),
    }
    with lerobot_process.start(python, _PEER, job | {'role': 'server'}) as (server, _):
        _wait_until_listening(server, address)
        with lerobot_process.start(python, _PEER, job | {'role': 'robot'}) as (robot, _):
            commands = [_next_command(robot)]
            cpu = CpuMeter({'server': server.pid, 'robot': robot.pid})
            while commands[-1].sent_at < commands[0].sent_at + seconds:
                commands.append(_next_command(robot))
            percent = cpu.percent()
    frames = {
        camera: np.arange(first, commands[-1].sent_at, 1 / camera_rate).tolist()
        for camera, first in commands[0].captured.items()
    }
    return reaction_figures(commands, frames) | {'commands': len(commands), 'cpu_percent': percent}


def _wait_until_listening(server: Any, address: tuple[str, int]) -> None:
    """It listens once its policy is loaded and warm."""
    while server.poll() is None:
        with socket.socket() as probe:
            if not probe.connect_ex(address):
                return
        time.sleep(0.25)
    raise subprocess.CalledProcessError(server.returncode, _PEER)


def _next_command(robot: Any) -> Command:
    if line := robot.stdout.readline():
        return Command(*json.loads(line))
    raise subprocess.CalledProcessError(robot.wait(), _PEER)
