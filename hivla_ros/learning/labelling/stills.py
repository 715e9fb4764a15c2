"""Chooses cameras, and takes single pictures out of an episode."""

from collections.abc import Iterable

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode
from hivla_ros.data.pictures import as_rgb, decoding
from hivla_ros.rig.description import Rig


def wrist_cameras(episode: Episode, rig: Rig | None) -> list[str]:
    known = rig.cameras if rig else {}
    return [
        name
        for name in episode.cameras
        if (known[name].arm if name in known else 'wrist' in name.lower())
    ]


def fixed_cameras(episode: Episode) -> list[str]:
    """With one that looks from above first."""
    fixed = [name for name in episode.cameras if name not in wrist_cameras(episode, episode.rig)]
    return sorted(fixed, key=lambda name: not any(w in name for w in ('high', 'top', 'overhead')))


def stills(episode: Episode, camera: str, frames: Iterable[int]) -> dict[int, Array]:
    """In the order of time."""
    wanted, found = set(frames), {}
    with decoding(episode.name):
        pictures = episode.pictures(camera)
        for frame, picture in zip(range(max(wanted, default=-1) + 1), pictures, strict=False):
            if frame in wanted:
                found[frame] = as_rgb(picture)
    if len(found) < len(wanted):
        raise BadInputError(
            f'{camera} of {episode.name} ends early. Restore it, or leave it out with --skip.'
        )
    return found
