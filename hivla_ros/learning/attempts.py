"""What each recorded episode set out to do, which commands it tried, and how they ended."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Event, Labels, Subtask
from hivla_ros.learning.labelling.boundaries import divide, events_in
from hivla_ros.learning.labelling.grips import Grips
from hivla_ros.policy.preprocessing import words


@dataclass(frozen=True)
class Account:
    """An episode, as the planner and the detector learn from it."""

    episode: Episode
    labels: Labels
    attempts: list[Subtask]
    """Each has a command. `succeeded` is None only if nobody has vouched for the outcome."""
    events: list[Event]
    is_whole: bool
    """False if things were handled outside any attempt."""

    @property
    def goals(self) -> list[str]:
        texts = (self.episode.task, self.labels.goal)
        return [*dict.fromkeys(' '.join(text.split()) for text in texts if words(text))]


def accounts_of(episodes: Sequence[Episode], labels: Sequence[Labels | None]) -> list[Account]:
    """The episodes must have the same joints. One without labels has its own marks."""
    grips, spellings, accounts = Grips(episodes), dict[tuple[str, ...], str](), []
    for episode, given in zip(episodes, labels, strict=True):
        events = given.events if given and given.events else grips.events(episode)
        own = given or Labels(episode.task, _marks(episode))
        attempts, is_whole = list[Subtask](), True
        for subtask in _named(episode, own.subtasks):
            if not words(subtask.command):
                is_whole &= not events_in(subtask, events)
                continue
            command = spellings.setdefault(tuple(words(subtask.command)), subtask.command)
            attempt = dataclasses.replace(subtask, command=command)
            if attempts and _goes_on(attempts[-1], attempt):
                attempt = dataclasses.replace(attempt, start=attempts.pop().start)
            attempts.append(attempt)
        judged = [
            dataclasses.replace(attempt, succeeded=_outcome(episode, attempt, events))
            for attempt in attempts
        ]
        accounts.append(Account(episode, own, judged, events, is_whole))
    return accounts


def _marks(episode: Episode) -> list[Subtask]:
    """With no marks, a change of the frames' task serves as one."""
    marked = dataclasses.replace(episode, subtasks=episode.subtasks or episode.tasks)
    return divide(marked, [], 'events')[0]


def _named(episode: Episode, subtasks: Sequence[Subtask]) -> list[Subtask]:
    """A stretch without words takes its frames' task, unless it is just a part of the whole."""
    has_parts, named = any(subtask.command for subtask in subtasks), []
    for subtask in subtasks:
        text = episode.tasks[subtask.start]
        fallback = '' if has_parts and text == episode.task else ' '.join(text.split())
        named.append(dataclasses.replace(subtask, command=subtask.command or fallback))
    return named


def _goes_on(before: Subtask, after: Subtask) -> bool:
    return (before.command, before.end, before.succeeded) == (after.command, after.start, None)


def _outcome(episode: Episode, attempt: Subtask, events: Sequence[Event]) -> bool | None:
    if attempt.succeeded is not None:
        return attempt.succeeded
    # What a policy did is known only from a verdict. A detector must not learn from its own.
    if episode.by_human is not None and episode.by_human[attempt.start : attempt.end].mean() < 0.5:
        return None
    # A person who keeps a demonstration vouches for it, but may not have seen a slip.
    return None if [event.kind for event in events_in(attempt, events)][-1:] == ['drop'] else True
