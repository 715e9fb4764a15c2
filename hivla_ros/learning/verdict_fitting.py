"""Teaches the detector's adapter to judge commands, wherever the pictures come from."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus
from tqdm import tqdm  # type: ignore[import-untyped]

from hivla_ros.agent import smolvlm
from hivla_ros.agent.adapter import AdapterConfig
from hivla_ros.agent.step_checker import Answer, Connector, StepChecker, evidence_in
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.settings import DetectorSettings
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.lora import add_lora, narrowed, save_adapter
from hivla_ros.learning.reasoning import point_loss

log = logging.getLogger(__name__)
YES, NO, CANNOT = (Answer._fields.index(word) for word in ('yes', 'no', 'cannot'))
UNKNOWN, UNCHANGED = -1, -2
PRECISION = 0.98
Use = Literal['connector', 'language', 'held_out']
_PICTURES, _QUESTIONS, _PICTURES_A_QUESTION = 32, 9, 24
_CAUTIONS = np.arange(0, 12.5, 0.5).tolist()


@dataclass(frozen=True)
class Truth:
    """What is known of one picture."""

    uses: tuple[Use, ...]
    answers: Array
    """For each command: YES, NO, CANNOT or UNKNOWN."""
    found: Array
    """For each map: YES, NO, UNKNOWN, or UNCHANGED since the picture that `earlier` numbers."""
    points: Array
    """(maps, 2): where it is found, in shares of the crop. NaN if nowhere, or not known."""
    earlier: int = 0


def fit_detector(
    config: AdapterConfig,
    commands: Sequence[str],
    examples: Iterable[tuple[Images, Truth]],
    run: Run,
    steps: int,
) -> dict[str, float]:
    """The connector learns to find things, the language model to answer; then caution is set."""
    model, tokenizer = smolvlm.load_base(config)
    torch.manual_seed(run.seed_for('grounding'))
    connector, lora = Connector(config), add_lora(model)
    checker = StepChecker(model, tokenizer, connector, config)
    bank = _Bank(connector, *_encoded(checker, examples, run))

    def save(caution: float = _CAUTIONS[-1]) -> None:
        """An adapter that has not been tried yet is as cautious as any."""
        cautious = config.model_copy(update={'caution': caution})
        save_adapter(run.folder, cautious, lora | connector.state_dict())

    def grounding_losses(step: int) -> dict[str, Tensor]:
        pool = bank.rows('connector')
        with narrowed():
            # What the connector says of an earlier picture is worth nothing at first.
            return bank.grounding_losses(
                pool[torch.randint(len(pool), (_PICTURES,))], step > steps / 3
            )

    def held_out_grounding() -> dict[str, float]:
        rows = bank.rows('held_out')
        connector.eval()
        losses = bank.grounding_losses(rows[:: -(-len(rows) // (2 * _PICTURES))], False)
        connector.train()
        return {name: loss.item() for name, loss in losses.items()}

    validate = held_out_grounding if len(bank.rows('held_out')) else None
    figures = run.fit('grounding', connector, grounding_losses, steps, 3e-3, save, validate, 0.1)
    connector.eval()
    evidence, pool = bank.evidence(), bank.rows('language')
    known = (bank.answers[pool] != UNKNOWN).T.float()

    def answer_losses(_: int) -> dict[str, Tensor]:
        asked = torch.randperm(len(commands))[:_QUESTIONS]
        rows = pool[torch.multinomial(known[asked], _PICTURES_A_QUESTION, replacement=True)]
        with narrowed():
            questions = checker.read([commands[index] for index in asked.tolist()])
            logits = checker.answer_logits(questions, evidence[rows]).float()
        return {'answer': cross_entropy(logits.transpose(1, 2), bank.answers[rows, asked[:, None]])}

    tuned = torch.nn.ModuleList([model, connector.embed])
    figures |= run.fit('answer', tuned, answer_losses, max(1, steps // 6), 2e-3, save)
    if run.team.leads:
        with torch.no_grad(), narrowed():
            figures |= _calibrate(checker, commands, bank, evidence)
        save(figures['caution'])
    return figures


def _encoded(
    checker: StepChecker, examples: Iterable[tuple[Images, Truth]], run: Run
) -> tuple[Array, list[Truth]]:
    """The frozen vision layers' output stays on disk: it is large, and a resumed run reuses it."""
    path, truths = run.work / 'patches', list[Truth]()
    log.info('Encoding the pictures')
    for images, truth in tqdm(examples, unit=' pictures', leave=False, disable=None):
        if not truths:
            shape = checker.patches(checker.picture(images)).shape
        start = len(truths) * 2 * shape.numel()
        truths.append(truth)
        if run.team.leads:
            with path.open('ab') as file:
                if file.tell() < start + 2 * shape.numel():
                    patches = checker.patches(checker.picture(images)).bfloat16().contiguous()
                    file.truncate(start)
                    file.write(patches.view(torch.int16).numpy().data)
    run.team.wait()
    return np.memmap(path, np.int16, 'r', shape=(len(truths), *shape)), truths


