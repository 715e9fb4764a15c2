"""Replaces files so that a kill leaves each one old or new, and never in part."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(*paths: Path) -> Iterator[list[Path]]:
    """A draft to write for each. They stay as they were until all drafts are on the disk."""
    drafts = [path.with_name(f'.{path.name}.partial') for path in paths]
    yield drafts
    for draft in drafts:
        with draft.open('rb') as file:
            os.fsync(file)
    for draft, path in zip(drafts, paths, strict=True):
        draft.replace(path)


def replace_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as [draft]:
        draft.write_bytes(content)
