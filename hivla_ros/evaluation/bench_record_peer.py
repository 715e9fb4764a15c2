"""Times LeRobot's dataset writer as `lerobot-record` sets it up. It runs in LeRobot's Python."""

import json
import resource
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np


def cpu_seconds() -> float:
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in used)


def main() -> None:
    from lerobot.configs.dataset import DatasetRecordConfig  # type: ignore[import-not-found]
    from lerobot.datasets.lerobot_dataset import LeRobotDataset  # type: ignore[import-not-found]

    job = json.loads(Path(sys.argv[1]).read_text())
    clip, root, rate, joints = np.load(job['clip']), job['root'], job['rate'], job['joints']
    keys = [f'observation.images.{camera}' for camera in job['cameras']]
    defaults = DatasetRecordConfig()
    picture = {'dtype': 'video', 'shape': clip.shape[2:], 'names': ['height', 'width', 'channels']}
    vector = {'dtype': 'float32', 'shape': (len(joints),), 'names': joints}
    vectors = ('observation.state', 'action')
    dataset = LeRobotDataset.create(
        'bench/record',
        rate,
        {key: dict(picture) for key in keys} | {key: dict(vector) for key in vectors},
        root=root,
        use_videos=defaults.video,
        image_writer_processes=defaults.num_image_writer_processes,
        image_writer_threads=defaults.num_image_writer_threads_per_camera * len(keys),
        batch_encoding_size=defaults.video_encoding_batch_size,
        streaming_encoding=defaults.streaming_encoding,
        encoder_queue_maxsize=defaults.encoder_queue_maxsize,
        encoder_threads=defaults.encoder_threads,
    )
    began, cpu = time.monotonic(), cpu_seconds()
    for index, pictures in enumerate(clip):
        time.sleep(max(0.0, began + index / rate - time.monotonic()))
        pose = np.full(len(joints), index / len(clip), np.float32)
        frame = dict(zip(keys, pictures, strict=True)) | dict.fromkeys(vectors, pose)
        dataset.add_frame(frame | {'task': 'a benchmark'})
    ended = time.monotonic()
    # Pictures still queued are work of the recording. Saving would wait for them first anyway.
    dataset.writer.image_writer.wait_until_done()
    cpu = cpu_seconds() - cpu
    dataset.save_episode()
    dataset.finalize()
    wait = time.monotonic() - ended
    result = {'version': version('lerobot'), 'cpu_s': cpu, 'wait_s': wait}
    Path(sys.argv[1]).write_text(json.dumps(result))


if __name__ == '__main__':
    main()
