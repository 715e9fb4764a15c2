"""SmolVLM2 looks at the table and says whether a command has been carried out."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from hivla_ros.agent import smolvlm
from hivla_ros.agent.adapter import PATCH, AdapterConfig
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.policy.preprocessing import cropped, words

_NOT_THERE = 6.0


class Answer(NamedTuple):
    """Probabilities. `cannot` means that something is missing or out of the arms' reach."""

    yes: float
    no: float
    cannot: float


class Questions(NamedTuple):
    """Commands as the language model has read them, ready for any picture."""

    commands: Sequence[str]
    cache: Any
    lengths: Tensor


class Connector(nn.Module):
    """Stands in for SmolVLM2's own connector, whose pooling loses a thing of a dozen pixels."""

    def __init__(self, config: AdapterConfig) -> None:
        super().__init__()
        shape = smolvlm.read_shape(config)
        vision_width, text_width = shape.vision_config.hidden_size, shape.text_config.hidden_size
        self.narrow = nn.Sequential(
            nn.LayerNorm(vision_width, elementwise_affine=False),
            nn.Linear(vision_width, 128),
            nn.GELU(),
        )
        self.maps = nn.Sequential(
            nn.Conv2d(128, 64, 3, padding=1),
            nn.BatchNorm2d(64),
            nn.GELU(),
            nn.Conv2d(64, 64, 3, padding=1),
            nn.BatchNorm2d(64),
            nn.GELU(),
            nn.Conv2d(64, config.maps, 1),
        )
        self.embed = nn.Linear(1 if config.commands else config.maps, text_width)

    def heat(self, patches: Tensor) -> Tensor:
        """(batch, rows, columns, width) to logits for each map's cells, and one for "not there"."""
        cells = self.maps(self.narrow(patches.float()).permute(0, 3, 1, 2)).flatten(2).float()
        return nn.functional.pad(cells, (0, 1), value=_NOT_THERE)

    def forward(self, evidence: Tensor) -> Tensor:
        """One token for each picture."""
        return self.embed(evidence.sigmoid() - 0.3)


def evidence_in(heat: Tensor) -> Tensor:
    """For each map, the logit that it has found something."""
    return heat[..., :-1].logsumexp(-1) - heat[..., -1]


class StepChecker:
    def __init__(
        self, model: Any, tokenizer: Any, connector: Connector, config: AdapterConfig
    ) -> None:
        self._model, self._tokenizer, self._connector = model, tokenizer, connector
        self._config = config
        [(self._camera, self._view)] = config.cameras.items()
        self.cameras = [self._camera]
        self._own_maps = {tuple(words(text)): index for index, text in enumerate(config.commands)}
        # Recordings show a command only in its turn. "Close the drawer" looks done before the
        # drawer is opened, and "pick it up" looks undone once it is put down.
        self.judges_out_of_turn = not config.commands
        self._words = [tokenizer.encode(f' {word}')[0] for word in Answer._fields]
        self._answers = model.lm_head.weight[self._words].float()
        self._remembered = functools.lru_cache(maxsize=32)(self.read)
        self._last_picture: Array = np.empty(0)
        self._last_evidence = torch.empty(0)

    @classmethod
    def load(cls, folder: Path, config: AdapterConfig) -> 'StepChecker':
        connector = Connector(config).eval()
        return cls(*smolvlm.load_tuned(folder, config, connector), connector, config)

    def probability(self, images: Images, command: str) -> float:
        """That the command which is running has been carried out."""
        # It looks in any case, so that a trial question finds a camera that does not fit.
        evidence = self._evidence(images)
        if self._own_maps and tuple(words(command)) not in self._own_maps:
            return 0.5
        return self._answer(evidence, [command])[0].yes

    def check(self, images: Images, commands: Sequence[str]) -> list[Answer]:
        """How each of a task's steps stands. Only for one that `judges_out_of_turn`."""
        return self._answer(self._evidence(images), commands) if commands else []

    def picture(self, images: Images) -> Array:
        crop, size = cropped(images, self._camera, self._view), self._config.image_size
        return cv2.resize(crop, size, interpolation=cv2.INTER_AREA) if size else crop.copy()

    def patches(self, picture: Array) -> Tensor:
        pixels = (torch.from_numpy(picture).permute(2, 0, 1)[None] / 127.5 - 1).to(
            self._model.dtype
        )
        features = self._model.model.vision_model(pixels).last_hidden_state
        return features.view(picture.shape[0] // PATCH, picture.shape[1] // PATCH, -1)

    def read(self, commands: Sequence[str]) -> Questions:
        questions = [self._question(command) for command in commands]
        tokens = nn.utils.rnn.pad_sequence(questions, batch_first=True)
        cache = self._model.model.text_model(tokens, use_cache=True).past_key_values
        return Questions(commands, cache, torch.tensor([len(each) for each in questions])[:, None])

    def answer_logits(self, questions: Questions, evidence: Tensor) -> Tensor:
        """(commands, pictures, maps) to (commands, pictures, answers).

        Each picture is one token after the question. Those tokens see the question but not each
        other, so that training can put many pictures to it for little more than the cost of one.
        """
        tokens, count = self._tokens(questions.commands, evidence), evidence.shape[1]
        longest = int(questions.lengths.max())
        places = torch.arange(longest + count)
        sees = (places < questions.lengths[..., None]) | (places == places[longest:, None])
        try:
            # By position: Python 3.10's transformers has another name for the cache.
            hidden = self._model.model.text_model(
                None, sees[:, None], questions.lengths.expand(-1, count), questions.cache, tokens
            ).last_hidden_state
        except BaseException:
            self._remembered.cache_clear()  # Only some of the layers have grown.
            raise
        questions.cache.crop(-count)
        return hidden.float() @ self._answers.T

    def _question(self, command: str) -> Tensor:
        if self._own_maps:
            command = self._config.commands[self._own_maps[tuple(words(command))]]
        return torch.tensor(self._tokenizer.encode(f'{command}?', split_special_tokens=True))

    def _tokens(self, commands: Sequence[str], evidence: Tensor) -> Tensor:
        if self._own_maps:
            own = [self._own_maps[tuple(words(command))] for command in commands]
            evidence = evidence[range(len(own)), :, own][..., None]
        return self._connector(evidence).to(self._model.dtype)

    @torch.inference_mode()
    def _evidence(self, images: Images) -> Tensor:
        picture = self.picture(images)
        if not np.array_equal(picture, self._last_picture):
            heat = self._connector.heat(self.patches(picture)[None])
            self._last_evidence = evidence_in(heat) - self._config.caution
            self._last_picture = picture
        return self._last_evidence

    @torch.inference_mode()
    def _answer(self, evidence: Tensor, commands: Sequence[str]) -> list[Answer]:
        questions = self._remembered(tuple(commands))
        logits = self.answer_logits(questions, evidence.expand(len(commands), -1, -1))[:, 0]
        return [Answer(*row) for row in logits.softmax(-1).tolist()]
