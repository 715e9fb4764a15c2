"""The measure that `hivla bench loop` holds every loop to."""

import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import Sighting
from hivla_ros.evaluation import reaction
from hivla_ros.evaluation.reaction import Command, compare, reaction_figures, reaction_times
from hivla_ros.evaluation.reaction_log import trace
from hivla_ros.nodes import middleware

FRAMES = {'top': [0.0, 0.1, 0.2, 0.3, 0.4, 0.5]}


def commands(*pairs, spell=''):
    return [Command(sent_at, {'top': captured}, spell) for sent_at, captured in pairs]


def test_a_frame_is_timed_to_its_first_command_and_a_skipped_one_to_the_next_frames():
    sent = commands((0.01, 0.0), (0.12, 0.1), (0.15, 0.1), (0.43, 0.4), (0.52, 0.4))
    every, used = reaction_times(sent, FRAMES)
    assert every == pytest.approx([0.02, 0.23, 0.13, 0.03])
    assert used == pytest.approx([0.02, 0.03])


def test_frames_between_two_spells_of_the_policy_do_not_count():
    sent = commands((0.01, 0.0), (0.11, 0.1)) + commands((0.41, 0.4), (0.52, 0.5), spell='next')
    assert reaction_times(sent, FRAMES)[0] == pytest.approx([0.01, 0.02])


def test_a_loop_that_never_takes_a_new_frame_gets_no_figure():
    with pytest.raises(HivlaError, match='No command rested on a new frame'):
        reaction_figures(commands((0.01, 0.0), (0.6, 0.0)), FRAMES)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 18)), st.floats(-1e-4, 1e-4))
def test_dropping_frames_never_improves_any_frames_time(dropped, stamp_error):
    frames = np.arange(20) / 30
    pairs = [(at + 0.005, at + stamp_error) for at in frames]
    kept = [pair for index, pair in enumerate(pairs) if index not in dropped]
    whole, fewer = (reaction_times(commands(*sent), {'top': frames}) for sent in (pairs, kept))
    assert len(fewer[0]) == 19 and len(fewer[1]) == 19 - len(dropped)
    assert (np.array(fewer[0]) >= whole[0]).all() and whole[0] == pytest.approx([0.005] * 19)


def test_a_command_rests_on_the_chunk_that_its_target_names_and_not_on_a_later_one():
    seen = [Sighting(tag='e/1', observed_at=at, captured={'top': at - 0.01}) for at in (1.0, 1.02)]
    # At rest; then the first chunk, twice; then the second; then one that was not told of.
    targets = [(0.998, None), (1.018, 1.0), (1.038, 1.0), (1.058, 1.0201), (1.078, 1.06)]
    found = trace([0.98, 1.0, 1.02, 1.04, 1.06, 1.08], targets, seen)
    assert [command.sent_at for command in found] == [1.02, 1.04, 1.06]
    assert [command.captured['top'] for command in found] == pytest.approx([0.99, 0.99, 1.01])


def test_each_target_that_is_missed_is_named():
    def side(p50, p99, cpu):
        return {'reaction_ms': {'p50': p50, 'p99': p99}, 'cpu_percent': {'all': cpu}}

    assert compare(side(10, 20, 15), side(30, 60, 30))['shortfalls'] == []
    found = compare(side(10, 20, 15), side(29, 80, 29))
    assert (found['speedup'], found['speedup_p99']) == (2.9, 4.0)
    assert found['shortfalls'] == ['under 3 times sooner at p50', 'over half the CPU']
    faulty = side(10, 20, 15) | {'faults': ['A joint is blocked.']}
    assert compare(faulty, side(30, 60, 30))['shortfalls'] == ['the gate faulted']


def test_a_slower_pace_saves_only_the_policys_share_of_the_cpu():
    flat_out = {'frames': 300, 'frames_used': 40, 'cpu_percent': {'inference': 180, 'all': 200}}
    assert reaction.rate_within(flat_out, 200) == pytest.approx(4)
    assert reaction.rate_within(flat_out, 110) == pytest.approx(2)


def test_the_cpu_meter_counts_a_process_with_its_children():
    busy = 'import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True); input()'
    meter = reaction.CpuMeter({'test': os.getpid()})
    with subprocess.Popen([sys.executable, '-c', busy], stdin=-1, stdout=-1) as child:
        child.stdout.readline()
        used = meter.percent()['test'] / 100 * (time.monotonic() - meter._began)
        child.communicate(b'\n')
    assert used > 0.25


def test_the_cpu_meter_counts_only_what_is_used_after_it_is_made(monkeypatch):
    monkeypatch.setattr(reaction, 'time', SimpleNamespace(monotonic=iter([5.0, 6.0]).__next__))
    meter, began = reaction.CpuMeter({'test': os.getpid()}), time.process_time()
    while time.process_time() < began + 0.1:
        pass
    found, used = meter.percent(), time.process_time() - began
    assert found['test'] == found['all'] == pytest.approx(100 * used, abs=5)


def test_the_baseline_has_no_profile_and_stays_on_this_machine(monkeypatch):
    opening = ('FASTDDS_DEFAULT_PROFILES_FILE', 'ROS_STATIC_PEERS', 'ROS_DISCOVERY_SERVER')
    for key in (*opening, 'ROS_AUTOMATIC_DISCOVERY_RANGE', 'ROS_LOCALHOST_ONLY'):
        monkeypatch.setenv(key, 'anything')
    found = middleware.stock_environment()
    assert not found.keys() & opening
    assert found['ROS_AUTOMATIC_DISCOVERY_RANGE'] == 'LOCALHOST'
    assert found['ROS_LOCALHOST_ONLY'] == '1'
