"""Fits ACT's decoder to the expert, from the pictures alone. It runs in LeRobot's Python.

An untrained network hardly heeds its pictures, so it would forgive any rounding of them.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

_STEPS, _BATCH, _RATE = 600, 4, 5e-4


def teach(policy: Any, before: Any, lessons: Path) -> None:
    policy.eval()
    halves = 'bf16' in Path('/proc/cpuinfo').read_text()
    seen, places, actions = _encode(policy, before, load_file(lessons), halves)
    _fit_decoder(policy.model, seen, places, actions, halves)


@torch.no_grad()
def _encode(
    policy: Any, before: Any, lessons: dict[str, Tensor], halves: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """What the decoder reads, with its positions, and the normalised chunks that it should give."""
    chunks, seen, places = lessons.pop('actions'), [], []

    def keep(_: nn.Module, inputs: Any, options: dict[str, Tensor]) -> None:
        seen.append(inputs[1].float())
        places.append(options['encoder_pos_embed'].float())

    actions = []
    with policy.model.decoder.register_forward_pre_hook(keep, with_kwargs=True):
        for row, chunk in enumerate(chunks):
            batch = {
                f'observation.images.{camera}': views[row][None].permute(0, 3, 1, 2) / 255
                for camera, views in lessons.items()
            }
            # Another moment's pose, so that the joints give nothing away.
            state = chunks[torch.randint(len(chunks), (1,)), 0]
            batch = before(batch | {'observation.state': state, 'action': chunk[None]})
            actions.append(batch.pop('action'))
            with torch.autocast('cpu', enabled=halves):
                policy.predict_action_chunk(batch)
    rows = torch.cat(actions).transpose(1, 2)
    stretched = nn.functional.interpolate(rows, policy.config.chunk_size, mode='linear')
    return torch.cat(seen, 1), places[0], stretched.permute(2, 0, 1)


def _fit_decoder(model: Any, seen: Tensor, places: Tensor, actions: Tensor, halves: bool) -> None:
    """`seen` and `actions` have a column for each lesson."""
    parts = nn.ModuleList([model.decoder, model.decoder_pos_embed, model.action_head])
    optimizer = torch.optim.AdamW(parts.parameters(), _RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, _STEPS, pct_start=0.1)
    blank, queries = seen.new_zeros(len(actions), _BATCH, seen.shape[2]), model.decoder_pos_embed
    for chosen in torch.randint(seen.shape[1], (_STEPS, _BATCH)):
        with torch.autocast('cpu', enabled=halves):
            rows = model.decoder(blank, seen[:, chosen], queries.weight[:, None], places)
            loss = nn.functional.l1_loss(model.action_head(rows).float(), actions[:, chosen])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
