"""Blind trials over a stand-in for the rig, with a scripted operator and a clock of their own."""

import contextlib
import logging
import os
import re
import select
import threading

import numpy as np
import pytest

from hivla_ros.cli.eval_operator import Terminal
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.events import TaskStatus, Verdict
from hivla_ros.evaluation.episodes import Played
from hivla_ros.evaluation.reel import Reel
from hivla_ros.evaluation.report.figures import sum_up
from hivla_ros.evaluation.report.writing import write_report
from hivla_ros.evaluation.scoring import score
from hivla_ros.evaluation.sweeps.plan import SweepFile, make_plan
from hivla_ros.evaluation.trace import Tracer
from hivla_ros.evaluation.trials.ledger import Ledger
from hivla_ros.evaluation.trials.session import Session
from hivla_ros.rig.files import load_rig


def plan_of(episodes=3, **changes):
    variants = {'hasty': changes or {'detector.confirmations': 1}}
    sweep = SweepFile(version=1, tasks=['tidy up'], episodes=episodes, variants=variants)
    return make_plan(sweep, 'blind', {})


class Lab:
    """The hasty variant is slow to start, and confirms a second command that did not work."""

    def __init__(self, folder, plan):
        self.folder, self.plan, self.rig = folder, plan, load_rig()
        self.now, self.log, self.runs = 0.0, [], []
        self.answers, self.breaks_at, self.faults = {}, None, []

    def run(self):
        session = Session(self.plan, self.folder, self, self.open, lambda: self.now)
        session.run()
        return session.ledger

    @contextlib.contextmanager
    def open(self, settings, logs):
        self.is_hasty = settings.detector.confirmations == 1
        logging.getLogger('hivla_ros').warning('hasty is %s', self.is_hasty)
        self.now += 9 if self.is_hasty else 2
        self.is_open = True
        yield self
        self.is_open = False
        self.now += 1 if self.is_hasty else 0.5

    def hold(self, seconds):
        self.now += seconds

    def new_fault(self):
        return self.faults.pop(0) if self.faults else ''

    def home(self, must_stop):
        self.log.append(('moved', 'home', self.now))
        return ''

    def play(self, seed, task, must_stop):
        self.log.append(('moved', 'go', self.now))
        if len(self.runs) == self.breaks_at:
            self.breaks_at = None
            raise HivlaError('The hasty server has gone.')
        self.runs.append((seed, self.is_hasty))
        tracer, reel = (
            Tracer(lambda: self.now, None),
            Reel(self.rig, self.plan.variants[0].settings),
        )
        commands = ('lift <b>it</b>', 'drop it' if self.is_hasty else 'set it down')
        for count in (1, 2):
            results = (True,) * (count - 1)
            tracer.hear(TaskStatus(state='executing', commands=commands[:count], results=results))
            tracer.hear(Verdict(epoch='', subgoal=count, answer='yes', probability=1))
            reel.stills.append(lambda _: {'cam_high': np.zeros((48, 64, 3), np.uint8)})
        status = TaskStatus(
            state='finished', outcome='done', commands=commands, results=(True, True)
        )
        tracer.hear(status)
        return Played(score(seed, task, status, {}, 5), tracer, reel)

    def say(self, text):
        self.log.append(('said', text, self.now))

    def ask(self, question, words, wait):
        self.say(question)
        works = (
            'drop it' not in question
            if 'unsure' in words
            else not self.runs or not self.runs[-1][1]
        )
        word = words[0] if len(words) == 1 else 'yes' if works else 'no'
        word = self.answers.pop(sum(kind == 'typed' for kind, *_ in self.log), word)
        if word == 'quit':
            raise KeyboardInterrupt
        self.log.append(('typed', word, self.now))
        return word

    def watching(self):
        return contextlib.nullcontext(bool)

    def trials(self):
        """What the operator was told in each trial, and when, but for its numbers."""
        found = []
        for kind, text, at in self.log:
            if text.startswith('Wait.'):
                found.append([])
                began = at
            if found and kind == 'said':
                found[-1].append((re.sub(r'\d+', '#', text), round(at - began, 6)))
        return found[:-1]


