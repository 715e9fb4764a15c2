"""A lab whose commands light lamps, and a tiny SmolVLM2 with random weights to tune on it."""

import dataclasses
import functools

import numpy as np
import tokenizers
import torch
import transformers
from small_dataset import aloha_episode

from hivla_ros.data.pictures import Footage

RED, BLUE = 'light the red lamp', 'light the blue lamp'
TASK = 'make it bright'
LENGTH, LIT_AT = 20, 15


def picture(lit, seed=0):
    rng = np.random.default_rng(seed)
    rgb = np.full((48, 64, 3), 90, np.uint8)
    for command, colour, left in ((RED, (255, 0, 0), 4), (BLUE, (0, 0, 255), 36)):
        x, y = left + rng.integers(8), 8 + rng.integers(12)
        rgb[y : y + 16, x : x + 16] = colour if command in lit else 40
    return rgb


def lamp_episode(index=0, commands=(RED, BLUE), **changes):
    """Two seconds for each command. The arms keep moving, and the grippers stay open."""
    rows = LENGTH * len(commands)
    subtasks = [command for command in commands for _ in range(LENGTH)]
    pictures = [
        picture(commands[: (row + LENGTH - LIT_AT) // LENGTH], index) for row in range(rows)
    ]
    states = np.tile(np.arange(rows)[:, None] / 100, 14)
    states[:, 6::7] = 1.6
    own = {
        'rate': 10.0,
        'states': states,
        'actions': states,
        'cameras': {'cam_high': (64, 48)},
        'frames': Footage({'cam_high': functools.partial(iter, pictures)}),
        'task': TASK,
        'tasks': subtasks,
        'subtasks': subtasks,
        'by_human': None,
        'velocities': None,
        'efforts': None,
        'capture_times': {},
        'extras': {},
    }
    return dataclasses.replace(aloha_episode(index, rows=3), **own | changes)


def write_base(folder):
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    words = f' yes no cannot done {RED}, {BLUE}, {TASK} Task: Steps:'
    tokenizer.train_from_iterator([words], 400, min_frequency=1, show_progress=False)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer._tokenizer).save_pretrained(
        folder
    )
    sizes = {'hidden_size': 32, 'intermediate_size': 64, 'num_attention_heads': 2}
    text = {'vocab_size': 400, 'num_hidden_layers': 8, 'num_key_value_heads': 2, 'head_dim': 16}
    torch.manual_seed(0)
    config = transformers.SmolVLMConfig(
        text_config=sizes | text | {'pad_token_id': 0, 'initializer_range': 0.2},
        vision_config=sizes | {'num_hidden_layers': 3, 'patch_size': 16, 'image_size': 64},
        image_token_id=399,
        pad_token_id=0,
    )
    transformers.SmolVLMForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)
