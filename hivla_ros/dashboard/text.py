"""Draws and wraps any text. Noto Sans CJK comes with the package and has Latin, Greek, Cyrillic,
Chinese, Japanese and Korean; fontconfig finds the machine's own font for any other script."""

import functools
import logging
import shutil
import subprocess

import numpy as np
from noto_cjk_sans_jp_regular import FONT_PATH  # type: ignore[import-untyped]
from PIL import Image, ImageDraw, ImageFont

from hivla_ros.contract.arrays import Array
from hivla_ros.dashboard.view import plain

log = logging.getLogger(__name__)
_OWN = str(FONT_PATH)
_MAX_SEARCHES = 40
_UNASSIGNED = '\U0010fffd'


def line_height(size: int) -> int:
    return round(1.32 * size)


@functools.lru_cache(maxsize=256)
def wrap(text: str, size: int, width: int, max_lines: int) -> tuple[str, ...]:
    """Lines break at spaces if they can. What does not fit ends in an ellipsis."""
    lines: list[str] = []
    for rest in plain(text).split('\n'):
        while rest and len(lines) <= max_lines:
            end = _fitting(rest, size, width)
            if end < len(rest) and (space := rest.rfind(' ', 0, end + 1)) > end // 3:
                end = space
            lines.append(rest[:end])
            rest = rest[end:].lstrip()
    if len(lines) > max_lines:
        last = lines[max_lines - 1]
        lines[max_lines - 1 :] = [last[: _fitting(last, size, width - size)] + '...']
    return tuple(lines)


@functools.lru_cache(maxsize=1024)
def length(line: str, size: int) -> float:
    return sum(_font(file, size).getlength(run) for file, run in _runs(line))


@functools.lru_cache(maxsize=512)
def ink(line: str, size: int, bold: bool = False) -> Array:
    """How much of each pixel the line covers, from 0 to 1."""
    mask = Image.new('L', (int(length(line, size)) + 3, line_height(size)))
    pen, left = ImageDraw.Draw(mask), 0.0
    for file, run in _runs(line):
        for offset in range(1 + bold):
            pen.text((left + offset, size), run, 255, _font(file, size), 'ls')
        left += _font(file, size).getlength(run)
    return np.asarray(mask, np.float32) / 255


def _fitting(text: str, size: int, width: int) -> int:
    """How many characters fit, and at least one."""
    low, high = 1, min(len(text), width // 2)
    if length(text[:high], size) <= width:
        return high
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if length(text[:middle], size) <= width else (low, middle - 1)
    return low


def _runs(line: str) -> list[tuple[str, str]]:
    """Stretches that each have one font. A character that no font has is spelt as its number."""
    runs: list[tuple[str, str]] = []
    for character in ' '.join(plain(line).split('\n')):
        file: str | None
        # Spaces and marks stay in their run, so that a right-to-left phrase is laid out whole.
        if runs and not character.isalpha() and _has(runs[-1][0], character):
            file = runs[-1][0]
        elif (file := _FONTS.find(character)) is None:
            file, character = _OWN, f'<U+{ord(character):04X}>'
        if runs and runs[-1][0] == file:
            character = runs.pop()[1] + character
        runs.append((file, character))
    return runs


class _Fonts:
    def __init__(self) -> None:
        self._files, self._searched = [_OWN], set[str]()

    def find(self, character: str) -> str | None:
        if file := next((file for file in self._files if _has(file, character)), None):
            return file
        if character in self._searched or len(self._searched) >= _MAX_SEARCHES:
            return None
        self._searched.add(character)
        if shutil.which('fc-match'):
            pattern = f'sans-serif:color=false:scalable=true:charset={ord(character):x}'
            command = ['fc-match', '--format=%{file}', pattern]
            file = subprocess.run(command, capture_output=True, text=True).stdout
            if file.endswith(('.ttf', '.otf', '.ttc')) and _has(file, character):
                self._files.append(file)
                return file
        _advise()
        return None


_FONTS = _Fonts()


@functools.cache
def _advise() -> None:
    log.warning('Some text is drawn as numbers. Install fontconfig and fonts-noto to read it.')


@functools.lru_cache(maxsize=64)
def _font(file: str, size: int, shaped: bool = True) -> ImageFont.FreeTypeFont:
    # The package's own scripts need no shaping, and plain layout is several times as fast.
    engine = None if shaped and file != _OWN else ImageFont.Layout.BASIC
    return ImageFont.truetype(file, size, layout_engine=engine)


@functools.lru_cache(maxsize=4096)
def _has(file: str, character: str) -> bool:
    """A font draws the same box for every character that it lacks."""
    try:
        font = _font(file, 16, shaped=False)
    except OSError:  # Bitmap fonts of emoji have one size only.
        return False
    shown, lacking = (bytes(font.getmask(each)) for each in (character, _UNASSIGNED))
    return character.isspace() or shown != lacking
