"""An adapter folder: which base model it fits, and the weights that are added to it."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import Record, read_file, validate
from hivla_ros.contract.settings import PRETRAINED, VlmSettings
from hivla_ros.policy.manifest import View

BASE_MODEL = 'HuggingFaceTB/SmolVLM2-500M-Video-Instruct'
CONFIG, WEIGHTS = 'adapter.json', 'weights.safetensors'
Role = Literal['planner', 'detector']


class AdapterConfig(Record):
    version: Literal[1]
    role: Role
    base: str
    lora_scale: float
    text_layers: int | None = Field(None, ge=1)
    vision_layers: int = Field(0, ge=0)
    cameras: dict[str, View] = Field({}, max_length=1)


def find_adapter(role: Role, settings: VlmSettings) -> tuple[Path, AdapterConfig]:
    folder = Path(settings.adapter).expanduser() if settings.adapter else PRETRAINED / role
    config = validate(AdapterConfig, read_file(folder / CONFIG), str(folder / CONFIG))
    if config.role != role:
        raise BadInputError(f'{folder} holds a {config.role} adapter. Give a {role} adapter.')
    return folder, config.model_copy(update={'base': settings.base or config.base})
