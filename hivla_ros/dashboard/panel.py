"""The drawn panel, for rviz and for videos. A region is redrawn only when its content changes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Array
from hivla_ros.dashboard import cards, view
from hivla_ros.dashboard.board import HISTORY, Board
from hivla_ros.dashboard.canvas import BACKGROUND, BRIGHT, CARD, DARK, Canvas
from hivla_ros.dashboard.view import COLOURS

WIDTH, HEIGHT = 1024, 768
Box = tuple[int, int, int, int]
"""Left, top, width and height."""
_BANNER, _CLOCK = (0, 0, 912, 60), (912, 0, 112, 60)
_CAMERAS = (12, 72, 552, 556)
_STORY, _DETECTOR, _WHOLE_COLUMN = (576, 72, 436, 400), (576, 480, 436, 148), (576, 72, 436, 556)
_ALERT, _GAUGES, _NODES = (12, 634, 1000, 32), (12, 672, 1000, 62), (12, 738, 1000, 26)
_GAP = 6


class Panel:
    """Draws into `pixels`, if given."""

    def __init__(self, pixels: Array | None = None) -> None:
        self.pixels = np.empty((HEIGHT, WIDTH, 3), np.uint8) if pixels is None else pixels
        self._canvas = Canvas(self.pixels).fill(BACKGROUND)
        self._drawn: dict[Box, Any] = {}

    def draw(self, board: Board, clock: str) -> Array:
        """`clock` changes each second, so that a frozen panel can be told from a still one."""
        headline = view.headline(board)
        self._region(_BANNER, cards.banner, headline)
        self._region(_CLOCK, cards.clock, clock, headline.tone)
        self._cameras(board)
        if headline.remedy:
            self._column(_WHOLE_COLUMN, cards.trouble, headline, self._aside(board))
        elif board.job == 'record':
            self._column(_WHOLE_COLUMN, cards.recording, view.recording(board))
        else:
            task = board.task.task if board.task else ''
            self._column(_STORY, cards.story, task, view.progress(board), view.steps(board))
            history = [
                (round(board.now - at, 1), verdict.probability, verdict.subgoal)
                for at, verdict in board.verdicts
                if board.now - at < HISTORY
            ]
            threshold = board.settings.detector.threshold
            self._region(_DETECTOR, cards.detector, view.answer(board), history, threshold)
        recorder = view.recording(board) if board.recorder and board.job != 'record' else None
        self._region(_ALERT, cards.alert, view.alert(board))
        self._gauges(view.gauges(board))
        self._region(_NODES, cards.nodes, view.node_lines(board), recorder)
        return self.pixels

    def draw_closed(self) -> Array:
        """The last picture, which rviz goes on showing."""
        self._canvas.fill(BACKGROUND)
        self._drawn.clear()
        cause = 'The dashboard has ended, and knows nothing of the arms.'
        self._region((0, 0, WIDTH, _BANNER[3]), cards.banner, view.Headline('STALE', 'bad', cause))
        return self.pixels

    @staticmethod
    def _aside(board: Board) -> str:
        """What was going on when the trouble came."""
        if board.job == 'record':
            return view.recording(board).state.text
        return f'Last task: {board.task.task}' if board.task and board.task.task else ''

    def _region(self, box: Box, draw: Callable[..., None], *content: Any) -> None:
        if self._drawn.get(box) != (draw, content):
            self._drawn[box] = draw, content
            draw(self._canvas.part(*box), *content)

    def _column(self, box: Box, draw: Callable[..., None], *content: Any) -> None:
        if box not in self._drawn:
            self._clear(_WHOLE_COLUMN)
        self._region(box, draw, *content)

    def _clear(self, area: Box) -> None:
        self._canvas.part(*area).fill(BACKGROUND)
        left, top, width, height = area
        self._drawn = {
            box: content
            for box, content in self._drawn.items()
            if not (left <= box[0] < left + width and top <= box[1] < top + height)
        }

    def _gauges(self, gauges: list[view.Gauge]) -> None:
        left, top, width, height = _GAUGES
        step = (width + _GAP) // len(gauges)
        if (left, top, step - _GAP, height) not in self._drawn:
            self._clear(_GAUGES)
        for index, gauge in enumerate(gauges):
            self._region((left + index * step, top, step - _GAP, height), cards.gauge, gauge)

    def _cameras(self, board: Board) -> None:
        for name, box in zip(board.rig.cameras, _tiles(len(board.rig.cameras)), strict=False):
            picture, preview = board.picture(name), topics.PREVIEW.of(name).name
            gauge = view.camera_gauge(board, name)
            state = (board.pulses[preview].last, picture is None, board.is_lost(preview), gauge)
            if self._drawn.get(box) == state:
                continue
            self._drawn[box], tile = state, self._canvas.part(*box)
            if picture is not None:
                tile.picture(picture)
            else:
                tile.fill(CARD)
            if board.is_lost(preview):
                tile.line('No picture', 10, tile.height // 2 - 22, 22, COLOURS['bad'], bold=True)
            label = tile.part(0, tile.height - 22, tile.width, 22).fill(DARK)
            reading = 'stale' if gauge.tone == 'bad' else gauge.reading
            if tile.width < 300:
                reading = reading.replace(f' / {board.rig.cameras[name].rate}', '')
            end = label.width
            if tile.width > 150:  # In a smaller tile, only the name has room.
                end = label.line_from_right(reading, 1, 14, COLOURS[gauge.tone])
            label.part(0, 0, end, 22).line(name, 5, 1, 14, BRIGHT)


def shows_lost_node(pixels: Array) -> bool:
    left, top, width, height = _NODES
    return bool((pixels[top : top + height, left : left + width] == COLOURS['bad']).all(-1).any())


def _tiles(cameras: int) -> list[Box]:
    """The first camera is large, and the others share a strip beneath it."""
    left, top, width, height = _CAMERAS
    main = width * 3 // 4
    rows = 1 if cameras <= 6 else 2
    columns = max(3, math.ceil((cameras - 1) / rows))
    across, down = (width + _GAP) // columns, (height - main) // rows
    return [(left, top, width, main)] + [
        (left + column * across, top + main + _GAP + row * down, across - _GAP, down - _GAP)
        for row in range(rows)
        for column in range(columns)
    ]
