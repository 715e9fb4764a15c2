"""Opens a dataset in any of the formats."""

from pathlib import Path

from hivla_ros.data.episode import Episode
from hivla_ros.data.lerobot import read_dataset


def open_dataset(path: Path) -> list[Episode]:
    return read_dataset(path)
