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
from hivla_ros.agent.connector import Connector, Terms
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.policy.preprocessing import cropped, words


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


_UNCERTAIN = Answer(0.5, 0.5, 0.0)


class StepChecker:
    def __init__(
        self, model: Any, tokenizer: Any, connector: Connector, config: AdapterConfig
    ) -> None:
        self._model, self._tokenizer, self._connector = model, tokenizer, connector
        self._config = config
        [(self._camera, self._view)] = config.cameras.items()
        self.cameras = [self._camera]
        self.judges_out_of_turn, self.reads_pixels = config.judges_out_of_turn, config.fine
        self.terms = Terms(config.terms_by_command(), config.traits, config.expectation)
        self._listed = {tuple(words(text)): index for index, text in enumerate(config.commands)}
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
        return self.check(images, [command])[0].yes

    def check(self, images: Images, commands: Sequence[str]) -> list[Answer]:
        """How each command stands. For steps that are not running, see `judges_out_of_turn`."""
        # It looks in any case, so that a trial question finds a camera that does not fit.
        evidence = self._evidence(images)
        known = [each for each in commands if self._number(each) is not None]
        answers = dict(zip(known, self._answer(evidence, known), strict=True)) if known else {}
        return [answers.get(command, _UNCERTAIN) for command in commands]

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

    def answer_logits(self, questions: Questions, evidence: Tensor, caution: float = 0) -> Tensor:
        """(commands, pictures, terms) to (commands, pictures, answers).

        Each picture is one token after the question. Those tokens see the question but not each
        other, so that training can put many pictures to it for little more than the cost of one.
        """
        tokens, count = self._tokens(questions.commands, evidence, caution), evidence.shape[1]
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

    def _number(self, command: str) -> int | None:
        """Its row among the terms of commands. None if it is not one of those listed."""
        return self._listed.get(tuple(words(command))) if self._listed else 0

    def _question(self, command: str) -> Tensor:
        if self._listed:
            command = self._config.commands[self._listed[tuple(words(command))]]
        return torch.tensor(self._tokenizer.encode(f'{command}?', split_special_tokens=True))

    def _tokens(self, commands: Sequence[str], evidence: Tensor, caution: float) -> Tensor:
        own = self.terms.of_command[torch.tensor([self._number(each) for each in commands])]
        evidence = evidence.take_along_dim(own[:, None], -1)
        evidence[..., : 1 if self._listed else None] -= caution
        return self._connector(evidence).to(self._model.dtype)

    @torch.inference_mode()
    def _evidence(self, images: Images) -> Tensor:
        picture = self.picture(images)
        if not np.array_equal(picture, self._last_picture):
            maps = self._connector.heat(
                self.patches(picture)[None], torch.from_numpy(picture)[None]
            )
            self._last_evidence = self.terms.evidence(*maps)
            self._last_picture = picture
        return self._last_evidence

    @torch.inference_mode()
    def _answer(self, evidence: Tensor, commands: Sequence[str]) -> list[Answer]:
        questions = self._remembered(tuple(commands))
        evidence = evidence.expand(len(commands), -1, -1)
        logits = self.answer_logits(questions, evidence, self._config.caution)[:, 0]
        return [Answer(*row) for row in logits.softmax(-1).tolist()]
