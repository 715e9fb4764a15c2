"""Every setting, declared once. They give the ROS parameters, validation and the settings page."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field
from pydantic.fields import FieldInfo

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import Record, UserRecord, validate
from hivla_ros.contract.settings.agent import AgentSettings as AgentSettings
from hivla_ros.contract.settings.controller import ControllerSettings as ControllerSettings
from hivla_ros.contract.settings.controller import EngineName as EngineName
from hivla_ros.contract.settings.dashboard import DashboardSettings
from hivla_ros.contract.settings.foreign import ForeignSettings
from hivla_ros.contract.settings.network import NetworkSettings
from hivla_ros.contract.settings.recorder import RecorderSettings

PRETRAINED = Path(__file__).parents[2] / 'pretrained'
EXPERT = 'expert'


class GateSettings(UserRecord):
    max_speed: float = Field(2.0, gt=0, le=3.14, description='Arm joints, in rad/s.')
    max_acceleration: float = Field(30.0, gt=0, le=100, description='Arm joints, in rad/s².')
    teleop_speed: float = Field(
        3.14, gt=0, le=3.14, description='Arm joints while a person drives, in rad/s.'
    )
    max_jump: float = Field(
        0.8, gt=0, le=1.5, description='A target further than this from the arm is a fault, in rad.'
    )
    start_latched: bool = Field(False, description='Nothing moves until the first `resume`.')


class VlmSettings(UserRecord):
    adapter: str = Field('', description='Folder of a tuned adapter; empty for the shipped one.')
    base: str = Field(
        '', description="Hub name or folder of the base model; empty for the adapter's."
    )
    server: str = Field(
        '',
        description='URL of an OpenAI-compatible server, up to `/v1`; empty for the local model.',
    )
    model: str = Field('', description="The model's name on that server; empty if it has only one.")
    reply_timeout: float = Field(30.0, gt=0, le=600, description='Longest wait for a reply, in s.')


class PlannerSettings(VlmSettings):
    command_timeout: float = Field(
        12.0, gt=0, le=600, description='A command not confirmed by then has failed, in s.'
    )
    retries: int = Field(2, ge=0, le=10, description='Further tries of one command.')
    max_commands: int = Field(20, ge=1, le=200, description='Most commands in one task.')


class DetectorSettings(VlmSettings):
    rate: float = Field(2.5, gt=0, le=10, description='Checks each second while a command runs.')
    threshold: float = Field(
        0.8, gt=0.5, lt=1, description='Lowest probability that counts as yes.'
    )
    confirmations: int = Field(2, ge=1, le=10, description='Yeses in a row that end a command.')


class TwinSettings(UserRecord):
    xs_sdk: bool = Field(
        False, description="Drive the twin through the Interbotix driver's topics and services."
    )
    parked: bool = Field(False, description='Start with the arms asleep, as a real rig does.')
    operator: Literal['person', 'expert'] = Field(
        'person', description="Who moves the twin's leaders."
    )
    still_pictures: bool = Field(
        False, description="Repeat each camera's first picture, to time a loop without rendering."
    )


class Settings(UserRecord):
    rig: str = Field('twin', description='A rig file, or the name of a shipped one.')
    scene: str = Field(
        'cups', description="The twin's scene: a scene file, or the name of a shipped one."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Places the twin's objects.")
    policy: str = Field(
        '',
        description='A policy folder; `expert` for the scripted expert; empty for the shipped one.',
    )
    shadow: bool = Field(False, description='Run everything, but send nothing to the motors.')
    agent: AgentSettings = AgentSettings()
    controller: ControllerSettings = ControllerSettings()
    gate: GateSettings = GateSettings()
    planner: PlannerSettings = PlannerSettings()
    detector: DetectorSettings = DetectorSettings()
    foreign: ForeignSettings = ForeignSettings()
    recorder: RecorderSettings = RecorderSettings()
    dashboard: DashboardSettings = DashboardSettings()
    network: NetworkSettings = NetworkSettings()
    twin: TwinSettings = TwinSettings()

    @property
    def design(self) -> AgentSettings:
        """The `agent` settings that are in force."""
        return self.agent.chosen(on_a_server=bool(self.planner.server))

    def for_measuring(self) -> 'Settings':
        """With no notes unless asked for, so that episodes and everyday runs stay apart."""
        if self.agent.notes != 'auto':
            return self
        return self.model_copy(update={'agent': self.agent.model_copy(update={'notes': 'off'})})

    @property
    def policy_folder(self) -> Path:
        return Path(self.policy).expanduser() if self.policy else PRETRAINED / 'policy'


def flatten(record: Record) -> Iterator[tuple[str, Any, FieldInfo]]:
    """Each setting's dotted name, value and declaration."""
    for name, field in type(record).model_fields.items():
        value = getattr(record, name)
        if isinstance(value, Record):
            yield from ((f'{name}.{key}', *rest) for key, *rest in flatten(value))  # type: ignore[misc]
        else:
            yield name, value, field


def make_settings(*layers: Mapping[str, Any]) -> Settings:
    """Settings from mappings with dotted or nested keys. Later layers win."""
    nested: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            section, _, name = str(key).partition('.')
            value = {name: value} if name else value
            if isinstance(value, dict) and isinstance(nested.get(section, {}), dict):
                nested.setdefault(section, {}).update(value)
            elif section in nested and isinstance(nested[section], dict) != isinstance(value, dict):
                raise BadInputError(f'settings: {section!r} is given as a value and as a section.')
            else:
                nested[section] = value
    return validate(Settings, nested, 'settings')
