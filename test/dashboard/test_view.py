"""What the operator is told, with time passed in."""

import numpy as np
import pytest
from staged_board import COMMANDS, RECORDER, TASK, advance, gate, staged

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import ExecutionStatus, Near, TickReport
from hivla_ros.contract.settings import Settings, make_settings
from hivla_ros.dashboard import view
from hivla_ros.dashboard.board import Board
from hivla_ros.dashboard.diagnostics import ERROR, OK, WARN, diagnose
from hivla_ros.dashboard.narration import Narrator
from hivla_ros.dashboard.scene import Scene
from hivla_ros.rig.chain import Chain


def levels(board):
    return {found.name: found.level for found in diagnose(board) if found.level != OK}


def shapes(board, group):
    return [shape for shape in Scene(board.rig).shapes(board) if shape.group == group]


def test_a_healthy_run_has_its_rates_and_its_verdicts(rig):
    board = staged(rig)
    assert view.headline(board).title == 'RUNNING' and not levels(board)
    assert [gauge.reading for gauge in view.gauges(board)] == [
        '50 / 50 Hz, late 0.2 ms',
        '10 / 10 Hz',
        '50 / 50 Hz',
        '30 / 30 Hz',
    ]
    assert [step.verdict for step in view.steps(board)] == ['done', 'failed', 'done', 'now']
    assert view.answer(board).text == 'no (10%)'


@pytest.mark.parametrize(
    ('silent', 'shown', 'diagnosed'),
    [
        ('arms', lambda board: view.headline(board).title, {'gate', 'nodes'}),
        ('planner', lambda board: view.progress(board).text, {'nodes'}),
        ('detector', lambda board: view.answer(board).text, {'nodes'}),
        ('inference', lambda board: view.gauges(board)[1].reading, {'nodes'}),
        ('controller', lambda board: view.node_lines(board)[4].text, {'nodes'}),
        ('joints', lambda board: view.gauges(board)[2].reading, {'arm left', 'arm right'}),
        ('cam_low', lambda board: view.gauges(board)[3].reading, {'camera cam_low'}),
        ('recorder', lambda board: view.recording(board).state.text, {'nodes'}),
    ],
)
def test_a_silence_is_stale_within_a_second_and_recovers(rig, silent, shown, diagnosed):
    board = staged(rig, 'record' if silent == 'recorder' else 'autonomy')
    advance(board, 0.4, [silent])
    assert 'stale' not in shown(board).lower()
    advance(board, 0.3, [silent])
    assert 'stale' in shown(board).lower() and levels(board) == dict.fromkeys(diagnosed, ERROR)
    advance(board, 0.3)
    assert 'stale' not in shown(board).lower() and not levels(board)


def test_no_last_good_value_outlives_its_source(rig):
    board = staged(rig, events=[RECORDER])

    def values():
        picture = board.picture('cam_low')
        return board.gate, board.task, board.verdict, board.pose, board.chunk, picture

    assert all(value is not None for value in values()) and board.ticks and board.recorder
    board.now += 0.7
    assert all(value is None for value in values()) and not (board.ticks or board.recorder)
    assert [shape.text for shape in shapes(board, 'state')] == ['STALE'] + ['place unknown'] * 2


def test_a_graph_that_never_answers_is_not_connecting_for_ever(rig):
    board = Board(rig, Settings(), 100.0)
    assert view.headline(board).title == 'CONNECTING'
    board.now += 2.1
    assert view.headline(board).title == 'STALE'


def test_a_verdict_on_the_last_command_says_nothing_of_the_next(rig):
    board = staged(rig)
    board.now += 0.05
    board.hear(TASK.model_copy(update={'commands': (*COMMANDS, 'lift it')}))
    assert view.answer(board).text == 'no answer yet'
    late = board.verdicts[-1][1].model_copy(update={'answer': 'yes', 'probability': 1})
    board.hear(late)
    assert view.answer(board).text == 'no answer yet'
    board.hear(late.model_copy(update={'subgoal': 6}))
    assert view.answer(board).text == 'yes (100%)'


