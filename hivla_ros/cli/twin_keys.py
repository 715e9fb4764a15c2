"""The keyboard as a pair of hands on the twin's leaders."""

from collections.abc import Callable

from hivla_ros.contract.events import Hands

HELP = 'w s a d r f move   i k tilt   g gripper   G both grippers   Tab other arm'
_STEP, _TILT = 0.01, 0.06
_MOVES = {
    'd': (_STEP, 0, 0, 0),
    'a': (-_STEP, 0, 0, 0),
    'w': (0, _STEP, 0, 0),
    's': (0, -_STEP, 0, 0),
    'r': (0, 0, _STEP, 0),
    'f': (0, 0, -_STEP, 0),
    'k': (0, 0, 0, _TILT),
    'i': (0, 0, 0, -_TILT),
}


class TwinKeys:
    def __init__(self, sides: list[str], send: Callable[[Hands], None]) -> None:
        self._sides, self._send = list(sides), send
        self._open = dict.fromkeys(sides, True)

    def press(self, key: str) -> None:
        side = self._sides[0]
        if key in _MOVES:
            self._send(Hands(side=side, move=_MOVES[key]))
        elif key == '\t':
            self._sides.append(self._sides.pop(0))
        elif key in ('g', 'G'):
            sides = [side] if key == 'g' else self._sides
            opens = not any(self._open[each] for each in sides)
            for each in sides:
                self._open[each] = opens
                self._send(Hands(side=each, opening=opens))
