"""One thing of a scene. All that is known of its size follows from its parts."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.schema import UserRecord
from hivla_ros.sim.parts import Colour, Offset, Part

FINGER_GAP, FINGER_WIDTH = 0.072, 0.018
FINGER_ROOM = 0.045
"""The radius that open fingers take up."""
_FLAT = 0.02


def _is_a_name(name: str) -> str:
    if not all(word.isalnum() for word in name.replace('-', ' ').split(' ')):
        raise ValueError('Use letters and digits, with single spaces or hyphens between words')
    if name in ('world', 'table', 'floor'):
        raise ValueError('The twin has one of those already. Choose another name')
    return name


def _is_a_description(text: str) -> str:
    plain = text
    for _ in range(2):
        plain = re.sub(r'\([^():]*\)', '', plain)
    if not text.strip() or re.search(r'[][{}@^]', text) or re.search(r'[()|]', plain):
        raise ValueError('Write words, with brackets only as (one|two), and no colon within them')
    return text


Name = Annotated[str, Field(min_length=1, max_length=40), AfterValidator(_is_a_name)]
Description = Annotated[str, Field(max_length=200), AfterValidator(_is_a_description)]


@dataclass(frozen=True)
class Hollow:
    """The inside of a place, in its own frame."""

    is_round: bool
    half: tuple[float, float]
    """Half of its extent along x and y, at the rim."""
    flare: float
    floor: float
    rim: float
    outer_radius: float

    def covers(self, x: float, y: float, margin: float = 0.0) -> bool:
        """Whether a point is within the rim as seen from above, with `margin` to spare."""
        if self.is_round:
            return math.hypot(x, y) < self.half[0] - margin
        return abs(x) < self.half[0] - margin and abs(y) < self.half[1] - margin


class Thing(UserRecord):
    """Fingers close on it at its origin, along its y."""

    parts: tuple[Part, ...] = Field(min_length=1, max_length=16)
    colour: Colour = (0.7, 0.7, 0.7)
    called: tuple[Name, ...] = Field((), max_length=16)
    """Other names for it in tasks."""
    described: tuple[Description, ...] = Field((), max_length=200)
    """Indirect names that the planner is taught, such as "the thing that you write with"."""
    among: tuple[Description, ...] = Field((), max_length=200)
    """The same for sets: a phrase stands for every thing of the scene that lists it."""
    grip: Literal['any', 'across'] = 'any'
    """`across` if the wrist must turn, so that the fingers close along its y."""
    upright: bool = False
    """It counts as placed only while it stands, and is never tilted."""
    takes: dict[Name, tuple[Offset, Offset]] = Field({}, max_length=12)
    """What may be put in or on it, and where: from its centre, along the table's x and y."""

    @model_validator(mode='after')
    def _is_consistent(self) -> 'Thing':
        if not any(part.solid for part in self.parts):
            raise ValueError('It would fall through the table. Make one of its parts solid')
        if self.takes and sum(part.is_wall for part in self.parts) != 1:
            raise ValueError('Give a thing that takes others one ring or frame, as its wall')
        if self.takes and math.isnan(self.hollow.floor):
            raise ValueError('It takes things but has no floor. Add a solid part under its wall')
        return self

    @cached_property
    def points(self) -> Array:
        solids = [piece for part in self.parts if part.solid for piece in part.primitives()]
        return np.concatenate([piece.points() for piece in solids])

    @cached_property
    def lift(self) -> float:
        """How far its origin is above what it rests on."""
        return -float(self.points[:, 2].min())

    @cached_property
    def height(self) -> float:
        return float(self.points[:, 2].max()) + self.lift

    @cached_property
    def radius(self) -> float:
        """Of the circle round its origin that holds it, as seen from above."""
        return float(np.hypot(*self.points[:, :2].T).max())

    @cached_property
    def width(self) -> float:
        """Between fingers that close on it; 0 if they find nothing there."""
        between = self.points[abs(self.points[:, 0]) <= FINGER_WIDTH / 2]
        return 2 * float(abs(between[:, 1]).max(initial=0))

    @property
    def mass(self) -> float:
        return sum(part.mass for part in self.parts if part.solid)

    @cached_property
    def hollow(self) -> Hollow:
        [wall] = [part for part in self.parts if part.is_wall]
        is_round, rim = wall.shape == 'ring', wall.at[2] + wall.size[-1] / 2
        x, y = (size / 2 + wall.flare for size in (wall.size[0], wall.size[-2]))
        beneath = self.points[(np.hypot(*self.points[:, :2].T) < 0.01) & (self.points[:, 2] < rim)]
        floor = float(beneath[:, 2].max()) if len(beneath) else math.nan
        outer = x + wall.thickness if is_round else math.hypot(x, y) + 1.5 * wall.thickness
        return Hollow(is_round, (x, y), wall.flare, floor, rim, outer)

    @property
    def word(self) -> str:
        """Things go in a cup, but on a plate."""
        return 'on' if self.hollow.rim - self.hollow.floor < _FLAT else 'in'
