"""The operator's words on the live graph: an answer, a movement and a correction."""

import json

import numpy as np
from live import COMMAND, live_graph

from hivla_ros.contract import topics
from hivla_ros.rig.chain import Chain


def plan(body):
    prompt = str(body)
    if 'The answer: the blue one' not in prompt:
        return json.dumps({'reason': 'Which cup?', 'answer': 'ask'})
    return 'done' if 'that will do' in prompt else COMMAND


def test_the_operator_answers_steers_and_corrects(tmp_path, rig):
    with live_graph(tmp_path, plan=plan, agent__contacts='simulator') as live:
        client, poses = live.client, []
        client.node.subscribe(topics.JOINT_STATES, lambda it: poses.append(np.array(it.position)))
        client.wait_until(lambda: poses, 'joint states', 30)
        assert client.do('right arm: move up 3 cm').outcome == 'done'
        start, end = Chain(rig).fingertips(np.array([poses[0], poses[-1]]))
        np.testing.assert_allclose(end - start, [(0, 0, 0), (0, 0, 0.03)], atol=1e-3)

        task = client.submit('put the red cube in a cup')
        client.wait_until(lambda: client.task_status.question == 'Which cup?', 'a question', 30)
        client.answer('the blue one')
        client.wait_until(lambda: client.task_status.commands, 'a command', 30)
        client.command('left arm: up 1 cm')
        client.wait_until(lambda: len(client.task_status.commands) == 3, 'the task to go on', 30)
        client.correct('that will do')
        status = client.result(task)
        assert status.commands == (COMMAND, 'left arm: up 1 cm', COMMAND)
        assert (status.outcome, status.results) == ('done', (None, True, None))
    assert 'Which cup?' in (tmp_path / 'planner.log').read_text()
