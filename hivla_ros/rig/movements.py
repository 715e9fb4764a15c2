"""Movement phrases, such as "left arm: move left 3 cm, down 1 cm, close the gripper".

Directions are the operator's, who stands on the table's -y side, and are the same for every arm:
forward is away from them (+y), left is to their left (-x), and up is +z. A tilt says which way the
top of the gripper leans, and a rotation is seen from above.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError

Vector = tuple[float, float, float]
Grip = Literal[
    'open the gripper', 'close the gripper', 'keep the gripper open', 'keep the gripper closed'
]
MAX_CHARACTERS = 1000


class Axis(NamedTuple):
    verb: str
    positive: str
    negative: str
    direction: Vector
    """In the table's frame. A turn about it follows the right hand."""


AXES = (
    Axis('move', 'forward', 'back', (0, 1, 0)),
    Axis('move', 'left', 'right', (-1, 0, 0)),
    Axis('move', 'up', 'down', (0, 0, 1)),
    Axis('tilt', 'left', 'right', (0, -1, 0)),
    Axis('tilt', 'back', 'forward', (1, 0, 0)),
    Axis('rotate', 'counterclockwise', 'clockwise', (0, 0, 1)),
)
_STILL = 'stay still'
_LENGTHS = {'mm': 0.001, 'millimetre': 0.001, 'cm': 0.01, 'centimetre': 0.01, 'm': 1, 'metre': 1}
_ANGLES = dict.fromkeys(('degree', 'deg', '°'), math.pi / 180)
_SPELLINGS = {
    r'\bbackwards?\b': 'back',
    r'\b(forward)s\b|\b(up|down)wards?\b': r'\1\2',
    r'\b(anti-?|counter[- ])clockwise\b': 'counterclockwise',
    r'\bturn\b': 'rotate',
    r'met(er|re)s?\b': 'metre',
    r'degrees\b': 'degree',
    r'\b(please|the|by)\b': '',
    # Any other "to" gives a place to end at, as in "down to 3 cm", and not a distance.
    r'\bto\s+(left|right)\b(?!\s+(arm|gripper))': r'\1',
}
_AMOUNT = r'(?P<amount>\d{1,4}(\.\d{1,6})?|\.\d{1,6}) ?(?P<unit>[a-z°]+)'
_VERB = '((?P<verb>move|tilt|rotate) )?'
_CLAUSES = (f'{_VERB}(?P<word>[a-z]+) {_AMOUNT}', f'{_VERB}{_AMOUNT} (?P<word>[a-z]+)')
_GRIPS: dict[str, Grip] = {grip.replace(' the', ''): grip for grip in get_args(Grip)}
_GRIPS_FIRST = r'\b(open|close)\s[\w ]*?gripper((?!\bthen\b)[^;])*\d'
_DIRECTIONS = {word for axis in AXES for word in (axis.positive, axis.negative)}
_OTHER_WORDS = {
    *('move', 'tilt', 'rotate', 'open', 'close', 'closed', 'keep', 'arm', 'arms', 'gripper'),
    *('both', 'and', 'then', 'to', 'do', 'don', 't', 'dont', 'not', 'no', 'never'),
}


@dataclass(frozen=True)
class Movement:
    """Of one arm's fingertips."""

    arm: str | None = None
    """None if the phrase names no arm."""
    shift: Vector = (0.0, 0.0, 0.0)
    """In metres, in the table's frame."""
    turn: Vector = (0.0, 0.0, 0.0)
    """A rotation vector in radians, in the table's frame."""
    grip: Grip | None = None

    @property
    def is_idle(self) -> bool:
        """True if its phrase tells of no change."""
        return not self.clauses and (self.grip is None or self.grip.startswith('keep'))

    @cached_property
    def clauses(self) -> list[str]:
        """To the nearest centimetre and five degrees."""
        clauses: list[str] = []
        for verb, positive, negative, (x, y, z) in AXES:
            is_shift = verb == 'move'
            vector = self.shift if is_shift else self.turn
            along = vector[0] * x + vector[1] * y + vector[2] * z
            if amount := round(along * 100) if is_shift else 5 * round(math.degrees(along) / 5):
                lead = '' if is_shift and clauses else f'{verb} '
                word = positive if amount > 0 else negative
                clauses.append(f'{lead}{word} {abs(amount)} {"cm" if is_shift else "degrees"}')
        return clauses


