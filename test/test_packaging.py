"""What an installed package holds, away from the checkout."""

import glob
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from catkin_pkg.package import parse_package

ROOT = Path(__file__).parents[1]
MANIFEST = parse_package(str(ROOT))
SHARE = f'hivla_ros-{MANIFEST.version}.data/data/share'


def files_under(folder):
    paths = glob.glob(f'{folder}/**', root_dir=ROOT, recursive=True)  # It follows links.
    return {path for path in paths if (ROOT / path).is_file() and '__pycache__' not in path}


def build(kind, source, out):
    code = f'import sys, setuptools.build_meta as backend; backend.build_{kind}(sys.argv[1])'
    done = subprocess.run([sys.executable, '-c', code, out], cwd=source, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    [built] = out.iterdir()
    return built


@pytest.fixture(scope='module')
def wheel(tmp_path_factory):
    """Built from the source distribution, so that it shows what that one lacks too."""
    folder = tmp_path_factory.mktemp('packaging')

    def copy(source, target):  # Compressing the weights would take most of the time.
        with Path(source).open('rb') as file:
            Path(target).write_bytes(file.read(100_000))

    def is_left_out(parent, names):
        made = ('build', 'dist', 'install', 'log', 'runs', 'hivla_ros.egg-info')
        return [name for name in names if Path(parent) == ROOT and (name[0] == '.' or name in made)]

    shutil.copytree(ROOT, folder / 'clone', symlinks=True, ignore=is_left_out, copy_function=copy)
    sdist = build('sdist', folder / 'clone', folder / 'sdist')
    subprocess.run(['tar', '-xf', sdist, '-C', folder], check=True)
    unpacked = folder / sdist.name.removesuffix('.tar.gz')
    with zipfile.ZipFile(build('wheel', unpacked, folder / 'wheel')) as archive:
        yield archive


def test_the_wheel_holds_every_file_of_the_package_and_no_other(wheel):
    packed = {name for name in wheel.namelist() if name.startswith('hivla_ros/')}
    assert packed == files_under('hivla_ros')
    # These are behind links in the checkout.
    for name in ('config/twin.yaml', 'config/sweeps/study.yaml', 'urdf/aloha_vx300s.urdf'):
        assert wheel.read(f'hivla_ros/rig/{name}') == (ROOT / name).read_bytes()


def test_the_wheel_holds_what_ros_looks_for_in_share(wheel):
    shared = {'package.xml', *files_under('launch'), *files_under('config'), *files_under('urdf')}
    assert {name for name in wheel.namelist() if name.startswith(SHARE)} == {
        f'{SHARE}/ament_index/resource_index/packages/hivla_ros',
        *(f'{SHARE}/hivla_ros/{name}' for name in shared),
    }


def test_package_xml_is_valid_and_has_the_wheels_version(wheel):
    warnings = []
    MANIFEST.validate(warnings)
    assert not warnings
    assert f'hivla_ros-{MANIFEST.version}.dist-info/METADATA' in wheel.namelist()
