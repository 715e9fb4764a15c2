"""Carries out one job file: LeRobot's actions for some observations, and then the graphs."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file

from hivla_ros.policy.in_lerobot import act, diffusion
from hivla_ros.policy.in_lerobot.graphs import GraphWriter
from hivla_ros.policy.in_lerobot.loading import Job, Source, read_samples


def add_reference(source: Source, samples: Path) -> None:
    stored, commands = read_samples(samples)
    noise = np.random.default_rng(0).standard_normal((len(commands), *source.noise_shape), 'f')
    views = [stored[f'views_{index}'] for index in range(len(source.job['cameras']))]
    chunks = [
        source.chunk([view[row] for view in views], stored['state'][row], command, noise[row])
        for row, command in enumerate(commands)
    ]
    found = {'noise': noise, 'chunk': np.ascontiguousarray(chunks)}
    save_file(stored | found, samples, {'commands': json.dumps(commands)})


@torch.no_grad()
def write_graphs(source: Source) -> dict[str, Any]:
    policy, writer = source.policy, GraphWriter(source.policy, source.job)
    if source.config.type == 'smolvla':
        from hivla_ros.policy.in_lerobot import smolvla

        found = smolvla.write_graphs(policy, writer, source.before, Path(source.job['out']))
    else:
        found = {'act': act, 'diffusion': diffusion}[source.config.type].write_graphs(
            policy, writer
        )
    if 'sampler' in found:
        found['sampler']['noise_shape'] = source.noise_shape
    return found | {'camera_graphs': writer.camera_graphs}


def carry_out(job: Job) -> dict[str, Any]:
    source = Source(job)
    # Some checkpoints are stored in bfloat16, whose rounding is no part of what they have learnt.
    source.policy.float().requires_grad_(False)
    add_reference(source, Path(job['samples']))
    return write_graphs(source) if job.get('out') else {}


if __name__ == '__main__':
    path = Path(sys.argv[1])
    path.write_text(json.dumps(carry_out(json.loads(path.read_text()))))
