"""What goes wrong on real rigs, and the tests that show each to be handled.

A test is named by its file and the start of its name. Those with no file are in this one.

Motion
  A policy takes 200 ms, and its chunks disagree
      nodes/test_execution.py a_policy_that_takes_200_ms
  The delay exceeds the horizon, also with actions as offsets
      nodes/test_execution.py a_delay_past_the_horizon
      offsets_are_anchored_once
  A stop comes with a request in flight
      nodes/test_execution.py a_reply_in_flight_at_a_stop
      control/test_execution.py a_new_subgoal_drops_the_reply_in_flight
  A takeover begins with the leaders far away
      control/test_arms.py a_takeover_brings_the_leaders
      nodes/test_faults.py a_takeover_has_no_jump_is_marked
  The first action is 1.5 rad from the arm
      nodes/test_faults.py a_bad_chunk_moves_nothing
Arms
  Ctrl-C, a second one, SIGTERM or an exception comes with the arms raised
      cli/test_rig_commands.py signals_while_parking_leave_the_arms_holding
      cli/test_run.py an_interrupted_run
      nodes/test_faults.py a_killed_gate_leaves_the_arms_holding
      hardware/test_interbotix.py trap_3_if_parking_fails
  A joint stops following; a gripper stalls on what it holds
      nodes/test_faults.py a_servo_that_shuts_down_is_named
      nodes/test_faults.py a_grasp_raises_no_alarm
Timing
  One of four cameras blocks for 100 ms during teleop
      a_camera_that_blocks_in_teleop
  A recording runs below its declared rate, or commands at twice it
      the_stored_duration_follows_the_clock
Cameras
  A camera times out, never stops, and comes back
      hardware/test_realsense.py a_camera_times_out_never_stops
      nodes/test_camera.py a_lost_camera_holds_the_arms
  A camera stops, never starts, or sends an empty JPEG
      nodes/test_faults.py a_stalled_camera_is_a_fault
      nodes/test_camera.py a_serial_camera_is_awaited
      hardware/test_camera_decoding.py a_bad_compressed_picture_is_refused
  Red is sent as rgb8, bgr8 and JPEG through recording, export and inference
      red_reaches_the_policy_as_red
      data/test_hdf5.py hints_override_what_is_assumed
      data/test_command.py a_review_shows_true_colours
ROS 2
  Four raw 640x480 streams at 30 Hz
      four_raw_streams_show_sent_against_received
      nodes/test_bench_loop.py the_loop_benchmark_sees_ticks_and_every_camera
  NumPy 2 stands beside a cv_bridge built for NumPy 1
      hardware/test_camera_decoding.py trap_20_no_cv_bridge_is_needed
Units
  A checkpoint's gripper range is not the rig's
      policy/test_engines.py a_policy_from_a_rig_with_other_end_stops
      policy/test_grippers.py each_conversion_has_its_inverse
  One arm never moves in the demonstrations
      learning/test_training.py a_joint_that_never_moved_stays_put
  Action statistics are absent, under a prefix, or of the wrong length
      policy/test_checkpoints.py wrong_statistics_are_refused
Datasets
  The fourth episode meets Ctrl-C, a lost camera or a kill
      nodes/test_recorder.py teleop_is_recorded_by_pedal_through_kills
      data/recording/test_recovery.py a_hundred_kills
  Ten episodes of 15 s follow back to back
      ten_episodes_back_to_back
      data/recording/test_recorder.py a_stalled_disk_holds_nothing_up
  Recording is run from a terminal with no display
      cli/test_record.py a_person_records_from_the_keyboard
      cli/test_console.py each_recording_control_has_a_key
  An HDF5 episode has three cameras and a base action
      an_hdf5_episode_keeps_its_own_cameras
TensorRT
  An engine runs, and differs from its source
      a_tensorrt_engine_that_differs
  One chunk holds NaN or infinity
      control/test_execution.py a_chunk_with_one_bad_value_is_rejected_whole
Planner
  A reply is fenced, in prose, unquoted, cut short, empty or never comes
      agent/test_server_models.py unambiguous_replies_are_accepted
      agent/test_server_models.py unclear_reply_is_logged
      agent/test_server_models.py deadline_ends_a_reply_that_trickles
"""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
import scripted_rig
from scripted_policy import ScriptedPolicy
from scripted_rig import ScriptedRig, check_rows, seconds
from small_checkpoints import STORED, settings_for, small_rig

