"""The number format that this CPU computes fastest in."""

import torch


def native_dtype() -> torch.dtype:
    """bfloat16 halves the work where the CPU has it, and is emulated slowly where it has not."""
    has = torch.cpu.get_capabilities()
    return torch.bfloat16 if has.get('avx512_bf16') or has.get('bf16') else torch.float32
