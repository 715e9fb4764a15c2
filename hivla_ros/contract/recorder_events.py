"""What the recorder tells the operator."""

from typing import Literal

from hivla_ros.contract.schema import Record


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
