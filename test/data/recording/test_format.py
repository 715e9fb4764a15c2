import dataclasses
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import Writer
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scripted_rig import EPOCH, FRAME, RIG, ScriptedRig, check_rows, frame_of, picture, seconds

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode
from hivla_ros.data.pictures import as_rgb
from hivla_ros.data.recording import cdr, layout
from hivla_ros.data.recording.importing import write_episode
from hivla_ros.data.recording.parts import read_header
from hivla_ros.data.recording.reader import read_recording

HUMBLE = get_typestore(Stores.ROS2_HUMBLE)


@pytest.fixture(scope='module')
def recorded(tmp_path_factory):
    rig = ScriptedRig(tmp_path_factory.mktemp('recorded'))
    rig.record(2)
    return rig.folder.place(0, 'kept')


def test_each_row_has_its_own_state_command_and_pictures(recorded):
    before = recorded.read_bytes()
    (episode,) = pickle.loads(pickle.dumps(read_recording(recorded.parent)))
    check_rows(episode)
    assert len(episode) >= 98 and episode.rate == 50 and not episode.warnings
    assert set(episode.tasks) == {'sort the cubes'} and episode.subtasks is None
    assert episode.simulated and episode.gripper_convention == 'servo_angle'
    assert episode.gripper_stops['left_gripper'] == RIG.arms['left'].gripper
    ages = np.arange(len(episode)) / 50 - episode.capture_times['cam_low']
    assert ages.min() > -1e-5 and ages.max() < 1 / 30
    assert read_header(recorded).rig == RIG.model_dump(mode='json')
    assert recorded.read_bytes() == before


def test_rosbags_reads_each_picture_at_its_time_and_in_its_colour(recorded):
    pictures, commands = 0, 0
    with AnyReader([recorded]) as bag:
        for connection, at, raw in bag.messages():
            message = bag.deserialize(raw, connection.msgtype)
            if connection.msgtype != 'std_msgs/msg/String':
                assert message.header.stamp.sec * cdr.GIGA + message.header.stamp.nanosec == at
            if connection.topic.endswith('image_raw/compressed'):
                assert frame_of(as_rgb(message.data.tobytes())) == (at - EPOCH) // FRAME
                pictures += 1
            elif connection.topic == '/hivla/joint_command':
                assert message.name == RIG.joints and message.position[3] == seconds(at) + 1
                commands += 1
    assert (pictures, commands) == (120, 100)


@pytest.mark.parametrize('kind', sorted(set(layout.Header.of(RIG).channels.values())))
def test_schemas_are_the_stock_ones(kind):
    name, definition = cdr.schema(kind)
    ours = get_typestore(Stores.EMPTY)
    ours.register(get_types_from_msg(definition.decode(), name))
    assert ours.hash_rihs01(name) == HUMBLE.hash_rihs01(name)


@given(st.lists(st.text(max_size=9), max_size=5), st.booleans(), st.booleans())
def test_joint_messages_agree_with_rosbags(names, has_efforts, little_endian):
    kind, values = 'sensor_msgs/msg/JointState', np.arange(len(names)) / 7
    ours = cdr.write_joints(
        EPOCH + 5, cdr.Joints(names, values, None, -values if has_efforts else None)
    )
    theirs = HUMBLE.deserialize_cdr(ours, kind)
    again = bytes(HUMBLE.serialize_cdr(theirs, kind, little_endian=little_endian))
    read = cdr.read_joints(again)
    assert cdr.stamp_of(again) == EPOCH + 5 and read.names == names
    assert (
        list(read.positions) == list(values) and list(read.efforts) == list(-values) * has_efforts
    )


def test_a_truncated_or_foreign_file_is_named_with_its_cause(recorded, tmp_path):
    whole, path = recorded.read_bytes(), tmp_path / 'episode_000000.mcap'
    foreign = Writer(str(path))
    foreign.start('ros2')
    foreign.finish()
    table = whole.index(b'application/x-safetensors') + 3000
    for content, cause in [
        (path.read_bytes(), 'not an episode'),
        (b'', 'is empty'),
        (b'hello, this is some text', 'not an MCAP'),
        (whole[:60], 'damaged'),
        (whole[: len(whole) // 2], 'truncated'),
        (whole.replace(b'version\1\0\0\0001', b'version\1\0\0\0002'), "version '2'"),
        (whole[:table] + b'wrong' + whole[table + 5 :], 'checksum'),
        (whole.replace(b'"rows":9', b'"rows":8').replace(b'"rows":1', b'"rows":2'), 'inconsistent'),
    ]:
        path.write_bytes(content)
        with pytest.raises(BadInputError, match=f'episode_000000.mcap.*{cause}'):
            read_recording(tmp_path)
        assert path.read_bytes() == content


def test_a_changed_byte_is_refused_or_changes_no_sample(recorded, tmp_path):
    whole, path, choose = recorded.read_bytes(), tmp_path / 'e.mcap', random.Random(0)
    (true,), refused = read_recording(recorded), 0
    pictures = list(true.pictures('cam_high'))
    for trial in range(300):
        content = bytearray(whole)
        content[choose.randrange(len(whole)) if trial % 2 else -choose.randrange(5000)] ^= 0x55
        path.write_bytes(content)
        try:
            (episode,) = read_recording(path)
            assert list(episode.pictures('cam_high')) == pictures
            assert (episode.actions == true.actions).all()
        except BadInputError as error:
            assert 'e.mcap' in str(error)
            refused += 1
    assert refused > 30


def imported(rows=31, rate=29.97):
    states = np.arange(rows * 3, dtype=np.float32).reshape(rows, 3)
    return Episode(
        name='theirs', rate=rate, joints=['a', 'b', 'c'], cameras={'top': (96, 64)},
        tasks=['reach'] * 10 + ['tidy up'] * (rows - 10), states=states, actions=-states,
        frames=lambda: ({'top': picture(row)} for row in range(31)), task='tidy up',
        subtasks=['reach'] * 10 + [''] * (rows - 10), by_human=np.arange(rows) > 20,
        efforts=2 * states, extras={'base_action': states[:, :2]}, warnings=['It is odd.'],
    )  # fmt: skip


@pytest.mark.parametrize('rate', [29.97, 50, 1000])
def test_an_imported_episode_keeps_its_rate_rows_and_labels(tmp_path, rate):
    source, path = imported(rate=rate), tmp_path / 'theirs.mcap'
    write_episode(source, path)
    (episode,) = read_recording(path)
    for field in dataclasses.fields(Episode):
        if field.name not in ('frames', 'capture_times'):
            np.testing.assert_equal(getattr(episode, field.name), getattr(source, field.name))
    assert [frame_of(images['top']) for images in episode.frames()] == list(range(31))
    write_episode(episode, tmp_path / 'again.mcap')
    (again,) = read_recording(tmp_path / 'again.mcap')
    assert list(again.pictures('top')) == list(episode.pictures('top'))
    with pytest.raises(BadInputError, match='exists'):
        write_episode(source, path)


def test_a_failed_import_leaves_nothing(tmp_path):
    with pytest.raises(BadInputError, match='top ends after 31'):
        write_episode(imported(rows=40), tmp_path / 'theirs.mcap')
    assert not list(tmp_path.iterdir())
