"""Steps gym-aloha's cube transfer when asked. It runs in gym-aloha's Python."""

import base64
import importlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

import hivla_ros.sim  # noqa: F401  Chooses a renderer that needs no display.

_UNDRAWN = np.zeros((0, 0, 3), np.uint8)


class Transfer:
    """The registered environment. Unless `plain`, it draws only the pictures that are sent."""

    def __init__(self, plain: bool) -> None:
        self._gym = importlib.import_module('gymnasium').make(
            'gym_aloha:gym_aloha/AlohaTransferCube-v0',
            obs_type='pixels_agent_pos',
            disable_env_checker=True,
        )
        self._physics = self._gym.unwrapped._env.physics
        self._looking, self._draw = True, self._physics.render
        if not plain:
            self._physics.render = self._draw_if_looked_at

    def reset(self, seed: int) -> dict[str, Any]:
        self._looking = True
        seen = self._gym.reset(seed=seed)[0]
        return {'steps': [self._step(seen, 0, False)], 'picture': _picture(seen)}

    def play(self, actions: list[list[float]]) -> dict[str, Any]:
        steps = []
        for count, action in enumerate(actions, 1):
            self._looking = count == len(actions)
            seen, reward, _, out_of_time, _ = self._gym.step(np.array(action))
            steps.append(self._step(seen, reward, out_of_time))
        return {'steps': steps, 'picture': _picture(seen)}

    def _draw_if_looked_at(self, camera_id: str, **size: int) -> Any:
        wanted = self._looking and camera_id == 'top'
        return self._draw(camera_id=camera_id, **size) if wanted else _UNDRAWN

    def _step(self, seen: dict[str, Any], reward: int, out_of_time: bool) -> dict[str, Any]:
        model, data = self._physics.model, self._physics.data
        pairs, cube = data.contact.geom, model.name2id('red_box', 'geom')
        touching = set(pairs[(pairs == cube).any(1)].ravel().tolist()) - {cube}
        return {
            'joints': seen['agent_pos'].tolist(),
            'reward': reward,
            'out_of_time': out_of_time,
            'cube': data.qpos[-7:].tolist(),
            'touching': sorted(model.id2name(geom, 'geom') for geom in touching),
        }


def _picture(seen: dict[str, Any]) -> str:
    return base64.b64encode(seen['pixels']['top'].tobytes()).decode()


def serve(plain: bool) -> None:
    """Each line in is a request, and each line out its reply."""
    transfer = Transfer(plain)
    for line in sys.stdin:
        request = json.loads(line)
        reply = transfer.reset(**request) if 'seed' in request else transfer.play(**request)
        print(json.dumps(reply), flush=True)


if __name__ == '__main__':
    serve(**json.loads(Path(sys.argv[1]).read_text()))
