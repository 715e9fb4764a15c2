"""`manifest.json`, version 2: a checkpoint that has been exported as a few graphs."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from hivla_ros.contract.schema import Record, read_file, validate
from hivla_ros.contract.settings.foreign import Conventions
from hivla_ros.policy.engines import TOLERANCE
from hivla_ros.policy.learned import Precision
from hivla_ros.policy.manifest import MANIFEST

TOKENIZER = 'tokenizer.json'
MAX_TOLERANCE = 0.05
Architecture = Literal['act', 'original_act', 'diffusion', 'smolvla']
Stage = Annotated[str, Field(pattern=r'^(camera_\d{1,2}|command|context|head|step)$')]
Side = Annotated[int, Field(ge=1, le=4096)]


class Scaling(Record):
    """Per joint, the network's value is `(value - centre) / spread + bias`.

    A spread of 0 marks a joint that never moved in training. The network then gets what it got in
    training, whatever the joint reads now, and the action is the centre.
    """

    centre: list[float] = Field(min_length=1, max_length=128)
    spread: list[float]
    bias: list[float]

    @model_validator(mode='after')
    def _is_even(self) -> 'Scaling':
        if not len(self.centre) == len(self.spread) == len(self.bias):
            raise ValueError('centre, spread and bias must have one value for each joint')
        return self


class Outline(Record):
    """What a checkpoint's own files say."""

    architecture: Architecture
    trained_on: str
    simulated: bool = False
    cameras: dict[str, tuple[Side, Side]] = Field(min_length=1, max_length=16)
    """By the policy's names and in its order."""
    history: int = Field(1, ge=1, le=16)
    state: Scaling
    action: Scaling
    scaled: bool = True
    """False if the centres say nothing about the units, since the policy has no statistics."""
    conventions: Conventions = Conventions()

    @property
    def takes_text(self) -> bool:
        return self.architecture == 'smolvla'


class Step(Record):
    """The next sample is a weighted sum of these four. `clean` is the estimate of the result."""

    clean: float = 0.0
    sample: float = 0.0
    prediction: float = 0.0
    noise: float = 0.0
    clean_from_sample: float
    clean_from_prediction: float


class Sampler(Record):
    steps: list[Step] = Field(min_length=1, max_length=1000)
    clip: float | None = None
    noise_shape: tuple[Side, Side, Side]


class ExportedManifest(Outline):
    version: Literal[2]
    chunk_length: int = Field(ge=2, le=1000)
    camera_graphs: list[Stage]
    sampler: Sampler | None = None
    precisions: dict[Stage, Precision]
    """One for each graph: that of its last block."""
    blocks: dict[Stage, list[Precision]] = Field(default_factory=dict)
    """For a graph whose blocks differ in precision. Only for people: the graph itself says so."""
    int8_floats: Literal['fp32', 'bf16'] = 'bf16'
    """What lay between an INT8 graph's integer products when it was checked."""
    tolerance: float = Field(TOLERANCE, gt=0, le=MAX_TOLERANCE)

    def floats(self, precision: Precision) -> Precision:
        return self.int8_floats if precision == 'int8' else precision

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json(indent=1) + '\n', encoding='utf-8')


def is_exported(folder: Path) -> bool:
    content = read_file(folder / MANIFEST) if (folder / MANIFEST).is_file() else None
    return isinstance(content, dict) and content.get('version') != 1 and 'architecture' in content


def read_exported(folder: Path) -> ExportedManifest:
    return validate(ExportedManifest, read_file(folder / MANIFEST), str(folder / MANIFEST))
