"""The main job, as a user runs it: the shipped models, in separate processes."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import av
import psutil
import pytest

NODES = {'planner', 'controller', 'inference', 'detector', 'arms', 'twin', 'teleop', 'dashboard'}


@pytest.mark.parametrize(
    'twin',
    [['--record', 'episodes'], ['--set', 'twin.xs_sdk=true', '--set', 'twin.parked=true']],
    ids=['recorded', 'xs_sdk'],
)
def test_a_task_in_words_moves_both_arms_and_leaves_a_video(hivla, tmp_path, twin):
    status, result, done = hivla(
        'run', 'put each cube in the cup of its colour', '--seed', 3, *twin
    )
    assert (status, result['outcome']) == (0, 'done'), result
    assert result['placed'] == {f'{c} cube': f'{c} cup' for c in ('red', 'green', 'blue')}
    assert (
        'command  put the red cube in the red cup' in done.stdout and 'verdict  yes' in done.stdout
    )
    videos = [result['video']]
    if '--record' in twin:
        episode = tmp_path / 'episodes' / 'episode_000000.mcap'
        videos.append(hivla('video', episode, '--out', 'again.mp4')[1]['video'])
    for name in videos:
        with av.open(str(tmp_path / name)) as video:
            assert sum(1 for _ in video.decode(video=0)) > 20


def test_an_impossible_task_is_refused(hivla):
    status, result, _ = hivla('run', 'fold my laundry')
    assert (status, result['outcome'], result['commands'], result['placed']) == (
        1,
        'refused',
        [],
        {},
    )


@pytest.mark.parametrize('ending', ['two Ctrl-Cs', 'a killed node'])
def test_an_interrupted_run_leaves_nothing_behind(tmp_path, ending):
    shared_memory = set(Path('/dev/shm').iterdir())
    command = [sys.executable, '-m', 'hivla_ros.cli', 'run', '--json']
    pipes = dict.fromkeys(['stdin', 'stdout', 'stderr'], subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as run:
        try:
            print('put the blue cube in the red cup', file=run.stdin, flush=True)
            assert any('command' in line for line in run.stdout)
            nodes = {child.cmdline()[3]: child for child in psutil.Process(run.pid).children()}
            if ending == 'a killed node':
                nodes['controller'].kill()
                assert any('controller node is back' in line for line in run.stderr)
                nodes = {child.cmdline()[3]: child for child in psutil.Process(run.pid).children()}
                run.send_signal(signal.SIGINT)
            else:
                run.send_signal(signal.SIGINT)
                assert any('stopped' in line for line in run.stdout)
                run.send_signal(signal.SIGINT)
            output, errors = run.communicate(timeout=60)
        finally:
            run.kill()
    assert nodes.keys() == NODES and not any(node.is_running() for node in nodes.values())
    assert set(Path('/dev/shm').iterdir()) <= shared_memory and 'Traceback' not in errors
    assert json.loads(output.splitlines()[-1])['outcome'] == 'stopped'
