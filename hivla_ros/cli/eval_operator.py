"""The operator of blind trials, at a terminal or behind a pipe."""

import contextlib
import os
import queue
import select
import termios
import threading
from collections.abc import Callable, Iterator, Sequence

from hivla_ros.cli import keyboard
from hivla_ros.contract.errors import BadInputError
from hivla_ros.dashboard.view import plain


class Terminal:
    def __init__(self) -> None:
        if not keyboard.can_read():
            raise BadInputError('Blind trials need an operator. Run them in the foreground.')

    def say(self, text: str) -> None:
        print(plain(text), flush=True)

    def ask(self, question: str, words: Sequence[str], wait: Callable[[], None]) -> str:
        _drop_typed_ahead()
        typed = queue.SimpleQueue[str]()
        with keyboard.lines(typed.put, on_end=lambda: typed.put('quit')):
            self.say(question)
            while True:
                wait()
                if typed.empty():
                    continue
                if (word := typed.get().strip().lower()) in words:
                    return word
                if word == 'quit':
                    raise KeyboardInterrupt
                self.say(f'Type {", ".join(words)} or quit, and then Enter.')

    @contextlib.contextmanager
    def watching(self) -> Iterator[Callable[[], bool]]:
        """The end of the input stops the arms too, since nobody is left to do it."""
        pressed = threading.Event()

        def press(_: str) -> None:
            pressed.set()

        with keyboard.keys(press, press) if os.isatty(0) else keyboard.lines(press):
            self.say('The arms are moving. Any key stops them.')
            yield pressed.is_set


def _drop_typed_ahead() -> None:
    """A word that was typed before its question confirms nothing."""
    if os.isatty(0):
        termios.tcflush(0, termios.TCIFLUSH)
    elif select.select([0], [], [], 0)[0]:
        os.read(0, 1 << 20)
