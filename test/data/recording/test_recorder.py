import threading

import numpy as np
import pytest
from scripted_rig import RIG, ScriptedRig, check_rows, picture, settings_for

from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import Subgoal, TaskStatus, Verdict
from hivla_ros.data.inspection import find_warnings
from hivla_ros.data.recording import cdr, layout, recorder
from hivla_ros.data.recording.clock import SteadyClock
from hivla_ros.data.recording.folder import check_folder
from hivla_ros.data.recording.parts import read_parts
from hivla_ros.data.recording.reader import read_recording
from hivla_ros.rig.description import Gripper


def runs(labels):
    return [label for row, label in enumerate(labels) if not row or label != labels[row - 1]]


def test_fifty_demonstrations_need_only_the_grippers_and_a_pedal(tmp_path):
    rig = ScriptedRig(tmp_path, subtasks='reach; lift')
    rig.grippers = [0, 0]
    rig.set_gate(state='teleop')
    for number in range(50):
        rig.run(0.2)
        assert (rig.status.episode, rig.status.subtask) == (number, 'reach')
        assert rig.control('next_subtask')[0] and not rig.control('next_subtask')[0]
        rig.run(0.1)
        assert rig.control('start_or_keep')[0] and rig.status.kept == number + 1
        rig.grippers = [0.8, 0]
        rig.run(0.04)
        rig.grippers = [0, 0]
        rig.run(1)
    episodes = read_recording(tmp_path)
    assert len(episodes) == 50
    assert all(runs(e.tasks) == ['reach', 'lift'] and e.by_human.all() for e in episodes)


def test_a_grasp_a_brief_squeeze_or_one_gripper_starts_nothing(tmp_path):
    rig = ScriptedRig(tmp_path)
    rig.set_gate(state='teleop')
    rig.grippers = [0, 0]
    rig.run(0.3)
    rig.control('keep')
    for grippers, duration in [([0, 0], 2), ([0.8, 0], 2), ([0, 0], 0.9), ([0.3, 0], 0.5)]:
        rig.grippers = grippers
        rig.run(duration)
        assert rig.status.state == 'idle'


def test_automatic_starts_can_be_turned_off(tmp_path):
    rig = ScriptedRig(tmp_path, auto_start=False)
    rig.set_gate(state='teleop')
    rig.run(0.2)
    rig.grippers = [0, 0]
    rig.run(1.5)
    assert rig.status.state == 'idle' and rig.record(0.2)[0]


def test_controls_are_answered_and_nothing_is_deleted(tmp_path):
    rig = ScriptedRig(tmp_path)
    for control in ('keep', 'discard', 'redo', 'next_subtask'):
        said = rig.status.message_id
        assert rig.control(control) == (False, rig.status.message) and rig.status.message_id > said
    assert rig.record(0.3, 'discard')[0] and rig.record(0.3, 'redo')[0]
    assert not rig.control('start')[0]
    rig.run(0.3)
    assert rig.control('keep')[0] and not rig.control('discard')[0]
    assert rig.record(0, 'keep') == (
        False,
        'Episode 3 (0.0 s) is discarded. It holds no whole frame.',
    )
    assert rig.record(0.3, 'quit')[0] and rig.status.state == 'quit'
    assert not rig.control('start')[0]
    assert rig.files() == [
        *(f'discarded/episode_00000{number}.mcap' for number in (0, 1, 3)),
        'episode_000002.mcap',
        'unreviewed/episode_000004.mcap',
    ]


def test_topics_name_the_task_and_the_next_subtask(tmp_path):
    rig = ScriptedRig(tmp_path, task='', max_seconds=1)
    rig.say(topics.RECORDER_SUBTASK, 'open the lid')
    rig.control('start')
    assert 'no task' in rig.status.warnings[0]
    rig.say(topics.RECORDER_TASK, 'make\n tea')
    rig.say(topics.RECORDER_TASK, 'x' * 501)
    assert 'ignored' in rig.status.message
    rig.say(topics.STATUS, '{"not": "a status"}')
    rig.run(0.3)
    rig.say(topics.RECORDER_SUBTASK, 'pour')
    rig.control('next_subtask')
    rig.run(0.3)
    rig.control('next_subtask')
    rig.run(0.5)
    assert rig.files() == ['episode_000000.mcap']
    (episode,) = read_recording(tmp_path)
    assert (episode.task, runs(episode.subtasks)) == (
        'make tea',
        ['open the lid', 'pour', 'subtask 3'],
    )
    assert runs(episode.tasks) == ['open the lid', 'pour', 'make tea']


