"""SmolVLM2 writes a task out as steps, with decoding held to the commands that the policy knows."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

DONE, CANNOT = 'done', 'cannot'
MAX_STEPS = 20
_HOPELESS = math.log(0.01)


def task_prompt(task: str) -> str:
    return f'Task: {task.lower()}\nSteps:'


def step_line(step: str) -> str:
    """A comma ends a step, so those within it are written otherwise."""
    return f' {step}' if step in (DONE, CANNOT) else f' {step.replace(",", ";")},'


def prompt_tokens(tokenizer: Any, task: str) -> list[int]:
    return tokenizer.encode(task_prompt(task), split_special_tokens=True)


def line_tokens(tokenizer: Any, step: str) -> list[int]:
    return tokenizer.encode(step_line(step), split_special_tokens=True)


def is_writable(command: str) -> bool:
    """A line that begins as the end of the plan does could not be told from it."""
    return not command.startswith(DONE) and command != CANNOT


@dataclass(frozen=True)
class Draft:
    steps: tuple[str, ...]
    probability: float
    """That the model, left free, would have written just this. Low if it needs unknown commands."""


class _Continuation:
    """A growing reply. Tokens wait until a choice needs the model, and then go in one pass."""

    def __init__(self, model: Any, prompt: list[int]) -> None:
        self._model, self._cache = model, None
        self._next = self._run(prompt, keep=1)[0]
        self._waiting: list[int] = []
        self.log_probability = 0.0

    def extend(self, tokens: Sequence[int]) -> None:
        self._waiting += tokens

    def next_token_scores(self) -> torch.Tensor:
        if self._waiting:
            scores = torch.cat(
                [self._next[None], self._run(self._waiting, keep=len(self._waiting))]
            )
            self.log_probability += float(scores[range(len(self._waiting)), self._waiting].sum())
            self._next, self._waiting = scores[-1], []
        return self._next

    def _run(self, tokens: list[int], keep: int) -> torch.Tensor:
        # By position: Python 3.10's transformers has another name for the cache, and ignores ours.
        output = self._model.model.text_model(
            torch.tensor([tokens]), None, None, self._cache, use_cache=True
        )
        self._cache = output.past_key_values
        return self._model.lm_head(output.last_hidden_state[0, -keep:]).float().log_softmax(-1)


class StepWriter:
    def __init__(self, model: Any, tokenizer: Any, commands: Sequence[str]) -> None:
        self._model, self._tokenizer = model, tokenizer
        steps = [*filter(is_writable, commands), DONE]
        self._lines = {tuple(line_tokens(tokenizer, step)): step for step in steps}

    @torch.inference_mode()
    def write(self, task: str) -> Draft:
        if len(self._lines) == 1:
            return Draft((), 0.0)
        prompt = prompt_tokens(self._tokenizer, task)
        reply, steps = _Continuation(self._model, prompt), list[str]()
        while len(steps) <= MAX_STEPS and reply.log_probability > _HOPELESS:
            options, written = list(self._lines), 0
            while len(options) > 1:
                scores = reply.next_token_scores()
                token = max({option[written] for option in options}, key=lambda t: float(scores[t]))
                options = [option for option in options if option[written] == token]
                shared = os.path.commonprefix(options)  # noqa: RUF071
                if self._lines[options[0]] == DONE and len(options) == 1:
                    return Draft(
                        tuple(steps), math.exp(reply.log_probability + float(scores[token]))
                    )
                reply.extend(shared[written:])
                written = len(shared)
            steps.append(self._lines[options[0]])
        return Draft((), 0.0)
