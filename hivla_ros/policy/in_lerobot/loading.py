"""Loads a checkpoint with LeRobot's own classes, and runs it as LeRobot would."""

# mypy: disable-error-code="import-not-found"

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from lerobot.configs import FeatureType, PolicyFeature, PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from numpy import ndarray
from safetensors import safe_open
from safetensors.numpy import load_file

Job = dict[str, Any]
STATE = 'observation.state'
_ORIGINAL_NAMES = {
    r'backbones\.0\.0\.body\.': 'backbone.',
    r'transformer\.': '',
    r'input_proj\.': 'encoder_img_feat_input_proj.',
    r'input_proj_robot_state\.': 'encoder_robot_state_input_proj.',
    r'latent_out_proj\.': 'encoder_latent_input_proj.',
    r'additional_pos_embed\.': 'encoder_1d_feature_pos_embed.',
    r'query_embed\.': 'decoder_pos_embed.',
}
# The original builds seven decoder layers, but takes its actions from the first.
_ORIGINAL_UNUSED = re.compile(
    r'encoder[._]|cls_embed|latent_proj|pos_table|is_pad_head|transformer\.decoder\.layers\.[1-9]'
)


class Source:
    """A policy between its two processors."""

    def __init__(self, job: Job, device: str = 'cpu') -> None:
        self.job, self.device = job, torch.device(device)
        load = _load_original_act if job['architecture'] == 'original_act' else _load_lerobot
        self.policy, self.before, self.after = load(job, device)
        self.config = self.policy.config
        if self.config.type == 'diffusion':
            # All that it predicts, since the rows that pass during inference are never played.
            self.config.n_action_steps = self.config.horizon - self.config.n_obs_steps + 1

    @property
    def noise_shape(self) -> tuple[int, ...]:
        """(draws, rows, columns): the starting sample, and for DDPM one draw for each step."""
        config = self.config
        if config.type == 'smolvla':
            return 1, config.chunk_size, config.max_action_dim
        if config.type == 'diffusion':
            steps = self.policy.diffusion.num_inference_steps
            draws = 1 + steps * (config.noise_scheduler_type == 'DDPM')
            return draws, config.horizon, config.action_feature.shape[0]
        return (0,)

    @torch.inference_mode()
    def chunk(self, views: list[ndarray], states: ndarray, command: str, noise: ndarray) -> ndarray:
        """Each view, like `states`, has one row for each moment of the history."""
        moments = []
        for index, state in enumerate(states):
            seen = {
                camera['recorded_as']: view[index]
                for camera, view in zip(self.job['cameras'], views, strict=True)
            }
            seen = prepare_observation_for_inference(seen | {STATE: state}, self.device, command)
            moments.append(self.before(seen))
        batch, draws = moments[-1], torch.from_numpy(noise).to(self.device)
        options = {'noise': draws[:1]} if len(draws) else {}
        with contextlib.ExitStack() as stack:
            if self.config.type == 'diffusion':
                keys = [STATE, *self.config.image_features]
                batch = {key: torch.stack([moment[key] for moment in moments], 1) for key in keys}
                stack.enter_context(_drawing(draws[1:]))
            actions = self.policy.predict_action_chunk(batch, **options)
        return self.after(actions.float())[0].numpy()


def read_samples(path: Path) -> tuple[dict[str, ndarray], list[str]]:
    with safe_open(path, 'numpy') as file:
        return load_file(path), json.loads(file.metadata()['commands'])


@contextlib.contextmanager
def _drawing(draws: torch.Tensor) -> Iterator[None]:
    target = 'diffusers.schedulers.scheduling_ddpm.randn_tensor'
    with mock.patch(target, side_effect=list(draws[:, None])):
        yield


def _load_lerobot(job: Job, device: str) -> tuple[Any, Any, Any]:
    config = PreTrainedConfig.from_pretrained(job['folder'])
    config.device, config.trust_remote_code = device, False
    # The checkpoint holds every weight, so the backbone's need no download.
    for name in ('pretrained_backbone_weights', 'compile_model', 'rtc_config'):
        if hasattr(config, name):
            setattr(config, name, None)
    policy = get_policy_class(config.type).from_pretrained(
        job['folder'], config=config, strict=True
    )
    placed = {'device_processor': {'device': device}}
    return policy, *make_pre_post_processors(config, job['folder'], preprocessor_overrides=placed)


def _load_original_act(job: Job, device: str) -> tuple[Any, Any, Any]:
    """LeRobot's ACT is the same network under other names."""
    from lerobot.policies.act.configuration_act import ACTConfig

    weights = {}
    for key, value in torch.load(Path(job['weights']), 'cpu', weights_only=True).items():
        name = key.removeprefix('model.')
        if not _ORIGINAL_UNUSED.match(name):
            for old, new in _ORIGINAL_NAMES.items():
                name = re.sub(f'^{old}', new, name)
            weights[name] = value
    features = {
        camera['key']: PolicyFeature(FeatureType.VISUAL, (3, *camera['size'][::-1]))
        for camera in job['cameras']
    }
    rows, width = weights['decoder_pos_embed.weight'].shape
    joints = (len(weights['action_head.bias']),)
    config = ACTConfig(
        input_features=features | {STATE: PolicyFeature(FeatureType.STATE, joints)},
        output_features={'action': PolicyFeature(FeatureType.ACTION, joints)},
        device=device,
        chunk_size=rows,
        n_action_steps=rows,
        dim_model=width,
        dim_feedforward=len(weights['encoder.layers.0.linear1.bias']),
        n_encoder_layers=len({n.split('.')[2] for n in weights if n.startswith('encoder.layers')}),
        use_vae=False,
        pretrained_backbone_weights=None,
    )
    policy = get_policy_class('act')(config)
    policy.model.load_state_dict(weights)
    statistics = {
        key: {name: torch.tensor(values) for name, values in found.items()}
        for key, found in job['statistics'].items()
    }
    return policy.to(device).eval(), *make_pre_post_processors(config, dataset_stats=statistics)
