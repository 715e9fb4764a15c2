"""ACT: a backbone for each frame, then the transformer's encoder, then its decoder."""

from typing import Any

import torch
from torch import Tensor, nn

from hivla_ros.policy.in_lerobot.graphs import GraphWriter


class _Attention(nn.Module):
    """`nn.MultiheadAttention` for a batch of one, in the form that engines fuse."""

    def __init__(self, source: nn.MultiheadAttention) -> None:
        super().__init__()
        self._heads, self.out = source.num_heads, source.out_proj
        self.projections = nn.ModuleList()
        pairs = zip(source.in_proj_weight.chunk(3), source.in_proj_bias.chunk(3), strict=True)
        for weight, bias in pairs:
            layer = nn.Linear(*weight.shape)
            layer.load_state_dict({'weight': weight, 'bias': bias})
            self.projections.append(layer)

    def forward(self, query: Tensor, key: Tensor, value: Tensor, **_: Any) -> tuple[Tensor]:
        query, key, value = (
            project(x).unflatten(-1, (self._heads, -1)).transpose(1, 2)
            for project, x in zip(self.projections, (query, key, value), strict=True)
        )
        scores = query @ key.transpose(2, 3) * query.shape[-1] ** -0.5
        return (self.out((scores.softmax(-1) @ value).transpose(1, 2).flatten(2)),)


def fold_batch_norms(backbone: nn.Module) -> None:
    """Each frozen norm follows its convolution, as a sibling."""
    for parent in list(backbone.modules()):
        children = list(parent.named_children())
        for (_, conv), (name, norm) in zip(children, children[1:], strict=False):  # noqa: RUF007
            if isinstance(conv, nn.Conv2d) and hasattr(norm, 'running_var'):
                conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
                    conv.weight, conv.bias, *_norm_values(norm)
                )
                setattr(parent, name, nn.Identity())


def _norm_values(norm: Any) -> tuple[Any, Any, float, Any, Any]:
    return norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias


def write_graphs(policy: Any, writer: GraphWriter) -> dict[str, Any]:
    model, config = policy.model, policy.config
    fold_batch_norms(model.backbone)
    for layer in (*model.encoder.layers, *model.decoder.layers):
        for name, child in list(layer.named_children()):
            if isinstance(child, nn.MultiheadAttention):
                setattr(layer, name, _Attention(child))

    def encode(image: Tensor) -> Tensor:
        return model.encoder_img_feat_input_proj(model.backbone(image)['feature_map'])[0]

    def tokens(maps: Tensor) -> Tensor:
        return maps.flatten(2).transpose(1, 2)

    features = writer.write_cameras([encode] * len(writer.cameras))
    places = [tokens(model.encoder_cam_feat_pos_embed(maps)) for maps in features.values()]
    position = torch.cat([model.encoder_1d_feature_pos_embed.weight[None], *places], 1)
    latent = model.encoder_latent_input_proj(torch.zeros(1, 1, config.latent_dim))
    queries = model.decoder_pos_embed.weight[None]

    def read(state: Tensor, *maps: Tensor) -> Tensor:
        joints = model.encoder_robot_state_input_proj(state[None])
        return model.encoder(torch.cat([latent, joints, *map(tokens, maps)], 1), position)

    def predict(seen: Tensor) -> Tensor:
        return model.action_head(model.decoder(torch.zeros_like(queries), seen, queries, position))

    state = torch.zeros(1, *config.robot_state_feature.shape)
    seen = writer.write('context', read, {'state': state} | features, ['seen'])
    # A graph of its own, so that it can stay exact: it costs little, and its errors count most.
    writer.write('head', predict, {'seen': seen}, ['actions'])
    return {'chunk_length': config.chunk_size}