def test_an_episode_has_its_own_tasks_last_verdict_and_no_others_outcome(tmp_path):
    rig = ScriptedRig(tmp_path)
    rig.say(topics.TASK_STATUS, TaskStatus(id=1, task='clear up', state='planning'))
    rig.run(0.3)
    in_one_tick = {
        topics.VERDICT: Verdict(epoch='the last verdict', subgoal=1, answer='no', probability=0),
        topics.TASK_STATUS: TaskStatus(id=1, state='finished', outcome='failed'),
    }
    for topic in filter(in_one_tick.get, layout.EVENTS):
        rig.say(topic, in_one_tick[topic])
    assert rig.record(0.3)[0]
    assert b'the last verdict' in rig.folder.place(0, 'kept').read_bytes()
    outcomes = [read_parts(tmp_path / name).summary.outcome for name in rig.files()]
    assert outcomes == ['failed', None]


def test_each_task_is_kept_with_its_outcome_subgoals_and_takeover(tmp_path):
    rig = ScriptedRig(tmp_path)
    rig.say(topics.TASK_STATUS, TaskStatus())
    rig.set_gate(state='teleop')
    rig.run(0.2)
    assert rig.status.state == 'idle'
    for number, outcome in enumerate(['done', 'failed'], 1):
        rig.set_gate(state='running')
        rig.say(topics.TASK_STATUS, TaskStatus(id=number, task='clear up', state='planning'))
        for index, command in enumerate([None, 'red in blue', None, 'green in blue']):
            rig.say(topics.SUBGOAL, Subgoal(epoch='e', id=index, command=command))
            rig.run(0.2)
        rig.say(topics.TASK_STATUS, TaskStatus(id=number, task='clear up', state='paused'))
        for state in ('parking', 'teleop', 'running'):
            rig.set_gate(state=state)
            rig.run(0.2)
        rig.say(topics.SUBGOAL, Subgoal(epoch='', id=9, command=None))
        rig.say(topics.TASK_STATUS, TaskStatus(id=number, state='finished', outcome=outcome))
        rig.run(0.2)
    assert len(rig.files()) == 2
    done, failed = read_recording(tmp_path)
    assert runs(failed.tasks) == ['clear up', 'red in blue', 'green in blue']
    assert runs(list(failed.by_human)) == [False, True, False] and failed.by_human.sum() == 10
    assert not done.warnings and 'failed' in failed.warnings[0]


def test_events_stored_without_legs_rulings_or_a_question_still_label_an_episode(tmp_path):
    rig = ScriptedRig(tmp_path)
    task = '{"id":1,"task":"tidy","reason":"","commands":["lift"],'
    rig.say(topics.TASK_STATUS, task + '"state":"executing","outcome":null,"results":[]}')
    rig.say(topics.SUBGOAL, '{"epoch":"e","id":1,"command":"lift"}')
    rig.run(0.3)
    rig.say(topics.TASK_STATUS, task + '"state":"finished","outcome":"done","results":[true]}')
    [name], [episode] = rig.files(), read_recording(tmp_path)
    assert (read_parts(tmp_path / name).summary.outcome, runs(episode.tasks)) == ('done', ['lift'])


