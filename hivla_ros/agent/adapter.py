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
Term = Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1, max_length=8)]
"""The number of a plain map, then those of the traits that must hold where it finds its thing."""
_Reading = Annotated[list[Term], Field(min_length=1, max_length=8)]


class AdapterConfig(Record):
    version: Literal[1, 2]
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
    traits: int = Field(0, ge=0, le=MAX_MAPS)
    fine: bool = False
    """The connector reads the pixels too, and its cells are half as wide."""
    commands: list[str] = Field([], max_length=MAX_MAPS)
    """If a detector lists commands, it judges no others."""
    readings: list[_Reading] = Field([], max_length=MAX_MAPS)
    """For each command, the terms that it is judged by. The first is that it has been done."""
    caution: float = Field(0.0, ge=0, le=100)
    """The logit by which a command must look more surely done than in training."""
    expectation: float = Field(0.0, ge=0, le=10)
    """The logit by which a command's item is taken to be there, in judging whether it is done."""

    @model_validator(mode='after')
    def _is_whole(self) -> 'AdapterConfig':
        if self.role == 'detector' and not self.cameras:
            raise ValueError('a detector needs a camera')
        if (self.commands or self.readings) and len(self.commands) != (
            known := len(self.readings) or self.maps
        ):
            what = 'readings' if self.readings else 'maps'
            raise ValueError(f'there are {len(self.commands)} commands for {known} {what}')
        if len({len(reading) for reading in self.readings}) > 1:
            raise ValueError('each reading must have as many terms as the others')
        for plain, *traits in (term for reading in self.readings for term in reading):
            if plain >= self.maps or max(traits, default=-1) >= self.traits:
                raise ValueError(
                    f'the term {[plain, *traits]} is past {self.maps} maps and {self.traits} traits'
                )
        return self

    @property
    def judges_out_of_turn(self) -> bool:
        """Not if it has one map for each command, as from recordings.

        Those show a command only in its turn. "Close the drawer" looks done before the drawer is
        opened, and "pick it up" looks undone once it is put down.
        """
        return bool(self.readings) or not self.commands

    def terms_by_command(self) -> list[list[Term]]:
        """With no readings, a listed command reads its own map; with no list, any reads all."""
        each_map: list[Term] = [(index,) for index in range(self.maps)]
        return self.readings or ([[term] for term in each_map] if self.commands else [each_map])


def find_adapter(role: Role, settings: VlmSettings) -> tuple[Path, AdapterConfig]:
    folder = Path(settings.adapter).expanduser() if settings.adapter else PRETRAINED / role
    config = validate(AdapterConfig, read_file(folder / CONFIG), str(folder / CONFIG))
    if config.role != role:
        raise BadInputError(f'{folder} holds a {config.role} adapter. Give a {role} adapter.')
    return folder, config.model_copy(update={'base': settings.base or config.base})
