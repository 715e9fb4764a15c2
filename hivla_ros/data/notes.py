"""What an export stores beside the usual arrays, so that it can be read back exactly."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.schema import Record
from hivla_ros.data.conventions import ColourOrder, Grippers
from hivla_ros.data.episode import Episode
from hivla_ros.data.limits import LEAST_RATE, MAX_RATE
from hivla_ros.rig.description import Gripper

BY_HUMAN, SUBTASK_INDEX, CAPTURE_TIME = 'by_human', 'subtask_index', 'capture_time.'
LEROBOT_NOTES, HDF5_NOTES = 'meta/hivla.jsonl', 'hivla'


class Notes(Record):
    version: Literal[1]
    source: str
    """The episode's name before it was exported."""
    task: str
    simulated: bool
    grippers: Grippers
    gripper_stops: dict[str, Gripper]
    frames: int = Field(ge=1)


class Hdf5Notes(Notes):
    """`frames` leaves out the padding."""

    rate: float = Field(ge=LEAST_RATE, le=MAX_RATE)
    joints: list[str]
    cameras: list[str]
    colour_order: ColourOrder
    commands: list[str]
    subtasks: list[str] | None


def notes_on(episode: Episode, grippers: Grippers) -> Notes:
    return Notes(
        version=1,
        source=episode.name,
        task=episode.task,
        simulated=episode.simulated,
        grippers=grippers,
        gripper_stops=dict(episode.gripper_stops),
        frames=len(episode),
    )


def side_arrays(episode: Episode) -> dict[str, Array]:
    """The arrays for which neither LeRobot nor ALOHA has a name."""
    arrays = dict(episode.extras)
    arrays |= {CAPTURE_TIME + name: times for name, times in episode.capture_times.items()}
    if episode.by_human is not None:
        arrays[BY_HUMAN] = episode.by_human
    return arrays


def split_side_arrays(
    arrays: Mapping[str, Array],
) -> tuple[Array | None, dict[str, Array], dict[str, Array]]:
    """Takeover marks, capture times and extras."""
    extras = dict(arrays)
    marks = extras.pop(BY_HUMAN).astype(bool) if BY_HUMAN in extras else None
    times = {
        name.removeprefix(CAPTURE_TIME): extras.pop(name)
        for name, values in arrays.items()
        if name.startswith(CAPTURE_TIME) and values.ndim == 1
    }
    return marks, times, extras