def test_the_quality_record_tells_what_went_wrong(tmp_path):
    real = {name: c.model_copy(update={'topic': f'/{name}'}) for name, c in RIG.cameras.items()}
    rig = ScriptedRig(tmp_path, RIG.model_copy(update={'cameras': real}))
    rig.lossy, rig.frozen = {'cam_high'}, {'cam_low'}
    rig.control('start')
    rig.run(1)
    rig.silent = {'joint_states'}
    rig.set_gate(limited=('left_elbow',))
    rig.run(0.5)
    rig.silent = set()
    rig.run(0.5)
    live = rig.status.warnings
    rig.control('keep')
    quality = read_parts(rig.folder.place(0, 'kept')).summary.quality
    joints, high, low = (quality.streams[name] for name in ('joint_states', 'cam_high', 'cam_low'))
    assert (joints.gaps, joints.longest_gap, round(joints.rate)) == (1, 0.52, 37)
    assert (high.dropped, high.repeated, low.dropped, low.repeated) == (6, 0, 0, 59)
    assert quality.clamped == {'left_elbow': 11}
    (episode,) = read_recording(tmp_path)
    assert len(episode) >= 98, 'the stored duration follows the clock'
    told = ' '.join(find_warnings([episode], []))
    for shared in ('ran below 50 Hz', 'has gaps', 'lost samples', 'repeated pictures', 'a joint'):
        assert f'{shared}. In episode_000000 (' in told, (
            'episodes share a line, whatever the figure'
        )
    for words in ('ran at 37', 'gaps of up to 0.52', 'lost 6', 'repeated 59', 'left_elbow'):
        assert words in ' '.join(episode.warnings) and words in ' '.join(live)


@pytest.mark.parametrize('gate_notices', [True, False])
def test_a_lost_camera_sets_the_episode_aside_and_recording_resumes(tmp_path, gate_notices):
    rig = ScriptedRig(tmp_path)
    rig.record(0.5)
    first = rig.folder.place(0, 'kept').read_bytes()
    rig.control('start')
    rig.run(1)
    rig.silent = {'cam_low'}
    rig.run(0.3)
    if gate_notices:
        rig.set_gate(state='fault', latched=True, reason='cam_low has stopped.')
    rig.run(1)
    assert rig.status.state == 'idle' and 'cam_low' in rig.status.message
    accepted, why = rig.control('start')
    assert not accepted and 'cam_low' in why
    (cut,) = read_recording(tmp_path / 'unreviewed')
    check_rows(cut)
    assert len(cut) >= 48 and 'cam_low' in cut.warnings[0]
    rig.silent = set()
    rig.set_gate(state='holding', latched=False)
    rig.run(0.1)
    assert rig.control('keep')[0], 'the operator can keep it after all'
    assert rig.record(0.5)[0] and rig.status.kept == 3
    assert rig.folder.place(0, 'kept').read_bytes() == first


@pytest.mark.parametrize(
    ('pixels', 'encoding', 'ahead', 'cause'),
    [
        (picture(0)[:32], 'rgb8', 0, '96x32'),
        (picture(0), 'yuv422', 0, 'yuv422'),
        (picture(0), 'rgb8', 60, 'future'),
    ],
)
def test_unusable_pictures_are_named(tmp_path, pixels, encoding, ahead, cause):
    rig = ScriptedRig(tmp_path)
    rig.silent = {'cam_low'}
    rig.run(1)
    at = rig.now + ahead * cdr.GIGA
    rig.sample('cameras/cam_low/image_raw', at, cdr.write_image(at, '', pixels, encoding))
    accepted, why = rig.control('start')
    assert not accepted and 'cam_low' in why and cause in why


def test_a_state_that_is_not_finite_is_counted_and_left_out(tmp_path):
    rig = ScriptedRig(tmp_path)
    rig.control('start')
    rig.run(0.2)
    rig.sample(
        'joint_states', rig.now, cdr.write_joints(rig.now, cdr.Joints(RIG.joints, [np.nan] * 14))
    )
    rig.run(0.2)
    rig.control('keep')
    (episode,) = read_recording(tmp_path)
    check_rows(episode)
    assert episode.warnings == ['joint_states lost 1 of its samples.']


def test_a_stalled_disk_holds_nothing_up_and_the_backlog_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, 'MAX_BACKLOG_BYTES', 400_000)
    rig, disk = ScriptedRig(tmp_path), threading.Event()
    rig.store._writer.submit(disk.wait, 60)
    rig.control('start')
    rig.run(0.2)
    assert rig.recorder.control('keep', rig.now)[0] and rig.recorder.control('start', rig.now)[0]
    rig.run(1)
    assert rig.status.saving == 1 and 'behind' in rig.status.warnings[0]
    rig.run(4)
    assert 'too slow' in rig.status.message and 400_000 < rig.status.backlog_bytes < 410_000
    assert not rig.recorder.control('start', rig.now)[0]
    disk.set()
    assert rig.files() == ['episode_000000.mcap', 'unreviewed/episode_000001.mcap']
    check_rows(*read_recording(tmp_path / 'unreviewed'))
    assert rig.status.backlog_bytes == 0


