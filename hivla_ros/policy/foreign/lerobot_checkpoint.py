"""Reads a LeRobot checkpoint's configuration, processors and statistics, without LeRobot."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from safetensors import SafetensorError
from safetensors.numpy import load_file

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import read_file, validate
from hivla_ros.contract.settings.foreign import Conventions
from hivla_ros.policy.foreign.checkpoint import (
    ACTION,
    IMAGES,
    STATE,
    CameraInput,
    Checkpoint,
    Sizes,
)
from hivla_ros.policy.foreign.manifest import Outline, Scaling
from hivla_ros.policy.foreign.statistics import scaling
from hivla_ros.policy.grippers import SERVO_ANGLE
from hivla_ros.policy.naming import ALOHA_JOINTS, camera_names
from hivla_ros.rig.description import Gripper
from hivla_ros.rig.gripper_scales import SCALES

CONFIG = 'config.json'
_ARCHITECTURES = ('act', 'diffusion', 'smolvla')
_STEPS = {
    'rename_observations_processor',
    'to_batch_processor',
    'device_processor',
    'normalizer_processor',
    'unnormalizer_processor',
    'smolvla_new_line_processor',
    'tokenizer_processor',
}


class _Feature(BaseModel):
    type: str
    shape: list[int] = Field(min_length=1)


class _Config(BaseModel):
    type: str
    n_obs_steps: int = 1
    input_features: dict[str, _Feature]
    output_features: dict[str, _Feature]
    resize_imgs_with_padding: list[int] | None = None


class _StepConfig(BaseModel):
    rename_map: dict[str, str] = {}
    norm_map: dict[str, str] = {}


class _Step(BaseModel):
    registry_name: str = 'a step with code of its own'
    config: _StepConfig = _StepConfig()
    state_file: str = Field('', pattern=r'^[\w.-]*$')


class _Pipeline(BaseModel):
    steps: list[_Step]


class _Processor:
    def __init__(self, path: Path, scaler: str) -> None:
        if not path.is_file():
            raise BadInputError(
                f'{path.parent} has no {path.name}, so its statistics are missing. If it is an '
                'older checkpoint, run lerobot.processor.migrate_policy_normalization on it.'
            )
        steps = {s.registry_name: s for s in validate(_Pipeline, read_file(path), str(path)).steps}
        if unknown := sorted(steps.keys() - _STEPS):
            raise BadInputError(
                f'{path} has {", ".join(unknown)}, which I cannot put in a graph. Serve this '
                "policy over openpi's protocol instead."
            )
        if scaler not in steps:
            raise BadInputError(f'{path} has no {scaler}, so no statistics. Restore it.')
        self.renames = steps.get('rename_observations_processor', _Step()).config.rename_map
        self._modes, self._source = steps[scaler].config.norm_map, str(path)
        self._found: dict[str, Array] = {}
        if steps[scaler].state_file:
            self._source = str(path.parent / steps[scaler].state_file)
            try:
                self._found = load_file(self._source)
            except (OSError, TypeError, SafetensorError) as error:
                raise BadInputError(
                    f'The statistics in {self._source} cannot be read ({error}). Restore them.'
                ) from None

    def scales(self, kind: str) -> bool:
        return self._modes.get(kind, 'IDENTITY') != 'IDENTITY'

    def scaling(self, key: str, feature: _Feature) -> Scaling:
        mode = self._modes.get(feature.type, 'IDENTITY')
        return scaling(self._found, key, mode, feature.shape[0], self._source)


def read_lerobot(folder: Path, stated: Conventions, sizes: Sizes) -> Checkpoint:
    """`sizes` are those of the cameras at hand, which count if the model resizes its pictures."""
    config = validate(_Config, read_file(folder / CONFIG), str(folder / CONFIG))
    features = config.input_features | config.output_features
    others = [key for key, feature in features.items() if feature.type != 'VISUAL']
    if config.type not in _ARCHITECTURES or sorted(others) != [ACTION, STATE]:
        raise BadInputError(
            f'{folder} is a {config.type!r} policy on {", ".join(others)}. I can export '
            f'{", ".join(_ARCHITECTURES)} on pictures and {STATE}. Serve others with openpi.'
        )
    if not list(folder.glob('model*.safetensors')):
        raise BadInputError(f'{folder} has no model.safetensors. Copy the whole checkpoint.')
    before = _Processor(folder / 'policy_preprocessor.json', 'normalizer_processor')
    after = _Processor(folder / 'policy_postprocessor.json', 'unnormalizer_processor')
    recorded_as = {new: old for old, new in before.renames.items()}
    names, cameras, inputs = camera_names(stated.cameras), {}, []
    for key, feature in features.items():
        name = recorded_as.get(key, key).removeprefix(IMAGES).removeprefix('observation.')
        # SmolVLA masks a camera that it is not given, as it did in training.
        unused = name.startswith('empty_camera_') or names.get(name) == ''
        if feature.type != 'VISUAL' or (unused and config.type == 'smolvla'):
            continue
        size = tuple(feature.shape[:0:-1])
        resized = config.resize_imgs_with_padding
        cameras[name] = sizes.get(names.get(name, name), size) if resized else size
        inputs.append(CameraInput(key, recorded_as.get(key, key), before.scaling(key, feature)))
    outline = {
        'architecture': config.type,
        'cameras': cameras,
        'history': config.n_obs_steps if config.type == 'diffusion' else 1,
        'state': before.scaling(STATE, features[STATE]),
        'action': after.scaling(ACTION, features[ACTION]),
        'scaled': before.scales('STATE') and after.scales('ACTION'),
    }
    files = [*folder.glob('*.json'), *folder.glob('*.safetensors'), *folder.glob('tokenizer/*')]
    outline |= _from_training_data(folder)
    return Checkpoint(folder, validate(Outline, outline, str(folder)), inputs, sorted(files))


def _from_training_data(folder: Path) -> dict[str, Any]:
    """What the dataset that the checkpoint names has to say, if it is on this machine."""
    found: dict[str, Any] = {'trained_on': 'unknown', 'conventions': {}}
    unreadable = BadInputError, OSError, LookupError, TypeError, ValueError, AttributeError
    with contextlib.suppress(*unreadable):
        dataset = read_file(folder / 'train_config.json')['dataset']
        home = os.environ.get('HF_LEROBOT_HOME') or Path.home() / '.cache/huggingface/lerobot'
        root = Path(dataset.get('root') or Path(home, dataset['repo_id']))
        found['trained_on'], known = root.name, found['conventions']
        info = read_file(root / 'meta/info.json')
        known['rate'] = float(info['fps'])
        orders = [info['features'][key]['names'] for key in (STATE, ACTION)]
        state, action = (order['motors'] if isinstance(order, dict) else order for order in orders)
        if state == action and sorted(state) == sorted(ALOHA_JOINTS):
            known['joints'] = ','.join(state)
        # Only a dataset that `hivla data convert` wrote has these.
        notes = list(map(json.loads, (root / 'meta/hivla.jsonl').read_text('utf-8').splitlines()))
        found['simulated'] = bool(notes) and all(note['simulated'] for note in notes)
        [units] = {_gripper_units(note) for note in notes}
        known['gripper'] = units
    return found


def _gripper_units(note: dict[str, Any]) -> str:
    """Known only if all the grippers had the same stops, and those of their scale."""
    [stops] = {Gripper(**ends) for ends in note['gripper_stops'].values()}
    if note['grippers'] == SERVO_ANGLE:
        return f'{stops.closed}..{stops.open}'
    scales = {(name, scale.stops): name for name, scale in SCALES.items()}
    return (scales | {('ros1', SCALES['main'].stops): 'pi0'})[note['grippers'], stops]
