"""Keeps what a URL may hide out of messages and files."""

import re


def without_secrets(text: str) -> str:
    """A URL loses its login and its query, where a key may be. Any other text is as it was."""
    scheme, separator, rest = text.partition('://')
    address = re.split('[?#]', rest)[0].rpartition('@')[2]
    return f'{scheme}{separator}{address}'
