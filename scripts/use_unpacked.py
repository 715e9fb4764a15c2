"""Lets Python and its children find the libraries that unpack_packages.sh has put beside this.

The virtual environment imports it at every start. The loader reads its path only as a process
starts, so Python is started again.
"""

import os
import sys
from pathlib import Path

_USR = Path(__file__).with_name('usr')
_LIBRARIES = _USR / 'lib' / 'x86_64-linux-gnu'
# Each variable, with our folder and the default that setting it would hide.
_PATHS = [
    ('LD_LIBRARY_PATH', _LIBRARIES, ''),
    ('LIBGL_DRIVERS_PATH', _LIBRARIES / 'dri', '/usr/lib/x86_64-linux-gnu/dri'),
    (
        '__EGL_VENDOR_LIBRARY_DIRS',
        _USR / 'share' / 'glvnd' / 'egl_vendor.d',
        '/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d',
    ),
]

_changes = {
    name: ':'.join(filter(None, [os.environ.get(name, default), str(folder)]))
    for name, folder, default in _PATHS
    if folder.is_dir() and str(folder) not in os.environ.get(name, '')
}
if _changes:
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | _changes)
