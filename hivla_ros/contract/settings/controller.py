"""How the policy is run and its chunks are played."""

from typing import Literal

from pydantic import Field

from hivla_ros.contract.events import Method
from hivla_ros.contract.schema import UserRecord

EngineName = Literal['auto', 'tensorrt', 'openvino', 'onnxruntime', 'torch']
LEAST_INFERENCE_RATE = 1.0


class ControllerSettings(UserRecord):
    engine: EngineName = Field('auto', description='What runs the policy.')
    threads: int = Field(1, ge=1, le=64, description='CPU threads for the policy.')
    inference_rate: float = Field(
        10.0, ge=LEAST_INFERENCE_RATE, le=50, description='Most chunks asked for each second.'
    )
    execution: Literal['auto', Method] = Field(
        'auto', description='How chunks are played; `auto` suits the policy and its delay.'
    )
    ensemble_decay: float = Field(
        -0.2,
        ge=-2,
        le=2,
        description='m in the chunk weights exp(-m i). Below 0 favours new chunks; ACT uses 0.01.',
    )
    added_delay: float = Field(
        0.0, ge=0, le=5, description='Added to each inference, to try out a slower machine, in s.'
    )
