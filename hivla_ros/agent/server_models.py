"""The planner and the detector on a chat server."""

import json
import re
from collections.abc import Sequence

from hivla_ros.agent.chat_client import ChatClient
from hivla_ros.agent.interface import NO_CONTEXT, Context, Decision, ModelError, Step
from hivla_ros.contract.arrays import Images

_PLAN = """You direct a two-armed robot, one command at a time. The pictures show the scene now.
Task: {task}
Commands tried so far:
{history}
The robot knows only these commands:
{commands}
Answer with the one command to run now, copied exactly. Answer done if the pictures show the whole \
task finished, or cannot if these commands and objects cannot finish it.
Reply with JSON only: {{"reason": "<one short sentence>", "answer": "<command, done or cannot>"}}"""
_PLAN_FREELY = """You direct a two-armed robot, one command at a time. The pictures show the scene \
now.
Task: {task}
Commands tried so far:
{history}
The robot follows short commands in plain words, each for one step with things that it can see, \
such as "pick up the sponge".
Answer with the one command to run now. Answer done if the pictures show the whole task finished, \
or cannot if it is unsafe or these objects cannot finish it.
Reply with JSON only: {{"reason": "<one short sentence>", "answer": "<command, done or cannot>"}}"""
_MAX_COMMAND = 200
_DETECT = """A two-armed robot was told: {command}
Do the pictures show that it has finished? Answer yes only if every condition for success clearly \
holds: a thing picked up is in a gripper and off the table, and a thing put somewhere rests there \
and has been let go. Answer uncertain if you cannot see enough.
Reply with JSON only: {{"answer": "<yes, no or uncertain>"}}"""
_PROBABILITIES = {'yes': 1.0, 'no': 0.0, 'uncertain': 0.5}
_NEGATED = re.compile(r"(?i)(\b(not|never|cannot|avoid|instead of)|n['\u2019]t)\b")


class ServerPlanner:
    """With no commands to choose from, it writes its own."""

    def __init__(self, client: ChatClient, cameras: Sequence[str], commands: Sequence[str]) -> None:
        self._client, self.cameras, self._commands = client, cameras, commands

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        tried = [f'- {s.command} ({"succeeded" if s.succeeded else "failed"})' for s in history]
        known = '\n'.join(f'- {command}' for command in self._commands)
        template = _PLAN if self._commands else _PLAN_FREELY
        prompt = template.format(task=task, history='\n'.join(tried) or 'none', commands=known)
        options = [*self._commands, 'done', 'cannot'] if self._commands else []
        answer, reason = _choose(self._client, images, self.cameras, prompt, options, explain=True)
        if answer == 'cannot':
            return Decision('cannot', reason or 'The model gave no reason.')
        return Decision('done') if answer == 'done' else Decision('command', answer)


class ServerDetector:
    def __init__(self, client: ChatClient, cameras: Sequence[str]) -> None:
        self._client, self.cameras = client, cameras

    def probability(self, images: Images, command: str) -> float:
        prompt = _DETECT.format(command=command)
        answer, _ = _choose(self._client, images, self.cameras, prompt, list(_PROBABILITIES))
        return _PROBABILITIES[answer]


def _choose(
    client: ChatClient,
    images: Images,
    cameras: Sequence[str],
    prompt: str,
    options: Sequence[str],
    explain: bool = False,
) -> tuple[str, str]:
    if missing := [camera for camera in cameras if camera not in images]:
        raise ModelError(f'No picture came from {", ".join(missing)}. Check the cameras.')
    # The reason comes first, so that the answer can follow from it.
    fields: dict[str, object] = {'reason': {'type': 'string'}} if explain else {}
    fields['answer'] = {'type': 'string', 'enum': options} if options else {'type': 'string'}
    schema = {'type': 'object', 'properties': fields, 'required': list(fields)}
    return client.ask(
        {camera: images[camera] for camera in cameras},
        prompt,
        {**schema, 'additionalProperties': False},
        lambda reply: parse_reply(reply, options),
    )


def parse_reply(reply: str, options: Sequence[str]) -> tuple[str, str] | None:
    """The option that a reply chooses and its reason, or None if that would take a guess.

    With no options any short command will do, but only in JSON: prose is no command.
    """
    # Some chat templates open the think tag themselves, so only its end is in the reply.
    text = re.split(r'</think(?:ing)?>', reply)[-1]
    if '<think' in text:
        return None
    text = re.sub(r'```(?:\w+\n|json)?', '', text).strip()
    known = {_plain(option): option for option in options or ('done', 'cannot')}
    start, end = text.find('{'), text.rfind('}') + 1
    try:  # Pairs, since a dict would hide a repeated key.
        pairs = json.loads(text[start:end], object_pairs_hook=list)
    except (ValueError, RecursionError):
        bare = re.sub(r'(?is)^(?:answer|command):|^\{\s*\W?answer\W?:(.*)\}$', r'\1', text)
        refusal = re.fullmatch(r'(?i)\s*(cannot): *(.+)', bare)
        answer, reason = refusal.groups() if refusal else (bare, '')
    else:
        answers = [value for key, value in pairs if key in ('answer', 'command')]
        if len(answers) != 1 or not isinstance(answers[0], str):
            return None
        answer, reason = answers[0], dict(pairs).get('reason')
        prose = f'{text[:start]}\n{text[end:]}'
        # Words such as "no" and "done" are ordinary prose unless they stand alone.
        named = {_plain(part) for part in re.split('[.!,:;\n]', prose)} & known.keys()
        named |= {option for option in known if ' ' in option and option in _plain(prose)}
        clause = re.split('[.!?,;\n]', text[:start].rstrip())[-1]
        clause += ' ' + re.split('[.!?,;\n]', text[end:])[0]
        if named - {_plain(answer)} or '{' in prose or _NEGATED.search(clause):
            return None
        if not options and _is_command(answer):
            known.setdefault(_plain(answer), ' '.join(answer.split()).removesuffix('.'))
    option = known.get(_plain(answer))
    return (option, reason.strip() if isinstance(reason, str) else '') if option else None


def _is_command(text: str) -> bool:
    """Not a verdict with words after it, nor the prompt's own placeholder."""
    plain = text.isprintable() and len(text) <= _MAX_COMMAND and bool(re.match(r' *\w', text))
    return plain and not re.match(r"(?i) *(done|cannot|can not|can't|none|null)\b", text)


def _plain(text: str) -> str:
    return ' '.join(text.lower().split()).strip(' "\'`*').removesuffix('.').strip('"\'`*')