def test_a_folder_takes_one_recorder_and_one_rig(tmp_path):
    rig, settings = ScriptedRig(tmp_path), settings_for(tmp_path)
    rig.record(0.2)
    rig.record(0.2, 'discard')
    with pytest.raises(BadInputError, match='Another recorder'):
        check_folder(settings, RIG)
    rig.folder.close()
    left = RIG.arms['left'].model_copy(update={'gripper': Gripper(closed=0, open=1)})
    for change, cause in [
        ({'hardware': True}, 'hardware was False'),
        ({'cameras': {'cam_high': RIG.cameras['cam_high']}}, 'cameras was'),
        ({'arms': RIG.arms | {'left': left}}, 'arms.left.gripper.closed was 0.6197'),
    ]:
        with pytest.raises(BadInputError, match=cause):
            check_folder(settings, RIG.model_copy(update=change))
    resumed = ScriptedRig(tmp_path)
    assert resumed.status.kept == 1 and 'Episode 2' in resumed.record(0.2)[1]


def test_bad_folders_and_settings_are_refused_and_nothing_is_made(tmp_path):
    for name in ('file', 'theirs/episode_0.hdf5', 'junk/episode_000000.mcap'):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('words')
    for folder, options, cause in [
        ('file/below', {}, 'not a folder'),
        ('theirs', {}, 'another format'),
        ('junk', {}, 'not an MCAP'),
        ('new', {'reserve_mb': 10**7}, 'Free some space'),
        ('new', {'pedal_keys': 'a=keep; a=stop'}, 'twice'),
        ('new', {'pedal_keys': 'a=kep'}, 'one of: start'),
        ('new', {'pedal_keys': 'foot=keep'}, 'no key'),
        ('new', {'subtasks': 'x' * 501}, '500'),
    ]:
        with pytest.raises(BadInputError, match=cause):
            check_folder(settings_for(tmp_path / folder, **options), RIG)
    check_folder(settings_for(tmp_path / 'new/deep'), RIG)
    assert not (tmp_path / 'new').exists()


def test_a_step_of_the_wall_clock_leaves_no_mark():
    second = cdr.GIGA
    clock = SteadyClock(wall=100 * second, monotonic=0)
    assert clock.now(101 * second, 2 * second) == 102 * second  # Held up between the readings.
    assert (
        clock.now(102 * second, 2 * second)
        == clock.of_stamp(102 * second, 102 * second)
        == 102 * second
    )
    for _ in range(3):
        now = clock.now(43 * second, 3 * second)
        assert now == clock.of_stamp(43 * second, now) == 103 * second
        assert clock.of_stamp(103 * second, now) == now, 'it was on its way at the step'
    assert clock.of_stamp(41 * second, now) == 101 * second, 'an old sample stays old'


@pytest.mark.parametrize('cause', ['a restart', 'a full disk', None])
def test_an_episode_that_misses_the_start_of_its_task_says_so(tmp_path, monkeypatch, cause):
    rig = ScriptedRig(tmp_path, reserve_mb=1)
    if cause != 'a restart':
        rig.say(topics.TASK_STATUS, TaskStatus(id=1, task='tidy', state='planning'))
    rig.say(topics.TASK_STATUS, TaskStatus(id=1, task='tidy', state='executing', commands=['lift']))
    if cause == 'a full disk':
        with monkeypatch.context() as full:
            full.setattr(rig.folder, 'free_bytes', int)
            rig.run(1.2)
    rig.run(0.3)
    rig.say(topics.TASK_STATUS, TaskStatus(id=1, state='finished', outcome='done'))
    assert rig.files() == ['episode_000000.mcap']
    (episode,) = read_recording(tmp_path)
    assert episode.warnings == ['It begins in the middle of its task.'] * bool(cause)


def test_a_recorder_that_starts_on_a_full_disk_waits_for_room(tmp_path):
    accepted, why = ScriptedRig(tmp_path, reserve_mb=10**7).control('start')
    assert not accepted and 'Free some space' in why
