"""Builds the planner and detector that the settings ask for. Only a local model imports torch."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hivla_ros.agent.adapter import Role, find_adapter
from hivla_ros.agent.chat_client import ChatClient
from hivla_ros.agent.download import fetch_model
from hivla_ros.agent.interface import Detector, Planner
from hivla_ros.agent.literal_planner import LiteralPlanner
from hivla_ros.agent.server_models import ServerDetector, ServerPlanner
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import PRETRAINED, Settings
from hivla_ros.policy.manifest import camera_problems, read_manifest
from hivla_ros.rig.description import Rig

if TYPE_CHECKING:
    from hivla_ros.agent.step_checker import StepChecker

log = logging.getLogger(__name__)


def check_models(settings: Settings, rig: Rig) -> None:
    """Find what is wrong before anything starts, and download what is missing."""
    for remote in (settings.planner, settings.detector):
        if remote.server:
            ChatClient(remote)
    # The local planner looks at the table with the detector's adapter.
    local: list[Role] = ['detector'] if not settings.detector.server else []
    for role in local if settings.planner.server else ['planner', 'detector']:
        folder, config = find_adapter(role, getattr(settings, role))  # type: ignore[arg-type]
        if problems := camera_problems(config.cameras, rig):
            raise BadInputError(
                f'The adapter in {folder} does not fit the rig: {"; ".join(problems)}.'
            )
        fetch_model(config.base)


def load_detector(settings: Settings, rig: Rig) -> Detector:
    """A trial question warms it up, and finds one that cannot answer before anything moves."""
    detector: Detector
    if settings.detector.server:
        detector = ServerDetector(ChatClient(settings.detector), _fixed_cameras(rig))
    else:
        detector = _load_checker(settings)
    cameras = {name: rig.cameras[name] for name in detector.cameras}
    blank = {name: np.zeros((c.height, c.width, 3), np.uint8) for name, c in cameras.items()}
    detector.probability(blank, 'pick up the cube')
    return detector


def load_planner(settings: Settings, rig: Rig, commands: Sequence[str]) -> Planner:
    """With no commands, the policy takes free text."""
    if settings.planner.server:
        return ServerPlanner(ChatClient(settings.planner), _fixed_cameras(rig), commands)
    # The shipped adapter has learnt the shipped policy's commands, and would refuse any others.
    learnt = set(commands) & set(read_manifest(PRETRAINED / 'policy').commands)
    if not commands or not (learnt or settings.planner.adapter):
        log.warning(
            "The local planner has not learnt this policy's language, so each task is handed on "
            'as written, split only at "then" and ";". To have it planned, set planner.server.'
        )
        return LiteralPlanner(commands)
    from hivla_ros.agent import smolvlm
    from hivla_ros.agent.local_planner import LocalPlanner
    from hivla_ros.agent.step_writer import StepWriter

    writer = StepWriter(*smolvlm.load_tuned(*find_adapter('planner', settings.planner)), commands)
    return LocalPlanner(
        writer.write, _load_checker(settings), settings.detector.threshold, commands[0]
    )


def _load_checker(settings: Settings) -> 'StepChecker':
    from hivla_ros.agent.step_checker import StepChecker

    return StepChecker.load(*find_adapter('detector', settings.detector))


def _fixed_cameras(rig: Rig) -> list[str]:
    return [name for name, camera in rig.cameras.items() if camera.arm is None] or list(rig.cameras)
