"""Stands in for `gymnasium` with gym-aloha: a toy with the same interface, and no physics.

The joints go where they are sent. The left hand has the cube while it is shut in mid-air.
"""

from types import SimpleNamespace

import numpy as np

SHAPES = [
    'red_box',
    'table',
    'vx300s_left/10_left_gripper_finger',
    'vx300s_left/10_right_gripper_finger',
]
START = [0, -0.96, 1.16, 0, -0.3, 0, 0.1] * 2


class Toy:
    def __init__(self):
        self.data = SimpleNamespace(contact=SimpleNamespace())
        self.model = SimpleNamespace(
            name2id=lambda name, _: SHAPES.index(name), id2name=lambda index, _: SHAPES[index]
        )
        self.unwrapped = self._env = self.physics = self

    def render(self, height, width, camera_id):
        """Its brightness is the step, and its first value counts the pictures drawn so far."""
        self.drawn += 1
        picture = np.full((height, width, 3), self.steps % 256, np.uint8)
        picture[0, 0, 0] = self.drawn
        return picture

    def reset(self, seed):
        self.steps = self.drawn = 0
        self.data.qpos = np.array([0.1, 0.45 + seed % 100 / 1000, 0.05, 1, 0, 0, 0])
        return self._observe(np.array(START))[0], {}

    def step(self, action):
        self.steps += 1
        seen, held = self._observe(action)
        return seen, 4 * held, held, self.steps >= 300, {}

    def _observe(self, joints):
        held = bool(joints[5] > 1.5 and joints[6] < 0.5)
        self.data.contact.geom = np.array([[0, 3], [2, 0], [1, 3]] if held else [[0, 1]])
        top, _ = (self.render(height=480, width=640, camera_id=name) for name in ('top', 'angle'))
        return {'pixels': {'top': top}, 'agent_pos': joints}, held


def make(name, **options):
    return Toy()
