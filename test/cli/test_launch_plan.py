"""What the launch files start. `launch` itself is not on PyPI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from hivla_ros.cli.launch_plan import plan_drivers, plan_graph
from hivla_ros.cli.supervise import SETTINGS_FILE
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.nodes import drivers, middleware, surroundings
from hivla_ros.nodes.launch_arguments import ARGUMENTS, refuse_unknown

ROOT = Path(__file__).parents[2]


def arguments(file, **given):
    assert given.keys() <= ARGUMENTS[file].keys()
    return {name: argument.default for name, argument in ARGUMENTS[file].items()} | given


def planned(folder):
    return Settings.model_validate_json((folder / SETTINGS_FILE).read_text())


@pytest.fixture
def ports(tmp_path, monkeypatch):
    """A rig's serial ports, with no driver running."""
    monkeypatch.setattr(drivers, 'DEVICES', tmp_path)
    monkeypatch.setattr(surroundings, 'running_drivers', dict)
    for arm in ('follower_left', 'follower_right', 'leader_left', 'leader_right'):
        (tmp_path / f'{arm}.tty').touch()
        (tmp_path / f'ttyDXL_{arm}').symlink_to(f'{arm}.tty')
    return tmp_path


def test_autonomy_is_the_graph_of_hivla_run_and_arguments_override_the_file(tmp_path):
    (tmp_path / 'lab.yaml').write_text('seed: 4\nshadow: true\npolicy: elsewhere')
    given = arguments('hivla', settings=str(tmp_path / 'lab.yaml'), policy='expert')
    plan = plan_graph('autonomy', given, tmp_path)
    settings = planned(tmp_path)
    assert (settings.seed, settings.shadow, settings.policy) == (4, True, 'expert')
    assert 'autonomy' in plan['command']
    assert str(middleware.PROFILE) in plan['environment'].values() and plan['rviz'] is None


def test_recording_keeps_the_tasks_words_and_shows_its_namespace_in_rviz(tmp_path):
    task, folder = 'yes: $(pour) a=b', str(tmp_path / 'episodes')
    given = arguments('record', folder=folder, task=task, namespace='lab/one/', rviz='true')
    plan = plan_graph('record', given, tmp_path)
    recorder = planned(tmp_path).recorder
    assert (recorder.task, recorder.folder) == (task, folder) and 'record' in plan['command']
    assert '/lab/one/dashboard/image' in Path(plan['rviz'][1]).read_text()


@pytest.mark.parametrize(
    ('given', 'message'),
    [
        ({'rig': 'statonary'}, 'no rig'),
        ({'rig': 'stationary'}, 'hivla calibrate'),
        ({'rig': 'stationary', 'use_sim_time': 'true'}, 'simulated time'),
        ({'policy': 'nowhere'}, 'nowhere'),
        ({'settings': 'nowhere.yaml'}, 'Cannot read'),
        ({'shadow': 'ture'}, 'shadow is'),
        *(({'namespace': bad}, 'namespace is') for bad in ('2nd', 'a b', 'a//b', 'é', 'sim')),
    ],
)
def test_bad_input_gives_no_plan(tmp_path, given, message):
    with pytest.raises(BadInputError, match=message):
        plan_graph('autonomy', arguments('hivla', **given), tmp_path)
    assert not list(tmp_path.iterdir())


def test_recording_needs_a_folder_and_a_free_domain(tmp_path):
    with pytest.raises(BadInputError, match='folder:=DIR'):
        plan_graph('record', arguments('record'), tmp_path)
    with middleware.claim_domain(), pytest.raises(BadInputError, match='already runs'):
        plan_graph('record', arguments('record', folder=str(tmp_path)), tmp_path)


def test_a_misspelt_argument_is_refused():
    refuse_unknown('hivla', ['shadow:=true', 'sigterm_timeout:=9'])
    with pytest.raises(BadInputError, match="Did you mean 'shadow'"):
        refuse_unknown('hivla', ['shadw:=true'])


def test_each_launch_file_is_documented_with_its_arguments():
    page = (ROOT / 'docs' / 'launch.md').read_text()
    assert {path.name for path in ROOT.glob('launch/*.py')} == {f'{f}.launch.py' for f in ARGUMENTS}
    assert not [name for names in ARGUMENTS.values() for name in names if f'`{name}`' not in page]


def test_the_launch_process_needs_only_the_standard_library():
    code = 'import hivla_ros.nodes.launch_arguments, hivla_ros.contract.errors'
    assert subprocess.run([sys.executable, '-S', '-c', code], cwd=ROOT).returncode == 0


def test_followers_hold_and_leaders_are_limp_on_their_own_ports(ports):
    arms = plan_drivers(arguments('bringup'), ports)['arms']
    assert len(arms) == 4
    for arm in arms:
        name = arm['control']['robot_name']
        modes = yaml.safe_load(Path(arm['control']['mode_configs']).read_text())
        is_leader = name.startswith('leader')
        assert modes['port'] == str(ports / f'ttyDXL_{name}')
        assert modes['groups']['arm']['torque_enable'] != is_leader == arm['compensate']
        assert arm['control']['robot_model'] == ('aloha_wx250s' if is_leader else 'aloha_vx300s')


def test_a_solo_uses_its_sides_port(ports):
    [arm] = plan_drivers(arguments('bringup', rig='solo', leaders='false'), ports)['arms']
    assert arm['control']['robot_name'] == 'follower_solo'
    assert 'ttyDXL_follower_right' in Path(arm['control']['mode_configs']).read_text()


def test_no_driver_starts_beside_another_or_without_its_port(ports, monkeypatch):
    def refused(message, **given):
        with pytest.raises(BadInputError, match=message):
            plan_drivers(arguments('bringup', **given), ports)

    refused('needs no drivers', rig='twin')
    refused('simulated time', use_sim_time='true')
    refused('Cannot read', motor_specs='nowhere.yaml')
    with (ports / 'ttyDXL_follower_right').open():
        refused(f'Process {os.getpid()} has', rig='solo')
    (ports / 'leader_left.tty').unlink()
    refused('ttyDXL_leader_left is missing')
    assert len(plan_drivers(arguments('bringup', use_sim='true'), ports)['arms']) == 4
    monkeypatch.setattr(surroundings, 'running_drivers', lambda: {'/leader_right': os.environ})
    planned = plan_drivers(arguments('bringup', use_sim='true'), ports)['arms']
    assert [arm['control']['robot_name'] for arm in planned] == [
        'follower_left',
        'leader_left',
        'follower_right',
    ]
    monkeypatch.setattr(surroundings, 'running_drivers', lambda: {'/follower_solo': os.environ})
    refused('/follower_solo already runs', rig='solo', leaders='false')
