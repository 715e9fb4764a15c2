"""Checkpoints that stand in for a lab's own, and the twin's frames to show them."""

import itertools
import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.settings.foreign import Conventions
from hivla_ros.policy.foreign import lerobot_process
from hivla_ros.policy.foreign.binding import Foreign
from hivla_ros.policy.foreign.checkpoint import Sizes
from hivla_ros.policy.grippers import Grippers, rig_stops
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.layouts import layout
from hivla_ros.sim.practice import FIRST_TRAINING_SEED, practise
from hivla_ros.sim.twin import Twin

CONVENTIONS = Conventions(gripper='0..1', joints='aloha', rate=50)
# Of the actions in ACT's 50 demonstrations of a simulated cube transfer (Zhao et al., 2023).
_MEAN = [-0.008, -0.628, 1.031, -0.047, -0.472, -0.075, 0.374]
_MEAN += [-0.037, -0.326, 0.9, -0.214, -0.318, -0.234, 0.552]
_STD = [0.013, 0.296, 0.167, 0.046, 0.148, 0.088, 0.307]
_STD += [0.106, 0.276, 0.181, 0.263, 0.307, 0.531, 0.384]
_LEAST_STD = 0.01
_MOMENTS_APART = 7
_HELD_OUT, _ERRORS = 48, 'lessons.json'


def build_example(
    python: Path, architecture: str, cameras: Sizes, out: Path, options: dict[str, Any]
) -> None:
    """The options go to LeRobot's config, but for two.

    `backbone` names weights on the hub, and `lessons` is how many of the twin's moments ACT's
    decoder is fitted to. All other weights are untrained.
    """
    options = dict(options)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        job = {
            'architecture': architecture,
            'cameras': cameras,
            'statistics': {'mean': _MEAN, 'std': _STD},
            'backbone': options.pop('backbone', None),
            'out': f'{scratch}/draft',
        }
        if count := options.pop('lessons', 0):
            path = Path(scratch, 'lessons')
            statistics = _write_lessons(cameras, count, path)
            job |= {'lessons': str(path), 'taught': count, 'statistics': statistics}
        job['options'] = options
        if errors := lerobot_process.run(python, 'hivla_ros.evaluation.lerobot_examples', job):
            Path(scratch, 'draft', _ERRORS).write_text(json.dumps(errors))
        Path(scratch, 'draft').rename(out)


def errors_against_expert(example: Foreign) -> dict[str, float] | None:
    """In episodes that it was not fitted to. None for an example that had no lessons."""
    assert example.checkpoint
    path = example.checkpoint.folder / _ERRORS
    return json.loads(path.read_text()) if path.exists() else None


def expert_moments(
    rig: Rig, cameras: Mapping[str, str], seed: int
) -> Iterator[tuple[dict[str, Array], Array]]:
    """Pictures along the expert's way, and its chunk. `cameras` gives the rig's name for each."""
    twin, rng = Twin(rig), np.random.default_rng(seed)
    renderer = TwinCameras(twin)
    while True:
        episode = practise(twin, layout(twin.scene, rng), rng)
        for moment in itertools.islice(episode, 0, None, _MOMENTS_APART):
            # Sensor noise, without which a camera on a resting arm would repeat its frame.
            clean = {theirs: renderer.render(ours) for theirs, ours in cameras.items()}
            images = {
                name: (image + rng.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)
                for name, image in clean.items()
            }
            yield images, moment.plan.chunk


def _write_lessons(cameras: Sizes, count: int, path: Path) -> dict[str, list[float]]:
    """Moments of other episodes follow them. Returns the statistics of the lessons' actions."""
    rig = load_rig()
    names, moments = {name: name for name in cameras}, list[tuple[dict[str, Array], Array]]()
    for seed, length in enumerate((count, _HELD_OUT), FIRST_TRAINING_SEED):
        moments += itertools.islice(expert_moments(rig, names, seed), length)
    pictures, chunks = zip(*moments, strict=True)
    grippers = Grippers(CONVENTIONS.gripper, rig.joints, rig_stops(rig))
    actions = np.array([[grippers.state_from_rig(row) for row in chunk] for chunk in chunks], 'f')
    views = {name: np.array([images[name] for images in pictures]) for name in cameras}
    save_file(views | {'actions': actions}, path)
    spread = np.maximum(actions[:count].std((0, 1)), _LEAST_STD)
    return {'mean': actions[:count].mean((0, 1)).tolist(), 'std': spread.tolist()}
