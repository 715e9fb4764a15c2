"""Opens recorded episodes. It needs no ROS, and never changes a file."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import validate
from hivla_ros.data import limits
from hivla_ros.data.episode import Episode, commands
from hivla_ros.data.pictures import Footage
from hivla_ros.data.recording import cdr, layout
from hivla_ros.data.recording.layout import Header, Summary
from hivla_ros.data.recording.parts import indexed, read_parts, reading
from hivla_ros.rig.description import Rig


def read_recording(path: Path) -> list[Episode]:
    """The episode in a file, or the kept episodes of a folder."""
    return [read_episode(file) for file in kept_files(path)]


def kept_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.glob('*.mcap') if not file.name.startswith('.'))
    if not files:
        aside = set_aside(path)
        raise BadInputError(f'{path} holds no kept episodes. {aside or "Record some."}')
    return files


def set_aside(path: Path) -> str:
    """Tells of the episodes that nobody has kept or discarded, if there are any."""
    advice = {
        'unreviewed/*.mcap': 'Review each, and move it up a folder to keep it.',
        '*.mcap.open': 'If no recorder is running, the next one on this folder recovers it.',
    }
    return ' '.join(
        f'{files[0]}{f" and {len(files) - 1} more are" if files[1:] else " is"} left out. {remedy}'
        for pattern, remedy in advice.items()
        if (files := sorted(path.glob(pattern)))
    )


def read_episode(path: Path) -> Episode:
    header, summary, stored = read_parts(path)
    if not summary.rows:
        raise BadInputError(f'{path} holds no whole frame. Move it away.')
    try:
        table = safetensors.numpy.load(stored)
        _check(table, header, summary)
    except limits.OverLimitError as error:
        raise BadInputError(f'Cannot read {path}: {error}. {error.remedy}') from None
    except (safetensors.SafetensorError, ValueError, KeyError) as error:
        raise BadInputError(
            f'{path} is inconsistent ({error}). Restore it, or move it away.'
        ) from None
    tasks, subtasks = [summary.task] * summary.rows, None
    if 'subtask' in table:
        subtasks = [summary.subtasks[code] for code in table['subtask'].tolist()]
    shown = {camera: table[f'pictures/{camera}'] for camera in header.cameras}
    return Episode(
        name=path.name.removesuffix('.mcap'),
        rate=header.rate,
        joints=header.joints,
        cameras={name: (camera.width, camera.height) for name, camera in header.cameras.items()},
        tasks=commands(subtasks or tasks, tasks),
        states=table['positions'],
        actions=table['actions'],
        frames=Footage(
            {
                camera: functools.partial(_pictures, path.absolute(), camera, times)
                for camera, times in shown.items()
            }
        ),
        gripper_convention=header.gripper_convention,
        simulated=header.simulated,
        rig=validate(Rig, header.rig, str(path)) if header.rig else None,
        task=summary.task,
        subtasks=subtasks,
        by_human=table.get('by_human'),
        velocities=table.get('velocities'),
        efforts=table.get('efforts'),
        capture_times={
            name: (times - table['times'][0]) / cdr.GIGA
            for name, times in {'joints': table['measured_at'], **shown}.items()
        },
        extras={
            name.removeprefix('extras/'): values
            for name, values in table.items()
            if name.startswith('extras/')
        },
        gripper_stops=header.gripper_stops,
        warnings=_warnings(summary),
    )


def _check(table: dict[str, Array], header: Header, summary: Summary) -> None:
    limits.require_at_most(summary.rows, limits.MAX_FRAMES, 'frames')
    for camera in header.cameras.values():
        limits.require_size(camera.width, camera.height)
    rows, wide = (summary.rows,), (summary.rows, len(header.joints))
    shapes: dict[str, tuple[int, ...]] = {'positions': wide, 'actions': wide}
    shapes |= {'times': rows, 'measured_at': rows}
    shapes |= {f'pictures/{camera}': rows for camera in header.cameras}
    optional = {'velocities': wide, 'efforts': wide, 'subtask': rows, 'by_human': rows}
    for name, shape in (shapes | {n: s for n, s in optional.items() if n in table}).items():
        if name not in table:
            raise ValueError(f'its table lacks {name}')
        if table[name].shape != shape:
            raise ValueError(f'{name} has shape {table[name].shape}, not {shape}')
        kinds = 'f' if shape == wide else 'b' if name == 'by_human' else 'i'
        if table[name].dtype.kind != kinds:
            raise ValueError(f'{name} holds {table[name].dtype}')
    if odd := [name for name, values in table.items() if values.shape[:1] != rows]:
        raise ValueError(f'{odd[0]:.60} lacks a row for each frame')
    if not np.isin(table.get('subtask', []), range(len(summary.subtasks))).all():
        raise ValueError('a subtask has no name')


def _warnings(summary: Summary) -> list[str]:
    warnings = list(summary.quality.warnings)
    if summary.ending != 'kept' and summary.reason:
        warnings.append(f'The recorder ended it: {summary.reason}')
    if summary.outcome not in (None, 'done'):
        warnings.append(f"Its task's outcome was `{summary.outcome}`.")
    return warnings


def _pictures(path: Path, camera: str, times: Array) -> Iterator[bytes]:
    """The JPEG that was captured at each of the times."""
    with reading(path) as file:
        stored = indexed(file).iter_messages(layout.full_name(layout.picture_topic(camera)))
        at, jpeg = -1, b''
        for wanted in times.tolist():
            while at < wanted and (found := next(stored, None)):
                at, jpeg = found[2].log_time, cdr.read_jpeg(found[2].data)
            if at != wanted:
                raise ValueError(f'a picture of {camera} is missing')
            yield jpeg
