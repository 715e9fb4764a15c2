"""Between ROS messages and plain values. Stamps become local monotonic time on arrival."""

import array
import struct
import time
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration, Time
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from hivla_ros.contract.arrays import Array
from hivla_ros.control.blending import Chunk

_GIGA = 10**9


def to_stamp(monotonic: float) -> Time:
    seconds, nanoseconds = divmod(
        time.time_ns() + round((monotonic - time.monotonic()) * _GIGA), _GIGA
    )
    return Time(sec=seconds, nanosec=nanoseconds)


def from_stamp(stamp: Time) -> float:
    return time.monotonic() - (time.time_ns() - stamp.sec * _GIGA - stamp.nanosec) / _GIGA


def raw_stamp(serialised: bytes) -> float:
    """The stamp of a message that begins with a header, without deserialising it."""
    seconds, nanoseconds = struct.unpack_from('<iI' if serialised[1] & 1 else '>iI', serialised, 4)
    return from_stamp(Time(sec=seconds, nanosec=nanoseconds))


def joint_message(
    names: list[str], positions: Array | None, at: float, epoch: str = ''
) -> JointState:
    message = JointState()
    message.header.stamp, message.header.frame_id = to_stamp(at), epoch
    if positions is not None:
        message.name, message.position = names, array.array('d', positions.tolist())
    return message


def by_name(names: Sequence[str], values: Sequence[float], wanted: list[str]) -> Array:
    """Values in the wanted order, with NaN for any that is absent."""
    if names == wanted and len(values) == len(wanted):
        return np.array(values)
    found = dict(zip(names, values, strict=True)) if len(names) == len(values) else {}
    return np.array([found.get(name, np.nan) for name in wanted])


def chunk_message(names: list[str], chunk: Chunk, tag: str) -> JointTrajectory:
    message = JointTrajectory(joint_names=names)
    message.header.stamp, message.header.frame_id = to_stamp(chunk.observed_at), tag
    for index, row in enumerate(chunk.rows.tolist()):
        seconds, nanoseconds = divmod(round(index / chunk.rate * _GIGA), _GIGA)
        offset = Duration(sec=seconds, nanosec=nanoseconds)
        message.points.append(
            JointTrajectoryPoint(positions=array.array('d', row), time_from_start=offset)
        )
    return message


def read_chunk(message: JointTrajectory, wanted: list[str]) -> Chunk:
    rows = np.array(
        [by_name(message.joint_names, point.positions, wanted) for point in message.points]
    )
    last = message.points[-1].time_from_start if message.points else Duration()
    span = last.sec + last.nanosec / _GIGA
    return Chunk(rows, from_stamp(message.header.stamp), (len(rows) - 1) / span if span else 0.0)