from hivla_ros.agent.policy_probe import Probe
from hivla_ros.agent.policy_runner import PolicyRunner
from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.events import Subgoal
from hivla_ros.contract.settings import PRETRAINED, make_settings
from hivla_ros.control.controller import Target
from hivla_ros.control.execution_choice import Traits
from hivla_ros.control.gate import Gate
from hivla_ros.control.teleop import Teleop
from hivla_ros.data.datasets import open_dataset
from hivla_ros.data.exporting import export
from hivla_ros.data.recording import cdr, jpeg
from hivla_ros.data.recording.layout import COMMANDS, STATES
from hivla_ros.data.recording.parts import read_parts
from hivla_ros.hardware.camera_decoding import decode_compressed, decode_raw
from hivla_ros.learning.exporting import Request, export_foreign
from hivla_ros.policy.engines import load_policy, onnxruntime_engine, tensorrt_engine
from hivla_ros.policy.foreign.binding import Foreign
from hivla_ros.policy.interface import Observation
from hivla_ros.rig.files import load_rig

TWIN = load_rig()
SMALL = {'width': 96, 'height': 64}
FOUR_CAMERAS = TWIN.model_copy(
    update={'cameras': {name: c.model_copy(update=SMALL) for name, c in TWIN.cameras.items()}}
)
RED = np.full((480, 640, 3), (255, 0, 0), np.uint8)


def test_each_row_names_tests_that_exist():
    rows = re.findall(r'(?m)^  (\S.*)\n((?:      .*\n)*)', __doc__)
    assert len(rows) == 24
    for row, tests in rows:
        assert tests, row
        for *file, start in map(str.split, tests.splitlines()):
            source = Path(__file__).parent.joinpath(*file or [Path(__file__).name]).read_text()
            assert f'\ndef test_{start}' in source, (row, start)


def test_offsets_are_anchored_once_to_their_observation_when_the_delay_exceeds_the_horizon():
    policy = ScriptedPolicy(steps=16, rate=30, reach=0.1)
    runner = PolicyRunner(policy, Probe({'a': Traits(30, 0.5, 0.8)}, 1), make_settings())
    assert runner.status.method == 'stop_and_go' and 'exceeds the horizon' in runner.status.reason
    runner.follow(Subgoal(epoch='e', id=1, command='a'))
    pose, now = TWIN.start_pose, 0.0
    for _ in range(3):
        observed, call = pose[0], runner.begin({}, pose, now)
        result = runner.infer(call)
        pose = pose + 0.03  # The arm sags while the policy thinks, and no new request begins.
        assert runner.begin({}, pose, now + 0.4) is None
        chunk = runner.finish(result, now + 0.8)
        played = chunk.ahead(now + 0.8, 30)[:, 0]
        assert played == pytest.approx(observed + np.linspace(0, 0.1, 16), abs=1e-6)
        assert not runner.is_due(chunk.ends_at)
        pose, now = chunk.rows[-1], chunk.ends_at + 0.11


class Teleoperated(ScriptedRig):
    """Its commands are those that the real gate lets through, as it watches the real cameras."""

    def __init__(self, folder):
        self.keeper = Gate(TWIN, make_settings().gate, list(TWIN.cameras))
        self.keeper.measure(TWIN.start_pose, 0.0)
        self.epoch = self.keeper.acquire(0.0, 'teleop')[1]
        self.teleop = Teleop(TWIN, TWIN.start_pose, TWIN.start_pose, 0.0)
        super().__init__(folder, FOUR_CAMERAS)

    def _joints(self, topic, at, offset):
        now, pose = seconds(at), self.keeper.goal
        if topic == STATES:
            self.keeper.measure(pose, now)
        else:
            self.keeper.watch(now)
            leaders = TWIN.start_pose + 0.1 * now * np.eye(14)[0]
            pose = self.keeper.submit(
                Target(self.epoch, now, self.teleop.target(leaders, now)), now
            )
        if pose is not None:
            self.sample(topic, at, cdr.write_joints(at, cdr.Joints(TWIN.joints, pose)))

    def _pictures(self, at):
        super()._pictures(at)
        for name in set(TWIN.cameras) - self.silent:
            self.keeper.saw_picture(name, seconds(at))


