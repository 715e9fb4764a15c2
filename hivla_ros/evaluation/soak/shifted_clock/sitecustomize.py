"""Python runs this as it starts, in a process that has this folder on its PYTHONPATH."""

import mmap
import os
import time
from pathlib import Path

if _path := os.environ.get('HIVLA_CLOCK_OFFSET'):
    with Path(_path).open('rb') as _file:
        _offset = memoryview(mmap.mmap(_file.fileno(), 0, prot=mmap.PROT_READ)).cast('q')
    _true_time_ns = time.time_ns
    time.time_ns = lambda: _true_time_ns() + _offset[0]
    time.time = lambda: time.time_ns() / 1e9
