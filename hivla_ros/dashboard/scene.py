"""What rviz draws in 3D beside the arms, as plain shapes in the table's frame."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from hivla_ros.dashboard import view
from hivla_ros.dashboard.board import Board
from hivla_ros.dashboard.table import Table
from hivla_ros.dashboard.view import COLOURS
from hivla_ros.rig.chain import Chain
from hivla_ros.rig.description import Rig

Point = Sequence[float]
_THICKNESS = 0.1
_PATH_POINTS = 25
_WOOD, _INK = (255, 238, 210), (20, 16, 12)


class Shape(NamedTuple):
    group: str
    kind: Literal['cube', 'sphere', 'cylinder', 'line_strip', 'text']
    position: Point
    size: Point
    colour: tuple[int, int, int]
    opacity: float = 1.0
    text: str = ''
    """ASCII only: rviz's font has no more."""
    points: Sequence[Point] = ()
    lasting: bool = False
    """Any other shape vanishes unless it is sent again."""


def label(group: str, words: str, at: Point, height: float, colour: tuple[int, int, int]) -> Shape:
    # rviz2 takes the first size as the width of a space.
    return Shape(group, 'text', at, (0.3 * height, height, height), colour, text=words)


class Scene:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._chain, self._table = rig, Chain(rig), Table.under(rig)

    def shapes(self, board: Board) -> list[Shape]:
        return [*self._furniture(board), *self._paths(board), *self._limits(board)]

    def _furniture(self, board: Board) -> Iterator[Shape]:
        table, headline = self._table, view.headline(board)
        inside = (table.x, table.y, table.top - _THICKNESS / 2)
        yield Shape('table', 'cube', inside, (table.width, table.depth, _THICKNESS), _WOOD)
        # The table hides these words until it vanishes, so they show even if we are killed.
        epitaph = label('table', 'STALE: no dashboard', inside, 0.07, COLOURS['bad'])
        yield epitaph._replace(lasting=True)
        above = (table.x, table.y + table.depth / 2, table.top + 0.6)
        yield label('state', headline.title, above, 0.09, COLOURS[headline.tone])
        edge = (table.x, table.near_edge + 0.04, table.top + 0.03)
        yield label('table', 'No button here is an emergency stop', edge, 0.04, _INK)
        if headline.title != 'CONNECTING':
            for side in view.unread_arms(board):
                x, y, z = self._rig.arms[side].position
                yield label('state', 'place unknown', (x, y, z + 0.6), 0.05, COLOURS['bad'])

    def _paths(self, board: Board) -> Iterator[Shape]:
        if (chunk := board.chunk) is None:
            return
        ahead = chunk.rows[max(0, int((board.now - chunk.observed_at) * chunk.rate)) :]
        if len(ahead) < 2:
            return
        rows = np.linspace(0, len(ahead) - 1, min(len(ahead), _PATH_POINTS)).astype(int)
        for path in np.moveaxis(self._chain.fingertips(ahead[rows]), 1, 0):
            if np.isfinite(path).all():  # A policy may drive only some of the arms.
                points, colour = path.tolist(), COLOURS['active']
                yield Shape('paths', 'line_strip', (0, 0, 0), (0.008, 0, 0), colour, points=points)
                yield Shape('paths', 'sphere', points[-1], (0.022,) * 3, colour)

    def _limits(self, board: Board) -> Iterator[Shape]:
        if (gate := board.gate) is None:
            return
        for near in gate.near:
            x, y, z = near.point
            yield Shape('near', 'sphere', near.point, (0.05,) * 3, COLOURS['bad'], 0.6)
            words = f'{1000 * near.clearance:.0f} mm to {near.what}'
            yield label('near', words, (x, y - 0.2, z + 0.04), 0.045, _INK)
            if near.what == 'table':
                below = (x, y, self._table.top)
                yield Shape('near', 'cylinder', below, (0.14, 0.14, 0.002), COLOURS['bad'], 0.4)
        if (limited := board.limited) and board.pose is not None:
            # A gripper has no link of its own in the chain, so it is marked at the fingertips.
            links = self._chain.frames(board.pose)[..., :3, 3]
            places = np.concatenate([links, self._chain.fingertips(board.pose)[:, None]], 1)
            for joint, place in zip(self._rig.joints, places.reshape(-1, 3).tolist(), strict=True):
                if joint in limited and np.isfinite(place).all():
                    yield Shape('limited', 'sphere', place, (0.13,) * 3, COLOURS['warn'], 0.45)
