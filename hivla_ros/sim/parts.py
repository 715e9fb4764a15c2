"""The shapes that a scene's things are made of, and the primitives that those come down to."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.schema import UserRecord
from hivla_ros.rig.description import Radians
from hivla_ros.rig.shapes import rotation_of

Length = Annotated[float, Field(ge=0.001, le=0.3)]
Offset = Annotated[float, Field(ge=-0.2, le=0.2)]
Share = Annotated[float, Field(ge=0, le=1)]
Colour = tuple[Share, Share, Share]

_SIZES = {
    'box': ('x', 'y', 'z'),
    'sphere': ('diameter',),
    'cylinder': ('diameter', 'length'),
    'capsule': ('diameter', 'length'),
    'ring': ('inner diameter', 'height'),
    'frame': ('inner x', 'inner y', 'height'),
}


@dataclass(frozen=True)
class Primitive:
    """A box, sphere, cylinder or capsule, in its thing's frame. Round ones run along their z."""

    shape: str
    half: Array
    """Half of its extent along each of its axes."""
    centre: Array
    axes: Array

    def points(self) -> Array:
        """(n, 3) points that fill it, extremes included."""
        steps = np.linspace(-1, 1, 21)
        if self.shape == 'box':
            local = np.stack(np.meshgrid(*[steps] * 3), -1).reshape(-1, 3) * self.half
        else:
            radius, heights = self.half[0], steps * self.half[2]
            into_cap = np.maximum(abs(heights) - (self.half[2] - radius), 0)
            into_cap *= self.shape != 'cylinder'
            radii = np.sqrt(np.maximum(radius**2 - into_cap**2, 0))
            disc = np.append(np.exp(2j * np.pi * np.arange(16) / 16), 0)
            slices = np.outer(radii, disc)
            local = np.stack(np.broadcast_arrays(slices.real, slices.imag, heights[:, None]), -1)
        return local.reshape(-1, 3) @ self.axes.T + self.centre


class Part(UserRecord):
    shape: Literal['box', 'sphere', 'cylinder', 'capsule', 'ring', 'frame']
    size: tuple[Length, ...] = Field(max_length=3)
    at: tuple[Offset, Offset, Offset] = (0, 0, 0)
    turn: tuple[Radians, Radians, Radians] = (0, 0, 0)
    """About the thing's x, then y, then z."""
    colour: Colour | None = None
    mass: float = Field(0.01, ge=0.0005, le=2)
    solid: bool = True
    """False for a detail that is only seen."""
    thickness: float = Field(0.004, ge=0.002, le=0.02)
    flare: float = Field(0, ge=0, le=0.1)
    """How much a ring's radius grows from its foot to its rim."""
    sides: int = Field(12, ge=6, le=24)

    @model_validator(mode='after')
    def _is_consistent(self) -> 'Part':
        if len(self.size) != len(names := _SIZES[self.shape]):
            raise ValueError(f'Give the size of a {self.shape} as [{", ".join(names)}]')
        if self.shape == 'capsule' and self.size[1] <= self.size[0]:
            raise ValueError('A capsule is longer than its diameter. Lengthen it, or use a sphere')
        if self.is_wall and (any(self.turn) or any(self.at[:2]) or not self.solid):
            raise ValueError(f'A {self.shape} is solid, upright and centred. Move it only along z')
        for key in ('flare', 'sides', 'thickness'):
            applies = self.shape == 'ring' or (self.is_wall and key == 'thickness')
            if key in self.model_fields_set and not applies:
                raise ValueError(f'A {self.shape} has no {key}. Leave it out')
        return self

    @property
    def is_wall(self) -> bool:
        return self.shape in ('ring', 'frame')

    def primitives(self) -> list[Primitive]:
        if self.is_wall:
            return self._staves() if self.shape == 'ring' else self._boards()
        extent = self.size if self.shape == 'box' else (self.size[0], self.size[0], self.size[-1])
        return [
            Primitive(
                self.shape,
                np.divide(extent, 2),
                np.array(self.at),
                rotation_of(np.array(self.turn)),
            )
        ]

    def _staves(self) -> list[Primitive]:
        radius, height = self.size[0] / 2, self.size[1]
        width = 2 * (radius + self.flare + self.thickness) * math.tan(math.pi / self.sides)
        return [
            self._board(2 * math.pi * index / self.sides, radius + self.flare / 2, width, height)
            for index in range(self.sides)
        ]

    def _boards(self) -> list[Primitive]:
        x, y, height = self.size
        return [
            self._board(index * math.pi / 2, across / 2, along + 2 * self.thickness, height)
            for index, (across, along) in enumerate([(x, y), (y, x)] * 2)
        ]

    def _board(self, angle: float, distance: float, width: float, height: float) -> Primitive:
        outwards = np.array([math.cos(angle), math.sin(angle), 0])
        return Primitive(
            'box',
            np.array([self.thickness, width, math.hypot(height, self.flare)]) / 2,
            outwards * (distance + self.thickness / 2) + self.at,
            rotation_of(np.array([0, math.atan2(self.flare, height), angle])),
        )
