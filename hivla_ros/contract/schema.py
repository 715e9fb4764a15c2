"""The base of every validated record, and errors that say which key is wrong and how to mend it."""

import difflib
import reprlib
import typing
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from hivla_ros.contract import yaml_text
from hivla_ros.contract.errors import BadInputError

MAX_FILE_BYTES = 1 << 20
_PATTERNS = {
    'serial': 'Use digits only',
    'topic': 'Use a full ROS topic name, such as /camera_high/camera/color/image_rect_raw',
    'driver': "Use the driver's namespace with no leading slash, such as follower_left",
}


class Record(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra='forbid', frozen=True, allow_inf_nan=False)


class UserRecord(Record):
    """A record that people type."""

    model_config = pydantic.ConfigDict(coerce_numbers_to_str=True)

    @pydantic.field_validator('*', mode='before')
    @classmethod
    def _numbers_are_not_switches(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        # YAML reads `off` as false, which would otherwise pass as zero.
        values = value if isinstance(value, list) else [value]
        is_switch = cls.model_fields[str(info.field_name)].annotation is bool
        if not is_switch and any(isinstance(item, bool) for item in values):
            raise ValueError('This is not a switch')
        return value


Model = TypeVar('Model', bound=pydantic.BaseModel)


def validate(model: type[Model], values: Any, source: str) -> Model:
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        # A misspelt key also makes the right one missing, so it is the more useful to report.
        problem = min(error.errors(), key=lambda found: found['type'] != 'extra_forbidden')
        raise BadInputError(f'{source}: {_explain(model, problem)}') from None


def read_file(path: Path) -> Any:
    """The content of a YAML or JSON file."""
    try:
        with path.open('rb') as file:  # A pipe or a device does not tell its size.
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise BadInputError(f'{path} is over the limit of 1 MiB. Is it the right file?')
        return yaml_text.parse(content)
    except OSError as error:
        raise BadInputError(f'Cannot read {path}: {error.strerror}. Check the path.') from None
    except yaml.YAMLError as error:
        reason = ' '.join(str(error).replace('in "<byte string>",', 'at').split())
        remedy = 'Mend it, with plain spaces only, or restore it.'
        if isinstance(error, yaml_text.OverLimitError):
            remedy = 'Make it smaller, with fewer aliases and levels.'
        raise BadInputError(f'{path} cannot be parsed ({reason:.400}). {remedy}') from None


def _explain(model: type[pydantic.BaseModel], problem: Any) -> str:
    path = [str(part)[:100] for part in problem['loc']]
    key = '.'.join(path)
    if problem['type'] == 'missing':
        return f'{key!r} is missing. Add it.'
    if problem['type'] == 'extra_forbidden':
        known = {name.rsplit('.')[-1]: name for name in _keys(model)}
        close = difflib.get_close_matches(path[-1], known, n=1)
        advice = (
            f'Did you mean {known[close[0]]!r}?'
            if close
            else f'Known: {", ".join(known.values())}.'
        )
        return f'unknown key {key!r}. {advice}'
    message = problem['msg'].removeprefix('Value error, ')
    if problem['type'] == 'string_pattern_mismatch':
        message = _PATTERNS.get(path[-1], 'Use lower-case letters, digits and single underscores')
    if problem['input'] is None:
        return f'{key or "the file"} is empty. Fill it in, or leave it out.'
    if isinstance(problem['input'], dict | list):
        # From a server, it may be too deep or too large to write out.
        if key and '...' not in (brief := reprlib.repr(problem['input'])) and len(brief) < 60:
            return f'{key} is {problem["input"]!r}. {message}.'
        return f'{key}: {message}.' if key else f'{message}.'
    return f'{key or "the content"} is {problem["input"]!r:.60}. {message}.'


def _keys(model: type[pydantic.BaseModel]) -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        keys.append(name)
        for inner in (field.annotation, *typing.get_args(field.annotation)):
            if (
                not typing.get_origin(inner)
                and isinstance(inner, type)
                and issubclass(inner, Record)
            ):
                keys += [f'{name}.{key}' for key in _keys(inner)]
    return keys
