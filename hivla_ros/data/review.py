"""A contact sheet and joint plots for each episode, and a page that shows them all."""

import html
import itertools
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode
from hivla_ros.data.files import staged_folder
from hivla_ros.data.pictures import as_rgb
from hivla_ros.data.workers import Workers

_MOMENTS, _THUMB, _CAPTION = 7, 224, 56
_PANEL, _LABEL, _AXIS, _ROWS = (784, 92), 18, 52, 7
_STATE, _ACTION, _HUMAN, _FAINT = '#1f5fa8', '#e07b00', '#e2f3df', '#bbbbbb'
_PAGE = """<!doctype html><meta charset="utf-8"><title>Review</title>
<style>body {font-family: sans-serif} img {max-width: 100%; display: block}</style>
"""


def write_review(episodes: Sequence[Episode], warnings: Sequence[str], out: Path) -> None:
    workers = Workers(episodes)
    with staged_folder(out) as folder:

        def draw(index: int) -> str:
            episode, names = episodes[index], [f'{index:04d}_joints.png']
            joint_plots(episode).save(folder / names[0], compress_level=1)
            if episode.cameras:
                names.insert(0, f'{index:04d}_pictures.jpg')
                contact_sheet(episode, workers).save(folder / names[0], quality=88)
            title = html.escape(f'{episode.name}: {episode.task}')
            return f'<h2>{title}</h2>' + ''.join(f'<img loading="lazy" src="{n}">' for n in names)

        sections = workers.map(draw, range(len(episodes)))
        listed = [f'<p>{html.escape(warning)}</p>' for warning in warnings]
        (folder / 'index.html').write_text('\n'.join([_PAGE, *listed, *sections]), 'utf-8')


def _canvas(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new('RGB', (width, height), 'white')
    pen = ImageDraw.Draw(image)
    pen.font, pen.ink = ImageFont.load_default(13), 0
    return image, pen


def contact_sheet(episode: Episode, workers: Workers) -> Image.Image:
    """A row for each camera and a column for each of a few moments, under its command."""
    rows = np.unique(np.linspace(0, len(episode) - 1, _MOMENTS).astype(int)).tolist()
    heights = [min(2 * _THUMB, max(1, _THUMB * h // w)) for w, h in episode.cameras.values()]
    sheet, pen = _canvas(_MOMENTS * _THUMB, _CAPTION + sum(heights) + _LABEL * len(heights))
    for column, row in enumerate(rows):
        lines = textwrap.wrap(episode.tasks[row][:200], 34, max_lines=2, placeholder='...')
        pen.text((column * _THUMB + 3, 3), '\n'.join([f'{row / episode.rate:.1f} s', *lines]))
    top = _CAPTION + _LABEL
    for camera, height in zip(episode.cameras, heights, strict=True):
        pen.text((3, top - _LABEL + 1), camera)
        try:
            for row, picture in enumerate(workers.pictures(episode, camera)):
                if row in rows:
                    small = Image.fromarray(as_rgb(picture)).resize((_THUMB - 2, height))
                    sheet.paste(small, (rows.index(row) * _THUMB, top))
        except BadInputError as error:
            pen.text((3, top + 3), textwrap.fill(str(error), 200), 'red')
        top += height + _LABEL
    return sheet


def joint_plots(episode: Episode) -> Image.Image:
    """A column for each arm, with a line at each new command and a band where a person drove."""
    joints = episode.joints[: 18 * _ROWS]
    columns = 1 if len(joints) <= _ROWS else 2
    rows = -(-len(joints) // columns)
    plots, pen = _canvas(columns * _PANEL[0], 2 * _LABEL + rows * _PANEL[1])
    pen.text((_AXIS, 3), 'state', _STATE)
    pen.text((_AXIS + 45, 3), 'action', _ACTION)
    key = f'0 to {len(episode) / episode.rate:.1f} s. Grey lines: a new command.'
    pen.text((_AXIS + 100, 3), key + ('' if episode.by_human is None else ' Green: by a person.'))
    for index in range(len(joints)):
        column, row = divmod(index, rows)
        _plot(pen, episode, index, column * _PANEL[0] + _AXIS, 2 * _LABEL + 4 + row * _PANEL[1])
    return plots


def _plot(pen: ImageDraw.ImageDraw, episode: Episode, joint: int, left: int, top: int) -> None:
    right, bottom = left + _PANEL[0] - _AXIS - 8, top + _PANEL[1] - _LABEL - 4
    across = np.linspace(left, right, len(episode))
    if episode.by_human is not None:
        edges = np.flatnonzero(np.diff(episode.by_human, prepend=False, append=False))
        for start, end in edges.reshape(-1, 2):
            pen.rectangle((across[start], top, across[end - 1], bottom), _HUMAN)
    for x, (old, new) in zip(across[1:], itertools.pairwise(episode.tasks), strict=True):
        if new != old:
            pen.line((x, top, x, bottom), _FAINT)
    pen.rectangle((left, top, right, bottom), outline=_FAINT)
    curves = {_ACTION: episode.actions[:, joint], _STATE: episode.states[:, joint]}
    low, high = _range(np.concatenate(list(curves.values())))
    for colour, values in curves.items():
        down = np.interp(values, (low, high), (bottom - 2, top + 2))
        points = np.column_stack([across, down])[np.isfinite(values)]
        pen.line(points.ravel().tolist(), colour, 2 if colour == _ACTION else 1)
    pen.text((left, top - 2), episode.joints[joint][:80].replace('\n', ' '), anchor='lb')
    pen.text((left - 4, top), f'{high:.2f}', anchor='rt')
    pen.text((left - 4, bottom), f'{low:.2f}', anchor='rb')


def _range(values: Array) -> tuple[float, float]:
    """Wide enough that the noise of a still joint does not look like motion."""
    finite = values[np.isfinite(values)].tolist() or [0.0]
    margin = max(0.0, 0.1 - (max(finite) - min(finite))) / 2
    return min(finite) - margin, max(finite) + margin
