"""Small untrained checkpoints from the real LeRobot, and their exports with LeRobot's actions.

To write them anew:  python test/small_checkpoints.py PYTHON_THAT_HAS_LEROBOT
"""

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from hivla_ros.contract.settings import make_settings
from hivla_ros.contract.settings.foreign import ForeignSettings
from hivla_ros.evaluation.example_checkpoints import build_example
from hivla_ros.policy.foreign.converting import converted
from hivla_ros.policy.foreign.finding import find_checkpoint
from hivla_ros.rig.files import load_rig

STORED = Path(__file__).parent / 'policy/checkpoints'
CAMERAS = {'cam_high': (96, 64), 'cam_left_wrist': (96, 64)}
_RESNET = {'vision_backbone': 'resnet_narrow', 'pretrained_backbone_weights': None}
_DIFFUSION = _RESNET | {
    'down_dims': [16, 16],
    'horizon': 16,
    'n_action_steps': 8,
    'kernel_size': 3,
    'diffusion_step_embed_dim': 8,
    'spatial_softmax_num_keypoints': 4,
    'num_inference_steps': 5,
}
OPTIONS = {
    'act': _RESNET | {'dim_model': 32, 'n_heads': 4, 'dim_feedforward': 64, 'n_encoder_layers': 2},
    'diffusion': _DIFFUSION,
    'diffusion_ddim': _DIFFUSION
    | {
        'noise_scheduler_type': 'DDIM',
        'use_separate_rgb_encoder_per_camera': False,
        'use_group_norm': True,
        'resize_shape': [48, 64],
        'crop_ratio': 0.9,
    },
    'smolvla': {'resize_imgs_with_padding': [128, 128], 'num_vlm_layers': 2, 'num_steps': 4},
}


STATED = {'gripper': '0..1', 'joints': 'aloha', 'rate': 50, 'command': 'pass the cube'}


def settings_for(policy, **foreign):
    return make_settings({'policy': str(policy), 'foreign': STATED | foreign})


def small_rig():
    """The twin, with cameras of the checkpoints' size."""
    rig, size = load_rig(), {'width': 96, 'height': 64}
    cameras = {name: camera.model_copy(update=size) for name, camera in rig.cameras.items()}
    return rig.model_copy(update={'cameras': cameras})


def write_all(python, target, options=OPTIONS):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ['XDG_CACHE_HOME'], launcher = scratch, Path(scratch, 'python')
        command = shlex.join([python, str(Path(__file__).absolute().with_name('small_models.py'))])
        launcher.write_text(f'#!/bin/sh\nPYTHONPATH=. exec {command} "$@"\n')
        launcher.chmod(0o755)
        settings = ForeignSettings(lerobot_python=str(launcher))
        for name, chosen in options.items():
            folder, vlm = Path(scratch, name), f'{scratch}/small-vlm'
            chosen = chosen | ({'vlm_model_name': vlm} if 'smolvla' in name else {})
            build_example(launcher, name.split('_')[0], CAMERAS, folder, chosen)
            exported = converted(find_checkpoint(str(folder), settings, {}), settings)
            shutil.rmtree(target / name, ignore_errors=True)
            shutil.copytree(exported, target / name / 'exported')
            # The weights are left out: only LeRobot reads them, and the graphs hold them too.
            unread = shutil.ignore_patterns('model.safetensors', 'tokenizer')
            shutil.copytree(folder, target / name / 'checkpoint', ignore=unread)
            for file in (target / name).glob('checkpoint/*.json'):
                content = json.loads(file.read_text().replace(f'{scratch}/', ''))
                file.write_text(json.dumps(content) + '\n')


if __name__ == '__main__':
    write_all(str(Path(sys.argv[1]).absolute()), STORED)