class _Bank:
    """Every picture's patches, as the bits of bfloat16, with what is known of it."""

    def __init__(self, connector: Connector, patches: Array, truths: Sequence[Truth]) -> None:
        self._connector, self._patches = connector, patches
        self.answers, self._found, points, self._earlier = (
            torch.tensor(np.array([getattr(truth, name) for truth in truths]))
            for name in ('answers', 'found', 'points', 'earlier')
        )
        self._points, self._rows = points.float(), dict[str, list[int]]()
        for row, truth in enumerate(truths):
            for use in truth.uses:
                self._rows.setdefault(use, []).append(row)

    def rows(self, use: Use) -> Tensor:
        return torch.tensor(self._rows.get(use, []), dtype=torch.long)

    @torch.no_grad()
    def evidence(self) -> Tensor:
        """(pictures, maps). It is left at zero for pictures that only the connector learns from."""
        evidence = torch.zeros(self._found.shape)
        for rows in torch.cat([self.rows('language'), self.rows('held_out')]).split(_PICTURES):
            evidence[rows] = evidence_in(self._heat(rows))
        return evidence

    def grounding_losses(self, rows: Tensor, compare: bool) -> dict[str, Tensor]:
        found, points, heat = self._found[rows], self._points[rows], self._heat(rows)
        if compare and (found == UNCHANGED).any():
            earlier, which = self._earlier[rows].unique(return_inverse=True)
            with torch.no_grad():
                self._connector.eval()
                absent = evidence_in(self._heat(earlier))[which] < 0
                self._connector.train()
            found = found.masked_fill((found == UNCHANGED) & absent, NO)
        anywhere = (found == YES) & points[..., 0].isnan()
        placed = (found >= 0) & ~anywhere
        total = softplus(-evidence_in(heat[anywhere])).sum()
        if placed.any():
            grid = self._patches.shape[2], self._patches.shape[1]
            total = total + placed.sum() * point_loss(heat[placed], points[placed], grid)
        return {'grounding': total / (found >= 0).sum().clamp(min=1)}

    def _heat(self, rows: Tensor) -> Tensor:
        return self._connector.heat(
            torch.from_numpy(self._patches[rows.numpy()]).view(torch.bfloat16)
        )


def _calibrate(
    checker: StepChecker, commands: Sequence[str], bank: _Bank, evidence: Tensor
) -> dict[str, float]:
    """The least caution at which the held-out yeses are precise enough, and what it gives."""
    held_out, threshold = bank.rows('held_out'), DetectorSettings().threshold
    asked = [
        (checker.read([command]), rows, bank.answers[rows, index] == YES)
        for index, command in enumerate(commands)
        for rows in held_out[bank.answers[held_out, index] != UNKNOWN].split(64)
        if len(rows)
    ]
    if not any(is_done.any() for _, _, is_done in asked):
        log.warning('No success was held out, so the detector is untested. Record more episodes.')
        return {'caution': 0.0}
    done = torch.cat([is_done for _, _, is_done in asked])
    for caution in _CAUTIONS:
        logits = [
            checker.answer_logits(q, evidence[None, rows] - caution)[0] for q, rows, _ in asked
        ]
        said = torch.cat(logits).float().softmax(-1)[:, YES] >= threshold
        if (said & done).sum() >= PRECISION * said.sum():
            break
    figures = {
        'caution': caution,
        'held_out_done': int(done.sum()),
        'held_out_undone': int((~done).sum()),
        'held_out_recall': float(said[done].float().mean()),
    }
    if said.any():
        figures['held_out_precision'] = float(done[said].float().mean())
    if figures['held_out_recall'] < 0.5 or figures['held_out_precision'] < PRECISION:
        log.warning('The detector does badly on held-out pictures. Give it more steps or episodes.')
    return figures
