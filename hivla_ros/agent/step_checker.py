"""SmolVLM2 looks at the table and says whether a command has been carried out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hivla_ros.agent import smolvlm
from hivla_ros.agent.adapter import AdapterConfig
from hivla_ros.contract.arrays import Images
from hivla_ros.policy.preprocessing import cropped

PATCH = 16
_VISION_WIDTH, _TEXT_WIDTH = 768, 960
_MAPS = 16


class Answer(NamedTuple):
    """Probabilities. `cannot` means that something is missing or out of the arms' reach."""

    yes: float
    no: float
    cannot: float


class Connector(nn.Module):
    """Stands in for SmolVLM2's own connector, whose pooling loses a cube of a dozen pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Sequential(
            nn.LayerNorm(_VISION_WIDTH, elementwise_affine=False),
            nn.Linear(_VISION_WIDTH, 128),
            nn.GELU(),
        )
        self.maps = nn.Sequential(
            nn.Conv2d(128, 64, 3, padding=1),
            nn.BatchNorm2d(64),
            nn.GELU(),
            nn.Conv2d(64, 64, 3, padding=1),
            nn.BatchNorm2d(64),
            nn.GELU(),
            nn.Conv2d(64, _MAPS, 1),
        )
        self.embed = nn.Linear(_MAPS, _TEXT_WIDTH)

    def heat(self, patches: Tensor) -> Tensor:
        """(batch, rows, columns, width) to logits for each map's cells, and one for "not there"."""
        cells = self.maps(self.narrow(patches.float()).permute(0, 3, 1, 2)).flatten(2).float()
        return nn.functional.pad(cells, (0, 1), value=6.0)

    def forward(self, heat: Tensor) -> Tensor:
        """One token for each picture, from how surely each map has found something."""
        return self.embed(0.7 - heat.softmax(-1)[..., -1])


class StepChecker:
    def __init__(
        self, model: Any, tokenizer: Any, connector: Connector, config: AdapterConfig
    ) -> None:
        self._model, self._tokenizer, self._connector = model, tokenizer, connector
        [(self._camera, self._view)] = config.cameras.items()
        self.cameras = [self._camera]
        words = [tokenizer.encode(f' {word}')[0] for word in Answer._fields]
        self._answers = model.lm_head.weight[words].float()

    @classmethod
    def load(cls, folder: Path, config: AdapterConfig) -> 'StepChecker':
        connector = Connector().eval()
        return cls(*smolvlm.load_tuned(folder, config, connector), connector, config)

    def probability(self, images: Images, command: str) -> float:
        return self.check(images, [command])[0].yes

    @torch.inference_mode()
    def check(self, images: Images, commands: Sequence[str]) -> list[Answer]:
        heat = self._connector.heat(self.patches(images)[None])
        logits = self.answer_logits(heat, commands)[:, 0]
        return [Answer(*row) for row in logits.softmax(-1).tolist()]

    def patches(self, images: Images) -> Tensor:
        picture = torch.tensor(cropped(images, self._camera, self._view))
        pixels = (picture.permute(2, 0, 1)[None] / 127.5 - 1).to(self._model.dtype)
        features = self._model.model.vision_model(pixels).last_hidden_state
        return features.view(picture.shape[0] // PATCH, picture.shape[1] // PATCH, -1)

    def answer_logits(self, heat: Tensor, commands: Sequence[str]) -> Tensor:
        """(commands, pictures, answers). Each picture is one token after the question.

        Those tokens see the question but not each other, so that training can put many pictures to
        a question for little more than the cost of one.
        """
        language = self._model.model.text_model
        questions = [torch.tensor(self._tokenizer.encode(f'{command}?')) for command in commands]
        text = language.embed_tokens(nn.utils.rnn.pad_sequence(questions, batch_first=True))
        pictures = self._connector(heat).to(text.dtype).expand(len(commands), -1, -1)
        lengths = torch.tensor([len(question) for question in questions])[:, None]
        places = torch.arange(text.shape[1] + len(heat))
        sees = (places <= places[:, None]) & (places < lengths[:, None]) | (
            places == places[:, None]
        )
        hidden = language(
            inputs_embeds=torch.cat([text, pictures], 1),
            attention_mask=sees[:, None],
            position_ids=places.minimum(lengths),
            use_cache=False,
        ).last_hidden_state
        return hidden[:, text.shape[1] :].float() @ self._answers.T
