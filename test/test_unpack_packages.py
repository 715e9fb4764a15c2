"""Set-up with no root, against a stand-in for apt-get that offers two small packages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which('dpkg-deb'), reason='this needs dpkg-deb')
SCRIPT = Path(__file__).parents[1] / 'scripts' / 'unpack_packages.sh'
LIBRARIES = 'lib/x86_64-linux-gnu'
APT_GET = """#!/bin/sh
shift 2
case $1 in
  install) echo 'Inst upgraded [1] (2)'; echo 'Inst wanted (1)' ;;
  download) shift 2; for name; do cp "$HOME/$name.deb" .; done ;;
esac
"""


@pytest.fixture
def unpack(tmp_path):
    for name in ('wanted', 'upgraded'):
        tree = tmp_path / name
        (tree / LIBRARIES).mkdir(parents=True)
        (tree / LIBRARIES / f'lib{name}.so').symlink_to(some_library())
        (tree / 'DEBIAN').mkdir(mode=0o755)
        control = f'Package: {name}\nVersion: 1\nArchitecture: all\n'
        (tree / 'DEBIAN' / 'control').write_text(control)
        subprocess.run(['dpkg-deb', '--build', tree], check=True, capture_output=True)
    (tmp_path / 'apt-get').write_text(APT_GET)
    (tmp_path / 'apt-get').chmod(0o755)
    subprocess.run([sys.executable, '-m', 'venv', '--without-pip', tmp_path / '.venv'], check=True)
    environment = {'HOME': str(tmp_path), 'PATH': f'{tmp_path}:{os.defpath}'}

    def run(check):
        words = [SCRIPT, 'a library', check, 'wanted']
        return subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def some_library():
    maps = Path('/proc/self/maps').read_text().split()
    return next(word for word in maps if word.endswith('/libm.so.6'))


def loads(name):
    return f""".venv/bin/python -c 'import ctypes; ctypes.CDLL("lib{name}.so")'"""


def test_the_environments_python_finds_a_library_that_the_machine_lacks(unpack):
    done = unpack(loads('wanted'))
    assert done.returncode == 0 and 'Unpacking' in done.stdout, done.stderr
    assert not unpack(loads('wanted')).stdout


def test_what_the_machine_has_is_not_shadowed_and_a_failure_gives_the_remedy(unpack):
    done = unpack(loads('upgraded'))
    assert done.returncode == 1 and 'sudo apt-get install wanted' in done.stderr
