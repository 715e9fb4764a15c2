"""Finds the checkpoint that a path or a hub name stands for."""

import contextlib
import logging
import re
from pathlib import Path

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings.foreign import Conventions
from hivla_ros.policy.foreign import original_act
from hivla_ros.policy.foreign.checkpoint import Checkpoint, Sizes
from hivla_ros.policy.foreign.lerobot_checkpoint import CONFIG, read_lerobot
from hivla_ros.policy.manifest import MANIFEST

_WITHIN = ('', 'pretrained_model', 'checkpoints/last/pretrained_model')
_HUB_FILES = ['*.json', '*.safetensors', 'tokenizer/*']


def find_checkpoint(name: str, stated: Conventions, sizes: Sizes) -> Checkpoint:
    path = Path(name).expanduser()
    # A mistyped path to a folder that is here is no reason to ask the hub.
    if re.fullmatch(r'\w[\w.-]*/\w[\w.-]*', name) and not path.parent.exists():
        path = _download(name)
    for folder in (path / inner for inner in _WITHIN):
        if (folder / CONFIG).is_file():
            return read_lerobot(folder, stated, sizes)
    weights = path if path.suffix == '.ckpt' else path / original_act.WEIGHTS
    if weights.is_file():
        return original_act.read_original_act(weights, stated, sizes)
    raise BadInputError(
        f'{name} is not a policy: it has no {MANIFEST}, no {CONFIG} from LeRobot and no '
        f'{original_act.WEIGHTS} from ACT. Give a folder with one of them.'
    )


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    # Once downloaded, a policy stays the one that was tried, and needs no network.
    with contextlib.suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=_HUB_FILES, local_files_only=True))
        if list(folder.glob('model*.safetensors')):
            return folder
    logging.getLogger('huggingface_hub').setLevel(logging.ERROR)
    try:
        return Path(snapshot_download(name, allow_patterns=_HUB_FILES))
    except Exception as error:  # The hub's client has many error types.
        cause = [*str(error).strip().splitlines(), type(error).__name__][0]
        raise BadInputError(
            f'{name} is no folder here, and cannot be downloaded: {cause} Check the name and the '
            'connection to huggingface.co.'
        ) from None
