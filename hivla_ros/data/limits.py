"""What a dataset may declare. Readers check before they unpack, and raise ValueError."""

from pathlib import Path

MAX_EPISODES, MAX_FRAMES = 200_000, 1_000_000
MAX_CAMERAS, MAX_WIDTH = 64, 4096
"""The width is the number of values in one frame of an array, such as its joints."""
MAX_PIXELS = 8192 * 4320
LEAST_RATE, MAX_RATE = 0.1, 1000
UNPACKED_BYTES, UNPACKED_RATIO = 64 << 20, 200


def require_at_most(count: int, most: int, what: str) -> None:
    if count > most:
        raise OverLimitError(f'it has {count:,} {what}, and the limit is {most:,}')


def require_size(width: int, height: int) -> tuple[int, int]:
    if min(width, height) < 1:
        raise ValueError(f'it has pictures of {width}x{height}')
    require_at_most(width * height, MAX_PIXELS, f'pixels in a picture of {width}x{height}')
    return width, height


def require_rate(rate: object, name: str) -> None:
    if not (isinstance(rate, int | float) and LEAST_RATE <= rate <= MAX_RATE):
        raise ValueError(f'{name} is {rate!r:.40}, not a number from {LEAST_RATE} to {MAX_RATE}')


class OverLimitError(ValueError):
    """The file may be sound, so restoring it would not help."""

    remedy = 'Split it or write it smaller. If it cannot be that large, restore it.'


class Allowance:
    """Ties a dataset's memory to the size of its files: both formats can declare far more."""

    def __init__(self) -> None:
        self._left, self._files = UNPACKED_BYTES, set[Path]()

    def spend(self, path: Path, unpacked: int) -> None:
        if path not in self._files:
            self._files.add(path)
            self._left += UNPACKED_RATIO * path.stat().st_size
        self._left -= unpacked
        if self._left < 0:
            raise OverLimitError(
                f'it unpacks to {unpacked:,} bytes, which takes the dataset past the limit of '
                f'{UNPACKED_BYTES >> 20} MiB plus {UNPACKED_RATIO} times the size of its files'
            )
