"""Draws the execution benchmark's table: one panel for each figure, one bar for each method."""

import math
from collections.abc import Mapping
from typing import Any

from PIL import Image, ImageDraw, ImageFont

Table = Mapping[str, Mapping[int, Mapping[str, Any]]]
_PANELS = {
    'success': 'Success, % (95 % interval)',
    'seconds': 'Mean time for a task, s',
    'jerk': "Commands' RMS jerk, rad/s^3",
}
_COLOURS = ['#222222', '#e69f00', '#0072b2', '#009e73', '#cc79a7', '#56b4e9', '#d55e00']
_WIDTH, _MARGIN, _TOP, _FLOOR, _HEIGHT, _STEPS = 520, 60, 50, 330, 430, 4


def draw(table: Table) -> Image.Image:
    image = Image.new('RGB', (_WIDTH * len(_PANELS) + _MARGIN // 2, _HEIGHT), 'white')
    pen = ImageDraw.Draw(image)
    pen.font = ImageFont.load_default(17)
    for index, figure in enumerate(_PANELS):
        _panel(pen, table, figure, index * _WIDTH + _MARGIN)
    for index, (method, colour) in enumerate(zip(table, _COLOURS, strict=False)):
        left = _MARGIN + 200 * index
        pen.rectangle((left, _HEIGHT - 32, left + 16, _HEIGHT - 16), colour)
        pen.text((left + 24, _HEIGHT - 24), method, 'black', anchor='lm')
    return image


def _panel(pen: ImageDraw.ImageDraw, table: Table, figure: str, left: int) -> None:
    def value(cell: Mapping[str, Any]) -> float:
        is_success = figure == 'success'
        return 100 * cell['successes'] / cell['episodes'] if is_success else cell[figure] or 0

    def height(amount: float) -> float:
        return _FLOOR - (_FLOOR - _TOP) * amount / (step * _STEPS)

    most = max(1, *(value(cell) for row in table.values() for cell in row.values()))
    step = 25 if figure == 'success' else _round_up(most / _STEPS)
    delays, width = list(next(iter(table.values()))), _WIDTH - _MARGIN
    pen.text((left, _TOP - 25), _PANELS[figure], 'black', anchor='lm')
    pen.text((left + width / 2, _FLOOR + 42), 'Added delay, ms', 'black', anchor='mm')
    for mark in (step * count for count in range(_STEPS + 1)):
        pen.line((left, height(mark), left + width, height(mark)), '#d0d0d0')
        pen.text((left - 6, height(mark)), f'{mark:g}', 'black', anchor='rm')
    group = width / len(delays)
    bar = group / (len(table) + 2)
    for place, delay in enumerate(delays):
        pen.text((left + (place + 0.5) * group, _FLOOR + 16), str(delay), 'black', anchor='mm')
        for index, (row, colour) in enumerate(zip(table.values(), _COLOURS, strict=False)):
            start = left + place * group + (index + 1) * bar
            pen.rectangle((start, height(value(row[delay])), start + bar - 2, _FLOOR), colour)
            if figure == 'success':
                low, high = (height(100 * bound) for bound in row[delay]['interval'])
                middle = start + bar / 2 - 1
                pen.rectangle((middle - 2, high, middle + 2, low), 'white', 'black')


def _round_up(number: float) -> float:
    unit = 10.0 ** math.floor(math.log10(number))
    return unit * math.ceil(2 * number / unit) / 2
