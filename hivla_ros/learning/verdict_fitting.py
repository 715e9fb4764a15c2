"""Teaches the detector's adapter to judge commands, wherever the pictures come from."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from hivla_ros.agent import smolvlm
from hivla_ros.agent.adapter import AdapterConfig
from hivla_ros.agent.connector import Connector
from hivla_ros.agent.step_checker import StepChecker
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.settings import DetectorSettings
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.lora import add_lora, narrowed, save_adapter
from hivla_ros.learning.picture_bank import BATCH, UNKNOWN, YES, Bank, Truth, encoded

log = logging.getLogger(__name__)
PRECISION = 0.98
_QUESTIONS, _PICTURES_A_QUESTION = 9, 24
_CAUTIONS = np.arange(0, 12.5, 0.5).tolist()


def fit_detector(
    config: AdapterConfig,
    examples: Iterable[tuple[Images, Truth]],
    run: Run,
    steps: int,
    answer_steps: int | None = None,
) -> dict[str, float]:
    """The connector learns to find things, the language model to answer; then caution is set."""
    commands, (model, tokenizer) = config.commands, smolvlm.load_base(config)
    torch.manual_seed(run.seed_for('grounding'))
    connector, lora = Connector(config), add_lora(model)
    checker = StepChecker(model, tokenizer, connector, config)
    bank = Bank(connector, *encoded(checker, examples, run))

    def save(caution: float = _CAUTIONS[-1]) -> None:
        """An adapter that has not been tried yet is as cautious as any."""
        cautious = config.model_copy(update={'caution': caution})
        save_adapter(run.folder, cautious, lora | connector.state_dict())

    def grounding_losses(step: int) -> dict[str, Tensor]:
        pool = bank.rows('connector')
        with narrowed():
            # What the connector says of an earlier picture is worth nothing at first.
            return bank.grounding_losses(pool[torch.randint(len(pool), (BATCH,))], step > steps / 3)

    def held_out_grounding() -> dict[str, float]:
        rows = bank.rows('held_out')
        connector.eval()
        losses = bank.grounding_losses(rows[:: -(-len(rows) // (2 * BATCH))], False)
        connector.train()
        return {name: loss.item() for name, loss in losses.items()}

    validate = held_out_grounding if len(bank.rows('held_out')) else None
    figures = run.fit('grounding', connector, grounding_losses, steps, 3e-3, save, validate, 0.1)
    connector.eval()
    evidence, pool = bank.evidence(checker.terms), bank.rows('language')
    known = (bank.answers[pool] != UNKNOWN).T.float()
    taught = known.any(1).nonzero()[:, 0]

    def answer_losses(_: int) -> dict[str, Tensor]:
        asked = taught[torch.randperm(len(taught))[:_QUESTIONS]]
        rows = pool[torch.multinomial(known[asked], _PICTURES_A_QUESTION, replacement=True)]
        with narrowed():
            questions = checker.read([commands[index] for index in asked.tolist()])
            logits = checker.answer_logits(questions, evidence[rows]).float()
        return {'answer': cross_entropy(logits.transpose(1, 2), bank.answers[rows, asked[:, None]])}

    tuned = torch.nn.ModuleList([model, connector.embed])
    figures |= run.fit(
        'answer', tuned, answer_losses, answer_steps or max(1, steps // 6), 2e-3, save
    )
    if run.team.leads:
        with torch.no_grad(), narrowed():
            figures |= _calibrate(checker, commands, bank, evidence)
        save(figures['caution'])
    return figures


def _calibrate(
    checker: StepChecker, commands: Sequence[str], bank: Bank, evidence: Tensor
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
            checker.answer_logits(q, evidence[None, rows], caution)[0] for q, rows, _ in asked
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
