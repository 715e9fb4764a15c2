"""The shape of a policy that has a transformer backbone and an action expert."""

from typing import Literal

from pydantic import Field

from hivla_ros.contract.schema import Record

BACKBONE_CONFIG, TOKENIZER = 'backbone.json', 'tokenizer.json'
HeadName = Literal['flow', 'diffusion', 'cvae', 'tokens']


class Vlm(Record):
    """Its `transformers` configuration and its tokenizer lie beside the manifest."""

    name: str
    vocabulary_size: int = Field(ge=1, le=1 << 20)


class Design(Record):
    head: HeadName
    vlm: Vlm | None = None
    width: int = Field(128, ge=32, le=4096, multiple_of=32)
    """Of the action expert, and of the small backbone."""
    layers: int = Field(3, ge=1, le=64)
    action_tokens: int = Field(4, ge=1, le=128)
    """A chunk's rows are shared out among these."""
    truncation: bool = True
    """Whether the expert is kept from the state and the queries that follow the semantic prefix."""
