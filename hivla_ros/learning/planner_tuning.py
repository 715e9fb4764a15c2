"""Tunes the planner's adapter to write a task out as the policy's commands."""

import random
from collections.abc import Iterator
from typing import Any

import torch

from hivla_ros.agent import smolvlm
from hivla_ros.agent.adapter import AdapterConfig
from hivla_ros.agent.step_writer import CANNOT, DONE, step_line, task_prompt
from hivla_ros.learning.fitting import Run
from hivla_ros.learning.lora import SCALE, add_lora, save_adapter
from hivla_ros.sim.tasks import PLACEMENTS, Task, TaskWriter

STEPS, BATCH = 1300, 16
FROZEN_LAYERS = 6


def training_task(writer: TaskWriter, rng: random.Random) -> Task:
    [draw] = rng.choices(*zip(
        (writer.short, 6), (lambda: writer.direct('one_with_asides'), 5), (writer.long, 12),
        (writer.named, 19), (writer.long_named, 2), (lambda: writer.rule(indirect=0.12), 26),
        (writer.lacking, 12), (writer.meaningless, 20),
        strict=True,
    ))  # fmt: skip
    return draw()


def with_typo(text: str, rng: random.Random) -> str:
    words = text.split()
    long_words = [index for index, word in enumerate(words) if len(word) > 3]
    if long_words:
        index = rng.choice(long_words)
        word, at = words[index], rng.randrange(1, len(words[index]) - 1)
        swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        words[index] = rng.choice([swapped, word[:at] + word[at] + word[at:]])
    return ' '.join(words)


def answer(task: Task) -> str:
    """The steps as asked for, even those that the policy does not know.

    Copying "purple cube" from the task is easier to learn than a list of what the scene lacks, and
    the decoder refuses any step that is not a known command.
    """
    lines = [step.command for step in task.steps]
    if all(line in PLACEMENTS for line in lines):
        lines.append(DONE if lines else CANNOT)
    return ''.join(map(step_line, lines))


def batches(tokenizer: Any, rng: random.Random) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Token ids and which of them are the answer, grouped by length to spare padding."""
    writer = TaskWriter(rng, 'trained')
    while True:
        pool = []
        for _ in range(BATCH * 8):
            task = training_task(writer, rng)
            text = with_typo(task.text, rng) if rng.random() < 0.04 else task.text
            pool.append((tokenizer.encode(task_prompt(text)), tokenizer.encode(answer(task))))
        pool.sort(key=lambda pair: len(pair[0]) + len(pair[1]))
        # Each step takes one short and one long half-batch, so that it sees several kinds of task.
        halves = [pool[start : start + BATCH // 2] for start in range(0, len(pool), BATCH // 2)]
        for index in rng.sample(range(8), 8):
            for half in (halves[index], halves[index + 8]):
                pad = torch.nn.utils.rnn.pad_sequence
                ids = [torch.tensor(prompt + reply) for prompt, reply in half]
                scored = [torch.arange(len(p) + len(r)) >= len(p) for p, r in half]
                yield pad(ids, batch_first=True), pad(scored, batch_first=True)


def tune_planner(run: Run, base: str, steps: int) -> dict[str, float]:
    config = AdapterConfig(version=1, role='planner', base=base, lora_scale=SCALE)
    model, tokenizer = smolvlm.load_base(config)
    language = model.model.text_model
    trained = add_lora(model, FROZEN_LAYERS)

    def losses() -> Iterator[dict[str, torch.Tensor]]:
        source = batches(tokenizer, random.Random(run.seed))
        for halves in zip(source, source, strict=False):
            total = torch.zeros(())
            for ids, scored in halves:
                with torch.autocast('cpu', torch.bfloat16):
                    hidden = language(input_ids=ids[:, :-1], use_cache=False).last_hidden_state
                    logits = model.lm_head(hidden[scored[:, 1:]])
                wanted = ids[:, 1:][scored[:, 1:]]
                total = total + torch.nn.functional.cross_entropy(
                    logits.float(), wanted, reduction='sum'
                )
            yield {'plan': total / BATCH}

    source = losses()
    return run.fit(
        'plan', model, lambda _: next(source), steps, 6e-4,
        lambda: save_adapter(run.folder, config, trained),
    )  # fmt: skip
