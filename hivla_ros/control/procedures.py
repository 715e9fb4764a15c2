"""Work that takes many ticks, written in order. `now = yield` waits for the next tick.

A procedure never blocks, so the gate goes on watching, and dropping it cancels it.
"""

from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

Result = TypeVar('Result')
Procedure = Generator[None, float, Result]


def wait_for(condition: Callable[[], Any], seconds: float) -> Procedure[bool]:
    """Whether the condition came true in time."""
    if condition():
        return True
    start = now = yield
    while not condition():
        if now - start >= seconds:
            return False
        now = yield
    return True


def pause(seconds: float) -> Procedure[None]:
    yield from wait_for(lambda: False, seconds)


def at_once(result: Result) -> Procedure[Result]:
    yield from ()
    return result


def together(procedures: Iterable[Procedure[Result]]) -> Procedure[list[Result]]:
    runs = [Run(procedure) for procedure in procedures]
    while not all(run.done for run in runs):
        now = yield
        for run in runs:
            run.step(now)
    return [run.result for run in runs]


class Run:
    def __init__(self, procedure: Procedure[Any]) -> None:
        self._procedure, self._begun = procedure, False
        self.done = False
        self.result: Any = None

    def step(self, now: float) -> None:
        """Raises what the procedure raises."""
        if self.done:
            return
        try:
            if self._begun:
                self._procedure.send(now)
            else:
                self._begun = True
                next(self._procedure)
        except StopIteration as end:
            self.done, self.result = True, end.value
