"""Times LeRobot's own inference, a call at a time when asked. It runs in LeRobot's Python."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import torch

from hivla_ros.policy.in_lerobot.loading import Source, read_samples


def serve(job: dict[str, Any]) -> None:
    """Each line in is a way to run and a sample's row; each line out, the time and the chunk."""
    # LeRobot prints as it loads, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), 'w')
    os.dup2(2, 1)
    torch.set_num_threads(job['threads'])
    source, (stored, commands) = Source(job, job['device']), read_samples(Path(job['samples']))
    # What `use_torch_compile` and `use_amp` do.
    eager = source.policy.predict_action_chunk
    compiled = torch.compile(eager)
    for line in sys.stdin:
        way, row = json.loads(line)
        source.policy.predict_action_chunk = compiled if 'compile' in way else eager
        views = [stored[f'views_{index}'][row] for index in range(len(job['cameras']))]
        started = time.perf_counter()
        with torch.autocast(job['device'], enabled='amp' in way):
            chunk = source.chunk(views, stored['state'][row], commands[row], stored['noise'][row])
        print(json.dumps([time.perf_counter() - started, chunk.tolist()]), file=replies, flush=True)


if __name__ == '__main__':
    serve(json.loads(Path(sys.argv[1]).read_text()))
