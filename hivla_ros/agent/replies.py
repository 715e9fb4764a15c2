"""Reads a chat model's replies, and guesses nothing."""

import json
import re
from collections.abc import Sequence
from typing import Any

MAX_COMMAND, MAX_LINE = 200, 1000
_NEGATED = re.compile(r"(?i)(\b(not|never|cannot|avoid|instead of)|n['\u2019]t)\b")


def schema_of(**fields: dict[str, Any]) -> dict[str, Any]:
    """Flat and all required, which every server takes."""
    shape = {'type': 'object', 'properties': fields, 'required': list(fields)}
    return shape | {'additionalProperties': False}


def text_field(options: Sequence[str] = ()) -> dict[str, Any]:
    return {'type': 'string', 'enum': list(options)} if options else {'type': 'string'}


def spoken(reply: str) -> str | None:
    """Without its thoughts and code fences. None if the thinking never ended."""
    # Some chat templates open the think tag themselves, so only its end is in the reply.
    text = re.split(r'</think(?:ing)?>', reply)[-1]
    return None if '<think' in text else re.sub(r'```(?:\w+\n|json)?', '', text).strip()


def one_line(text: str) -> str:
    return ''.join(filter(str.isprintable, ' '.join(text[:MAX_LINE].split())))


def parse_text(reply: str) -> str | None:
    return one_line(spoken(reply) or '') or None


def parse_object(reply: str) -> dict[str, Any]:
    """The one JSON object in a reply; empty if there is none, or more than one."""
    text = spoken(reply) or ''
    try:
        return json.loads(text[text.find('{') : text.rfind('}') + 1])
    except (ValueError, RecursionError):
        return {}


def known_command(text: Any, commands: Sequence[str]) -> str | None:
    """As the policy spells it. With no commands, any short one will do."""
    if not isinstance(text, str):
        return None
    if commands:
        return {_plain(command): command for command in commands}.get(_plain(text))
    return ' '.join(text.split()).removesuffix('.') if _is_command(text) else None


def parse_reply(reply: str, options: Sequence[str]) -> tuple[str, str] | None:
    """The option that a reply chooses and its reason, or None if that would take a guess.

    With no options any short command will do, but only in JSON: prose is no command.
    """
    if (text := spoken(reply)) is None:
        return None
    known = {_plain(option): option for option in options or ('done', 'cannot', 'ask')}
    start, end = text.find('{'), text.rfind('}') + 1
    try:  # Pairs, since a dict would hide a repeated key.
        pairs = json.loads(text[start:end], object_pairs_hook=list)
    except (ValueError, RecursionError):
        bare = re.sub(r'(?is)^(?:answer|command):|^\{\s*\W?answer\W?:(.*)\}$', r'\1', text)
        refusal = re.fullmatch(r'(?i)\s*(cannot):(.+)', bare)
        answer, reason = refusal.groups() if refusal else (bare, '')
    else:
        answers = [value for key, value in pairs if key in ('answer', 'command')]
        if len(answers) != 1 or not isinstance(answers[0], str):
            return None
        answer, reason = answers[0], dict(pairs).get('reason')
        prose = f'{text[:start]}\n{text[end:]}'
        # Words such as "no" and "done" are ordinary prose unless they stand alone.
        named = {_plain(part) for part in re.split('[.!,:;\n]', prose)} & known.keys()
        words = _plain(prose)
        named |= {option for option in known if ' ' in option and option in words}
        clause = re.split('[.!?,;\n]', text[:start].rstrip())[-1]
        clause += ' ' + re.split('[.!?,;\n]', text[end:])[0]
        if named - {_plain(answer)} or '{' in prose or _NEGATED.search(clause):
            return None
        if not options and (command := known_command(answer, ())):
            known.setdefault(_plain(answer), command)
    option = known.get(_plain(answer))
    return (option, one_line(reason) if isinstance(reason, str) else '') if option else None


def _is_command(text: str) -> bool:
    """Not a verdict with words after it, nor the prompt's own placeholder."""
    plain = text.isprintable() and len(text) <= MAX_COMMAND and bool(re.match(r' *\w', text))
    return plain and not re.match(r"(?i) *(done|ask|cannot|can not|can't|none|null)\b", text)


def _plain(text: str) -> str:
    return ' '.join(text.lower().split()).strip(' "\'`*').removesuffix('.').strip('"\'`*')
