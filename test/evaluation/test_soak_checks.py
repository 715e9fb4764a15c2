"""Each of the soak's checks can fail, and its faults are what they claim to be."""

import itertools
import os
import random
import subprocess
import sys
import time

import numpy as np
import pytest
from scripted_rig import ScriptedRig

from hivla_ros.contract.events import GateStatus
from hivla_ros.contract.settings import GateSettings
from hivla_ros.contract.topics import TICK
from hivla_ros.evaluation.soak import disk
from hivla_ros.evaluation.soak.footprints import Footprints
from hivla_ros.evaluation.soak.motors import MotorAudit
from hivla_ros.evaluation.soak.plan import deal
from hivla_ros.evaluation.soak.shifted_clock import ShiftedClock
from hivla_ros.rig.files import load_rig

RIG = load_rig()
START, WAIST = RIG.start_pose[:6], np.eye(6)[0]
FAULT = GateStatus(state='fault', reason='A camera is lost.', epoch='e', latched=True)


def audited(path, period=TICK, audit=None):
    audit = audit or MotorAudit(RIG, GateSettings())
    for index, angles in enumerate(path):
        audit.command_arm('right', 10 + index * period, angles)
    return set(audit.broken)


@pytest.mark.parametrize(
    ('path', 'period', 'broken'),
    [
        ([START + 2.0 * TICK * n * WAIST for n in range(20)], TICK, set()),
        ([START + 2.2 * TICK * n * WAIST for n in range(30)], TICK, {'speed'}),
        ([START + 0.03 * n * WAIST for n in range(20)], TICK / 4, {'speed'}),
        ([START, START + 0.2 * WAIST], 60, {'speed'}),
        ([START + 0.04 * n * WAIST for n in range(82)], TICK, {'range'}),
        ([START * np.nan], TICK, {'range'}),
        (np.linspace(START, [0, 0.7, 0.3, 0, 0.5, 0], 100), TICK, {'clearance'}),
    ],
)
def test_a_broken_limit_is_seen_in_the_commands_alone(path, period, broken):
    assert audited(path, period) == broken


def test_a_leap_to_where_the_arm_stands_is_no_leap():
    audit = MotorAudit(RIG, GateSettings())
    audit.measure('right', RIG.start_pose[7:] + np.eye(7)[0])
    assert not audited([START + WAIST], audit=audit) and audited([START], audit=audit)


@pytest.mark.parametrize('is_resumed', [True, False])
def test_only_resume_ends_a_hold_even_if_a_new_gate_has_forgotten_it(is_resumed):
    audit = MotorAudit(RIG, GateSettings())
    audit.hear_gate(1, FAULT)
    audit.hear_gate(2, FAULT.model_copy(update={'state': 'holding', 'latched': False}))
    if is_resumed:
        audit.resume(4)
        audit.hear_gate(3, FAULT)
    assert audited([START], audit=audit) == (set() if is_resumed else {'hold'})


def test_a_command_from_before_a_fault_may_be_delivered_after_it():
    audit = MotorAudit(RIG, GateSettings())
    audit.hear_gate(10.01, FAULT)
    assert not audited([START], audit=audit) and audited([START] * 2, audit=audit) == {'hold'}


@pytest.mark.parametrize('harm', [None, 'removed', 'changed', 'damaged at once', 'never placed'])
def test_a_lost_episode_is_seen_on_the_disk(tmp_path, harm):
    rig, audit = ScriptedRig(tmp_path), disk.DiskAudit(tmp_path)
    rig.record(0.3)
    audit.hear(rig.status)
    path = rig.folder.place(0, 'kept')
    if harm in ('removed', 'changed'):
        audit.look()
    if harm in ('changed', 'damaged at once'):
        path.write_bytes(path.read_bytes().replace(b'JFIF', b'JFIG', 1))
    elif harm:
        path.rename(rig.folder.place(0))
    audit.conclude()
    assert len(audit.lost) == bool(harm) and audit.episodes['kept'] == (not harm)


def test_old_episodes_are_checked_and_removed_so_that_an_hour_fills_no_disk(tmp_path, monkeypatch):
    rig, audit = ScriptedRig(tmp_path), disk.DiskAudit(tmp_path)
    for _ in range(4):
        rig.record(0.2)
        monkeypatch.setattr(disk, '_MAX_BYTES', 1.5 * max(map(os.path.getsize, tmp_path.iterdir())))
        audit.hear(rig.status)
        audit.look()
    audit.conclude()
    assert rig.files() == ['episode_000003.mcap'] and (audit.episodes['kept'], audit.lost) == (
        4,
        [],
    )


@pytest.mark.parametrize('leak', [None, 'memory_mb', 'handles'])
def test_a_leak_is_told_from_work_in_hand_and_from_a_queue_that_fills_once(leak):
    script = (
        'import os, sys\nkept, seen = [], 0\nfor line in sys.stdin:\n'
        '    work = b"x" * 34_000_000 * int(line)\n'
        f'    kept += [b"x" * 3_000_000] * {leak == "memory_mb"}\n'
        f'    kept += [os.dup(0)] if {leak == "handles"} else []\n'
        '    seen += 1\n'
        '    kept += [b"x" * 34_000_000] if seen == 12 else []\n'
        '    print(flush=True)'
    )
    footprints, pipes = Footprints(), {'stdin': subprocess.PIPE, 'stdout': subprocess.PIPE}
    with subprocess.Popen([sys.executable, '-S', '-c', script], text=True, **pipes) as node:
        for index in range(19):
            print(int(index % 3 == 0), file=node.stdin, flush=True)
            node.stdout.readline()
            footprints.sample({'node': node.pid})
    assert [line.split()[-1] for line in footprints.leaks()] == [f'{leak}.'] * bool(leak)
    assert footprints.growth()['node']['over_s'] == 30


@pytest.mark.parametrize('tasks', [1, 500])
def test_the_seed_gives_every_fault_to_every_node_and_kills_only_early(tasks):
    def dealt(seed):
        clock, nodes = itertools.count(1), ['arms', 'planner', 'recorder']
        return list(deal(random.Random(seed), nodes, ['cam'], lambda: next(clock) / tasks))

    plan = dealt(1)
    assert plan == dealt(1) != dealt(2) and 0.7 * tasks < len(plan) < tasks + 20
    blows = [blow for task in plan for blow in task]
    assert len({blow.kind for blow in blows}) == 8
    for kind in ('kill', 'freeze'):
        assert len({blow.target for blow in blows if blow.kind == kind}) == 3
    assert all(task[0].kind not in ('kill', 'hang') for task in plan[len(plan) // 2 :])


def test_the_clock_steps_for_our_children_alone(tmp_path):
    clock = ShiftedClock(tmp_path / 'clock')
    script = 'import time; before = time.time(); print(flush=True); input(); '
    script += 'print(time.time_ns() / 1e9 - before)'
    pipes = {'stdin': subprocess.PIPE, 'stdout': subprocess.PIPE}
    command, before = [sys.executable, '-c', script], time.time()
    with subprocess.Popen(command, env=os.environ | clock.environment, **pipes) as child:
        child.stdout.readline()
        clock.step(-3600)
        assert float(child.communicate(b'\n')[0]) == pytest.approx(-3600, abs=200)
    assert time.time() >= before
