"""Tiny VLMs of the real architectures, with random weights."""

import tokenizers
import torch
import transformers

WORDS = ['?', 'lift', 'it', 'subtask', 'goal', 'plan', ':', 'up', 'down']
_TEXT = {
    'vocab_size': 64,
    'hidden_size': 32,
    'intermediate_size': 64,
    'num_hidden_layers': 3,
    'num_attention_heads': 4,
    'num_key_value_heads': 2,
    'head_dim': 12,
    'pad_token_id': 0,
    'initializer_range': 0.2,
}
_VISION = {'hidden_size': 32, 'intermediate_size': 64, 'patch_size': 8, 'initializer_range': 0.2}
IMAGE_TOKEN = 60


def small_vlm(family):
    torch.manual_seed(0)
    if family == 'smolvlm':
        vision = _VISION | {'num_hidden_layers': 1, 'num_attention_heads': 4, 'image_size': 64}
        config = transformers.SmolVLMConfig(
            text_config=_TEXT, vision_config=vision, image_token_id=IMAGE_TOKEN, pad_token_id=0
        )
    else:
        vision = _VISION | {'depth': 2, 'num_heads': 4, 'out_hidden_size': 32}
        rope = {'rope_type': 'default', 'rope_theta': 100.0, 'mrope_section': [2, 2, 2]}
        config = transformers.Qwen3VLConfig(
            text_config=_TEXT | {'rope_parameters': rope},
            vision_config=vision | {'deepstack_visual_indexes': [0], 'num_position_embeddings': 16},
            image_token_id=IMAGE_TOKEN,
        )
    return transformers.AutoModelForImageTextToText.from_config(config).eval()


def write_vlm(family, folder):
    small_vlm(family).save_pretrained(folder)
    ids = {word: index for index, word in enumerate(WORDS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, '?'))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / 'tokenizer.json'))
    return folder
