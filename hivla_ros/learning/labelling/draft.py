"""An episode's labels while they are being made."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from hivla_ros.data.inspection import printable
from hivla_ros.data.labels import Labels

_Answer = TypeVar('_Answer')


class UntrustedError(Exception):
    """An answer failed a check. The message says which."""


class Draft:
    def __init__(self, labels: Labels) -> None:
        self.labels = labels

    def update(self, **changes: Any) -> None:
        self.labels = replace(self.labels, **changes)

    def revise(self, index: int, **changes: Any) -> None:
        subtasks = list(self.labels.subtasks)
        subtasks[index] = replace(subtasks[index], **changes)
        self.update(subtasks=subtasks)

    def credit(self, field: str, origin: str, alone: bool = False) -> None:
        before = [] if alone else self.labels.origins.get(field, '').split('; ')
        joined = '; '.join(filter(None, dict.fromkeys([*before, origin])))
        self.update(origins=_with(self.labels.origins, field, joined))

    def leave_out(self, what: str, why: str) -> None:
        """With no `why`, it is no longer missing. It may quote a model, and so hold anything."""
        self.update(left_out=_with(self.labels.left_out, what, printable(why)))

    def ask(self, field: str, about: str, who: str, ask: Callable[[], _Answer]) -> _Answer | None:
        """None if the answer fails its checks, or if `who` has been asked this before.

        So a second run costs nothing, and does not bring back what a user has deleted.
        """
        question, answer = f'{field} {about}', None
        if self.labels.asked.get(question) == who:
            return None
        try:
            answer = ask()
        except UntrustedError as doubt:
            self.leave_out(question, str(doubt))
        else:
            self.leave_out(question, '')
            self.credit(field, who)
        self.update(asked={**self.labels.asked, question: who})
        return answer


def _with(texts: Mapping[str, str], key: str, text: str) -> dict[str, str]:
    return {name: value for name, value in {**texts, key: text}.items() if value}
