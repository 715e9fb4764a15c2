"""Renders the twin's cameras."""

import atexit
import functools
from dataclasses import dataclass
from typing import Literal

import cv2
import mujoco
import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.sim.twin import Twin

WORKSPACE_CROP = (176, 196, 288, 224)
"""Left, top, width and height of the part of `cam_high` that holds the shipped scenes."""


@dataclass(frozen=True)
class Prop:
    """A distractor that is only drawn: nothing can touch it."""

    kind: Literal['box', 'sphere', 'ellipsoid', 'cylinder', 'capsule']
    size: tuple[float, float, float]
    """As MuJoCo has it: half extents, or a radius and then a half length."""
    position: tuple[float, float, float]
    rgba: tuple[float, float, float, float]


@functools.cache
def _gl_context() -> mujoco.GLContext:
    """One for the process: a collected renderer frees its GL objects in the current context."""
    try:
        context = mujoco.GLContext(1, 1)
    except Exception as error:  # An ImportError, a RuntimeError or one of EGL's own.
        raise BadInputError(
            f"The twin cannot draw its cameras ({error}). Install Mesa's EGL. On Debian or Ubuntu: "
            'sudo apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri libgl1 libopengl0'
        ) from None
    atexit.register(context.free)
    return context


class TwinCameras:
    def __init__(self, twin: Twin) -> None:
        self._twin = twin
        self.props: list[Prop] = []
        cameras = twin.rig.cameras.values()
        _gl_context().make_current()
        twin.model.vis.global_.offwidth = max(camera.width for camera in cameras)
        twin.model.vis.global_.offheight = max(camera.height for camera in cameras)
        self._context = mujoco.MjrContext(twin.model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._scene = mujoco.MjvScene(twin.model, maxgeom=500)
        self._options = mujoco.MjvOption()
        self._view = mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def render(self, name: str, grain: int = 1) -> Array:
        """With a `grain`, each square of that many pixels is drawn as one, which is faster."""
        twin, camera = self._twin, self._twin.rig.cameras[name]
        # Renderers share the context, and each has a framebuffer of its own.
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._view.fixedcamid = twin.model.camera(name).id
        mujoco.mjv_updateScene(
            twin.model,
            twin.data,
            self._options,
            None,
            self._view,
            mujoco.mjtCatBit.mjCAT_ALL,
            self._scene,
        )
        for prop in self.props:
            self._draw(prop)
        viewport = mujoco.MjrRect(0, 0, camera.width // grain, camera.height // grain)
        image = np.empty((viewport.height, viewport.width, 3), np.uint8)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(image, None, viewport, self._context)
        upright, size = cv2.flip(image, 0), (camera.width, camera.height)
        return cv2.resize(upright, size, interpolation=cv2.INTER_NEAREST) if grain > 1 else upright

    def _draw(self, prop: Prop) -> None:
        mujoco.mjv_initGeom(
            self._scene.geoms[self._scene.ngeom],
            getattr(mujoco.mjtGeom, f'mjGEOM_{prop.kind.upper()}'),
            np.array(prop.size, float),
            np.array(prop.position, float),
            np.eye(3).ravel(),
            np.array(prop.rgba, np.float32),
        )
        self._scene.ngeom += 1
