import subprocess
import sys

import pytest

from hivla_ros.contract.errors import HivlaError
from hivla_ros.data.datasets import open_dataset
from hivla_ros.evaluation import command_inputs
from hivla_ros.evaluation.bench_commands import Cost, grows_in_proportion, growth, measure
from hivla_ros.sim.scene import load_scene


def test_the_inputs_have_the_size_that_is_asked_for(tmp_path):
    size = command_inputs.Size(episodes=3, frames=20, cameras=6, tasks=5)
    episodes = open_dataset(command_inputs.write_recording(tmp_path / 'recording', size))
    assert [(len(e), len(e.cameras), len(set(e.tasks))) for e in episodes] == [(20, 6, 5)] * 3
    scene = load_scene(str(command_inputs.write_scene(tmp_path / 'scene.yaml', size)))
    assert sum(task.suite == 'own' for task in scene.tasks.values()) == 5
    prompts = command_inputs.play_task(4)
    assert len(prompts) == 5 and prompts == sorted(set(prompts))


def test_a_process_is_charged_its_own_memory_and_its_failure_is_no_result():
    bare, large = (measure(['-S', '-c', f'b"x" * {count}']) for count in (1, 64 << 20))
    assert bare.peak_mib < 32 and 64 < large.peak_mib < 96
    with pytest.raises(HivlaError, match='ZeroDivisionError'):
        measure(['-S', '-c', '1 / 0'])


def test_a_mapped_file_counts_in_the_peak_but_not_as_the_processs_own(tmp_path):
    (tmp_path / 'file').write_bytes(bytes(128 << 20))
    mapped = f'm = mmap.mmap(os.open({str(tmp_path / "file")!r}, os.O_RDWR), 0); m.find(b"x")'
    cost = measure(['-c', f'import mmap, os, time; {mapped}; b = b"x" * (32 << 20); time.sleep(1)'])
    assert 32 < cost.own_mib < 64 and cost.peak_mib > 128


@pytest.mark.parametrize(
    ('power', 'memory', 'passes'), [(1, 1, True), (2, 1, False), (1, 3, False)]
)
def test_work_that_outgrows_its_input_shows_behind_the_start_up(power, memory, passes):
    small, usual, large = (0.5 + 0.3 * size**power for size in (0.1, 1, 10))
    found = growth(Cost(0, small, 100, 0), Cost(0, usual, 100, 0), Cost(0, large, 100 * memory, 0))
    assert grows_in_proportion(found) == passes


@pytest.mark.parametrize(
    ('module', 'needless'),
    [
        ('main', {'numpy', 'pydantic', 'yaml'}),
        ('data', {'av', 'h5py', 'pyarrow', 'torch'}),
        ('label', {'h5py', 'httpx', 'pyarrow', 'torch'}),
    ],
)
def test_a_command_starts_without_libraries_that_it_may_not_need(module, needless):
    code = f'import sys, hivla_ros.cli.{module}; print(*sys.modules)'
    assert not needless & set(
        subprocess.check_output([sys.executable, '-c', code], text=True).split()
    )
