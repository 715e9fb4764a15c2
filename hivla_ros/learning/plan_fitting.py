"""Teaches the planner's adapter to write tasks out as steps, wherever the examples come from."""

import functools
import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from hivla_ros.agent import smolvlm
from hivla_ros.agent.adapter import AdapterConfig
from hivla_ros.agent.local_planner import MIN_CONFIDENCE
from hivla_ros.agent.step_writer import CANNOT, DONE, StepWriter, line_tokens, prompt_tokens
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.lora import SCALE, add_lora, narrowed, save_adapter

log = logging.getLogger(__name__)
_HALF_BATCH, _POOL = 8, 16
_FROZEN_SHARE, _GOOD_ENOUGH = 6 / 32, 0.9
Encoded = tuple[list[int], list[int]]


@dataclass(frozen=True)
class Example:
    task: str
    steps: tuple[str, ...] = ()
    """As asked for, even those that the policy does not know. None for a task with no meaning.

    Copying "purple cube" from the task is easier to learn than a list of what the policy lacks,
    and the decoder refuses any step that is not a known command.
    """


@dataclass(frozen=True)
class Syllabus:
    commands: Sequence[str]
    draw: Callable[[random.Random], Example]
    held_out: Sequence[Example]
    """In wordings that `draw` never gives."""
    simulated: bool


@dataclass(frozen=True)
class Stage:
    name: str
    syllabus: Syllabus
    steps: int
    learning_rate: float = 6e-4


def fit_planner(syllabus: Syllabus, run: Run, base: str, steps: int) -> dict[str, float]:
    return fit_in_stages([Stage('plan', syllabus, steps)], run, base)


def fit_in_stages(stages: Sequence[Stage], run: Run, base: str) -> dict[str, float]:
    """Each stage goes on from the weights of the one before. The last one's syllabus examines."""
    syllabus = stages[-1].syllabus
    config = AdapterConfig(
        version=1, role='planner', base=base, lora_scale=SCALE, simulated=syllabus.simulated
    )
    model, tokenizer = smolvlm.load_base(config)
    model.set_attn_implementation('eager')  # The fused kernel's backward pass is slow on a CPU.
    torch.manual_seed(run.seed_for('plan'))
    trained = add_lora(model, int(_FROZEN_SHARE * len(model.model.text_model.layers)))
    save = functools.partial(save_adapter, run.folder, config, trained)
    *_, figures = [_fit(stage, model, tokenizer, run, save) for stage in stages]
    if not run.team.leads:
        return figures
    with narrowed():
        return figures | _examine(StepWriter(model, tokenizer, syllabus.commands), syllabus)


def _fit(
    stage: Stage, model: Any, tokenizer: Any, run: Run, save: Callable[[], None]
) -> dict[str, float]:
    syllabus = stage.syllabus
    encode = functools.partial(_encoded, tokenizer, set(syllabus.commands))

    def mean_loss(batches: Sequence[Sequence[Encoded]]) -> dict[str, Tensor]:
        with narrowed():
            total = torch.stack([_summed_loss(model, batch) for batch in batches]).sum()
        return {'plan': total / sum(map(len, batches))}

    def losses(_: int) -> dict[str, Tensor]:
        rng = random.Random(random.getrandbits(64))
        pool = [encode(syllabus.draw(rng)) for _ in range(_POOL * _HALF_BATCH)]
        # Neighbours in length spare padding. A short and a long half show several kinds of task.
        pool.sort(key=lambda pair: len(pair[0]) + len(pair[1]))
        short = _HALF_BATCH * rng.randrange(_POOL // 2)
        return mean_loss([pool[at : at + _HALF_BATCH] for at in (short, short + len(pool) // 2)])

    def validate() -> dict[str, float]:
        spread = syllabus.held_out[:: -(-len(syllabus.held_out) // _HALF_BATCH)]
        return {'plan': mean_loss([list(map(encode, spread))])['plan'].item()}

    return run.fit(
        stage.name, model, losses, stage.steps, stage.learning_rate, save,
        validate if syllabus.held_out else None,
    )  # fmt: skip


def _encoded(tokenizer: Any, commands: set[str], example: Example) -> Encoded:
    lines = list(example.steps)
    if commands.issuperset(lines):
        lines.append(DONE if lines else CANNOT)
    reply = [token for line in lines for token in line_tokens(tokenizer, line)]
    return prompt_tokens(tokenizer, example.task), reply


def _summed_loss(model: Any, batch: Sequence[Encoded]) -> Tensor:
    pad = functools.partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)
    ids = pad([torch.tensor(prompt + reply) for prompt, reply in batch])
    scored = pad([torch.arange(len(p) + len(r)) >= len(p) for p, r in batch])[:, 1:]
    hidden = model.model.text_model(input_ids=ids[:, :-1], use_cache=False).last_hidden_state
    logits = model.lm_head(hidden[scored]).float()
    return torch.nn.functional.cross_entropy(logits, ids[:, 1:][scored], reduction='sum')


def _examine(writer: StepWriter, syllabus: Syllabus) -> dict[str, float]:
    """Decodes as a run does. A plan counts only if every step is right, and in its place."""
    results: dict[str, list[bool]] = {'plans': [], 'refusals': []}
    for example in syllabus.held_out:
        possible = set(syllabus.commands).issuperset(example.steps)
        wanted, draft = example.steps if possible else (), writer.write(example.task)
        written = draft.steps if draft.probability >= MIN_CONFIDENCE else ()
        results['plans' if wanted else 'refusals'].append(written == wanted)
        if written != wanted:
            log.info('It gets %r wrong: %r', example.task, '; '.join(written) or CANNOT)
    figures: dict[str, float] = {}
    for kind, right in results.items():
        figures[f'held_out_{kind}'] = len(right)
        if right:
            figures[f'held_out_{kind}_right'] = sum(right) / len(right)
        if sum(right) < _GOOD_ENOUGH * len(right):
            log.warning(
                'The planner gets only %d of %d held-out %s right. Give it more steps or wordings.',
                sum(right), len(right), kind,
            )  # fmt: skip
    return figures
