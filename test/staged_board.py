"""A board as a healthy graph would leave it, for the dashboard's tests."""

import numpy as np

from hivla_ros.contract import topics
from hivla_ros.contract.events import GateStatus, TaskStatus, TickReport, Verdict
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.contract.settings import make_settings
from hivla_ros.control.blending import Chunk
from hivla_ros.dashboard.board import Board

COMMANDS = tuple(f'put the {c} cube in the {c} cup' for c in ('red', 'green', 'green', 'blue'))
TASK = TaskStatus(
    id=1,
    task='put each cube in the cup of its colour',
    state='executing',
    commands=COMMANDS,
    results=(True, False, True),
)
RECORDER = RecorderStatus(
    state='recording',
    episode=14,
    task='sort the cubes',
    next_subtask='drop it in the cup',
    kept=12,
    seconds=74.0,
    subtask='pick up the red cube',
    free_bytes=212 * 10**9,
)
NODES = {
    'autonomy': ['arms', 'planner', 'detector', 'inference', 'controller', 'teleop'],
    'record': ['arms', 'recorder', 'teleop'],
}


def gate(state='running', reason='', **others):
    return GateStatus(
        **{'state': state, 'reason': reason, 'epoch': 'e', 'latched': state == 'fault'} | others
    )


def staged(rig, job='autonomy', events=(), pictures=None, settings=None):
    board = Board(rig, make_settings(settings or {}), 0.0, job)
    board.nodes = NODES[job]
    board.hear(TASK)
    advance(board, 3.0, events=events, pictures=pictures)
    return board


def advance(board, seconds, silent=(), events=(), pictures=None):
    """Every node and stream goes on at its rate, except the `silent` ones."""
    rig, first = board.rig, round(board.now * 10)
    grey = dict.fromkeys(rig.cameras, np.full((48, 64, 3), 128, np.uint8))
    for step in range(first + 1, first + round(seconds * 10) + 1):
        board.now = step / 10
        heard = {
            'arms': [gate(), TickReport(lateness=[0.0002] * 5, missed=0)],
            'detector': [Verdict(epoch='e', subgoal=4, answer='no', probability=0.1)],
            'recorder': [RECORDER],
        }
        if 'controller' in silent:
            heard['arms'] = [gate('holding')]
        for node in set(board.nodes) - set(silent):
            board.beat(node)
            for event in heard.get(node, ()):
                board.hear(event)
        for event in events:
            board.hear(event)
        streams = {'joints': (topics.JOINT_STATES, 5), 'inference': (topics.ACTION_CHUNK, 1)}
        streams |= {name: (topics.CAMERA_INFO.of(name), 3) for name in rig.cameras}
        for name in streams.keys() - set(silent):
            topic, count = streams[name]
            for part in range(1 - count, 1):
                board.beat(topic.name, board.now + part / count / 10)
            if name in rig.cameras:
                board.show(name, (pictures or grey)[name], board.now)
        board.measure(rig.start_pose)
        if 'inference' not in silent:
            rows = rig.start_pose + np.linspace(0, 0.3, 30)[:, None]
            board.predict('e/4', Chunk(rows, board.now, 50.0))
