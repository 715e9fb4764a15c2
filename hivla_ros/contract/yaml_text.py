"""Parses YAML and JSON strictly, and only once the text is known to be of a harmless shape."""

import re
from typing import Any

import yaml

MAX_DEPTH, MAX_VALUES, MAX_CHARACTERS = 32, 200_000, 1 << 20
"""An alias counts as all that it stands for."""
_MAX_DIGITS = 100


class OverLimitError(yaml.MarkedYAMLError): ...


def parse(content: bytes) -> Any:
    """Raises `yaml.YAMLError`, with the place where that is known."""
    _check_shape(content)
    return yaml.load(content, _StrictLoader)


def _check_shape(content: bytes) -> None:
    """From the parser's events, as building the values would recurse and expand the aliases."""
    values = characters = 0
    unfinished: list[list[Any]] = []
    """Each open list or mapping's anchor, the counts at its start, and the depth reached in it."""
    anchored: dict[str, tuple[int, int, int]] = {}
    for event in yaml.parse(content, yaml.CSafeLoader):
        added = 1, 0, 0
        if isinstance(event, yaml.ScalarEvent):
            added = 1, len(event.value), 0
            if event.anchor:
                anchored[event.anchor] = added
        elif isinstance(event, yaml.CollectionStartEvent):
            unfinished.append([event.anchor, values, characters, 0])
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before, deepest = unfinished.pop()
            added = 0, 0, deepest - len(unfinished)
            if anchor:
                anchored[anchor] = values - values_before, characters - characters_before, added[2]
        elif not isinstance(event, yaml.AliasEvent):
            continue
        elif event.anchor in anchored:
            added = anchored[event.anchor]
        else:
            raise _error(f'*{event.anchor:.40} names nothing that has ended before it', event)
        values, characters = values + added[0], characters + added[1]
        depth = len(unfinished) + added[2]
        if unfinished:
            unfinished[-1][3] = max(unfinished[-1][3], depth)
        if depth > MAX_DEPTH:
            raise _error(f'it nests deeper than {MAX_DEPTH} levels', event, OverLimitError)
        if values > MAX_VALUES or characters > MAX_CHARACTERS:
            limit = f'{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters'
            raise _error(f'with its aliases in full, it passes {limit}', event, OverLimitError)


def _error(
    problem: str, where: Any, kind: type[yaml.MarkedYAMLError] = yaml.MarkedYAMLError
) -> yaml.YAMLError:
    return kind(None, None, problem, where.start_mark)


class _StrictLoader(yaml.CSafeLoader):
    """Refuses a repeated key, where PyYAML would silently keep the last."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _error(f'{key.value!r:.60} is repeated', key)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        """PyYAML lets Python's own errors out for a value such as 2024-13-45."""
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError, ArithmeticError):
            kind = node.tag.rpartition(':')[2]
            raise _error(f'this is no valid {kind}; put it in quotes if it is text', node) from None


def _whole_number(loader: _StrictLoader, node: yaml.ScalarNode) -> int | str:
    """PyYAML would read a serial number with a leading zero as octal, and hang on a huge one."""
    is_text = re.fullmatch(r'0\d+', node.value) or len(node.value) > _MAX_DIGITS
    return node.value if is_text else loader.construct_yaml_int(node)


_StrictLoader.add_constructor('tag:yaml.org,2002:int', _whole_number)
