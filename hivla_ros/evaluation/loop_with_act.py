"""One ACT checkpoint in our loop, in the labs' usual one, and in LeRobot's remote rollout."""

import json
import logging
import math
import os
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.contract.settings.controller import LEAST_INFERENCE_RATE
from hivla_ros.contract.topics import TICK
from hivla_ros.evaluation.bench_act import example
from hivla_ros.evaluation.example_checkpoints import CONVENTIONS
from hivla_ros.evaluation.loop_race import time_lab_loop, time_ours
from hivla_ros.evaluation.reaction import (
    TIMES_CHEAPER,
    Command,
    CpuMeter,
    compare,
    rate_within,
    ratios,
    reaction_figures,
)
from hivla_ros.policy.foreign import lerobot_process
from hivla_ros.rig.files import load_rig

log = logging.getLogger(__name__)
_PEER = 'hivla_ros.evaluation.bench_loop_peer'
_COMMAND = 'put the red cube in the blue cup'
_LOOPBACK = '127.0.0.1'
_WARM_UP = 5.0
_AIM = 0.9
"""Of the CPU that is allowed, since a node that waits is not quite free."""


def race_with_act(settings: Settings, seconds: float) -> dict[str, dict[str, Any]]:
    """Each policy has all cores, and no side pays for drawing pictures.

    Ours is judged at the pace that halves each peer's CPU, and is also shown flat out.
    """
    alike = {
        'controller.engine': settings.controller.engine,
        'controller.threads': len(os.sched_getaffinity(0)),
        'foreign.lerobot_python': settings.foreign.lerobot_python,
        'twin.still_pictures': True,
    }
    checkpoint, exported = example(make_settings(alike))
    stated = {'foreign': CONVENTIONS.model_dump() | {'command': _COMMAND}}

    def ours_at(rate: float) -> dict[str, Any]:
        rate = round(min(max(rate, LEAST_INFERENCE_RATE), 1 / TICK), 2)
        chosen = {'policy': str(exported), 'controller.inference_rate': rate}
        figures = time_ours(make_settings(alike, stated, chosen), _COMMAND, seconds)
        return {'inference_rate': rate} | figures

    log.info("With ACT, racing the labs' usual loop and LeRobot's asynchronous runtime.")
    eager = make_settings(alike, stated, {'policy': str(checkpoint)})
    peers = {
        'lab_loop_act': time_lab_loop(eager, _COMMAND, seconds),
        'lerobot': time_lerobot(settings, checkpoint, seconds),
    }
    flat_out, races = ours_at(math.inf), {}
    for name, theirs in peers.items():
        budget = theirs['cpu_percent']['all'] / TIMES_CHEAPER
        is_within = flat_out['cpu_percent']['all'] <= budget
        paced = flat_out if is_within else ours_at(rate_within(flat_out, _AIM * budget))
        races[name] = compare(paced, theirs) | {'flat_out': ratios(flat_out, theirs) | flat_out}
    return races


def time_lerobot(settings: Settings, checkpoint: Path, seconds: float) -> dict[str, Any]:
    """Its rollout ends if a call outlasts a chunk, as a cold one can. So it gets a second try."""
    try:
        return _time_rollout(settings, checkpoint, seconds)
    except BadInputError as error:
        log.info('%s It is started once more.', error)
        return _time_rollout(settings, checkpoint, seconds)


def _time_rollout(settings: Settings, checkpoint: Path, seconds: float) -> dict[str, Any]:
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
            _commands_for(robot, _WARM_UP)
            cpu = CpuMeter({'server': server.pid, 'robot': robot.pid})
            commands = _commands_for(robot, seconds)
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


def _commands_for(robot: Any, seconds: float) -> list[Command]:
    commands = [_next_command(robot)]
    while commands[-1].sent_at < commands[0].sent_at + seconds:
        commands.append(_next_command(robot))
    return commands


def _next_command(robot: Any) -> Command:
    if line := robot.stdout.readline():
        return Command(*json.loads(line))
    raise subprocess.CalledProcessError(robot.wait(), _PEER)
