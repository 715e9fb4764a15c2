"""A stage's weights, optimiser and progress in one file, which is replaced whole."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.writing import replacing
from hivla_ros.learning.curves import Point

VERSION = '1'


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    sums: dict[str, tuple[float, int]] = field(default_factory=dict)
    """Each loss's total and count since the last report."""
    reports: list[Point] = field(default_factory=list)

    def add(self, losses: Mapping[str, float], seconds: float) -> None:
        self.step, self.seconds = self.step + 1, self.seconds + seconds
        for name, value in losses.items():
            total, count = self.sums.get(name, (0.0, 0))
            self.sums[name] = total + value, count + 1


def store(
    path: Path, module: nn.Module, optimiser: torch.optim.Optimizer, progress: Progress
) -> None:
    tensors = {f'model/{name}': tensor for name, tensor in _changing(module).items()}
    for index, state in optimiser.state_dict()['state'].items():
        tensors |= {f'{index}/{name}': tensor for name, tensor in state.items()}
    with replacing(path) as [draft]:
        save_file(
            {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()},
            draft,
            {'version': VERSION, 'progress': json.dumps(asdict(progress))},
        )


def restore(path: Path, module: nn.Module, optimiser: torch.optim.Optimizer) -> Progress:
    """With no file, the stage is at its start."""
    if not path.exists():
        return Progress()
    try:
        with safe_open(path, 'pt') as file, torch.no_grad():
            notes, names = file.metadata(), set(file.keys())
            if notes['version'] != VERSION:
                raise ValueError(f'its version is {notes["version"]}')
            for name, tensor in _changing(module).items():
                tensor.copy_(file.get_tensor(f'model/{name}'))
            for index, weight in enumerate(optimiser.param_groups[0]['params']):
                if f'{index}/step' in names:
                    # The fused optimiser needs its moments laid out as their weight is.
                    optimiser.state[weight] = {
                        name: torch.empty_like(weight).copy_(file.get_tensor(f'{index}/{name}'))
                        for name in ('exp_avg', 'exp_avg_sq')
                    } | {'step': file.get_tensor(f'{index}/step').to(weight.device, copy=True)}
        progress = json.loads(notes['progress'])
        return Progress(**progress | {'reports': [Point(**each) for each in progress['reports']]})
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise BadInputError(
            f'The checkpoint {path} is damaged or from another run ({error}). '
            'Restore it, or train anew in another folder.'
        ) from None


def _changing(module: nn.Module) -> dict[str, Tensor]:
    """Frozen weights come from the base model or an earlier stage."""
    trained = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
    return {**trained, **dict(module.named_buffers())}
