"""The sealed part of the trials' folder: their order, each run, and the operator's answers."""

import json
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import Record, validate
from hivla_ros.contract.writing import replace_file
from hivla_ros.evaluation.blame import blame_by_verdicts
from hivla_ros.evaluation.report.figures import Figures, share
from hivla_ros.evaluation.sweeps.folder import Episode, Journal, has_results, parse
from hivla_ros.evaluation.sweeps.plan import Case, Plan, Variant

Word = Literal['yes', 'no', 'void', 'unsure']


class Order(Record):
    version: Literal[1]
    trials: list[tuple[str, int, str]]
    """Each one's suite, seed and variant."""


class Trial(NamedTuple):
    number: int
    case: Case
    variant: Variant


class Entry(Record):
    """`command` is the index of the command that a `review` is about."""

    trial: int
    kind: Literal['go', 'run', 'verdict', 'review']
    episode: Episode | None = None
    command: int = 0
    word: Word | None = None


class Ledger:
    def __init__(self, folder: Path, plan: Plan) -> None:
        self.sealed = folder / 'sealed'
        self.trials = _read_or_shuffle(self.sealed / 'order.json', plan, has_results(folder))
        self._journal = Journal(self.sealed / 'trials.jsonl', Entry)
        self._index: dict[tuple[int, str], list[Entry]] = defaultdict(list)
        for entry in self._journal.entries:
            self._index[entry.trial, entry.kind].append(entry)

    def add(self, trial: Trial, kind: Any, **content: Any) -> None:
        entry = Entry(trial=trial.number, kind=kind, **content)
        self._journal.add(entry)
        self._entries(trial, kind).append(entry)

    def run_of(self, trial: Trial) -> Episode | None:
        """None while it has still to be run, for the first time or again."""
        runs = self._entries(trial, 'run')
        return runs[-1].episode if len(runs) > self._voids(trial) else None

    def verdict_on(self, trial: Trial) -> bool | None:
        words = [entry.word for entry in self._entries(trial, 'verdict') if entry.word != 'void']
        return words[-1] == 'yes' if words else None

    def reviews_of(self, trial: Trial) -> dict[int, Word | None]:
        return {entry.command: entry.word for entry in self._entries(trial, 'review')}

    def episodes(self) -> list[Episode]:
        """With the operator's word as the truth, on the twin too."""
        return [self._judged(trial) for trial in self.trials if self.verdict_on(trial) is not None]

    def figures(self, variant: str) -> Figures:
        trials = [trial for trial in self.trials if trial.variant.name == variant]
        results = [episode.result for episode in self.episodes() if episode.variant == variant]
        said = [result.success for result in results if result.outcome == 'done']
        successes = sum(result.success for result in results)
        return {
            'done': {
                'precision': share(sum(said), len(said)),
                'recall': share(sum(said), successes),
            },
            'void': sum(map(self._voids, trials)),
            'cut_short': sum(
                len(self._entries(trial, 'go')) - len(self._entries(trial, 'run'))
                for trial in trials
            ),
        }

    def _judged(self, trial: Trial) -> Episode:
        episode, reviews = self.run_of(trial), self.reviews_of(trial)
        assert episode is not None
        truths = {index: word == 'yes' for index, word in reviews.items() if word != 'unsure'}
        commands = tuple(
            tried.model_copy(
                update={'true_at_end': truths.get(index), 'true_since': None, 'settled': False}
            )
            for index, tried in enumerate(episode.trace.commands)
        )
        trace = episode.trace.model_copy(update={'commands': commands})
        result = replace(episode.result, success=bool(self.verdict_on(trial)))
        traced = {} if result.success else blame_by_verdicts(result, trace)._asdict()
        return episode.model_copy(update={'result': result, 'trace': trace} | traced)

    def _voids(self, trial: Trial) -> int:
        return sum(entry.word == 'void' for entry in self._entries(trial, 'verdict'))

    def _entries(self, trial: Trial, kind: str) -> list[Entry]:
        return self._index[trial.number, kind]


def _read_or_shuffle(path: Path, plan: Plan, has_begun: bool) -> list[Trial]:
    """The variants meet each layout one after another, so that drift hits them alike."""
    variants = {variant.name: variant for variant in plan.variants}
    if not has_begun:
        shuffle = random.SystemRandom().sample  # No seed, from which the order could be worked out.
        drawn = [
            (*case, name) for case in plan.cases for name in shuffle(list(variants), len(variants))
        ]
        replace_file(path, json.dumps({'version': 1, 'trials': drawn}).encode())
    order = validate(Order, parse(path.read_bytes(), str(path)), str(path)).trials
    if sorted(order) != sorted((*case, name) for case in plan.cases for name in variants):
        raise BadInputError(f'{path} belongs to other trials. Restore it, or name a new folder.')
    return [
        Trial(number, Case(suite, seed), variants[name])
        for number, (suite, seed, name) in enumerate(order, 1)
    ]
