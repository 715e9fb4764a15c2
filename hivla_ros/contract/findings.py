"""One row of the preflight's table."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal['ok', 'note', 'problem']
    subject: str
    found: str
    remedy: str = ''


def judged(ok: object, subject: str, found: str, remedy: str) -> Finding:
    return Finding('ok', subject, found) if ok else Finding('problem', subject, found, remedy)
