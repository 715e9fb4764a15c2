"""Strategies that stay near enough to a sound input to get past a parser's first check."""

import copy

from hypothesis import strategies as st

ODD = [
    *(None, True, 0, -1, 2, 2**31, 2**63, 10**400, 1e-320, 1e308, float('nan'), float('inf')),
    *('', ' ', 'x', '1', '\0', '\ud800', '{', '../x', 'x' * 2000),
    *([], [[]], [None], ['x', 1], [0, 0, 0], {}, {'x': {}}),
]


def _places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _places(value[key], (*path, key))


def replaced(sound, path, new):
    if not path:
        return new
    changed = copy.copy(sound)
    changed[path[0]] = replaced(sound[path[0]], path[1:], new)
    return changed


def altered(sound, odd=ODD):
    """Nested lists and dicts, with one value anywhere in them replaced."""
    places = st.sampled_from(list(_places(sound)))
    return st.builds(replaced, st.just(sound), places, st.sampled_from(odd))


def spliced(*pieces, most=12):
    return st.lists(st.sampled_from(pieces), max_size=most).map(''.join)


@st.composite
def corrupted(draw, sound):
    """Bytes with a few runs overwritten, and perhaps cut short."""
    data, places = bytearray(sound), st.integers(0, len(sound) - 1)
    runs = st.sampled_from([b'\0' * 4, b'\xff' * 4, b'\xff' * 8, b'\x7f']) | st.binary(max_size=2)
    for place, run in draw(st.lists(st.tuples(places, runs), min_size=1, max_size=3)):
        data[place : place + len(run)] = run
    return bytes(data[: draw(st.none() | st.none() | places)])
