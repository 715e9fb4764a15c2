"""Builds the planner and detector that the settings ask for. Only a local model imports torch."""

import contextlib
import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hivla_ros.agent import roles
from hivla_ros.agent.adapter import WEIGHTS, AdapterConfig, Role, find_adapter
from hivla_ros.agent.briefing import Briefing
from hivla_ros.agent.chat_client import ChatClient
from hivla_ros.agent.download import fetch_model
from hivla_ros.agent.flat_planner import FlatPlanner
from hivla_ros.agent.interface import Detector, ModelError, Planner
from hivla_ros.agent.literal_planner import LiteralPlanner
from hivla_ros.agent.notes import Notebook
from hivla_ros.agent.program_planner import ProgramPlanner
from hivla_ros.agent.saycan import SayCanPlanner
from hivla_ros.agent.server_models import ServerDetector, ServerPlanner
from hivla_ros.agent.whole_plan import ServerPlanWriter, WholePlanner
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.policy.manifest import camera_problems
from hivla_ros.policy.preprocessing import words
from hivla_ros.rig.description import Rig

if TYPE_CHECKING:
    from hivla_ros.agent.step_checker import StepChecker
    from hivla_ros.agent.step_writer import Draft

log = logging.getLogger(__name__)
_TASKS_KEPT = 1024


def twin_tuned_roles(
    settings: Settings, rig: Rig, commands: Sequence[str] | None = None
) -> list[str]:
    """The VLMs that would judge a real table by what they learnt in a simulator."""
    found: list[str] = []
    for role in (
        roles.local_adapters(settings, commands) if rig.hardware and not settings.shadow else ()
    ):
        # One that cannot be read may be on the planner's host, which checks for itself.
        with contextlib.suppress(BadInputError):
            found += [role] * find_adapter(role, getattr(settings, role))[1].simulated
    return found


def check_models(settings: Settings, rig: Rig, commands: Sequence[str] | None = None) -> None:
    """Find what is wrong before anything starts, and download what is missing."""
    roles.check_design(settings, rig, commands)
    if roles.planner_kind(settings, commands) == 'server':
        _planner_client(settings)
    if roles.needs_detector(settings) and settings.detector.server:
        ChatClient(settings.detector)
    for role in roles.local_adapters(settings, commands):
        folder, config = find_adapter(role, getattr(settings, role))
        if problems := camera_problems(config.cameras, rig):
            raise BadInputError(
                f'The adapter in {folder} does not fit the rig: {"; ".join(problems)}.'
            )
        if config.commands:
            _check_listed_commands(config, settings, commands)
        fetch_model(config.base)


def _check_listed_commands(
    config: AdapterConfig, settings: Settings, commands: Sequence[str] | None
) -> None:
    is_local = roles.planner_kind(settings, commands) == 'local'
    if is_local and not config.judges_out_of_turn and settings.design.memory != 'full':
        raise BadInputError(
            'A detector tuned on recordings cannot tell the local planner which steps are done, '
            f'so it cannot honour agent.memory={settings.design.memory}. Choose full.'
        )
    known = [words(command) for command in config.commands]
    if unknown := [command for command in commands or () if words(command) not in known]:
        log.warning(
            "The detector has not learnt %d of the policy's commands, such as %r, and will never "
            'confirm them.', len(unknown), unknown[0],
        )  # fmt: skip


def load_detector(settings: Settings, rig: Rig) -> Detector | None:
    """None if horizons end the commands.

    A trial question warms it up, and finds one that cannot answer before anything moves.
    """
    if not roles.needs_detector(settings):
        return None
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
    roles.check_design(settings, rig, commands)
    match roles.planner_kind(settings, commands):
        case 'flat':
            return FlatPlanner()
        case 'server':
            client = _planner_client(settings)
            return _server_planner(Briefing(client, _fixed_cameras(rig), commands, settings))
        case 'local':
            return _local_planner(settings, commands)
    log.warning(
        "The local planner has not learnt this policy's language, so each task is handed on "
        'as written, split only at "then" and ";". To have it planned, set planner.server.'
    )
    return LiteralPlanner(commands)


def _planner_client(settings: Settings) -> ChatClient:
    Notebook(settings).check()
    client = ChatClient(settings.planner, settings.design.thinking)
    if settings.design.strategy == 'saycan':
        try:
            client.likelihoods({}, 'Reply with the letter A or B, and nothing else.', ['A', 'B'])
        except ModelError as error:
            raise BadInputError(f'agent.strategy=saycan failed its trial. {error}') from None
    return client


def _server_planner(briefing: Briefing) -> Planner:
    match briefing.design.strategy:
        case 'saycan':
            return SayCanPlanner(briefing)
        case 'plan':
            return WholePlanner(ServerPlanWriter(briefing), briefing.cameras)
        case 'program':
            return ProgramPlanner(briefing)
    return ServerPlanner(briefing)


def _local_planner(settings: Settings, commands: Sequence[str]) -> Planner:
    from hivla_ros.agent.local_planner import LocalPlanner

    write = _writer(_Tuned.find('planner', settings), tuple(commands))
    planner = LocalPlanner(write, _load_checker(settings), settings, commands[0])
    is_whole = settings.design.strategy == 'plan'
    return WholePlanner(planner.plan, planner.cameras) if is_whole else planner


def _load_checker(settings: Settings) -> 'StepChecker':
    return _checker(_Tuned.find('detector', settings))


@dataclass(frozen=True)
class _Tuned:
    """An adapter as it is now on disk. A process loads it once, for all roles and variants."""

    folder: Path
    config: AdapterConfig = field(hash=False)
    changed: tuple[int, ...]

    @classmethod
    def find(cls, role: Role, settings: Settings) -> '_Tuned':
        folder, config = find_adapter(role, getattr(settings, role))
        changed = tuple(path.stat().st_mtime_ns for path in folder.glob(WEIGHTS))
        return cls(folder.resolve(), config, changed)


@functools.lru_cache(1)
def _writer(tuned: _Tuned, commands: tuple[str, ...]) -> Callable[[str], 'Draft']:
    from hivla_ros.agent import smolvlm
    from hivla_ros.agent.step_writer import StepWriter

    writer = StepWriter(*smolvlm.load_tuned(tuned.folder, tuned.config), commands)
    return functools.lru_cache(_TASKS_KEPT)(writer.write)


@functools.lru_cache(1)
def _checker(tuned: _Tuned) -> 'StepChecker':
    from hivla_ros.agent.step_checker import StepChecker

    return StepChecker.load(tuned.folder, tuned.config)


def _fixed_cameras(rig: Rig) -> list[str]:
    return [name for name, camera in rig.cameras.items() if camera.arm is None] or list(rig.cameras)
