"""SmolVLA: a vision tower for each frame, the language model once, and one step of the expert."""

# mypy: disable-error-code="import-not-found"

from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from lerobot.policies.smolvla import modeling_smolvla, smolvlm_with_expert
from torch import Tensor, nn

from hivla_ros.policy.in_lerobot.graphs import GraphWriter
from hivla_ros.policy.in_lerobot.loading import STATE

_MASKED = -30000.0
"""Far enough below any score, and within the range of 16-bit floats."""
_POSITIONS = 2048


class _Cache:
    """The prefix's keys and values, which a step reads and never changes."""

    def __init__(self, keys: list[Tensor], values: list[Tensor]) -> None:
        self.layers = [
            SimpleNamespace(keys=key, values=value, crop=lambda _: None, get_seq_length=lambda: 0)
            for key, value in zip(keys, values, strict=True)
        ]

    def update(self, keys: Tensor, values: Tensor, index: int) -> tuple[Tensor, Tensor]:
        layer = self.layers[index]
        return torch.cat([layer.keys, keys], 2), torch.cat([layer.values, values], 2)


def _attend(mask: Tensor, _: int, width: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """The heads that share a key are stacked as rows, so that no key is copied."""
    rows, groups = query.shape[1], key.shape[2]
    shared = query.shape[2] // groups
    query = query.transpose(1, 2).reshape(1, groups, shared * rows, width)
    penalty = torch.where(mask, 0.0, _MASKED).repeat(1, shared, 1)[:, None]
    scores = query @ key.permute(0, 2, 3, 1) * width**-0.5 + penalty
    mixed = scores.softmax(-1) @ value.transpose(1, 2)
    return mixed.reshape(1, groups * shared, rows, width).transpose(1, 2).flatten(2)


def _rows(table: Tensor, indices: Tensor) -> Tensor:
    return table.index_select(0, indices.flatten()).unflatten(0, indices.shape)


def _tabulated_rope(width: int) -> Any:
    """LeRobot's rotation read off once, because its angles would not survive 16-bit floats."""
    half = width // 2
    unit = torch.cat([torch.ones(half), torch.zeros(half)]).expand(1, _POSITIONS, 1, width)
    turned = smolvlm_with_expert.apply_rope(unit, torch.arange(_POSITIONS)[None])[0]
    cos, sin = turned[..., :half], turned[..., half:]
    cosines, sines = torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)

    def rotate(x: Tensor, positions: Tensor) -> Tensor:
        swapped = torch.cat([x[..., half:], x[..., :half]], -1)
        return x * _rows(cosines, positions) + swapped * _rows(sines, positions)

    return rotate


def _write_cameras(policy: Any, writer: GraphWriter) -> dict[str, Tensor]:
    both = policy.model.vlm_with_expert
    tower = both.get_vlm_model().vision_model
    tower.config._attn_implementation = 'eager'
    key = writer.cameras[0]['key']
    width, height = writer.cameras[0]['size']
    blank = policy.prepare_images({key: torch.zeros(1, 3, height, width)})[0][0]
    patches = tower.embeddings.patch_embedding

    def tokens(pixels: Tensor) -> Tensor:
        return patches(pixels).flatten(2).transpose(1, 2)

    # Every picture is padded to one size, so the positions of its patches are constant.
    whole = torch.ones(1, *patches(blank).shape[2:], dtype=torch.bool)
    position = tower.embeddings(blank, whole) - tokens(blank)

    def encode(image: Tensor) -> Tensor:
        hidden = tokens(policy.prepare_images({key: image})[0][0]) + position
        hidden = tower.post_layernorm(tower.encoder(hidden).last_hidden_state)
        return both.get_vlm_model().connector(hidden)[0]

    return writer.write_cameras([encode] * len(writer.cameras))


def _hoist_projections(both: Any) -> dict[int, tuple[nn.Module, nn.Module]]:
    """A cross-attention layer projects the same prefix at every step. Once is enough."""
    hoisted, every = {}, both.self_attn_every_n_layers
    experts = both.get_model_layers([both.get_vlm_model().text_model, both.lm_expert])[1]
    for index, layer in enumerate(experts):
        if layer and 'cross' in both.attention_mode and not (every > 0 and index % every == 0):
            attention = layer.self_attn
            hoisted[index] = attention.k_proj, attention.v_proj
            attention.k_proj = attention.v_proj = unchanged = nn.Identity()
            unchanged.weight = torch.zeros(1)  # LeRobot reads its type.
    both.hoisted = nn.ModuleList(layer for pair in hoisted.values() for layer in pair)
    return hoisted


