"""The client against `transformers serve`. Its model is too small to plan, but it can see."""

import json
import logging
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import numpy as np
import pytest
from huggingface_hub import snapshot_download

from hivla_ros.agent import chat_client
from hivla_ros.agent.briefing import Briefing
from hivla_ros.agent.chat_client import ChatClient
from hivla_ros.agent.interface import ModelError
from hivla_ros.agent.server_models import ServerDetector, ServerPlanner
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings, VlmSettings

MODEL = 'HuggingFaceTB/SmolVLM2-256M-Video-Instruct'
COMMAND = 'pick up the red cube'
# SmolVLM2's own processor needs torchvision for video; that of Idefics3 treats pictures alike.
# One small tile for each picture keeps the CPU time low.
PROCESSOR = {'processor_class': 'Idefics3Processor'}
CHANGES = {
    'tokenizer_config.json': PROCESSOR,
    'processor_config.json': {**PROCESSOR, 'image_seq_len': 16},
    'preprocessor_config.json': {
        **PROCESSOR,
        'image_processor_type': 'Idefics3ImageProcessor',
        'do_image_splitting': False,
        'size': {'longest_edge': 256},
        'max_image_size': {'longest_edge': 256},
    },
}


def picture(colour):
    return {'top': np.full((64, 64, 3), colour, np.uint8)}


@pytest.fixture(scope='module')
def url(tmp_path_factory):
    folder, log = tmp_path_factory.mktemp('model'), tmp_path_factory.mktemp('log') / 'server.log'
    source = snapshot_download(MODEL, allow_patterns=['*.json', '*.txt', 'model.safetensors'])
    for file in Path(source).iterdir():
        if file.name in CHANGES:
            changed = json.loads(file.read_text()) | CHANGES[file.name]
            (folder / file.name).write_text(json.dumps(changed))
        else:
            (folder / file.name).symlink_to(file)
    with socket.create_server(('127.0.0.1', 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, '-m', 'transformers.cli.transformers', 'serve', str(folder)]
    command += f'--host 127.0.0.1 --port {port} --device cpu --dtype float32'.split()
    with log.open('w') as output:
        environment = {**os.environ, 'HF_HUB_OFFLINE': '1'}
        server = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
    try:
        deadline = time.monotonic() + 600
        while True:
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            try:
                httpx.get(f'http://127.0.0.1:{port}/health', trust_env=False)
                break
            except httpx.TransportError:
                time.sleep(0.5)
        yield f'http://127.0.0.1:{port}/v1'
    finally:
        server.terminate()  # Lets it end its own worker.
        try:
            server.wait(60)
        finally:
            server.kill()


@pytest.fixture
def client(url, monkeypatch):
    monkeypatch.setattr(chat_client, 'ATTEMPTS', 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chat_client, 'MAX_TOKENS', 16)
        return ChatClient(VlmSettings(server=url, reply_timeout=600))


@pytest.mark.parametrize(('name', 'colour'), [('red', (255, 0, 0)), ('blue', (0, 0, 255))])
def test_model_sees_the_colour(client, name, colour):
    question = 'What color is the image? Answer with one word.'
    assert name in client.ask(picture(colour), question, {'type': 'string'}, str.lower)


@pytest.mark.parametrize('role', ['planner', 'detector'])
def test_outcome_follows_from_the_real_reply(client, caplog, role):
    caplog.set_level(logging.DEBUG, chat_client.__name__)
    images = picture((255, 0, 0))
    try:
        if role == 'planner':
            decision = ServerPlanner(Briefing(client, ['top'], [COMMAND], Settings())).decide(
                images, 'lift a cube', []
            )
            outcome = decision.text if decision.kind == 'command' else decision.kind
        else:
            probability = ServerDetector(client, ['top']).probability(images, COMMAND)
            outcome = {1: 'yes', 0: 'no', 0.5: 'uncertain'}[probability]
    except ModelError as error:
        outcome = error
    status, _, reply = [r for r in caplog.records if r.funcName == '_exchange'][-1].args
    assert status == 200, reply
    said = ' '.join(json.loads(reply)['choices'][0]['message']['content'].split())
    assert said
    if isinstance(outcome, ModelError):
        assert repr(said) in str(outcome)
    else:
        assert outcome in said.lower()


def test_unknown_model_is_refused(url):
    with pytest.raises(BadInputError, match='HTTP 4.*"absent". It lists: .*model'):
        ChatClient(VlmSettings(server=url, model='absent', reply_timeout=600))


def test_wrong_path_is_refused(url):
    with pytest.raises(BadInputError, match='HTTP 404'):
        ChatClient(VlmSettings(server=url.removesuffix('/v1')))
