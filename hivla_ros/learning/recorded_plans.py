"""The planner's examples from recordings: their tasks, and made-up ones that it must refuse."""

import itertools
import logging
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from hivla_ros.agent.step_writer import MAX_STEPS, is_writable
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import MAX_TASK_LENGTH
from hivla_ros.learning import foreign_words
from hivla_ros.learning.attempts import Account
from hivla_ros.learning.plan_fitting import Example, Syllabus
from hivla_ros.policy.preprocessing import words

log = logging.getLogger(__name__)
Plan = tuple[str, ...]
_ONE_IN, _FEWEST_WORDINGS, _MOST_HELD_OUT, _HELD_OUT_REFUSALS = 5, 3, 40, 24
_JOINS = (', then ', ' and then ', '. Then ', '; ', ' and ', ', and after that ')
_FRAMES = ('{}',) * 8 + ('{}.', '{}.', 'please {}', '{}, please', 'can you {}?', 'now {}')


def recorded_syllabus(accounts: Sequence[Account], seed: int) -> Syllabus:
    commands = sorted({attempt.command for account in accounts for attempt in account.attempts})
    if unwritable := [command for command in commands if not is_writable(command)]:
        raise BadInputError(
            f'The command {unwritable[0]!r} reads as the end of a plan. Give it other words.'
        )
    taught, held_out = _split(_wordings(accounts, commands), commands, random.Random(seed))
    own = {word for example in (*taught, *held_out) for word in words(example.task)}
    writer = _Writer(taught, _Foreign.apart_from(own, held_out=False))
    examiner, rng = _Writer(taught, _Foreign.apart_from(own, held_out=True)), random.Random(seed)
    refusals = {examiner.impossible(rng): None for _ in range(_HELD_OUT_REFUSALS)}
    log.info('%d wordings of %d commands; %d held out', len(taught), len(commands), len(held_out))
    simulated = any(account.episode.simulated for account in accounts)
    return Syllabus(commands, writer.draw, [*held_out, *refusals], simulated)


def plan_of(account: Account) -> Plan:
    """What worked. Empty unless the episode shows a whole task, with each failure made good."""
    attempts = account.attempts
    last_words = {attempt.command: attempt.succeeded for attempt in attempts}
    steps = tuple(attempt.command for attempt in attempts if attempt.succeeded)
    return (
        steps if account.is_whole and all(last_words.values()) and len(steps) <= MAX_STEPS else ()
    )


def _wordings(accounts: Sequence[Account], commands: Sequence[str]) -> list[Example]:
    """One plan for each wording, the most often said first. A command always means itself."""
    votes: dict[tuple[str, ...], Counter[Plan]] = defaultdict(Counter)
    texts = {tuple(words(command)): command for command in commands}
    left_out = []
    for account in accounts:
        plan = plan_of(account)
        said = [(goal, plan) for goal in account.goals if plan]
        if not said:
            left_out.append(account.episode.name)
        said += [(text, (a.command,)) for a in account.attempts for text in a.paraphrases]
        for text, steps in said:
            if (key := tuple(words(text))) and len(text) <= MAX_TASK_LENGTH:
                texts.setdefault(key, text)
                votes[key][steps] += 1
    if left_out:
        log.warning(
            '%s and %d more give no plan. That takes a task, and at most %d named subtasks that '
            'all worked in the end.', left_out[0], len(left_out) - 1, MAX_STEPS,
        )  # fmt: skip
    examples = {tuple(words(command)): Example(command, (command,)) for command in commands}
    for key, plans in sorted(votes.items(), key=lambda entry: -entry[1].total()):
        # Taught two plans for one task, the model would be sure of neither, and refuse it.
        [(plan, _)] = plans.most_common(1)
        if key not in examples and len({frozenset(each) for each in plans}) > 1:
            log.warning(
                '%r was done with different commands. The planner learns only: %r',
                texts[key], '; '.join(plan),
            )  # fmt: skip
        examples.setdefault(key, Example(texts[key], plan))
    return list(examples.values())