def test_a_question_is_shown_and_an_unjudged_command_has_not_failed(rig):
    asking = {'state': 'planning', 'question': 'Which cup?', 'results': (True, False, None, None)}
    board = staged(rig)
    board.hear(TASK.model_copy(update=asking))
    assert 'Which cup?' in view.progress(board).text
    assert [step.verdict for step in view.steps(board)] == ['done', 'failed', 'ended', 'ended']


def test_a_fault_is_split_into_its_cause_and_its_remedy(rig):
    board = staged(rig, events=[gate('fault', 'left_elbow is 0.41 rad off. Clear it. Look.')])
    assert view.headline(board)[2:] == (
        'left_elbow is 0.41 rad off.',
        'Clear it. Look. Then choose resume.',
    )
    assert levels(board) == {'gate': ERROR}


def test_missed_ticks_a_slow_camera_and_one_unread_arm_are_diagnosed(rig):
    board = staged(rig)
    board.hear(TickReport(lateness=[0.015], missed=3))
    board.measure(np.where(np.arange(14) == 9, np.nan, rig.start_pose))
    slower = rig.cameras | {'cam_low': rig.cameras['cam_low'].model_copy(update={'rate': 60})}
    board.rig = rig.model_copy(update={'cameras': slower})
    assert levels(board) == {'gate': WARN, 'camera cam_low': WARN, 'arm right': ERROR}


def test_a_path_is_what_remains_of_a_chunk_of_the_present_epoch(rig):
    board = staged(rig)
    tips = Chain(rig).fingertips(board.chunk.rows)
    board.now += 0.21
    paths = [shape.points for shape in shapes(board, 'paths') if shape.points]
    np.testing.assert_allclose([path[0] for path in paths], tips[10])
    np.testing.assert_allclose([path[-1] for path in paths], tips[-1])
    board.hear(gate(epoch='another'))
    assert not shapes(board, 'paths')


def test_limits_are_drawn_only_when_near(rig):
    board = staged(rig)
    assert not shapes(board, 'near') + shapes(board, 'limited') and not view.alert(board)
    near = Near(what='table', point=(0.1, 0.2, 0.012), clearance=0.012)
    board.hear(gate(near=(near,), limited=('right_gripper',)))
    assert shapes(board, 'near')[0].position == near.point
    assert view.alert(board).text == '12 mm from the table'
    (limited,) = shapes(board, 'limited')
    np.testing.assert_allclose(limited.position, Chain(rig).fingertips(rig.start_pose)[1])


def test_the_log_says_each_thing_once():
    said = []
    narrator, ended = Narrator(said.append), {'state': 'finished', 'outcome': 'failed'}
    for event in (gate(), TASK, gate('fault', 'Blocked.'), TASK.model_copy(update=ended)):
        narrator.hear(event)
        narrator.hear(event)
    assert [line.split()[0] for line in said] == ['task', *['command'] * 4, 'arms', 'failed']


@pytest.mark.parametrize(('tasks', 'advice'), [('a;' * 21, 'at most 20'), ('a' * 501, 'Shorten')])
def test_too_many_or_too_long_saved_tasks_are_refused(tasks, advice):
    with pytest.raises(BadInputError, match=advice):
        make_settings({'dashboard.tasks': tasks})


@pytest.mark.parametrize(('is_movement', 'reading'), [(True, 'idle'), (False, 'stale for 3 s')])
def test_inference_owes_no_chunks_during_a_movement(rig, is_movement, reading):
    board = staged(rig, events=[TASK.model_copy(update={'is_movement': is_movement})])
    advance(board, 3, silent=['inference'])
    board.beat('inference')
    assert {gauge.name: gauge.reading for gauge in view.gauges(board)}['Inference'] == reading


def test_a_slow_policy_is_not_stale_while_it_thinks(rig):
    board = Board(rig, Settings(), 0.0)
    board.beat('inference')
    board.now = 1.5
    assert board.is_lost('inference')
    times = {'delay': 2, 'horizon': 1, 'interval': 3, 'max_observation_age': 6}
    board.hear(ExecutionStatus(method='stop_and_go', reason='', **times))
    assert not board.is_lost('inference')
    board.now = 7
    assert board.is_lost('inference')
