"""Keys from a terminal, or lines from a pipe, read on a thread of their own."""

import codecs
import contextlib
import os
import re
import select
import sys
import termios
import threading
import tty
from collections.abc import Callable, Iterator

ESCAPE = '\x1b'
_SEQUENCE = re.compile(r'\x1b(?:\[[0-?]*[ -/]*[@-~]|O[@-~])|.', re.DOTALL)
_PASTE_BEGINS, _PASTE_ENDS = '\x1b[200~', '\x1b[201~'
_MAX_LINE = 10_000


def can_read() -> bool:
    """A background job that reads its terminal is suspended."""
    try:
        return bool(sys.stdin) and not (os.isatty(0) and os.tcgetpgrp(0) != os.getpgrp())
    except OSError:  # The terminal is not the one that controls us, so it cannot suspend us.
        return True


def drop_typed_ahead() -> None:
    """What was typed before its question confirms nothing."""
    if os.isatty(0):
        termios.tcflush(0, termios.TCIFLUSH)
    elif select.select([0], [], [], 0)[0]:
        os.read(0, 1 << 20)


@contextlib.contextmanager
def keys(on_key: Callable[[str], None], on_paste: Callable[[str], None]) -> Iterator[None]:
    """Arrow and function keys are dropped, and what is pasted is never taken for keys."""
    before, pasting = termios.tcgetattr(0), False

    def on_text(text: str) -> None:
        nonlocal pasting
        for key in _SEQUENCE.findall(text):
            if key in (_PASTE_BEGINS, _PASTE_ENDS):
                pasting = key == _PASTE_BEGINS
            elif len(key) == 1:
                (on_paste if pasting and key != ESCAPE else on_key)(key)

    try:
        tty.setcbreak(0)
        mode = termios.tcgetattr(0)
        # Ctrl-S, Ctrl-Z and Ctrl-\ would leave the arms moving with no stop key.
        mode[tty.IFLAG] &= ~termios.IXON
        mode[tty.CC][termios.VSUSP] = mode[tty.CC][termios.VQUIT] = b'\0'
        termios.tcsetattr(0, termios.TCSANOW, mode)
        _mark_pastes(True)
        with _reading(on_text):
            yield
    finally:
        with contextlib.suppress(OSError, termios.error):  # The terminal may have hung up.
            termios.tcsetattr(0, termios.TCSAFLUSH, before)
            _mark_pastes(False)


@contextlib.contextmanager
def lines(
    on_line: Callable[[str], None], on_end: Callable[[], None] = lambda: None
) -> Iterator[None]:
    unfinished = ''

    def on_text(text: str) -> None:
        nonlocal unfinished
        *finished, rest = (unfinished + (text or '\n')).split('\n')
        unfinished = rest[:_MAX_LINE]
        for line in finished:
            on_line(line)
        if not text:
            on_end()

    with _reading(on_text):
        yield


def _mark_pastes(on: bool) -> None:
    with contextlib.suppress(OSError):  # The terminal may be open for reading only.
        os.write(0, b'\x1b[?2004h' if on else b'\x1b[?2004l')


@contextlib.contextmanager
def _reading(on_text: Callable[[str], None]) -> Iterator[None]:
    """The end of the input is given as no text."""
    done, decoder = threading.Event(), codecs.getincrementaldecoder('utf-8')('replace')

    def read() -> None:
        with contextlib.suppress(OSError):
            while not done.is_set():
                if select.select([0], [], [], 0.1)[0]:
                    if not (data := os.read(0, 4096)):
                        return on_text('')
                    if text := decoder.decode(data):
                        on_text(text)
        return None

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        yield
    finally:
        done.set()
        reader.join(1.0)
