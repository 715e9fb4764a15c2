from types import SimpleNamespace

from hivla_ros.agent.interface import Decision, Step
from hivla_ros.agent.literal_planner import LiteralPlanner
from hivla_ros.agent.local_planner import LocalPlanner
from hivla_ros.contract.settings import Settings


def planner(done):
    """It reads any task as two steps, and sees both as done, or neither."""
    seen = SimpleNamespace(yes=float(done), no=float(not done), cannot=0.0)
    checker = SimpleNamespace(
        cameras=[], judges_out_of_turn=True, check=lambda images, steps: [seen] * len(steps)
    )
    return LocalPlanner(
        lambda task: SimpleNamespace(steps=['a', 'b'], probability=1), checker, Settings(), 'a'
    )


def test_a_skipped_step_is_not_given_again_though_it_is_plainly_undone():
    assert planner(done=False).decide({}, 'task', [Step('a', True)]).text == 'a'
    assert planner(done=False).decide({}, 'task', [Step('a', True, by_operator=True)]).text == 'b'


def test_a_step_marked_as_failed_is_tried_again_though_it_looks_done():
    assert planner(done=True).decide({}, 'task', [Step('a', False)]) == Decision('done')
    assert planner(done=True).decide({}, 'task', [Step('a', False, by_operator=True)]).text == 'a'


def test_a_typed_command_does_not_count_as_a_step_of_a_literal_task():
    history = [Step('lift the left arm', True)]
    assert LiteralPlanner([]).decide({}, 'open it then fill it', history).text == 'open it'
    assert LiteralPlanner([]).decide({}, 'wipe; wipe', [Step('wipe', True)] * 2).kind == 'done'
