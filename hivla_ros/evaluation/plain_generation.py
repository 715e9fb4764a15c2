"""The local planner and detector as plain `transformers` generation, and timing beside them."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from hivla_ros.agent import smolvlm
from hivla_ros.agent.adapter import find_adapter
from hivla_ros.agent.connector import Connector
from hivla_ros.agent.step_checker import Answer, StepChecker
from hivla_ros.agent.step_writer import CANNOT, DONE, MAX_STEPS, Draft, line_tokens, prompt_tokens
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.evaluation.statistics import percentiles_ms
from hivla_ros.policy.precision import native_dtype
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig

Case = TypeVar('Case')
TARGET, _AGREEMENT, _FEWEST_CASES = 3.0, 0.98, 4
_GREEDY = {'do_sample': False, 'output_logits': True, 'return_dict_in_generate': True}


def plain_dtypes() -> dict[str, torch.dtype]:
    """The checkpoint's own, which is what `from_pretrained` gives, and the one that ours uses."""
    return {'baseline': torch.float32, 'baseline_in_our_dtype': native_dtype()}


def twin_rig(settings: Settings) -> Rig:
    rig = load_rig(settings.rig)
    if rig.hardware or settings.planner.server or settings.detector.server:
        raise BadInputError(
            'This benchmark times the local models on the twin. Leave out --rig and the servers.'
        )
    return rig


def _as_loaded(model: Any, tokenizer: Any) -> tuple[Any, Any]:
    """Not frozen, as `from_pretrained` leaves it. Frozen, the head takes a much slower path."""
    return model.requires_grad_(True), tokenizer


class PlainChecker(StepChecker):
    @classmethod
    def in_dtype(cls, settings: Settings, dtype: torch.dtype) -> 'PlainChecker':
        folder, config = find_adapter('detector', settings.detector)
        connector = Connector(config).eval()
        return cls(
            *_as_loaded(*smolvlm.load_merged(folder, config, connector, dtype)), connector, config
        )

    @torch.inference_mode()
    def _answer(self, evidence: Tensor, commands: Sequence[str]) -> list[Answer]:
        answers = []
        for command in commands:
            question = self._model.get_input_embeddings()(self._question(command)[None])
            seen = self._tokens([command], evidence[None], self._config.caution)
            prompt = torch.cat([question, seen], 1)
            reply = self._model.generate(inputs_embeds=prompt, max_new_tokens=1, **_GREEDY)
            answers.append(Answer(*reply.logits[0][0, self._words].float().softmax(-1).tolist()))
        return answers


class PlainWriter:
    def __init__(self, settings: Settings, dtype: torch.dtype, commands: Sequence[str]) -> None:
        adapter = find_adapter('planner', settings.planner)
        self._model, self._tokenizer = _as_loaded(*smolvlm.load_merged(*adapter, dtype=dtype))
        self._commands = set(commands)
        self._endings = [line_tokens(self._tokenizer, word)[0] for word in (DONE, CANNOT)]
        self._longest = max(len(line_tokens(self._tokenizer, command)) for command in commands)

    @torch.inference_mode()
    def write(self, task: str) -> Draft:
        prompt = torch.tensor([prompt_tokens(self._tokenizer, task)])
        reply = self._model.generate(
            prompt, max_new_tokens=MAX_STEPS * self._longest, eos_token_id=self._endings, **_GREEDY
        )
        text = self._tokenizer.decode(reply.sequences[0, prompt.shape[1] :])
        *steps, ending = (part.strip() for part in text.split(','))
        if ending != DONE or not self._commands.issuperset(steps):
            return Draft((), 0.0)
        return Draft(tuple(steps), float(torch.cat(reply.logits).softmax(-1).amax(-1).prod()))


def race(
    sides: Mapping[str, Callable[[Case], object]], cases: Iterable[Case], seconds: float
) -> dict[str, Any]:
    """Each side takes each case in turn, on one thread as in a node. The first only warms them."""
    torch.set_num_threads(1)
    times, same, end = defaultdict[str, list[float]](list), [], time.monotonic() + seconds
    for index, case in enumerate(cases):
        answers = {}
        for name, side in sides.items():
            started = time.thread_time()
            answers[name] = side(case)
            times[name].append(time.thread_time() - started)
        same.append(answers['ours'] == answers['baseline'])
        if index >= _FEWEST_CASES and time.monotonic() > end:
            break
    totals = {name: sum(each[1:]) for name, each in times.items()}
    speedup = totals['baseline'] / totals['ours']
    return {
        'speedup': round(speedup, 2),
        'baseline': 'transformers generate, float32',
        'speedup_in_our_dtype': round(totals['baseline_in_our_dtype'] / totals['ours'], 2),
        'our_dtype': str(native_dtype()).removeprefix('torch.'),
        **{f'{name}_ms': percentiles_ms(each[1:]) for name, each in times.items()},
        'cases': len(same),
        'same_answers': sum(same),
        'passed': bool(speedup >= TARGET and np.mean(same) >= _AGREEMENT),
    }
