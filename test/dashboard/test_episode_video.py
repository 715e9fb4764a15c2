"""Videos of what the real recorder wrote."""

import av
import cv2
import numpy as np
import pytest
from scripted_rig import ScriptedRig, frame_of
from small_dataset import aloha_episode
from staged_board import TASK

from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError
from hivla_ros.dashboard.episode_video import episode_frames, film_episode
from hivla_ros.dashboard.view import COLOURS
from hivla_ros.data.recording.importing import write_episode


@pytest.fixture
def episode(tmp_path):
    """A second of running, and half a second of a fault."""
    rig = ScriptedRig(tmp_path / 'data')
    rig.set_gate(state='running')
    rig.say(topics.TASK_STATUS, TASK)
    rig.run(1.0)
    rig.set_gate(state='fault', reason='Blocked. Clear it.', latched=True)
    rig.run(0.5)
    rig.say(topics.TASK_STATUS, TASK.model_copy(update={'state': 'finished', 'outcome': 'failed'}))
    rig.files()
    return next((tmp_path / 'data').glob('*.mcap'))


def test_each_frame_has_the_pictures_and_the_state_of_its_time(episode):
    frames = [frame.copy() for frame in episode_frames(episode)]
    numbers = [frame_of(cv2.resize(frame[95:463, 12:564], (96, 64))) for frame in frames[:14]]
    assert set(np.diff(numbers)) == {3}
    assert tuple(frames[5][2, 2]) == COLOURS['good'] and tuple(frames[13][2, 2]) == COLOURS['bad']
    assert (frames[5][72:472, 576:] == COLOURS['bad']).all(-1).any(), 'the failed command'


def test_the_command_writes_a_video_in_true_colours(hivla, episode, tmp_path):
    status, result, _ = hivla('video', episode, '--out', 'films/run.mp4')
    with av.open(str(tmp_path / 'films' / 'run.mp4')) as video:
        frames = [frame.to_ndarray(format='rgb24') for frame in video.decode(video=0)]
    assert status == 0 and 15 <= result['frames'] == len(frames) <= 18
    np.testing.assert_allclose(frames[5][20, 800], COLOURS['good'], atol=6)


def test_an_episode_converted_from_another_format_is_filmed_too(tmp_path):
    write_episode(aloha_episode(rows=25), tmp_path / 'old.mcap')
    assert film_episode(tmp_path / 'old.mcap', tmp_path / 'old.mp4') == 8


def test_bad_input_is_refused_and_leaves_no_video(episode, tmp_path):
    out, data = tmp_path / 'out.mp4', episode.read_bytes()
    (tmp_path / 'cut.mcap').write_bytes(data[:-100])
    late = data.rindex(b'\xff\xd8\xff') + 100
    (tmp_path / 'flipped.mcap').write_bytes(data[:late] + b'oops' + data[late + 4 :])
    cases = {
        'data': 'folder',
        'no.mcap': 'read',
        'cut.mcap': 'truncated',
        'flipped.mcap': 'damaged',
    }
    for name, cause in cases.items():
        with pytest.raises(BadInputError, match=cause):
            film_episode(tmp_path / name, out)
        assert not out.exists()
    with pytest.raises(BadInputError, match='mp4'):
        film_episode(episode, tmp_path / 'out.gif')
    out.write_text('precious')
    with pytest.raises(BadInputError, match='exists'):
        film_episode(episode, out)
    assert out.read_text() == 'precious'
