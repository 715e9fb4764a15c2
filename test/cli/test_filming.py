"""The video of `hivla run`."""

import contextlib
import resource
from unittest.mock import Mock, patch

import av
import numpy as np
import pytest

from hivla_ros.cli.run import _filming
from hivla_ros.contract.events import TaskStatus
from hivla_ros.contract.settings import Settings
from hivla_ros.dashboard.board import Board


@contextlib.contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with patch('sys.dont_write_bytecode', True):  # It would be left cut short.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize('room', [0, 10**8])
def test_a_full_disk_ends_the_video_and_not_the_run(rig, tmp_path, caplog, room):
    client, board = Mock(task_status=TaskStatus(state='executing')), Board(rig, Settings(), 0.0)
    for name in rig.cameras:
        board.show(name, np.zeros((48, 64, 3), np.uint8), 0.0)
    timer, video = client.node.every.return_value, tmp_path / 'video.mp4'
    timer.is_canceled = lambda: timer.cancel.called
    with files_of_at_most(room), _filming(client, Mock(poll=lambda: board), video):
        shoot = client.node.every.call_args.args[1]
        for _ in range(5):
            if not timer.is_canceled():
                shoot()
    assert caplog.text.count('ends early') == (not room)
    if room:
        with av.open(str(video)) as film:
            assert len(list(film.decode())) == 5
