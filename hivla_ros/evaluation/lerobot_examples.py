"""Builds example checkpoints with LeRobot itself. It runs in LeRobot's Python."""

# mypy: disable-error-code="import-not-found"

import json
import sys
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
from safetensors.torch import load_file

from hivla_ros.evaluation.lerobot_lessons import teach

_IMAGENET = {'mean': [0.485, 0.456, 0.406], 'std': [0.229, 0.224, 0.225]}


def build(job: dict[str, Any]) -> dict[str, float]:
    """`statistics` has a `mean` and a `std` for each joint; `options` go to LeRobot's config.

    Returns how well it learnt its lessons, if it had any.
    """
    torch.manual_seed(0)
    mean, std = (torch.tensor(job['statistics'][name]) for name in ('mean', 'std'))
    joints = {'mean': mean, 'std': std, 'min': mean - 2.5 * std, 'max': mean + 2.5 * std}
    colours = {name: torch.tensor(values).view(3, 1, 1) for name, values in _IMAGENET.items()}
    pictures = {
        f'observation.images.{camera}': PolicyFeature(FeatureType.VISUAL, (3, height, width))
        for camera, (width, height) in job['cameras'].items()
    }
    state = PolicyFeature(FeatureType.STATE, tuple(mean.shape))
    config = make_policy_config(
        job['architecture'],
        input_features={'observation.state': state} | pictures,
        output_features={'action': PolicyFeature(FeatureType.ACTION, tuple(mean.shape))},
        device='cpu',
        **{name: tuple(x) if isinstance(x, list) else x for name, x in job['options'].items()},
    )
    policy = get_policy_class(config.type)(config)
    if job.get('backbone'):
        weights = load_file(hf_hub_download(job['backbone'], 'model.safetensors'))
        backbone = policy.model.backbone
        backbone.load_state_dict({name: weights[name] for name in backbone.state_dict()})
    statistics = {'observation.state': joints, 'action': joints} | dict.fromkeys(pictures, colours)
    before, after = make_pre_post_processors(config, dataset_stats=statistics)
    lessons = job.get('lessons')
    errors = teach(policy, before, Path(lessons), job['taught'], std) if lessons else {}
    for part in (policy, before, after):
        part.save_pretrained(job['out'])
    return errors


if __name__ == '__main__':
    path = Path(sys.argv[1])
    path.write_text(json.dumps(build(json.loads(path.read_text()))))
