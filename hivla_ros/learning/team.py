"""The processes that train one model together under `torchrun`. Alone, a process is a team."""

import contextlib
import datetime
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, distributed, nn

from hivla_ros.contract.memory import keep_freed_memory
from hivla_ros.policy.precision import native_dtype

_PATIENCE = datetime.timedelta(days=1)
"""The others wait while the leader decodes a dataset."""


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    device: torch.device = field(default_factory=lambda: torch.device('cpu'))

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @property
    def low_precision(self) -> torch.dtype:
        """bfloat16 where the hardware has it. Emulated, it is slower than 32 bits."""
        if self.device.type == 'cuda':
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            return torch.bfloat16 if native else torch.float32
        return native_dtype()

    def autocast(self, wanted: bool = True) -> torch.autocast:
        enabled = wanted and self.low_precision == torch.bfloat16
        return torch.autocast(self.device.type, torch.bfloat16, enabled)

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def share(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite them with the leader's."""
        for tensor in tensors if self.size > 1 else ():
            distributed.broadcast(tensor, 0)

    def average_gradients(self, weights: Sequence[nn.Parameter]) -> None:
        if self.size == 1:
            return
        gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
        flat = torch.cat([gradient.flatten() for gradient in gradients]) / self.size
        distributed.all_reduce(flat)
        parts = flat.split([weight.numel() for weight in weights])
        for weight, gradient, part in zip(weights, gradients, parts, strict=True):
            weight.grad = gradient.copy_(part.view(weight.shape))


@contextlib.contextmanager
def assembled() -> Iterator[Team]:
    """On a GPU if there is one."""
    keep_freed_memory(1 << 30)  # It saves a third of each step.
    device = torch.device('cpu')
    if torch.cuda.is_available():
        device = torch.device('cuda', int(os.environ.get('LOCAL_RANK', 0)))
        torch.cuda.set_device(device)
    if not distributed.is_torchelastic_launched():
        yield Team(device=device)
        return
    distributed.init_process_group(timeout=_PATIENCE)
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
