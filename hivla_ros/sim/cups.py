"""The cups scene: a cube and a cup in each of three colours."""

import itertools
import math

import mujoco
import numpy as np

from hivla_ros.contract.arrays import Array

CUBE_SIZE = 0.03
CUP_RADIUS, CUP_HEIGHT, CUP_WALL = 0.052, 0.055, 0.004
PAINT = {'red': (0.88, 0.14, 0.13), 'green': (0.13, 0.68, 0.27), 'blue': (0.14, 0.34, 0.92)}
CUBES = [f'{colour} cube' for colour in PAINT]
CUPS = [f'{colour} cup' for colour in PAINT]
WORKSPACE_CROP = (176, 196, 288, 224)
"""Left, top, width and height of the part of `cam_high` that the objects stay in."""
_GLAZE = (0.98, 0.97, 0.93)
_STAVES = 12


def add_objects(spec: mujoco.MjSpec) -> None:
    box, cylinder = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_CYLINDER
    for colour, paint in PAINT.items():
        cube = spec.worldbody.add_body(name=f'{colour} cube')
        cube.add_freejoint(name=cube.name)
        cube.add_geom(type=box, size=[CUBE_SIZE / 2] * 3, rgba=(*paint, 1), mass=0.02, condim=4)
        cup = spec.worldbody.add_body(name=f'{colour} cup')
        cup.add_freejoint(name=cup.name)
        cup.add_geom(
            type=cylinder,
            size=(CUP_RADIUS, 0.003, 0),
            pos=(0, 0, 0.003),
            rgba=(*_GLAZE, 1),
            mass=0.2,
        )
        middle = CUP_RADIUS + CUP_WALL / 2
        half_width = (CUP_RADIUS + CUP_WALL) * math.tan(math.pi / _STAVES)
        for angle in np.arange(_STAVES) * 2 * math.pi / _STAVES:
            # The wall starts just above the table, so that only the base makes contacts with it.
            cup.add_geom(
                type=box,
                size=(CUP_WALL / 2, half_width, CUP_HEIGHT / 2 - 0.001),
                pos=(middle * math.cos(angle), middle * math.sin(angle), CUP_HEIGHT / 2 + 0.001),
                quat=yaw_quaternion(angle),
                rgba=(*paint, 1),
                mass=0.005,
            )
        for size, reach, height in [
            ((0.009, 0.004, 0.002), 0.009, 0.044),
            ((0.009, 0.004, 0.002), 0.009, 0.016),
            ((0.002, 0.004, 0.016), 0.018, 0.03),
        ]:
            position = (0, -middle - reach, height)
            turned = yaw_quaternion(math.pi / 2)
            cup.add_geom(
                type=box, size=size, pos=position, quat=turned, rgba=(*paint, 1), mass=0.001
            )


def layout(rng: np.random.Generator) -> dict[str, Array]:
    """Random poses (x, y, z, yaw). Either arm reaches each cup, but a cube only its nearer arm."""
    while True:
        cups = rng.uniform((-0.055, -0.2), (0.055, 0.18), (3, 2))
        if _nearest(cups) > 0.135:
            break
    sides = rng.permutation([-1, 1, rng.choice([-1, 1])])
    while True:
        cubes = rng.uniform((0.175, -0.19), (0.245, 0.16), (3, 2))
        cubes[:, 0] *= sides
        if _nearest(cubes) > 0.09:
            break
    poses = {}
    for name, place in zip(CUPS, cups, strict=True):
        # Handles point left or right, clear of the next cup.
        poses[name] = np.array([*place, 0.0, rng.choice([-1, 1]) * rng.uniform(1.2, 1.9)])
    for name, place in zip(CUBES, cubes, strict=True):
        poses[name] = np.array([*place, CUBE_SIZE / 2, rng.uniform(0, math.pi / 2)])
    return poses


def slot(cube: str) -> Array:
    """Where in a cup a cube is set down, so that all three fit side by side."""
    angle = math.pi / 2 + CUBES.index(cube) * 2 * math.pi / len(CUBES)
    return 0.024 * np.array([math.cos(angle), math.sin(angle), 0.0])


def yaw_quaternion(yaw: float) -> tuple[float, float, float, float]:
    return math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)


def _nearest(points: Array) -> float:
    return min(math.dist(a, b) for a, b in itertools.combinations(points, 2))
