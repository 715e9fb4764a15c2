import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import hivla_ros.sim  # noqa: F401  (It chooses the GL library, before any test imports MuJoCo.)
from hivla_ros.rig.files import load_rig

settings.register_profile('seeded', derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile('seeded')
_domains = itertools.count(os.getpid())


_LIVE = (
    'test/nodes/',
    'test/cli/test_console.py',
    'test/cli/test_record.py',
    'test/cli/test_rig_commands.py',
    'test/cli/test_run.py',
    'test/policy/test_live_server.py',
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """These run in real time, so `make test` runs them alone, after the rest."""
    for item in items:
        if item.nodeid.startswith(_LIVE):
            item.add_marker('live')


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.when != 'teardown':
        item.has_passed = report.passed
    return report


@pytest.fixture(autouse=True)
def private_ros_domain(monkeypatch):
    monkeypatch.setenv('ROS_DOMAIN_ID', str(20 + next(_domains) % 80))


@pytest.fixture(autouse=True)
def private_notes(monkeypatch, tmp_path):
    monkeypatch.setenv('XDG_STATE_HOME', str(tmp_path / '.state'))


@pytest.fixture(scope='session')
def rig():
    return load_rig()


@pytest.fixture
def hivla(tmp_path):
    """Runs the command as a user would. Returns its status, its JSON and the finished process."""

    def run(*words):
        command = [sys.executable, '-m', 'hivla_ros.cli', *map(str, words), '--json']
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert 'Traceback' not in done.stderr, done.stderr
        return done.returncode, json.loads(done.stdout.splitlines()[-1]), done

    return run


@pytest.fixture
def real_data():
    """Published robot data, kept in a folder beside the checkout."""
    folder = Path(__file__).parents[2] / 'shared' / 'real-data'
    if not folder.is_dir():
        pytest.skip('the published recordings are not beside this checkout')
    return folder
