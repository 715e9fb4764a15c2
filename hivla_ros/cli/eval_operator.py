"""The operator of blind trials, at a terminal or behind a pipe."""

import contextlib
import os
import queue
import threading
from collections.abc import Callable, Iterator, Sequence

from hivla_ros.cli import keyboard
from hivla_ros.contract.errors import BadInputError
from hivla_ros.dashboard.view import plain


class Terminal:
    def __init__(self, has_real_arms: bool) -> None:
        if not keyboard.can_read():
            raise BadInputError('Blind trials need an operator. Run them in the foreground.')
        if has_real_arms and not os.isatty(0):
            raise BadInputError(
                'Only a person at a terminal may start real arms, and the input is a pipe or a '
                'file. Run the trials in a terminal, or with `ssh -t`.'
            )
        self._has_left = threading.Event()

    def say(self, text: str) -> None:
        print(plain(text), flush=True)

    def ask(self, question: str, words: Sequence[str], wait: Callable[[], None]) -> str:
        typed = queue.SimpleQueue[str]()

        def hear(line: str) -> None:
            if (word := line.strip().lower()) == 'quit':
                self._has_left.set()
            typed.put(word)

        self._end_if_left()
        keyboard.drop_typed_ahead()
        with keyboard.lines(hear, on_end=lambda: hear('quit')):
            self.say(question)
            while True:
                wait()
                if typed.empty():
                    continue
                if (word := typed.get()) in words:
                    return word
                if word == 'quit':
                    raise KeyboardInterrupt
                self.say(f'Type {", ".join(words)} or quit, and then Enter.')

    @contextlib.contextmanager
    def watching(self) -> Iterator[Callable[[], bool]]:
        """The end of the input stops the arms too, since nobody is left to do it."""
        self._end_if_left()
        pressed, is_terminal = threading.Event(), os.isatty(0)

        def press(_: str) -> None:
            pressed.set()

        with keyboard.keys(press, press) if is_terminal else keyboard.lines(press):
            self.say(f'The arms are moving. {"Space or " * is_terminal}Enter stops them.')
            # A terminal that has hung up is none any more, and need not send a signal.
            yield lambda: pressed.is_set() or os.isatty(0) != is_terminal

    def _end_if_left(self) -> None:
        """A `quit` or the end of the input may come right behind an answer."""
        if self._has_left.is_set():
            raise KeyboardInterrupt
