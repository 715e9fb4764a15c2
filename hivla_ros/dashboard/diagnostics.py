"""The rig's health, in the form that REP 107 gives it."""

from typing import NamedTuple

from hivla_ros.contract import topics
from hivla_ros.dashboard import view
from hivla_ros.dashboard.board import Board

OK, WARN, ERROR = 0, 1, 2
_LEVELS: dict[view.Tone, int] = {'good': OK, 'active': OK, 'idle': OK, 'warn': WARN, 'bad': ERROR}


class Diagnosis(NamedTuple):
    name: str
    level: int
    message: str
    hardware: str
    values: dict[str, str]


def diagnose(board: Board) -> list[Diagnosis]:
    arms = [_arm(board, side) for side in board.rig.arms]
    cameras = [_camera(board, name) for name in board.rig.cameras]
    return [_gate(board), *arms, *cameras, _nodes(board)]


def _gate(board: Board) -> Diagnosis:
    headline, gate, ticks = view.headline(board), board.gate, view.tick_gauge(board)
    values = {ticks.name: ticks.reading}
    if gate is not None:
        values |= {'State': gate.state, 'Limited joints': ', '.join(board.limited)}
    level = _LEVELS[headline.tone] if headline.remedy else _LEVELS[ticks.tone]
    message = f'{headline.title.title()}. {headline.cause} {headline.remedy}'.strip()
    return Diagnosis('gate', level, message, board.rig.name, values)


def _arm(board: Board, side: str) -> Diagnosis:
    name, driver, gauge = f'arm {side}', board.rig.followers[side], view.joints_gauge(board)
    if board.pose is None or side in view.unread_arms(board):
        return Diagnosis(name, ERROR, 'No joint states. Check the driver and its USB.', driver, {})
    count = len(board.pose) // len(board.rig.arms)
    first = list(board.rig.arms).index(side) * count
    angles = list(zip(board.rig.joints, board.pose, strict=True))[first : first + count]
    values = {f'{joint} (rad)': f'{angle:.3f}' for joint, angle in angles}
    return Diagnosis(name, _LEVELS[gauge.tone], f'Joint states: {gauge.reading}', driver, values)


def _camera(board: Board, name: str) -> Diagnosis:
    gauge, camera = view.camera_gauge(board, name), board.rig.cameras[name]
    values = {'Frames sent': str(board.pulses[topics.CAMERA_INFO.of(name).name].count)}
    # Only while the panel takes them anyway: a picture is not fetched just to be counted.
    if board.picture(name) is not None:
        rate = board.pulses[topics.PREVIEW.of(name).name].rate or 0.0
        values['Previews received (Hz)'] = f'{rate:.1f}'
        values['Previews due (Hz)'] = f'{topics.PREVIEW.rate:.1f}'
    source = camera.serial or camera.topic or 'twin'
    return Diagnosis(
        f'camera {name}', _LEVELS[gauge.tone], f'Frames: {gauge.reading}', source, values
    )


def _nodes(board: Board) -> Diagnosis:
    lost = [name for name in board.nodes if board.is_lost(name)]
    values = {name: 'stale' if name in lost else 'alive' for name in board.nodes}
    message = f'No answer from {", ".join(lost)}.' if lost else 'All answer.'
    return Diagnosis('nodes', ERROR if lost else OK, message, board.rig.name, values)
