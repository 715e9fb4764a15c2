"""Changes to what the cameras see that training never met. The physics stays as it is."""

import math
from typing import Literal, get_args

import mujoco
import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.sim.cameras import Prop, TwinCameras
from hivla_ros.sim.twin import Twin

Shift = Literal['lighting', 'camera-pose', 'distractors']
SHIFTS: tuple[Shift, ...] = get_args(Shift)
_BRIGHTNESS, _TINT = (0.6, 1.3), 0.15
_FIXED_CAMERA, _WRIST_CAMERA, _TURN = 0.015, 0.003, math.radians(1.5)
_PROPS, _CLEARANCE, _TRIES = 4, 0.09, 200
_PAINTS = ((0.95, 0.8, 0.1), (0.55, 0.25, 0.7), (0.95, 0.5, 0.1), (0.15, 0.15, 0.15))


class Shifter:
    """Each episode's shift is drawn from its seed, and starts from the unshifted twin."""

    def __init__(self, twin: Twin, cameras: TwinCameras) -> None:
        self._twin, self._cameras, model = twin, cameras, twin.model
        self._lights = model.light_diffuse, model.vis.headlight.ambient, model.vis.headlight.diffuse
        changed = *self._lights, model.light_dir, model.cam_pos, model.cam_quat
        self._originals = [(values, values.copy()) for values in changed]

    def apply(self, shift: Shift, seed: int) -> None:
        """Once the episode's objects are in place."""
        for values, original in self._originals:
            values[:] = original
        rng = np.random.default_rng([seed, SHIFTS.index(shift)])
        {'lighting': self._light, 'camera-pose': self._move, 'distractors': self._litter}[shift](
            rng
        )
        mujoco.mj_forward(self._twin.model, self._twin.data)

    def _light(self, rng: np.random.Generator) -> None:
        gains = rng.uniform(*_BRIGHTNESS) * rng.uniform(1 - _TINT, 1 + _TINT, 3)
        for colour in self._lights:
            colour *= gains
        direction = np.array([*rng.uniform(-0.7, 0.7, 2), -1])
        self._twin.model.light_dir[:] = direction / np.linalg.norm(direction)

    def _move(self, rng: np.random.Generator) -> None:
        for index in range(self._twin.model.ncam):
            camera = self._twin.model.camera(index)
            camera.pos += _direction(rng) * (_WRIST_CAMERA if camera.bodyid else _FIXED_CAMERA)
            mujoco.mju_quatIntegrate(camera.quat, _direction(rng), _TURN)

    def _litter(self, rng: np.random.Generator) -> None:
        twin, props = self._twin, list[Prop]()
        taken = [twin.position(name)[:2] for name in twin.scene.things]
        for x, y in rng.uniform((-0.28, -0.22), (0.28, 0.2), (_TRIES, 2)).tolist():
            if len(props) < _PROPS and all(math.dist((x, y), at) > _CLEARANCE for at in taken):
                half, paint = rng.uniform(0.012, 0.022), _PAINTS[len(props)]
                kind: Literal['box', 'sphere'] = 'box' if rng.random() < 0.5 else 'sphere'
                place = x, y, twin.rig.table_height + half
                props.append(Prop(kind, (half, half, half), place, (*paint, 1)))
                taken.append(np.array([x, y]))
        self._cameras.props = props


def _direction(rng: np.random.Generator) -> Array:
    vector = rng.standard_normal(3)
    return vector / np.linalg.norm(vector)
