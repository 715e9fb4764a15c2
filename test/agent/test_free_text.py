import json

import pytest

from hivla_ros.agent.briefing import Briefing
from hivla_ros.agent.interface import Decision, Step
from hivla_ros.agent.literal_planner import LiteralPlanner
from hivla_ros.agent.loading import load_planner
from hivla_ros.agent.server_models import ServerPlanner
from hivla_ros.contract.settings import make_settings

SKILLS = ['open the drawer', 'Fold the towel, then smooth it']


def commands_for(planner, task):
    history = []
    while (decision := planner.decide({}, task, history)).kind == 'command':
        history += [Step(decision.text, False), Step(decision.text, True)]
    return [step.command for step in history[::2]] if decision.kind == 'done' else decision.text


def test_the_local_planner_says_that_it_only_hands_a_task_on(rig, caplog):
    planner = load_planner(make_settings(), rig, [])
    assert 'handed on as written' in caplog.text
    task = 'wipe, strengthen and dry it, and then wave; wave'
    assert commands_for(planner, task) == ['wipe, strengthen and dry it', 'wave', 'wave']


def test_skills_are_chosen_by_their_names_or_the_whole_task_is_refused(rig):
    planner = load_planner(make_settings(), rig, SKILLS)
    assert commands_for(planner, 'Open the drawer. Then open the drawer!') == [SKILLS[0]] * 2
    assert commands_for(planner, 'fold the towel then smooth it') == [SKILLS[1]]
    assert '"close it" is no command' in commands_for(planner, 'open the drawer then close it')
    assert 'no command' in commands_for(LiteralPlanner([]), 'then ; ?')


class OneReply:
    def __init__(self, reply):
        self.reply = reply

    def ask(self, images, prompt, schema, parse):
        assert schema['properties']['answer'] == {'type': 'string'} and 'plain words' in prompt
        return parse(self.reply) or Decision('command', 'unusable')


def answer(text):
    return json.dumps({'reason': 'Why.', 'answer': text})


@pytest.mark.parametrize(
    ('reply', 'decision'),
    [
        (answer('pick up  the Sponge.'), Decision('command', 'pick up the Sponge')),
        (answer('Done.'), Decision('done')),
        (answer('cannot'), Decision('cannot', 'Why.')),
        *(
            (reply, Decision('command', 'unusable'))
            for reply in (
                'I would pick up the sponge',
                *map(answer, ['', 'go ' * 99, 'a\x1b[2J', 'cannot see it', '<command or done>']),
            )
        ),
    ],
)
def test_a_server_planner_writes_its_own_commands(reply, decision):
    assert (
        ServerPlanner(Briefing(OneReply(reply), [], [], make_settings())).decide({}, 'tidy up', [])
        == decision
    )
