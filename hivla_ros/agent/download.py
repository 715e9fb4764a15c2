"""Finds a base model's files, on disk if possible."""

import contextlib
import json
import logging
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from hivla_ros.agent.adapter import BASE_MODEL
from hivla_ros.contract.errors import BadInputError

_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json']
_WEIGHTS = 'model.safetensors'


def fetch_model(base: str) -> Path:
    """The folder of a model, given as a folder or a hub name."""
    if Path(base).expanduser().is_dir():
        return Path(base).expanduser()
    # Once downloaded, a model must load with no network and no wait for one.
    with contextlib.suppress(OSError, ValueError):
        return _download(base, offline=True)
    # The hub's client would print each of its retries before our one message.
    logging.getLogger('huggingface_hub').setLevel(logging.ERROR)
    try:
        return _download(base, offline=False)
    except Exception as error:
        cause = str(error).strip().splitlines()[0] if str(error).strip() else type(error).__name__
        raise BadInputError(
            f'Cannot download the model {base!r}: {cause} Check the name and the connection to '
            'huggingface.co, or give a folder that holds it (as planner.base, detector.base or '
            'backbone).'
        ) from None


def _download(base: str, offline: bool) -> Path:
    def fetch(name: str) -> Path:
        return Path(hf_hub_download(base, name, local_files_only=offline))

    paths = list(map(fetch, _FILES))
    try:
        fetch(_WEIGHTS)
    except EntryNotFoundError:  # A large model comes in shards.
        shards = json.loads(fetch(f'{_WEIGHTS}.index.json').read_bytes())['weight_map']
        paths += map(fetch, sorted(set(shards.values())))
    return paths[0].parent


if __name__ == '__main__':
    try:
        fetch_model(BASE_MODEL)
    except BadInputError as failure:
        sys.exit(str(failure))
