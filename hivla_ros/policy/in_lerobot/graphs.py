"""Writes the stages of a policy as ONNX graphs."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn


class _Stage(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.owner, self._function = owner, function

    def forward(self, *inputs: Tensor) -> Any:
        return self._function(*inputs)


class GraphWriter:
    def __init__(self, policy: nn.Module, job: Mapping[str, Any]) -> None:
        self._policy, self._folder, self.cameras = policy, Path(job['out']), job['cameras']
        self.joints: int = job['joints']
        self.camera_graphs: list[str] = []

    def write(
        self,
        name: str,
        function: Callable[..., Any],
        inputs: Mapping[str, Tensor],
        outputs: Sequence[str],
    ) -> Any:
        """Returns the stage's result, as the example input of the next."""
        stage = _Stage(self._policy, function).eval()
        program = torch.onnx.export(
            stage,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            opset_version=20,
            verbose=False,
        )
        assert program is not None
        # The exporter's notes hold stack traces, with this machine's paths.
        graph = program.model.graph
        for node in graph.all_nodes():
            node.metadata_props.clear()
            for value in node.outputs:
                value.metadata_props.clear()
        graph.metadata_props.clear()
        program.save(self._folder / f'{name}.onnx', external_data=False)
        return stage(*inputs.values())

    def write_cameras(
        self, encoders: Sequence[Callable[[Tensor], Tensor]], history: int = 1
    ) -> dict[str, Tensor]:
        """From a frame's bytes to its features. Cameras that are treated alike share a graph."""
        written: dict[str, tuple[str, Tensor]] = {}
        features = {}
        for index, (camera, encode) in enumerate(zip(self.cameras, encoders, strict=True)):
            likeness = repr((id(encode), camera['size'], camera['gain'], camera['bias']))
            if likeness not in written:
                name = f'camera_{len(written)}'
                image = torch.zeros((*camera['size'][::-1], 3), dtype=torch.uint8)
                stage = _from_bytes(encode, camera['gain'], camera['bias'])
                written[likeness] = name, self.write(name, stage, {'image': image}, ['features'])
            name, example = written[likeness]
            self.camera_graphs.append(name)
            features[f'features_{index}'] = torch.stack([example] * history)
        return features


def _from_bytes(
    encode: Callable[[Tensor], Tensor], gain: list[float], bias: list[float]
) -> Callable[[Tensor], Tensor]:
    scale, shift = (torch.tensor(values).view(1, 3, 1, 1) for values in (gain, bias))
    scale = scale / 255
    return lambda image: encode(image.float()[None].permute(0, 3, 1, 2) * scale + shift)
