"""What the recorder is told, and what it tells the operator."""

from typing import Literal

from hivla_ros.contract.schema import Record

CONTROLS = ('start', 'next_subtask', 'keep', 'discard', 'redo', 'quit')
"""Each is a Trigger service under `recorder/`."""


class RecorderStatus(Record):
    state: Literal['idle', 'recording', 'quit'] = 'idle'
    kept: int = 0
    """Episodes in the folder."""
    seconds: float = 0.0
    subtask: str = ''
    warnings: tuple[str, ...] = ()
    """What is wrong with the open episode, or else with the last one."""
    free_bytes: int = 0
    message: str = ''
    """The outcome of the last control, from whichever source it came."""
    message_id: int = 0
    episode: int | None = None
    """The number of the open episode."""
    task: str = ''
    next_subtask: str = ''
    backlog_bytes: int = 0
    """Recorded, and still on its way to the disk."""
    saving: int = 0
    """Episodes that have ended and are not yet in their places."""
