"""A rectangle of the panel to draw on."""

import cv2
import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.dashboard import text

Colour = tuple[int, int, int]
BACKGROUND, CARD, RULE = (18, 21, 27), (31, 36, 45), (58, 65, 79)
BRIGHT, DIM, DARK = (243, 246, 250), (158, 168, 184), (14, 16, 20)


class Canvas:
    """Whatever falls outside it is cut off."""

    def __init__(self, pixels: Array) -> None:
        self.pixels = pixels
        self.height, self.width = pixels.shape[:2]

    def part(self, left: int, top: int, width: int, height: int) -> 'Canvas':
        return Canvas(self.pixels[top : top + height, left : left + width])

    def fill(self, colour: Colour) -> 'Canvas':
        if self.pixels.size:
            cv2.rectangle(self.pixels, (0, 0), (self.width, self.height), colour, cv2.FILLED)
        return self

    def line(
        self, words: str, left: int, top: int, size: int, colour: Colour, bold: bool = False
    ) -> int:
        """One line, shortened to fit. Returns where it ends."""
        for line in text.wrap(' '.join(words.splitlines()), size, self.width - left - 3, 1):
            left += self._blend(text.ink(line, size, bold), left, top, colour)
        return left

    def line_from_right(self, words: str, top: int, size: int, colour: Colour) -> int:
        """Returns where it begins."""
        left = max(0, self.width - int(text.length(words, size)) - 4)
        self.line(words, left, top, size, colour)
        return left

    def paragraph(
        self, words: str, top: int, size: int, colour: Colour, lines: int, bold: bool = False
    ) -> int:
        """Returns the top of what may follow it."""
        step = text.line_height(size)
        if (lines := min(lines, (self.height - top) // step)) > 0:
            for line in text.wrap(words, size, self.width - 3, lines):
                self._blend(text.ink(line, size, bold), 0, top, colour)
                top += step
        return top

    def picture(self, image: Array) -> None:
        """As large as fits, in its own proportions."""
        scale = min(self.width / image.shape[1], self.height / image.shape[0])
        width, height = (max(1, round(side * scale)) for side in image.shape[1::-1])
        if (width, height) != (self.width, self.height):
            self.fill(DARK)
        if scale < 0.5:  # Averaging is fast only by whole factors.
            image = cv2.resize(image, (2 * width, 2 * height))
        place = self.part((self.width - width) // 2, (self.height - height) // 2, width, height)
        place.pixels[...] = cv2.resize(image, (width, height))

    def _blend(self, ink: Array, left: int, top: int, colour: Colour) -> int:
        under = self.part(left, top, ink.shape[1], ink.shape[0])
        if under.pixels.size:
            ink = np.ascontiguousarray(ink[: under.height, : under.width])
            solid = Canvas(np.empty(under.pixels.shape, np.uint8)).fill(colour).pixels
            under.pixels[...] = cv2.blendLinear(solid, under.pixels, ink, 1 - ink)
        return under.width
