"""An adapter folder: which base model it fits, and the weights that are added to it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import Record, read_file, validate
from hivla_ros.contract.settings import PRETRAINED, VlmSettings
from hivla_ros.policy.manifest import View

BASE_MODEL = 'HuggingFaceTB/SmolVLM2-500M-Video-Instruct'
CONFIG, WEIGHTS = 'adapter.json', 'weights.safetensors'
PATCH = 16
MAX_MAPS = 256
Role = Literal['planner', 'detector']
_Side = Annotated[int, Field(ge=PATCH, le=1024, multiple_of=PATCH)]


class AdapterConfig(Record):
    version: Literal[1]
    role: Role
    base: str
    lora_scale: float
    text_layers: int | None = Field(None, ge=1)
    vision_layers: int = Field(0, ge=0)
    cameras: dict[str, View] = Field({}, max_length=1)
    simulated: bool = True
    """True if any of what it was tuned on came from a simulator."""
    image_size: tuple[_Side, _Side] | None = None
    """What the camera's crop is scaled to, if it is scaled."""
    maps: int = Field(16, ge=1, le=MAX_MAPS)
    commands: list[str] = Field([], max_length=MAX_MAPS)
    """If a detector lists commands, each has a map of its own, and it judges no others."""
    caution: float = Field(0.0, ge=0, le=100)
    """The logit by which a map must be surer than it was in training."""

    @model_validator(mode='after')
    def _is_whole(self) -> 'AdapterConfig':
        if self.role == 'detector' and not self.cameras:
            raise ValueError('a detector needs a camera')
        if self.commands and len(self.commands) != self.maps:
            raise ValueError(f'there are {len(self.commands)} commands for {self.maps} maps')
        return self


def find_adapter(role: Role, settings: VlmSettings) -> tuple[Path, AdapterConfig]:
    folder = Path(settings.adapter).expanduser() if settings.adapter else PRETRAINED / role
    config = validate(AdapterConfig, read_file(folder / CONFIG), str(folder / CONFIG))
    if config.role != role:
        raise BadInputError(f'{folder} holds a {config.role} adapter. Give a {role} adapter.')
    return folder, config.model_copy(update={'base': settings.base or config.base})
