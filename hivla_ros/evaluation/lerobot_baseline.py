"""Times LeRobot's own inference, a call at a time when asked. It runs in LeRobot's Python."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hivla_ros.policy.in_lerobot.loading import Source, read_samples


def serve(job: dict[str, Any]) -> None:
    """Each line in is a way to run the job's sample, and noise; each out, the time and chunk."""
    # LeRobot prints as it loads, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), 'w')
    os.dup2(2, 1)
    torch.set_num_threads(job['threads'])
    source = Source(job, job['device'])
    # What `use_torch_compile` and `use_amp` do.
    eager = source.policy.predict_action_chunk
    compiled = torch.compile(eager)
    for line in sys.stdin:
        (way, noise), (stored, [command]) = json.loads(line), read_samples(Path(job['samples']))
        source.policy.predict_action_chunk = compiled if 'compile' in way else eager
        views = [stored[f'views_{index}'][0] for index in range(len(job['cameras']))]
        draws = np.array(noise, np.float32)
        started = time.perf_counter()
        with torch.autocast(job['device'], enabled='amp' in way):
            chunk = source.chunk(views, stored['state'][0], command, draws)
        print(json.dumps([time.perf_counter() - started, chunk.tolist()]), file=replies, flush=True)


if __name__ == '__main__':
    serve(json.loads(Path(sys.argv[1]).read_text()))
