"""The cups scene by name, for the recipes of the shipped models, which know no other."""

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.sim import layouts
from hivla_ros.sim.scene import load_scene

_SCENE = load_scene('cups')
CUBES, CUPS = _SCENE.items, _SCENE.places


def layout(rng: np.random.Generator) -> dict[str, Array]:
    return layouts.layout(_SCENE, rng)


def slot(cube: str) -> Array:
    """Where in a cup a cube is set down, so that all three fit side by side."""
    return np.array([*_SCENE.things[CUPS[0]].takes[cube], 0.0])
