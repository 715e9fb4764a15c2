"""The operator's controls: one table for the buttons in rviz and the keys in the terminal."""

from dataclasses import dataclass
from typing import Literal

Job = Literal['autonomy', 'record', 'replay', 'arms']


@dataclass(frozen=True)
class Control:
    service: str
    """A `std_srvs/Trigger`."""
    label: str
    """Also the word that is typed for it."""
    key: str = ''
    confirmation: str = ''
    """A control that sets the arms moving asks these words first, in rviz and for its key."""


STOP = Control('stop', 'stop', ' ')
_RESUME = Control('resume', 'resume', 'c')
_PARK = Control('park', 'park', 'p', 'Move the arms to their sleep pose')
_TAKE_OVER = Control('take_over', 'take over', 't', 'Move the leaders, then drive with them')
CONTROLS: dict[Job, tuple[tuple[Control, ...], ...]] = {
    'arms': ((STOP, _RESUME, _PARK),),
    'replay': ((STOP, _RESUME, _PARK),),
    'autonomy': (
        (
            STOP,
            _RESUME,
            _PARK,
            Control('home', 'home', confirmation='Move the arms to their start pose'),
            _TAKE_OVER,
            Control('hand_back', 'hand back', confirmation='Let the policy move the arms again'),
        ),
        (
            Control('cancel', 'cancel'),
            Control('skip', 'skip'),
            Control('redo', 'redo'),
            Control('mark_success', 'success'),
            Control('mark_failure', 'failure'),
        ),
    ),
    'record': (
        (STOP, _RESUME, _PARK, _TAKE_OVER),
        (
            Control('recorder/start', 'start', 'b'),
            Control('recorder/next_subtask', 'next subtask', 'n'),
            Control('recorder/keep', 'keep', 'y'),
            Control('recorder/discard', 'discard', 'x'),
            Control('recorder/redo', 'redo', 'u'),
            Control('recorder/quit', 'quit', 'q'),
        ),
    ),
}
"""In rows: those of the arms, then those of the job."""


def controls_of(job: Job) -> list[Control]:
    return [control for row in CONTROLS[job] for control in row]
