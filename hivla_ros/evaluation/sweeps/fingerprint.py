"""All that an episode depends on, so that results from different conditions are never mixed."""

import functools
import hashlib
from pathlib import Path
from typing import Any

from hivla_ros.agent.roles import local_adapters
from hivla_ros.contract.settings import EXPERT, PRETRAINED
from hivla_ros.evaluation.sweeps.plan import Plan, Variant
from hivla_ros.rig.files import load_rig, rig_text

VERSION = 1
_BLOCK, _DIGITS = 1 << 20, 16


def describe(plan: Plan) -> dict[str, Any]:
    return {
        'version': VERSION,
        'mode': plan.mode,
        'suites': list(plan.suites),
        'tasks': list(plan.tasks),
        'first_seed': plan.seeds.start,
        'episodes': len(plan.seeds),
        'variants': {v.name: v.values | file_digests(v) for v in plan.variants},
    }


def file_digests(variant: Variant) -> dict[str, str]:
    """A model that is retrained in place keeps its name. What a server holds cannot be seen."""
    settings, paths = variant.settings, {}
    if settings.policy != EXPERT:
        paths['policy'] = settings.policy_folder
    for role in () if variant.options.oracle else local_adapters(settings, None):
        adapter = getattr(settings, role).adapter
        paths[f'{role}.adapter'] = Path(adapter or PRETRAINED / role).expanduser()
    if (scene := Path(settings.scene).expanduser()).is_file():
        paths['scene'] = scene
    digests = {key: _digest(path) for key, path in paths.items() if path.exists()}
    digests['rig'] = hashlib.sha256(rig_text(load_rig(settings.rig)).encode()).hexdigest()
    return {f'the content of {key}': digest[:_DIGITS] for key, digest in digests.items()}


def difference(old: dict[str, Any], new: dict[str, Any]) -> str:
    """The first one, in words; empty if there is none."""
    for key in {**new, **old}:
        before, now = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(now, dict):
            if inner := difference(before, now):
                return inner if key == 'variants' else f'in {key!r}, {inner}'
        elif (key in old) != (key in new):
            return f'{key!r} is {"new" if key in new else "gone"}'
        elif before != now:
            return f'{key} was {before!r:.80} and is now {now!r:.80}'
    return ''


def _digest(path: Path) -> str:
    whole = hashlib.sha256()
    for file in sorted(path.rglob('*')) if path.is_dir() else [path]:
        # Git and the hub's client rewrite their hidden folders while the model stays the same.
        is_hidden = any(part.startswith('.') for part in file.relative_to(path).parts)
        if file.is_file() and file.suffix != '.md' and not is_hidden:
            stat = file.stat()
            whole.update(_file_digest(file.resolve(), stat.st_size, stat.st_ctime_ns))
    return whole.hexdigest()


@functools.cache
def _file_digest(path: Path, *_version: int) -> bytes:
    digest = hashlib.sha256()
    with path.open('rb') as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.digest()
