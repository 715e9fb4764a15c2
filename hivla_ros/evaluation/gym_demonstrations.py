"""Records the scripted cube transfer in our MCAP format. No recording holds the cube's pose."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from hivla_ros.contract import topics
from hivla_ros.contract.settings.recorder import RecorderSettings
from hivla_ros.data.files import staged_folder
from hivla_ros.data.recording import cdr, jpeg
from hivla_ros.data.recording.layout import COMMANDS, STATES, Header, Message, picture_topic
from hivla_ros.data.recording.writer import seal, write_whole
from hivla_ros.evaluation.gym_expert import plan_transfer
from hivla_ros.evaluation.gym_world import CAMERA, RATE, RIG, TASK, World

PICTURE_EVERY = 5
"""Steps between pictures, which take a hundred times as long to draw as a step to simulate."""


def record_demonstrations(world: World, seeds: Iterable[int], out: Path) -> None:
    header = Header.of(RIG)
    camera = header.cameras[CAMERA].model_copy(update={'rate': RATE / PICTURE_EVERY})
    header = header.model_copy(
        update={'cameras': {CAMERA: camera}, 'rate': RATE, 'gripper_convention': 'as_recorded'}
    )
    with staged_folder(out) as folder:
        for seed in seeds:
            write_whole(
                folder / f'episode_{seed:06}.mcap',
                header,
                _messages(world, seed),
                functools.partial(seal, ending='kept'),
            )


def _messages(world: World, seed: int) -> Iterator[Message]:
    step, picture = world.reset(seed)
    actions, joints = plan_transfer(step.cube), RIG.joints
    quality = RecorderSettings().jpeg_quality
    yield Message(topics.RECORDER_TASK.name, _stamp(0), cdr.write_text(TASK))
    for first in range(0, len(actions), PICTURE_EVERY):
        at, stored = _stamp(first), jpeg.encode(picture, quality)
        yield Message(picture_topic(CAMERA), at, cdr.write_jpeg(at, CAMERA, stored))
        results, picture = world.play(actions[first : first + PICTURE_EVERY])
        for row, result in enumerate(results, first):
            at = _stamp(row)
            for topic, values in (STATES, np.array(step.joints)), (COMMANDS, actions[row]):
                yield Message(topic, at, cdr.write_joints(at, cdr.Joints(joints, values)))
            step = result


def _stamp(row: int) -> int:
    return cdr.GIGA + row * cdr.GIGA // RATE
