"""Fits ACT's decoder to the expert, from the pictures alone. It runs in LeRobot's Python.

An untrained network hardly heeds its pictures, so it would forgive any rounding of them.
"""

import copy
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from hivla_ros.policy.in_lerobot.act import fold_batch_norms
from hivla_ros.policy.precision import native_dtype

_STEPS, _BATCH, _RATE = 600, 4, 5e-4


class _Encoded(NamedTuple):
    """What the decoder reads, and the normalised chunks that it should give: a column a moment."""

    seen: Tensor
    places: Tensor
    actions: Tensor


def teach(policy: Any, before: Any, lessons: Path, count: int, std: Tensor) -> dict[str, float]:
    """Fits to the first `count` moments, and returns its mean errors on the rest."""
    encoded = _encode(policy, before, load_file(lessons))
    _fit_decoder(policy.model, encoded, count)
    return _errors(policy.model, encoded, count, std)


def _in_halves() -> torch.autocast:
    return torch.autocast('cpu', enabled=native_dtype() == torch.bfloat16)


@torch.no_grad()
def _encode(policy: Any, before: Any, lessons: dict[str, Tensor]) -> _Encoded:
    chunks, seen, places, actions = lessons.pop('actions'), [], list[Tensor](), []

    def keep(_: nn.Module, inputs: Any, options: dict[str, Tensor]) -> None:
        seen.append(inputs[1].float())
        places[:] = [options['encoder_pos_embed'].float()]

    quick = _quickened(policy)
    quick.model.decoder.register_forward_pre_hook(keep, with_kwargs=True)
    with _in_halves():
        for row, chunk in enumerate(chunks):
            batch = {
                f'observation.images.{camera}': views[row][None].permute(0, 3, 1, 2) / 255
                for camera, views in lessons.items()
            }
            # Another moment's pose, so that the joints give nothing away.
            state = chunks[torch.randint(len(chunks), (1,)), 0]
            batch = before(batch | {'observation.state': state, 'action': chunk[None]})
            actions.append(batch.pop('action'))
            quick.predict_action_chunk(batch)
    rows = torch.cat(actions).transpose(1, 2)
    stretched = nn.functional.interpolate(rows, policy.config.chunk_size, mode='linear')
    return _Encoded(torch.cat(seen, 1), places[0], stretched.permute(2, 0, 1))


def _quickened(policy: Any) -> Any:
    """A copy that gives the same results sooner."""
    quick = copy.deepcopy(policy).eval()
    fold_batch_norms(quick.model.backbone)
    quick.model.backbone.to(memory_format=torch.channels_last)
    for layer in quick.model.encoder.layers:
        layer.self_attn.register_forward_pre_hook(
            lambda _, inputs, options: (inputs, options | {'need_weights': False}), with_kwargs=True
        )
    return quick


def _predict(model: Any, encoded: _Encoded, chosen: Tensor) -> Tensor:
    seen, queries = encoded.seen[:, chosen], model.decoder_pos_embed.weight[:, None]
    blank = seen.new_zeros(len(queries), *seen.shape[1:])
    return model.action_head(model.decoder(blank, seen, queries, encoded.places)).float()


def _fit_decoder(model: Any, encoded: _Encoded, count: int) -> None:
    """With ACT's own loss and dropout."""
    torch.manual_seed(0)
    parts = nn.ModuleList([model.decoder, model.decoder_pos_embed, model.action_head]).train()
    optimizer = torch.optim.AdamW(parts.parameters(), _RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, _STEPS, pct_start=0.1)
    for chosen in torch.randint(count, (_STEPS, _BATCH)):
        with _in_halves():
            rows = _predict(model, encoded, chosen)
        nn.functional.l1_loss(rows, encoded.actions[:, chosen]).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()


@torch.no_grad()
def _errors(model: Any, encoded: _Encoded, count: int, std: Tensor) -> dict[str, float]:
    """Beside that of the best chunk that needs no pictures."""
    taught, wanted = encoded.actions[:, :count], encoded.actions[:, count:]
    guesses = {
        'held_out_error': _predict(model.eval(), encoded, count + torch.arange(wanted.shape[1])),
        'error_without_pictures': taught.median(1, keepdim=True).values,
    }
    return {name: float(((rows - wanted) * std).abs().mean()) for name, rows in guesses.items()}
