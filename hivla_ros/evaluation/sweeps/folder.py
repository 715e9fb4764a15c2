"""A sweep's folder. It survives a kill at any moment, and belongs to one plan."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Generic

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import Model, Record, validate
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.writing import replace_file
from hivla_ros.data.files import held_alone
from hivla_ros.evaluation.blame import Cause
from hivla_ros.evaluation.scoring import EpisodeResult
from hivla_ros.evaluation.sweeps import fingerprint
from hivla_ros.evaluation.sweeps.plan import Case, Options, Plan, Variant
from hivla_ros.evaluation.trace import Trace

PLAN = 'sweep.json'


class Episode(Record):
    variant: str
    suite: str
    result: EpisodeResult
    trace: Trace
    cause: Cause | None = None
    why: str = ''
    notes: str = ''
    """The agent's notes as the episode left them."""

    @property
    def case(self) -> Case:
        return Case(self.suite, self.result.seed)


class Journal(Generic[Model]):
    """One JSON object a line. Each is on the disk before `add` returns."""

    def __init__(self, path: Path, kind: type[Model]) -> None:
        self._path = path
        self.entries: list[Model] = []
        with path.open('a+b') as file:
            file.seek(0)
            whole = 0
            for number, line in enumerate(file, 1):
                if line.endswith(b'\n'):
                    source = f'{path}, line {number}'
                    self.entries.append(validate(kind, parse(line, source), source))
                    whole += len(line)
            file.truncate(whole)  # A kill may have left half a line.

    def add(self, entry: Model) -> None:
        line = json.dumps(entry.model_dump()).encode() + b'\n'
        with self._path.open('ab') as file:
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self.entries.append(entry)


@contextlib.contextmanager
def claim(folder: Path, plan: Plan) -> Iterator[None]:
    """Makes a new sweep's folder, or takes up one that was begun with the same plan."""
    wanted = json.loads(json.dumps(fingerprint.describe(plan)))
    if folder.is_file() or (any(folder.glob('[!.]*')) and not (folder / PLAN).exists()):
        raise BadInputError(
            f'{folder} already exists, and holds no sweep. Name a new folder, so that nothing is '
            'overwritten.'
        )
    folder.mkdir(parents=True, exist_ok=True)
    with held_alone(folder, f'Another command is running {folder}. Wait for it.'):
        path = folder / PLAN
        if has_results(folder):
            _refuse_changes(folder, parse(path.read_bytes(), str(path)), wanted)
        replace_file(path, json.dumps(wanted, indent=1).encode())
        yield


def has_results(folder: Path) -> bool:
    """Until it has, a setting that kept the sweep from starting may be mended."""
    return any(journal.stat().st_size for journal in folder.rglob('*.jsonl'))


def video_path(folder: Path, plan: Plan, episode: Episode) -> Path:
    """Made of numbers alone, since names are the user's."""
    variant = [variant.name for variant in plan.variants].index(episode.variant)
    name = f'{variant}-{plan.suites.index(episode.suite)}-{episode.result.seed}.mp4'
    return folder / 'videos' / name


def parse(content: bytes, source: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        raise BadInputError(f'{source} is damaged. Restore it, or name a new folder.') from None


def _refuse_changes(folder: Path, old: Any, new: dict[str, Any]) -> None:
    if not isinstance(old, dict) or old.get('version') != fingerprint.VERSION:
        raise BadInputError(
            f'{folder / PLAN} is not a sweep of version {fingerprint.VERSION}. Name a new folder.'
        )
    # More seeds change no episode that has been run. Trials, though, were shuffled as a whole.
    if new['mode'] != 'blind' and old.get('episodes') in range(new['episodes']):
        old['episodes'] = new['episodes']
    # A setting that a later release adds could never be put back, so it counts from its default.
    defaults = Variant('', Settings(), Options()).values
    with contextlib.suppress(KeyError, AttributeError, TypeError):  # Damage is named below.
        old['variants'] = {name: defaults | values for name, values in old['variants'].items()}
    change = fingerprint.difference(old, new)
    if not change and list(old['variants']) != list(new['variants']):
        change = 'the variants are in another order'
    if change:
        raise BadInputError(
            f'{folder} was begun under other settings: {change}. '
            'Put that back to go on, or name a new folder.'
        )
