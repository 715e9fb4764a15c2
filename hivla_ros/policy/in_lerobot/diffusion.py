"""Diffusion Policy: an encoder for each frame, and one step of the U-Net."""

from typing import Any

import torch
from torch import Tensor, nn

from hivla_ros.policy.in_lerobot.graphs import GraphWriter


class _Resize(nn.Module):
    """Antialiased resizing as two products, since TensorRT and OpenVINO have no such operator."""

    def __init__(self, source: nn.Module, size: list[int]) -> None:
        super().__init__()
        width, height = size
        # Each unit impulse, spread over a whole row or column, reads off one line of weights.
        self.down = source(torch.eye(height)[:, None, :, None])[:, 0, :, 0].T.contiguous()
        self.across = source(torch.eye(width)[:, None, None, :])[:, 0, 0, :].contiguous()

    def forward(self, image: Tensor) -> Tensor:
        return self.down @ (image @ self.across)


def _schedule(scheduler: Any, ddpm: bool) -> list[dict[str, float]]:
    """What `diffusers` does at each step, as the weights of a sum."""
    times, levels = scheduler.timesteps.tolist(), scheduler.alphas_cumprod.tolist()
    steps = []
    for index, time in enumerate(times):
        stride = len(levels) // len(times)
        before = [*times, -1][index + 1] if ddpm else time - stride
        now, then = levels[time], levels[before] if before >= 0 else 1.0
        signal, spread = now**0.5, (1 - now) ** 0.5
        predicts_noise = scheduler.config.prediction_type == 'epsilon'
        clean = (1 / signal, -spread / signal) if predicts_noise else (0.0, 1.0)
        step = {'clean_from_sample': clean[0], 'clean_from_prediction': clean[1]}
        if ddpm:
            beta = 1 - now / then
            step['clean'] = then**0.5 * beta / (1 - now)
            step['sample'] = (1 - beta) ** 0.5 * (1 - then) / (1 - now)
            step['noise'] = ((1 - then) / (1 - now) * beta) ** 0.5
        else:
            noise = (0.0, 1.0) if predicts_noise else (1 / spread, -signal / spread)
            step['clean'] = then**0.5
            step['sample'], step['prediction'] = ((1 - then) ** 0.5 * part for part in noise)
        steps.append(step)
    return steps


def write_graphs(policy: Any, writer: GraphWriter) -> dict[str, Any]:
    model, config = policy.diffusion, policy.config
    separate = config.use_separate_rgb_encoder_per_camera
    encoders = list(model.rgb_encoder) if separate else [model.rgb_encoder] * len(writer.cameras)
    for encoder in set(encoders):
        if encoder.resize is not None:
            encoder.resize = _Resize(encoder.resize, writer.cameras[0]['size'])
    features = writer.write_cameras(encoders, config.n_obs_steps)

    def gather(state: Tensor, *seen: Tensor) -> Tensor:
        return torch.cat([state, *(moments[:, 0] for moments in seen)], 1).view(1, -1)

    state = torch.zeros(config.n_obs_steps, *config.robot_state_feature.shape)
    condition = writer.write('context', gather, {'state': state} | features, ['condition'])
    scheduler = model.noise_scheduler
    scheduler.set_timesteps(model.num_inference_steps)
    # A table, because sines of the time would not survive 16-bit floats.
    table = model.unet.diffusion_step_encoder(scheduler.timesteps)
    model.unet.diffusion_step_encoder = nn.Embedding.from_pretrained(table)
    inputs = {
        'sample': torch.zeros(1, config.horizon, *config.action_feature.shape),
        'step': torch.zeros(1, dtype=torch.int32),
        'condition': condition,
    }
    writer.write('step', model.unet, inputs, ['prediction'])
    return {
        'chunk_length': config.n_action_steps,
        'history': config.n_obs_steps,
        'sampler': {
            'steps': _schedule(scheduler, config.noise_scheduler_type == 'DDPM'),
            'clip': config.clip_sample_range if config.clip_sample else None,
        },
    }