@pytest.mark.parametrize('blocked', [0.1, 0.5])
def test_a_camera_that_blocks_in_teleop_costs_no_command_and_is_reported(tmp_path, blocked):
    rig = Teleoperated(tmp_path)
    rig.control('start')
    for silent, duration in [((), 0.6), (['cam_low'], blocked), ((), 0.6)]:
        rig.silent = set(silent)
        rig.run(duration)
    assert rig.control('keep')[0] and rig.keeper.state == 'teleop'
    streams = read_parts(rig.folder.place(0, 'kept')).summary.quality.streams
    assert (streams[COMMANDS].rate, streams[COMMANDS].longest_gap) == (50, 0.02)
    assert {name: stream.gaps for name, stream in streams.items() if stream.gaps} == {'cam_low': 1}
    assert streams['cam_low'].rate < streams['cam_high'].rate == 30
    (episode,) = open_dataset(tmp_path)
    assert f'cam_low has gaps of up to {blocked + 1 / 30:.2f} s.' in episode.warnings
    assert np.diff(episode.actions[:, 0]) == pytest.approx(0.1 * topics.TICK, abs=1e-4)


@pytest.mark.parametrize(('rate', 'flag'), [(35, 'ran at 35.0 Hz'), (100, 'far above 50 Hz')])
def test_the_stored_duration_follows_the_clock_whatever_the_rate(tmp_path, rate, flag):
    rig = ScriptedRig(tmp_path)
    rig.silent = {COMMANDS}
    rig.control('start')
    began = rig.now
    for index in range(1, 2 * rate + 1):
        at = began + index * cdr.GIGA // rate
        while rig.now < at:
            rig.run(topics.TICK)
        command = cdr.Joints(TWIN.joints, np.full(14, seconds(at)))
        rig.sample(COMMANDS, at, cdr.write_joints(at, command))
    assert rig.control('keep')[0]
    (episode,) = open_dataset(tmp_path)
    assert len(episode) / episode.rate == pytest.approx(2, abs=0.05)
    assert np.abs(episode.actions - episode.states).max() < 1 / rate + 0.001
    assert flag in ' '.join(episode.warnings)


class FullSize(ScriptedRig):
    """Four red raw streams, two of them in bgr8."""

    def _pictures(self, at):
        for index, name in enumerate(TWIN.cameras):
            pixels, encoding = (RED[..., ::-1], 'bgr8') if index % 2 else (RED, 'rgb8')
            if not (name in self.lossy and self.frame % 5 == 0):
                image = cdr.write_image(at, name, pixels, encoding)
                self.sample(topics.IMAGE.of(name).name, at, image)
            self.sample(topics.CAMERA_INFO.of(name).name, at, scripted_rig.blank_camera_info(at))


def test_four_raw_streams_show_sent_against_received_and_warn_on_loss(tmp_path):
    rig = FullSize(tmp_path, TWIN)
    rig.control('start')
    rig.run(0.2)
    assert not rig.status.warnings
    rig.lossy = {'cam_low'}
    rig.run(0.4)
    told = {'cam_low lost 2 of its samples.', 'cam_low: 18 sent, 16 received.'}
    assert set(rig.status.warnings) == told
    assert rig.control('keep')[0] and set(rig.status.warnings) == told
    streams = read_parts(rig.folder.place(0, 'kept')).summary.quality.streams
    counts = {name: (streams[name].count, streams[name].dropped) for name in TWIN.cameras}
    assert counts == dict.fromkeys(TWIN.cameras, (18, 0)) | {'cam_low': (16, 2)}


