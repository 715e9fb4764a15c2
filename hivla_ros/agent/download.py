"""Finds a base model's files, on disk if possible."""

import contextlib
import logging
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from hivla_ros.agent.adapter import BASE_MODEL
from hivla_ros.contract.errors import BadInputError

_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json', 'model.safetensors']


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
            'huggingface.co, or set planner.base and detector.base to a folder that holds it.'
        ) from None


def _download(base: str, offline: bool) -> Path:
    paths = [hf_hub_download(base, name, local_files_only=offline) for name in _FILES]
    return Path(paths[0]).parent


if __name__ == '__main__':
    try:
        fetch_model(BASE_MODEL)
    except BadInputError as failure:
        sys.exit(str(failure))
