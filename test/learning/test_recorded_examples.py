"""What the planner and the detector are told that recordings show."""

import dataclasses
import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from small_lab import BLUE, LENGTH, LIT_AT, RED, TASK, lamp_episode

from hivla_ros.data.labels import Event, Labels, Subtask
from hivla_ros.learning.attempts import accounts_of
from hivla_ros.learning.picture_bank import NO, UNCHANGED, UNKNOWN, YES
from hivla_ros.learning.plan_fitting import Example
from hivla_ros.learning.recorded_plans import plan_of, recorded_syllabus
from hivla_ros.learning.recorded_verdicts import RecordedVerdicts, moments


def account(commands=(RED, BLUE), verdicts=None, labels=(), **changes):
    subtasks = [
        Subtask(n * LENGTH, (n + 1) * LENGTH, command, succeeded=verdict)
        for n, (command, verdict) in enumerate(
            zip(commands, verdicts or [None] * len(commands), strict=True)
        )
    ]
    own = dataclasses.replace(Labels('', subtasks), **dict(labels))
    return accounts_of([lamp_episode(0, commands, **changes)], [own])[0]


def said(account, attempt=0):
    answers = moments(account, account.attempts[attempt], 5)
    return [sorted(frame for frame in answers if answers[frame] == word) for word in (NO, YES)]


def test_a_command_is_undone_early_and_done_at_its_end():
    undone, done = said(account())
    assert undone[0] == 0 and undone[-1] < LIT_AT <= done[0] < LENGTH


def test_nothing_is_done_until_the_gripper_has_let_go():
    undone, done = said(account(labels={'events': [Event(LENGTH, 'left', 'place')]}))
    assert undone[-1] >= LENGTH - 2 and done[0] > LENGTH


def test_the_end_of_a_failure_is_a_negative():
    undone, done = said(account(verdicts=[False, None]))
    assert undone[-1] == LENGTH - 1 and not done


def test_an_end_that_nobody_vouched_for_teaches_nothing():
    by_policy = np.zeros(2 * LENGTH, bool)
    ruled = account(verdicts=[None, True], by_human=by_policy)
    for unsure in (ruled, account(labels={'events': [Event(9, 'left', 'drop')]})):
        undone, done = said(unsure)
        assert undone[-1] < LIT_AT and not done and not plan_of(unsure)
    assert said(ruled, 1)[1]


def test_stretches_without_words_are_the_task_only_all_together():
    whole = account(('', ''), tasks=[TASK] * 2 * LENGTH)
    assert [(a.start, a.end, a.command) for a in whole.attempts] == [(0, 2 * LENGTH, TASK)]
    events = {'events': [Event(LENGTH + 5, 'left', 'pick')]}
    part = account((RED, ''), labels=events, tasks=[RED] * LENGTH + [TASK] * LENGTH)
    assert [a.command for a in part.attempts] == [RED] and not plan_of(part)


def test_a_plan_is_what_worked_in_the_end():
    assert plan_of(account((RED, RED, BLUE), [False, True, None])) == (RED, BLUE)
    assert plan_of(account((RED, BLUE), [None, False])) == ()


def test_another_command_is_never_called_false_and_is_unchanged_only_until_begun():
    def of_blue(first):
        examples = RecordedVerdicts([first, account()], 'cam_high', 100, 0)
        truths = [truth for _, truth in examples if truth.earlier == 0]
        blue, red = map(examples.commands.index, (BLUE, RED))
        return {(t.answers[blue], t.found[blue]) for t in truths if t.answers[red] == NO}

    assert of_blue(account()) == {(UNKNOWN, UNCHANGED)}
    assert of_blue(account((BLUE, RED))) <= {(UNKNOWN, UNKNOWN), (YES, YES)}
    assert of_blue(account(verdicts=[False, None])) == {(UNKNOWN, UNKNOWN)}


def test_whole_episodes_are_held_out_but_never_the_only_one_with_a_command():
    accounts = [account((RED,))] * 4 + [account((BLUE,))] + [account((RED,))] * 5
    uses = {}
    for _, truth in RecordedVerdicts(accounts, 'cam_high', 100, 0):
        uses.setdefault(truth.earlier, set()).add(truth.uses == ('held_out',))
    assert list(uses.values()) == [{False}] * 9 + [{True}]


def test_the_crop_and_the_point_are_where_the_gripper_let_go():
    tips = np.tile(np.float32([[[40, 30]]]), (LENGTH, 1, 1))
    labels = {'events': [Event(15, 'left', 'place')], 'arms': ['left']}
    examples = RecordedVerdicts(
        [account((RED,), labels=labels | {'gripper_points': {'cam_high': tips}})] * 5,
        'cam_high',
        9,
        0,
    )
    points = [t.points for _, t in examples if t.uses == ('held_out',) and t.answers[0] == YES]
    assert examples.view.crop == (32, 22, 16, 16) and np.allclose(points, 0.5) and points


@given(
    st.integers(1, 40), st.integers(1, 40), st.sampled_from([None, True, False]), st.integers(0, 40)
)
def test_moments_lie_in_the_episode_with_every_no_before_any_yes(start, length, verdict, event):
    start = min(start, 2 * LENGTH - 1)
    subtask = Subtask(start, min(start + length, 2 * LENGTH), RED, succeeded=verdict)
    undone, done = said(
        account(labels={'subtasks': [subtask], 'events': [Event(event, 'left', 'place')]})
    )
    assert all(start <= frame < 2 * LENGTH for frame in undone + done)
    assert not done or (verdict is not False and undone[-1] < done[0])


def test_the_planner_is_taught_one_plan_for_a_task_and_to_refuse_what_is_foreign():
    wordings = [TASK] * 3 + [f'brighten corner {number}' for number in range(9)]
    accounts = [account(task=text) for text in wordings] + [account((BLUE, RED))]
    syllabus, rng = recorded_syllabus(accounts, 0), random.Random(0)
    drawn = [syllabus.draw(rng) for _ in range(1500)]
    assert {example.steps for example in drawn if example.task == TASK} == {(RED, BLUE)}
    assert Example(f'do not {RED}') in drawn
    assert {example.steps for example in drawn if 'sandwich' in example.task} == {()}
    assert Example(f'{BLUE}, then {RED}', (BLUE, RED)) in drawn
    assert any(set(example.steps) - {RED, BLUE} for example in drawn)
    held_out = {example.task for example in syllabus.held_out if example.steps == (RED, BLUE)}
    assert len(held_out) == 2
    assert not any(text in example.task for text in held_out for example in drawn)