def test_red_reaches_the_policy_as_red_live_and_through_a_recording_and_its_export(
    tmp_path, monkeypatch
):
    views, open_engine = [], onnxruntime_engine.open_engine

    def spied(*where):
        engine = open_engine(*where)
        return lambda inputs: views.append(inputs['views']) or engine(inputs)

    monkeypatch.setattr(onnxruntime_engine, 'open_engine', spied)
    policy = load_policy(PRETRAINED / 'policy', 'onnxruntime')
    live = [
        decode_raw(RED.tobytes(), 'rgb8', 640, 480, 1920, False),
        decode_raw(RED[..., ::-1].tobytes(), 'bgr8', 640, 480, 1920, False),
        decode_compressed(jpeg.encode(RED, 90), 'jpeg', TWIN.cameras['cam_high']),
    ]
    FullSize(tmp_path / 'recorded', TWIN).record(0.1)
    export(open_dataset(tmp_path / 'recorded'), tmp_path / 'exported')
    stored = [next(open_dataset(tmp_path / name)[0].frames()) for name in ('recorded', 'exported')]
    for images in (*(dict.fromkeys(TWIN.cameras, picture) for picture in live), *stored):
        views.clear()
        policy.infer(Observation(images, TWIN.start_pose, 'put the red cube in the red cup'))
        assert np.abs(views[0].astype(int) - (255, 0, 0)).max() < 8


def test_ten_episodes_back_to_back_lose_no_tick_and_the_backlog_stays_small(tmp_path):
    rig, backlogs = ScriptedRig(tmp_path, FOUR_CAMERAS), []
    for _ in range(10):
        # No time passes between two episodes, and the last one need not be on the disk yet.
        assert rig.recorder.control('start', rig.now)[0]
        for _ in range(15):
            rig.run(1)
            backlogs.append(rig.status.backlog_bytes)
            rig.drain()
        assert rig.recorder.control('keep', rig.now)[0]
    assert len(rig.files()) == rig.status.kept == 10 and not rig.status.backlog_bytes
    assert 0 < max(backlogs) < rig.folder.place(0, 'kept').stat().st_size / 5
    episodes = open_dataset(tmp_path)
    assert not any(episode.warnings for episode in episodes)
    assert all(len(episode) >= 15 * 50 - 2 and len(episode.cameras) == 4 for episode in episodes)
    times = np.concatenate([episode.actions[:, 0] for episode in episodes])
    assert 0 < np.diff(times).min() <= np.diff(times).max() < 3.5 * topics.TICK
    check_rows(episodes[1])


def test_an_hdf5_episode_keeps_its_own_cameras_and_its_base_action(tmp_path):
    cameras, base = ['cam_high', 'cam_left_wrist', 'cam_right_wrist'], np.arange(8.0).reshape(4, 2)
    with h5py.File(tmp_path / 'episode_0.hdf5', 'w') as file:
        file.attrs['sim'] = False
        file['action'] = file['observations/qpos'] = np.full((4, 14), 0.5)
        file['base_action'] = base
        for name in cameras:
            file[f'observations/images/{name}'] = np.zeros((4, 8, 8, 3), np.uint8)
    (episode,) = open_dataset(tmp_path)
    assert list(episode.cameras) == cameras and (episode.extras['base_action'] == base).all()


@pytest.mark.parametrize('error', [0.5, np.nan])
def test_a_tensorrt_engine_that_differs_is_refused_by_joint_and_never_armed(
    tmp_path, monkeypatch, error
):
    """ONNX Runtime stands in for the GPU, and gets one joint wrong."""

    def open_graph(*where):
        graph, wrong = onnxruntime_engine.open_graph(*where), np.zeros(14, np.float32)
        wrong[1] = error
        return lambda inputs: {
            name: values + wrong if name in ('chunk', 'actions') else values
            for name, values in graph(inputs).items()
        }

    monkeypatch.setattr(tensorrt_engine, 'why_unavailable', lambda: None)
    monkeypatch.setattr(tensorrt_engine, 'open_graph', open_graph)
    settings = settings_for(STORED / 'act/exported')
    settings = make_settings(settings.model_dump(), {'controller.engine': 'tensorrt'})
    foreign = Foreign(settings.policy, settings.foreign, {})
    request = Request('fp32', 0.01)
    with pytest.raises(HivlaError, match=r'0.01 rad \(left_shoulder (\d\.\d{4}|nan)\)'):
        export_foreign(foreign, foreign.fit(small_rig()).radians, settings, request, tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(
        BadInputError, match=f'On tensorrt.*differs from its samples by {error:.4f}'
    ):
        load_policy(PRETRAINED / 'policy', 'tensorrt')