def _write_tokenizer(before: Any, folder: Path) -> int:
    step = next(step for step in before.steps if hasattr(step, 'input_tokenizer'))
    tokenizer = step.input_tokenizer.backend_tokenizer
    tokenizer.enable_truncation(step.max_length)
    tokenizer.enable_padding(length=step.max_length, pad_id=step.input_tokenizer.pad_token_id)
    tokenizer.save(str(folder / 'tokenizer.json'), pretty=False)
    return int(step.max_length)


def write_graphs(policy: Any, writer: GraphWriter, before: Any, folder: Path) -> dict[str, Any]:
    model, config = policy.model, policy.config
    both = model.vlm_with_expert
    features, length = _write_cameras(policy, writer), _write_tokenizer(before, folder)
    tokens = torch.zeros(1, length, dtype=torch.int32)
    embed = both.embed_language_tokens
    words = writer.write('command', embed, {'tokens': tokens}, ['words'])
    marks = {
        len(ids): embed(ids) for ids in (model.global_image_start_token, model.image_end_token)
    }
    both.embed_language_tokens = lambda x: x if x.is_floating_point() else marks[len(x)]
    both.embed_image, both.eager_attention_forward = lambda seen: seen, _attend
    hoisted, layers = _hoist_projections(both), range(both.num_vlm_layers)

    def read(state: Tensor, words: Tensor, mask: Tensor, *seen: Tensor) -> list[Tensor]:
        state = policy.prepare_state(policy._prepare_batch({STATE: state.clone()}))
        present = [torch.ones(1, dtype=torch.bool)] * len(seen)
        embedded, used, blocks = model.embed_prefix(seen, present, words, mask > 0, state)
        _, cache = both.forward(
            attention_mask=modeling_smolvla.make_att_2d_masks(used, blocks.int()),
            position_ids=used.int().cumsum(1) - 1,
            inputs_embeds=[embedded, None],
            use_cache=True,
        )
        pairs = [[layer.keys, layer.values] for layer in cache.layers]
        for index, projections in hoisted.items():
            for side, project in enumerate(projections):
                rows = pairs[index][side].transpose(1, 2)
                pairs[index][side] = project(rows.flatten(2)).view(rows.shape).transpose(1, 2)
        return [used.int(), *(x for pair in pairs for x in pair)]

    def denoise(sample: Tensor, step: Tensor, used: Tensor, *cached: Tensor) -> Tensor:
        cache = _Cache(list(cached[::2]), list(cached[1::2]))
        return model.denoise_step(used > 0, cache, sample, step)

    times = 1 - torch.arange(config.num_steps) / config.num_steps
    table = modeling_smolvla.create_sinusoidal_pos_embedding(
        times, both.expert_hidden_size, config.min_period, config.max_period, times.device
    ).float()
    rope = _tabulated_rope(both.config.text_config.head_dim)
    with (
        mock.patch.object(smolvlm_with_expert, 'apply_rope', rope),
        mock.patch.object(
            modeling_smolvla,
            'create_sinusoidal_pos_embedding',
            lambda at, *_, **__: _rows(table, at),
        ),
    ):
        names = ['used', *(f'{side}_{index}' for index in layers for side in ('keys', 'values'))]
        inputs = {'state': torch.zeros(1, writer.joints), 'words': words, 'mask': tokens + 1}
        context = writer.write('context', read, inputs | features, names)
        inputs = {
            'sample': torch.zeros(1, config.chunk_size, config.max_action_dim),
            'step': torch.zeros(1, dtype=torch.int32),
        }
        inputs |= {name: x.contiguous() for name, x in zip(names, context, strict=True)}
        writer.write('step', denoise, inputs, ['prediction'])
    flow = {'clean_from_sample': 1.0, 'sample': 1.0, 'prediction': -1 / config.num_steps}
    found = {
        'chunk_length': config.chunk_size,
        'sampler': {'steps': [flow | {'clean_from_prediction': -t} for t in times.tolist()]},
    }
    if config.adapt_to_pi_aloha:
        probe = torch.arange(2.0).view(1, 2, 1).repeat(1, 1, writer.joints)
        shift, one = policy._pi_aloha_encode_actions(probe)[0]
        found |= {'output_gain': (one - shift).tolist(), 'output_bias': shift.tolist()}
    return found
