"""Stands in for `python -B -m MODULE JOB` in LeRobot's Python, after adding two small backbones."""

import json
import runpy
import sys
from pathlib import Path

import torchvision
from torch import nn
from torchvision.models.resnet import BasicBlock, ResNet

WIDTH = 16


def resnet_narrow(weights=None, **options):
    net = ResNet(BasicBlock, [1, 1, 1, 1], **options)
    net.inplanes, net.conv1 = WIDTH, nn.Conv2d(3, WIDTH, 7, 2, 3, bias=False)
    net.bn1, net.fc = net._norm_layer(WIDTH), nn.Linear(WIDTH, 1)
    for index, stride in enumerate((1, 2, 2, 1), 1):
        setattr(net, f'layer{index}', net._make_layer(BasicBlock, WIDTH, 1, stride))
    for name, values in net.named_buffers():
        if 'running' in name:  # Or a norm that was left out would go unnoticed.
            values.uniform_(*((0.2, 0.6) if 'var' in name else (-0.3, 0.3)))
    return net


def write_small_vlm(folder):
    from transformers import AutoConfig, AutoProcessor

    name = 'HuggingFaceTB/SmolVLM2-500M-Video-Instruct'
    processor, config = AutoProcessor.from_pretrained(name), AutoConfig.from_pretrained(name)
    words = ['pick up the red cube and hand the cup to the left arm, then put it on the plate']
    processor.tokenizer = processor.tokenizer.train_new_from_iterator(words, 450)
    sizes = {'hidden_size': 32, 'intermediate_size': 64, 'num_attention_heads': 4}
    sizes['initializer_range'] = 0.2
    config.vision_config.update(sizes | {'image_size': 128, 'num_hidden_layers': 1})
    text = {'head_dim': 8, 'num_key_value_heads': 2, 'num_hidden_layers': 2}
    config.text_config.update(sizes | text | {'vocab_size': len(processor.tokenizer)})
    config.vocab_size = len(processor.tokenizer)
    processor.save_pretrained(folder)
    config.save_pretrained(folder)


if __name__ == '__main__':
    torchvision.models.resnet_narrow = resnet_narrow
    *_, module, job = sys.argv
    vlm = json.loads(Path(job).read_text()).get('options', {}).get('vlm_model_name')
    if vlm:
        write_small_vlm(vlm)
    sys.argv[1:] = [job]
    runpy.run_module(module, run_name='__main__')
