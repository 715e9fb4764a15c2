"""Policies that misbehave to order. Run as a script, it is an inference node with one of them."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np

from hivla_ros.policy.interface import Description
from hivla_ros.rig.files import load_rig

RIG = load_rig()


class ScriptedPolicy:
    """Turns the left waist by `reach` in each chunk, as offsets from the observed pose."""

    cameras, joints = ('cam_high',), RIG.joints

    def __init__(self, steps=50, rate=50, reach=0.2, disagreement=0.0, **traits):
        self.steps, self.rate, self.reach, self.disagreement = steps, rate, reach, disagreement
        self.description = Description([], self.joints, rate, list(self.cameras), **traits)
        self.seen, self.resets, self.bad_value = [], 0, None

    def reset(self):
        self.resets += 1

    def infer(self, observation):
        self.seen.append(observation)
        rows = np.tile(observation.joints, (self.steps, 1))
        rows[:, 0] += np.linspace(0, self.reach, self.steps)
        rows[:, 0] += self.disagreement * (1, 0, 1, 2)[len(self.seen) % 4] - self.disagreement
        if self.bad_value is not None:
            rows[-1, 3] = self.bad_value
        return rows


class OrderedPolicy(ScriptedPolicy):
    """Reads its orders at each call, and leaves a file to show that it is waiting."""

    def __init__(self, folder):
        self._orders, self._waiting = folder / 'orders.json', folder / 'waiting'
        super().__init__(**json.loads(self._orders.read_text())['policy'])

    def infer(self, observation):
        orders = json.loads(self._orders.read_text())
        vars(self).update(orders['policy'])
        self.bad_value, self.seen = orders.get('bad_value'), [None] * len(self.seen)
        time.sleep(orders['seconds'])
        while json.loads(self._orders.read_text()).get('hang'):
            self._waiting.touch()
            time.sleep(0.01)
        return super().infer(observation)


if __name__ == '__main__':
    from hivla_ros.nodes import __main__ as node
    from hivla_ros.nodes import inference

    policy = OrderedPolicy(Path(os.environ['POLICY_ORDERS']))
    inference.open_policy = lambda *_: policy
    inference.describe_policy = lambda *_: policy.description
    assert sys.argv[1] == 'inference'
    node.main()