def test_the_operator_sees_and_waits_the_same_for_each_variant(tmp_path, caplog):
    lab = Lab(tmp_path, plan_of())
    lab.run()
    trials = lab.trials()
    assert len(trials) == 6 and all(trial == trials[0] for trial in trials)
    assert sorted(lab.runs) == [(seed, hasty) for seed in range(3) for hasty in (False, True)]
    shown = str(lab.log).replace(str(tmp_path), '') + caplog.text
    shown += (tmp_path / 'review.html').read_text() + str(list(map(str, tmp_path.rglob('*'))))
    assert 'hasty' not in shown and '<b>it' not in (tmp_path / 'review.html').read_text()


def test_the_order_is_shuffled_within_each_layout_and_anew_for_each_folder(tmp_path):
    def order(name):
        (tmp_path / name).mkdir(exist_ok=True)
        ledger = Ledger(tmp_path / name, plan_of(60))
        ledger.add(ledger.trials[0], 'go')
        return ledger.trials

    trials = order('one')
    assert trials == order('one') != order('other')
    assert [trial.case.seed for trial in trials] == sorted(2 * list(range(60)))
    assert len({trial.variant.name for trial in trials[::2]}) == 2


def test_each_move_comes_straight_after_its_own_confirmation(tmp_path):
    lab = Lab(tmp_path, plan_of(1))
    lab.run()
    moves = [index for index, (kind, *_) in enumerate(lab.log) if kind == 'moved']
    assert [lab.log[index - 1][:2] for index in moves] == [('typed', 'home'), ('typed', 'go')] * 2


def test_a_word_typed_in_ignorance_of_a_fault_is_asked_for_again(tmp_path):
    lab = Lab(tmp_path, plan_of(1))
    lab.faults = ['A servo is hot.', '', 'Another is.']
    lab.run()
    steps = [f'{kind} {text}' for kind, text, _ in lab.log if kind != 'said' or 'fault' in text]
    told = 'said Nothing has moved, since the rig has a fault.'
    assert steps[:8] == [
        *('typed home', f'{told} A servo is hot.', 'typed home', 'moved home'),
        *('typed go', f'{told} Another is.', 'typed go', 'moved go'),
    ]


def test_a_failure_is_filmed_with_the_graph_closed_and_sealed_until_the_end(tmp_path, monkeypatch):
    lab = Lab(tmp_path, plan_of(1))
    monkeypatch.setattr(Reel, 'film', lambda *_: b'unwatched' if lab.is_open else b'closed')
    lab.answers[9] = 'quit'  # The review's last question.
    with pytest.raises(KeyboardInterrupt):
        lab.run()
    assert {path.name for path in tmp_path.iterdir()} == {'sealed', 'review.html'}
    lab.run()
    assert [video.read_bytes() for video in tmp_path.glob('videos/*')] == [b'closed']


def test_a_policy_that_is_retrained_between_trials_is_not_run(tmp_path):
    (weights := tmp_path / 'weights').write_text('old')
    (tmp_path / 'out').mkdir()
    lab = Lab(tmp_path / 'out', plan_of(1, policy=str(weights)))
    session = Session(lab.plan, lab.folder, lab, lab.open, lambda: lab.now)
    weights.write_text('newer')
    with pytest.raises(HivlaError, match='could not go on'):
        session.run()
    assert 'the content of policy' in (lab.folder / 'sealed' / 'error.txt').read_text()
    assert 'hasty' not in [episode.variant for episode in session.ledger.episodes()]


def test_the_report_rests_on_the_operators_verdicts(tmp_path):
    plan = plan_of()
    ledger = Lab(tmp_path, plan).run()
    figures = sum_up(plan, ledger.episodes())
    baseline, hasty = figures['variants']
    for row in figures['variants']:
        row |= ledger.figures(row['name'])
    assert (baseline['successes'], hasty['successes'], hasty['causes']['detector']) == (3, 0, 3)
    assert [row['detector']['precision']['share'] for row in (baseline, hasty)] == [1, 0.5]
    assert [row['detector']['recall']['of'] for row in (baseline, hasty)] == [6, 3]
    assert [row['done']['precision']['share'] for row in (baseline, hasty)] == [1, 0]
    page = write_report(tmp_path, plan, ledger.episodes(), figures).read_text()
    assert 'operator&#39;s verdicts' in page


