"""Either end of LeRobot's asynchronous runtime, as its own commands run them, in its Python.

The robot is the cheapest that can be: its joints are at their goals, and its cameras' frames lie
ready in memory at the moment of capture. It prints when each of the policy's actions was sent, and
when the frames behind that action were captured.
"""

# mypy: disable-error-code="import-not-found,misc"

import json
import math
import os
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.inference import FeatureSpec, RemoteInferenceConfig
from lerobot.remote_inference import ExecutionConfig, ModelConfig, ServerConfig
from lerobot.robots import Robot, RobotConfig
from lerobot.rollout import RolloutConfig, build_rollout_context, create_strategy
from lerobot.scripts.lerobot_policy_server import serve
from lerobot.transport import ZenohConfig

_NAME = 'bench'
_PATIENCE = 30.0
"""The one change to its defaults, which end the run if a chunk comes a second late."""


@RobotConfig.register_subclass(_NAME)
@dataclass
class StandInConfig(RobotConfig):
    job: dict[str, Any] = field(default_factory=dict)


class StandIn(Robot):
    config_class, name = StandInConfig, _NAME
    supports_position_hold = is_connected = is_calibrated = True

    def __init__(self, config: StandInConfig) -> None:
        super().__init__(config)
        self._job, rng = config.job, np.random.default_rng(0)
        self._joints = dict.fromkeys(_joint_names(self._job), 0.0)
        self._pictures = {
            camera: rng.integers(0, 256, shape, np.uint8)
            for camera, shape in self._job['cameras'].items()
        }
        self.on_action = lambda: None

    @property
    def action_features(self) -> dict[str, Any]:
        return dict.fromkeys(self._joints, float)

    @property
    def observation_features(self) -> dict[str, Any]:
        return self.action_features | {name: one.shape for name, one in self._pictures.items()}

    def get_observation(self) -> dict[str, Any]:
        return self._joints | self._pictures

    def send_action(self, action: dict[str, float]) -> dict[str, float]:
        self._joints = dict(action)
        self.on_action()
        return action

    def captured(self, read_at: float) -> dict[str, float]:
        """Of each camera's newest frame then. They take turns, as the twin's do."""
        rate, count = self._job['camera_rate'], len(self._pictures)
        return {
            camera: (math.floor(read_at * rate - turn / count) + turn / count) / rate
            for turn, camera in enumerate(self._pictures)
        }

    def _nothing(self) -> None:
        pass

    connect = disconnect = calibrate = configure = _nothing


def run_server(job: dict[str, Any]) -> None:
    names = tuple(_joint_names(job))
    state, action = (
        FeatureSpec(name, (len(names),), 'float32', names=names, semantics=_NAME)
        for name in ('observation.state', 'action')
    )
    pictures = [
        FeatureSpec(f'observation.images.{camera}', shape, 'uint8', 'rgb', semantics=_NAME)
        for camera, shape in job['cameras'].items()
    ]
    config = ServerConfig(
        deployment=_NAME,
        semantics=_NAME,
        model=ModelConfig(job['checkpoint'], device='cuda' if torch.cuda.is_available() else 'cpu'),
        execution=ExecutionConfig(action_fps=job['rate']),
        zenoh=ZenohConfig(listen_endpoints=[job['endpoint']]),
        features=[state, *pictures],
        action_feature=action,
    )
    serve(config)


def run_robot(job: dict[str, Any], replies: Any) -> None:
    remote = RemoteInferenceConfig(
        endpoint=job['endpoint'],
        deployment=_NAME,
        semantics=_NAME,
        action_starvation_grace_s=_PATIENCE,
    )
    robot = StandInConfig(calibration_dir=Path.cwd(), job=job)
    config = RolloutConfig(robot, inference=remote, fps=job['rate'], play_sounds=False)
    context = build_rollout_context(config, threading.Event())
    engine, stand_in = context.policy.inference, context.hardware.robot_wrapper.inner

    def tell() -> None:
        if source := engine.runtime.current:
            line = [time.monotonic(), stand_in.captured(source.capture_time)]
            print(json.dumps(line), file=replies, flush=True)

    stand_in.on_action = tell
    strategy = create_strategy(config.strategy)
    strategy.setup(context)
    strategy.run(context)
    raise RuntimeError(f'The rollout ended: {engine.failure_traceback}')


def _joint_names(job: dict[str, Any]) -> list[str]:
    return [f'{joint}.pos' for joint in job['joints']]


def main() -> None:
    job = json.loads(Path(sys.argv.pop()).read_text())
    # LeRobot prints as it runs, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), 'w')
    os.dup2(2, 1)
    if job['role'] == 'server':
        run_server(job)
    else:
        run_robot(job, replies)


if __name__ == '__main__':
    main()
