"""For work that makes and frees large buffers again and again."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_POOLED = 32 << 20


def keep_freed_memory(up_to: int) -> None:
    """glibc would hand each buffer back to the kernel, and fault the next in page by page."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_POOLED)
    libc.mallopt(_M_TRIM_THRESHOLD, up_to)
