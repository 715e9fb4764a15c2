"""On a chat server: the planner that gives one command at a time, and the detector."""

import math
from collections.abc import Sequence

from hivla_ros.agent.briefing import Briefing, pictures_of
from hivla_ros.agent.chat_client import ChatClient
from hivla_ros.agent.interface import NO_CONTEXT, Context, Decision, Step, UnusableReplyError
from hivla_ros.agent.replies import parse_object, parse_reply, schema_of, text_field
from hivla_ros.contract.arrays import Images

_CHOOSE = """Answer with the one command to run now. {endings}
Reply with JSON only: {{"reason": "<one short sentence>", "answer": "<command, {words}>"{more}}}"""
_SECONDS = ', "seconds": <how long the command should run; 0 if there is none>'
_DETECT = """A two-armed robot was told: {command}
Do the pictures show that it has finished? Answer yes only if every condition for success clearly \
holds: a thing picked up is in a gripper and off the table, and a thing put somewhere rests there \
and has been let go. Answer uncertain if you cannot see enough.
Reply with JSON only: {{"answer": "<yes, no or uncertain>"}}"""
_PROBABILITIES = {'yes': 1.0, 'no': 0.0, 'uncertain': 0.5}


class ServerPlanner:
    """It decides afresh after each command, with what came of it."""

    def __init__(self, briefing: Briefing) -> None:
        self._briefing, self.cameras = briefing, briefing.cameras
        self._is_timed = briefing.design.termination == 'planner'

    def decide(
        self, images: Images, task: str, history: Sequence[Step], context: Context = NO_CONTEXT
    ) -> Decision:
        briefing, more = self._briefing, _SECONDS * self._is_timed
        options = [*briefing.commands, *briefing.endings] if briefing.commands else []
        words = ' or '.join(briefing.endings)
        question = _CHOOSE.format(endings=briefing.ending_rules, words=words, more=more)
        # The reason comes first, so that the answer can follow from it.
        fields = {'reason': text_field(), 'answer': text_field(options)}
        fields |= {'seconds': {'type': 'number'}} if self._is_timed else {}
        return briefing.client.ask(
            pictures_of(images, self.cameras),
            f'{briefing.write(images, task, history, context)}\n{question}',
            schema_of(**fields),
            lambda reply: self._read(reply, options),
        )

    def _read(self, reply: str, options: Sequence[str]) -> Decision | None:
        if (choice := parse_reply(reply, options)) is None:
            return None
        if ending := self._briefing.ending(*choice):
            return ending
        if not self._is_timed:
            return Decision('command', choice[0])
        seconds = parse_object(reply).get('seconds', 0)
        if type(seconds) not in (int, float) or not 0 < seconds < math.inf:
            raise UnusableReplyError('"seconds" must be a number above 0')
        return Decision('command', choice[0], seconds)


class ServerDetector:
    def __init__(self, client: ChatClient, cameras: Sequence[str]) -> None:
        self._client, self.cameras = client, cameras

    def probability(self, images: Images, command: str) -> float:
        return self.likelihood(images, _DETECT.format(command=command))

    def likelihood(self, images: Images, question: str) -> float:
        options = list(_PROBABILITIES)
        answer, _ = self._client.ask(
            pictures_of(images, self.cameras),
            question,
            schema_of(answer=text_field(options)),
            lambda reply: parse_reply(reply, options),
        )
        return _PROBABILITIES[answer]
