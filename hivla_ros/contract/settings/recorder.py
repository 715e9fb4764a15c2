"""What is recorded, and where."""

import re

from pydantic import Field, field_validator

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import MAX_TASK_LENGTH, clean_task
from hivla_ros.contract.recorder_events import CONTROLS
from hivla_ros.contract.schema import UserRecord

PEDAL_ACTIONS = (*CONTROLS, 'start_or_keep', 'stop')
# Linux numbers keys along the rows of a US keyboard.
_ROWS = {2: '1234567890', 16: 'qwertyuiop', 30: 'asdfghjkl', 44: 'zxcvbnm'}
_KEYS = (
    {key: first + index for first, row in _ROWS.items() for index, key in enumerate(row)}
    | {f'f{number}': 58 + number for number in range(1, 11)}
    | {'esc': 1, 'tab': 15, 'enter': 28, 'space': 57, 'f11': 87, 'f12': 88, 'up': 103}
    | {'pageup': 104, 'left': 105, 'right': 106, 'down': 108, 'pagedown': 109}
)


class RecorderSettings(UserRecord):
    folder: str = Field('', description='Where episodes go; empty to record nothing.')
    task: str = Field(
        '', max_length=MAX_TASK_LENGTH, description='What the demonstrations show, in plain words.'
    )
    subtasks: str = Field(
        '', max_length=10_000, description='Their subtasks in order, with `;` between them.'
    )
    auto_start: bool = Field(
        True, description='Start episodes as teleop begins, and when both leader grippers close.'
    )
    max_seconds: float = Field(
        3600.0, ge=1, le=3600, description='An episode this long is ended and kept, in s.'
    )
    jpeg_quality: int = Field(90, ge=50, le=100, description='Of the stored pictures.')
    reserve_mb: int = Field(
        200, ge=0, le=10**7, description='Recording stops with less than this free on the disk.'
    )
    pedal: str = Field('', description='A foot pedal, as `/dev/input/by-id/NAME-event-kbd`.')
    pedal_keys: str = Field(
        'a=discard; b=next_subtask; c=start_or_keep',
        max_length=1000,
        description="What each of the pedal's keys does: a recorder control, or `stop`.",
    )

    @field_validator('task', 'subtasks')
    @classmethod
    def _has_usable_words(cls, text: str) -> str:
        _phrases(text)
        return text

    @field_validator('pedal_keys')
    @classmethod
    def _has_usable_keys(cls, text: str) -> str:
        _bindings(text)
        return text

    @property
    def subtask_names(self) -> list[str]:
        return _phrases(self.subtasks)

    @property
    def pedal_actions(self) -> dict[int, str]:
        """By Linux key code."""
        return _bindings(self.pedal_keys)


def _phrases(text: str) -> list[str]:
    try:
        return [clean_task(part) for part in re.split('[;\n]', text) if part.strip()]
    except BadInputError:
        raise ValueError(f'Give each from 1 to {MAX_TASK_LENGTH} printable characters') from None


def _bindings(text: str) -> dict[int, str]:
    bindings: dict[int, str] = {}
    for entry in filter(str.strip, re.split('[;,\n]', text.lower())):
        key, _, action = (part.strip() for part in entry.partition('='))
        code = int(key[4:]) if re.fullmatch('code[0-9]{1,3}', key) else _KEYS.get(key)
        if code is None:
            raise ValueError(f'{key!r:.20} is no key. Use a name such as `b`, or such as `code256`')
        if action not in PEDAL_ACTIONS:
            raise ValueError(f'Write {key}=ACTION, with one of: {", ".join(PEDAL_ACTIONS)}')
        if code in bindings:
            raise ValueError(f'{key!r} is given twice')
        bindings[code] = action
    return bindings