def _split(
    examples: Sequence[Example], commands: Sequence[str], rng: random.Random
) -> tuple[list[Example], list[Example]]:
    """Each plan keeps its two most usual wordings, so that no task is lost to validation."""
    counts, spare = Counter[Plan](), []
    for example in examples:
        counts[example.steps] += 1
        if counts[example.steps] >= _FEWEST_WORDINGS and example.task not in commands:
            spare.append(example)
    held_out = rng.sample(spare, min(-(-len(spare) // _ONE_IN), _MOST_HELD_OUT))
    if not held_out:
        log.warning('No task has three wordings, so none is held out. `hivla label` writes more.')
    return [example for example in examples if example not in held_out], held_out


@dataclass(frozen=True)
class _Foreign:
    """Words and requests that the lab never uses."""

    words: list[str]
    requests: list[str]
    denials: Sequence[str]

    @classmethod
    def apart_from(cls, own: set[str], held_out: bool) -> '_Foreign':
        def share(entries: Sequence[str]) -> list[str]:
            return [text for n, text in enumerate(entries) if (n % _ONE_IN == 2) == held_out]

        def unused(entries: Sequence[str]) -> list[str]:
            return [e for e in share(entries) if set(words(e)) - own - foreign_words.SMALL]

        return cls(
            unused(foreign_words.WORDS),
            unused(foreign_words.REQUESTS),
            share(foreign_words.DENIALS),
        )


class _Writer:
    def __init__(self, examples: Sequence[Example], foreign: _Foreign) -> None:
        self._foreign = foreign
        # A command may have many paraphrases, and they must not crowd out the longer tasks.
        self._groups = [
            list(group)
            for _, group in itertools.groupby(sorted(examples, key=_is_long), key=_is_long)
        ]

    def draw(self, rng: random.Random) -> Example:
        example = self.impossible(rng) if rng.random() < 0.35 else self._possible(rng)
        return Example(rng.choice(_FRAMES).format(example.task.rstrip('.!?')), example.steps)

    def impossible(self, rng: random.Random) -> Example:
        way, foreign = rng.random(), self._foreign
        if way < 0.5 and foreign.words:
            return self._with_a_stranger(self._possible(rng), rng)
        if way < 0.7 or not foreign.requests:
            return Example(rng.choice(foreign.denials).format(self._recorded(rng).task))
        request = rng.choice(foreign.requests)
        if way < 0.88:
            return Example(request)
        parts = rng.sample([request, self._recorded(rng).task.rstrip('.!?')], 2)
        return Example(rng.choice(_JOINS).join(parts))

    def _recorded(self, rng: random.Random) -> Example:
        return rng.choice(rng.choice(self._groups))

    def _possible(self, rng: random.Random) -> Example:
        first, second = self._recorded(rng), rng.choice(self._groups[0])
        steps = first.steps + second.steps
        if rng.random() < 0.75 or len(set(steps)) < len(steps) or len(steps) > MAX_STEPS:
            return first
        return Example(first.task.rstrip('.!?') + rng.choice(_JOINS) + second.task, steps)

    def _with_a_stranger(self, example: Example, rng: random.Random) -> Example:
        """Another thing, place or deed. Steps copy it, for the decoder to refuse."""
        telling = [word for word in words(example.task) if word not in foreign_words.SMALL]
        in_steps = [word for word in telling if word in words(' '.join(example.steps))]
        stranger = rng.choice(self._foreign.words)
        if not telling:
            return Example(stranger)
        # A word that no step has may be a mere turn of phrase, so those are spared if possible.
        word = re.compile(rf'\b{re.escape(rng.choice(in_steps or telling))}\b', re.IGNORECASE)
        steps = tuple(word.sub(stranger, step) for step in example.steps) if in_steps else ()
        return Example(word.sub(stranger, example.task.lower()), steps)


def _is_long(example: Example) -> bool:
    return len(example.steps) > 1
