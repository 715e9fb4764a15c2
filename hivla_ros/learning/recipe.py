"""What `hivla train --set` can change about a policy and its training."""

from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from hivla_ros.contract.schema import UserRecord
from hivla_ros.policy.design import Design, HeadName, Vlm

SMALL = 'small'
_MOST_STEPS = 10_000_000
_OF_A_VLM = {'tuning', 'text_layers', 'vision_layers'}
_OF_AN_EXPERT = {'width', 'layers', 'action_tokens', 'choice', 'truncation', 'reasoning_dropout'}


class Recipe(UserRecord):
    backbone: str = Field(
        SMALL, min_length=1, description='`small`, or a SmolVLM2 or Qwen3-VL by hub name or folder.'
    )
    head: Literal['auto', 'direct', HeadName] = Field(
        'auto', description='`auto` is `direct` on the small backbone and `flow` on a VLM.'
    )
    tuning: Literal['lora', 'whole'] = Field('lora', description='How much of a VLM is trained.')
    text_layers: int | None = Field(None, ge=1, description="Keep only the VLM's first layers.")
    vision_layers: int | None = Field(None, ge=1, description='The same for its vision tower.')
    width: int = Field(128, ge=32, le=4096, multiple_of=32, description='Of the action expert.')
    layers: int = Field(3, ge=1, le=64, description='Of the action expert.')
    action_tokens: int = Field(4, ge=1, le=128, description="They share out a chunk's rows.")
    reasoning: bool = Field(
        True, description='Learn from reasoning labels. Points are learned anyway.'
    )
    reasoning_dropout: float = Field(
        0.5, ge=0, lt=1, description='The share of samples that are shown no reasoning.'
    )
    choice: bool = Field(True, description='Train the choice and score heads.')
    truncation: bool = Field(True, description='The expert reads only the semantic prefix.')
    prefix: bool = Field(False, description='Also learn to go on from committed actions.')
    steps: int | None = Field(
        None, ge=1, le=_MOST_STEPS, description='Of the whole network: 1,000, or 8,000 on the twin.'
    )
    head_steps: int | None = Field(
        None, ge=0, le=_MOST_STEPS, description='Then with its costly part frozen: as `steps`.'
    )
    grounding_steps: int = Field(
        0, ge=0, le=_MOST_STEPS, description='First, of the heat maps alone, on labelled points.'
    )
    batch: int = Field(32, ge=2, le=4096, description='Samples in a step, for each process.')
    learning_rate: float | None = Field(
        None, gt=0, le=0.1, description='For the whole network. By default it suits the backbone.'
    )
    validation: float = Field(0.1, ge=0, le=0.5, description='The share of episodes held out.')
    state_noise: float = Field(0.0, ge=0, le=1, description='Added to the arm joints, in rad.')
    colour_jitter: float = Field(
        0.0, ge=0, le=0.9, description="Of each channel's gain, for the heat maps."
    )
    image_size: tuple[int, int] = Field((128, 96), description='Width and height, as `128x96`.')
    chunk_seconds: float = Field(0.64, gt=0, le=10, description='Of a chunk, for recordings.')
    stride: int = Field(1, ge=1, le=1000, description='Learn from every nth frame of a recording.')
    samples: int | None = Field(
        None, ge=32, le=_MOST_STEPS, description="Of the twin's expert: six for each step."
    )
    rounds: int = Field(
        2, ge=0, le=10, description='In which the policy drives the twin and the expert labels.'
    )

    @field_validator('image_size', mode='before')
    @classmethod
    def _is_a_pair(cls, value: Any) -> Any:
        return value.lower().split('x') if isinstance(value, str) else value

    @model_validator(mode='after')
    def _all_apply(self) -> 'Recipe':
        if not all(side % 8 == 0 and 16 <= side <= 2048 for side in self.image_size):
            raise ValueError('the sides of image_size must be multiples of 8, from 16 to 2048')
        changed = set(self.model_dump(exclude_defaults=True))
        if self.has_vlm and self.head == 'direct':
            raise ValueError('a VLM has no direct head. Choose flow, diffusion, cvae or tokens')
        if not self.has_vlm and (idle := changed & _OF_A_VLM):
            raise ValueError(f'{min(idle)} applies only to a VLM. Name one as the backbone')
        if not self.design(None) and (idle := changed & _OF_AN_EXPERT):
            raise ValueError(f'{min(idle)} does not apply to the direct head. Set head=flow')
        return self

    @property
    def has_vlm(self) -> bool:
        return self.backbone != SMALL

    def design(self, vlm: Vlm | None) -> Design | None:
        if self.head == 'direct' or (self.head == 'auto' and not self.has_vlm):
            return None
        return Design(
            head='flow' if self.head == 'auto' else self.head,
            vlm=vlm,
            **self.model_dump(include={'width', 'layers', 'action_tokens', 'truncation'}),
        )

    def with_steps(self, default: int) -> 'Recipe':
        steps = self.steps or default
        head_steps = steps if self.head_steps is None else self.head_steps
        return self.model_copy(update={'steps': steps, 'head_steps': head_steps})