def write_phrase(steps: Sequence[Sequence[Movement]]) -> str:
    """The steps follow one another, and the movements of one step are made together."""
    return '; then '.join('; '.join(map(_words, step)) for step in steps)


def _words(movement: Movement) -> str:
    said = ', '.join(filter(None, [*movement.clauses, movement.grip])) or _STILL
    return f'{movement.arm} arm: {said}' if movement.arm else said


def parse_phrase(text: str, arms: Sequence[str]) -> list[list[Movement]] | None:
    """The reverse of `write_phrase`, which also takes "move the left arm 3 cm up".

    None unless all of the text is a movement. One that is flawed is refused, so that it never
    passes for a task. Distances are not limited here.
    """
    if len(text) > MAX_CHARACTERS:
        return None
    text = text.lower().strip().rstrip('.!')
    for spelling, usual in _SPELLINGS.items():
        text = re.sub(spelling, usual, text)
    steps: list[list[Movement]] = []
    for said in re.split(r'(?:[;,]|\band\b|\s)*\bthen\b', ' '.join(text.split())):
        # In "move the left arm up 1 cm, then back 1 cm", the same arm goes on.
        before = steps[-1][0].arm if steps and len(steps[-1]) == 1 else None
        parsed = [_parse_arm(part, before) for part in said.split(';')]
        if None in parsed:
            _refuse_a_near_miss(text, arms)
            return None
        steps.append([movement for movement in parsed if movement])
    if re.search(_GRIPS_FIRST, text):
        # Taken as one step, it would lift what was to be put down, and drop it from there.
        raise BadInputError(
            'A gripper acts once its arm has arrived. To use it first, add "then", as in '
            '"open the gripper, then move up 3 cm".'
        )
    for step in steps:
        named = [movement.arm for movement in step]
        if unknown := [arm for arm in named if arm and arm not in arms]:
            raise BadInputError(f'There is no {unknown[0]} arm. Choose from: {", ".join(arms)}.')
        if len(set(named)) < len(named) or (None in named and len(named) > 1):
            raise BadInputError('Name each arm once, as in "left arm: move up 2 cm, left 1 cm".')
    return steps


def _refuse_a_near_miss(text: str, arms: Sequence[str]) -> None:
    """An amount and a direction, and no word for anything but the robot."""
    bare, amounts = re.subn(r'\d ?[a-z°]*', ' ', text)
    is_about_the_robot = set(re.findall('[a-z]+', bare)) <= {*_DIRECTIONS, *_OTHER_WORDS, *arms}
    if amounts and is_about_the_robot and _DIRECTIONS & set(re.findall('[a-z]+', text)):
        raise BadInputError(
            'That movement is not clear. Give each direction with a plain amount in mm, cm or '
            f'degrees, as in "{arms[0]} arm: move up 1.5 cm, tilt back 10 degrees".'
        )


def _parse_arm(text: str, arm: str | None) -> Movement | None:
    names = r'\b(?!(?:move|tilt|rotate|open|close|keep)\b)([a-z]\w*) (?:arm\b[:,]?|(?=gripper\b))'
    if len(named := set(re.findall(names, text))) > 1:
        return None
    shift, turn, grip, verb = np.zeros(3), np.zeros(3), None, 'move'
    for said in re.split(r',|\band\b', re.sub(names, '', text).replace(', and', ',')):
        clause = ' '.join(said.split())
        if clause in _GRIPS and grip is None:
            grip = _GRIPS[clause]
        elif match := re.fullmatch(_CLAUSES[0], clause) or re.fullmatch(_CLAUSES[1], clause):
            verb = match['verb'] or ('move' if match['unit'] in _LENGTHS else verb)
            unit = (_LENGTHS if verb == 'move' else _ANGLES).get(match['unit'])
            signs = [
                np.multiply(axis.direction, 1 if match['word'] == axis.positive else -1)
                for axis in AXES
                if axis.verb == verb and match['word'] in (axis.positive, axis.negative)
            ]
            if not (unit and signs):
                return None
            (shift if verb == 'move' else turn)[:] += signs[0] * float(match['amount']) * unit
        elif clause != _STILL:
            return None
    return Movement(named.pop() if named else arm, as_vector(shift), as_vector(turn), grip)


def as_vector(values: Array) -> Vector:
    x, y, z = values.tolist()
    return x, y, z
