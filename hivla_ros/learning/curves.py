"""A run's losses and held-out scores, as a table and a picture."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

TABLE, PICTURE = 'curves.csv', 'curves.png'
_WIDTH, _HEIGHT, _MARGIN, _ACROSS = 320, 180, 30, 3
_COLOURS = ('#1f6fb2', '#d1621b', '#2a8c4a', '#8a4fb0')


@dataclass(frozen=True)
class Point:
    stage: str
    step: int
    seconds: float
    values: dict[str, float]


def write(folder: Path, points: Sequence[Point]) -> None:
    names = list(dict.fromkeys(name for point in points for name in point.values))
    with (folder / TABLE).open('w', newline='', encoding='utf-8') as file:
        table = csv.DictWriter(file, ['stage', 'step', 'seconds', *names])
        table.writeheader()
        table.writerows(
            {'stage': point.stage, 'step': point.step, 'seconds': round(point.seconds, 1)}
            | point.values
            for point in points
        )
    size = _ACROSS * _WIDTH, -(-len(names) // _ACROSS) * _HEIGHT
    picture = Image.new('RGB', size, 'white')
    for index, name in enumerate(names):
        corner = index % _ACROSS * _WIDTH, index // _ACROSS * _HEIGHT
        picture.paste(_chart(name, points), corner)
    picture.save(folder / PICTURE, compress_level=1)


def _chart(name: str, points: Sequence[Point]) -> Image.Image:
    """Reports run from left to right, in a colour for each stage, above a line at zero."""
    chart = Image.new('RGB', (_WIDTH, _HEIGHT), 'white')
    draw, floor = ImageDraw.Draw(chart), _HEIGHT - _MARGIN / 2
    values = np.array([point.values.get(name, np.nan) for point in points])
    known = values[np.isfinite(values)]
    if len(known):
        draw.text((_MARGIN, 8), f'{name}: {known[0]:.4g} to {known[-1]:.4g}', 'black')
        xs = np.linspace(_MARGIN, _WIDTH - _MARGIN, len(points))
        ys = floor - values / max(known.max(), 1e-9) * (floor - _MARGIN)
        stages = np.array([point.stage for point in points])
        for index, stage in enumerate(dict.fromkeys(stages)):
            line = np.stack([xs, ys], 1)[(stages == stage) & np.isfinite(ys)]
            draw.line(line.ravel().tolist(), _COLOURS[index % len(_COLOURS)], 2)
    draw.line([_MARGIN, floor, _WIDTH - _MARGIN, floor], 'grey')
    return chart