@pytest.mark.parametrize('answers', range(10))
def test_leaving_at_any_question_loses_and_repeats_no_trial(tmp_path, answers):
    lab = Lab(tmp_path, plan_of(1))
    lab.answers[answers] = 'quit'
    with pytest.raises(KeyboardInterrupt):
        lab.run()
    ledger = lab.run()
    assert sorted(lab.runs) == [(0, False), (0, True)]
    assert sum(word in ('yes', 'no') for _, word, _ in lab.log) == 2 + 4
    assert {it.variant: it.result.success for it in ledger.episodes()} == {
        'baseline': True,
        'hasty': False,
    }


def test_void_and_broken_trials_are_run_again_and_counted(tmp_path):
    lab = Lab(tmp_path, plan_of(1))
    lab.answers[2], lab.breaks_at = 'void', 2
    with pytest.raises(HivlaError) as caught:
        lab.run()
    assert 'hasty' not in str(caught.value)
    assert 'hasty server' in (tmp_path / 'sealed' / 'error.txt').read_text()
    ledger = lab.run()
    counts = [ledger.figures(trial.variant.name) for trial in ledger.trials]
    assert [(it['void'], it['cut_short']) for it in counts] == [(1, 0), (0, 1)]
    assert len(lab.runs) == 3 and len(ledger.episodes()) == 2


@pytest.mark.parametrize('changes', [{'rig': 'solo'}, {'shadow': True}, {'disturb': 'knock'}])
def test_trials_share_one_rig_and_take_no_simulator_tricks(changes):
    with pytest.raises(BadInputError, match='must share|only in lockstep'):
        plan_of(**changes)


@pytest.fixture
def typing(request):
    read, write = os.openpty()[::-1] if getattr(request, 'param', '') == 'terminal' else os.pipe()
    before = os.dup(0)
    os.dup2(read, 0)
    with os.fdopen(write, 'w', buffering=1) as file:
        yield file
    os.dup2(before, 0)
    os.close(before)
    os.close(read)


@pytest.mark.parametrize('typing', ['pipe', 'terminal'], indirect=True)
def test_a_word_typed_ahead_or_a_bare_enter_confirms_nothing(typing, capsys):
    later = iter(['', 'y', ' No '])
    typing.write('yes\n')
    assert select.select([0], [], [], 10)[0]

    def wait():
        if (line := next(later, None)) is not None:
            typing.write(f'{line}\n')
        threading.Event().wait(0.01)

    assert Terminal(False).ask('Well?', ['yes', 'no'], wait) == 'no'
    assert capsys.readouterr().out.count('Type yes, no or quit') == 2


@pytest.mark.parametrize('typing', ['pipe', 'terminal'], indirect=True)
def test_the_end_of_the_input_stops_the_arms_and_the_trials(typing):
    terminal = Terminal(False)
    with terminal.watching() as must_stop:
        assert not must_stop()
        typing.close()
        assert any(threading.Event().wait(0.01) or must_stop() for _ in range(1000))
    with pytest.raises(KeyboardInterrupt):
        terminal.ask('Go?', ['go'], lambda: threading.Event().wait(0.01))


@pytest.mark.parametrize('typing', ['terminal'], indirect=True)
@pytest.mark.parametrize('keys', ['go\x04\x04', 'go\nquit\n'])
def test_leaving_right_behind_a_confirmation_moves_nothing(typing, keys):
    terminal, unsent = Terminal(True), [keys]

    def wait():
        if unsent:
            os.write(typing.fileno(), unsent.pop().encode())
            terminal._has_left.wait(10)

    assert terminal.ask('Go?', ['go'], wait) == 'go'
    with pytest.raises(KeyboardInterrupt), terminal.watching():
        pass


def test_a_pipe_cannot_confirm_a_move_of_real_arms(typing):
    with pytest.raises(BadInputError, match='person at a terminal'):
        Terminal(True)


def test_blind_variants_may_not_keep_the_notes_of_everyday_runs():
    server = {'planner.server': 'http://127.0.0.1:1/v1'}
    with pytest.raises(BadInputError, match='its own agent.notes file'):
        plan_of(**server, **{'agent.notes': 'on'})
