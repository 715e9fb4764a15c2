"""Recording and replay as a user runs them, on the twin."""

import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest

from hivla_ros.data.datasets import open_dataset

COMMAND = 'put the red cube in the blue cup'


def test_the_expert_records_through_teleop_and_the_replay_does_the_task(hivla, tmp_path):
    status, result, _ = hivla('record', 'demos', '--expert', '--task', COMMAND, '--seed', 4)
    assert (status, result['recorded']) == (0, 1), result
    (episode,) = open_dataset(tmp_path / 'demos')
    assert set(episode.tasks) == {COMMAND} and episode.by_human.all() and episode.simulated
    status, result, _ = hivla('replay', 'demos', '--seed', 4)
    assert (status, result['placed']) == (0, {'red cube': 'blue cup'})
    assert 'joints' in hivla('replay', 'demos', '--rig', 'solo')[1]['error']
    assert 'simulation' in hivla('replay', 'demos', '--rig', 'stationary')[1]['error']


def test_a_person_records_from_the_keyboard(tmp_path):
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        '-m',
        'hivla_ros.cli',
        'record',
        'demos',
        '--episodes',
        '1',
        '--json',
    ]
    command += ['--task', 'wave', '--subtasks', 'rise; grip']
    options = {'cwd': tmp_path, 'text': True, 'start_new_session': True}
    options['preexec_fn'] = lambda: os.close(os.open(os.ttyname(theirs), os.O_RDWR))
    with subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, **options) as record:
        try:
            for cue, keys in [('close their grippers', 'G'), ('Recording episode 0', 'rrrrr')]:
                assert any(cue in line for line in record.stdout), cue
                os.write(ours, keys.encode())
            for keys in ('', 'n', 'y'):
                with pytest.raises(subprocess.TimeoutExpired):
                    record.wait(0.7)
                os.write(ours, keys.encode())
            output = record.communicate(timeout=60)[0]
        finally:
            record.kill()
    assert json.loads(output.splitlines()[-1])['recorded'] == 1
    (episode,) = open_dataset(tmp_path / 'demos')
    assert list(dict.fromkeys(episode.subtasks)) == ['rise', 'grip'] and episode.task == 'wave'
    assert (
        np.ptp(episode.actions[:, 1:5], axis=0).max()
        > 0.05
        > np.ptp(episode.actions[:, 7:13], axis=0).max()
    )
