"""The console on a real pseudo-terminal and on pipes, beside stand-ins that note what it sends."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import termios

import pytest
from std_srvs.srv import Trigger

from hivla_ros.contract import topics
from hivla_ros.contract.events import GateStatus, TaskStatus
from hivla_ros.dashboard.controls import controls_of
from hivla_ros.nodes.client import Client

PROGRAM = """
import signal, sys
from hivla_ros.cli.console import Console
from hivla_ros.nodes.client import Client
from hivla_ros.rig.files import load_rig

signal.signal(signal.SIGTERM, signal.default_int_handler)
client, keys = Client(), []
console = Console(client, load_rig(), sys.argv[1], on_key=keys.append, help='w drives')
client.wait_until(lambda: client.gate)
client.pause(0.5)
try:
    console.run(until=lambda: 'G' in keys)
except KeyboardInterrupt:
    pass
print('other keys:', keys)
"""
REASON = 'left_elbow is [bold]blocked[/bold]\x1b[2J. Clear it.'


class Session:
    def __init__(self, client, job, ours):
        self.client, self.sent, self.output, self._ours = client, [], b'', ours
        for control in controls_of(job):
            client.node.create_service(Trigger, control.service, self._noting(control.service))
        client.node.subscribe(topics.TASK, lambda task: self.sent.append(f'task {task.data}'))
        client.node.subscribe(topics.COMMAND, lambda it: self.sent.append(f'command {it.data}'))
        client.node.subscribe(topics.CORRECTION, lambda it: self.sent.append(f'correct {it.data}'))
        client.node.subscribe(topics.ANSWER, lambda it: self.sent.append(f'answer {it.data}'))
        self.tell = client.node.event_publisher(topics.TASK_STATUS)
        publish = client.node.event_publisher(topics.STATUS)
        status = GateStatus(state='fault', reason=REASON, epoch='', latched=True)
        client.node.every(0.1, lambda: publish(status))
        client.health = self._read

    def _noting(self, name):
        def serve(_, reply):
            self.sent.append(name)
            reply.success, reply.message = name != 'park', 'Not now.' * (name == 'park')
            return reply

        return serve

    def _read(self):
        while select.select([self._ours], [], [], 0)[0] and (data := os.read(self._ours, 65536)):
            self.output += data

    def sees(self, text):
        self.client.wait_until(lambda: text.encode() in self.output, repr(text), 30)

    def answers(self, keyboard, typed):
        count = len(self.sent)
        os.write(keyboard, typed.encode())
        self.client.wait_until(lambda: len(self.sent) > count, repr(typed), 30)
        return self.sent[count:]


@contextlib.contextmanager
def console(job, screen, keyboard, ours):
    with contextlib.closing(Client()) as client:
        session = Session(client, job, ours)
        environment = os.environ | {'TERM': 'xterm', 'COLUMNS': '120', 'PYTHONUTF8': '1'}
        command = [sys.executable, '-c', PROGRAM, job]
        with subprocess.Popen(
            command, stdin=keyboard, stdout=screen, stderr=screen, env=environment
        ) as session.process:
            try:
                session.sees('Clear it.')
                yield session
            finally:
                session.process.kill()


@pytest.fixture
def terminal():
    ends = os.openpty()
    yield ends
    for end in ends:
        os.close(end)


def test_typed_lines_reach_the_graph_and_a_signal_restores_the_terminal(terminal):
    ours, theirs = terminal
    before = termios.tcgetattr(theirs)
    with console('autonomy', theirs, theirs, ours) as session:
        session.sees(' FAULT ')
        assert termios.tcgetattr(theirs) != before
        for control in controls_of('autonomy'):
            assert session.answers(ours, f'{control.label}\n') == [control.service]
        session.sees('Park: refused. Not now.')
        assert session.answers(ours, ' ') == session.answers(ours, 'half a ta\x1b') == ['stop']
        assert session.answers(ours, 'stack 方块x\x7f\x1b[A\n') == ['task stack 方块']
        assert session.answers(ours, '\x1b[200~ park\nit\x1b[201~\n') == ['task park it']
        assert session.answers(ours, '2\n') == ['task put the red cube in the blue cup']
        assert session.answers(ours, '> lift it\n') == ['command lift it']
        assert session.answers(ours, 'move left 3 cm\n') == ['command move left 3 cm']
        assert session.answers(ours, '+ the other cup\n') == ['correct the other cup']
        session.tell(TaskStatus(id=1, state='planning', reason='Which arm?', question='Which cup?'))
        session.sees('refused  Which arm?')
        session.sees('Which cup? Type the answer.')
        assert session.answers(ours, 'red\n') == ['answer red']
        assert session.answers(ours, '5 cm to the left\n') == ['answer 5 cm to the left']
        assert session.answers(ours, 'left arm up 1 cm\n') == ['command left arm up 1 cm']
        os.write(ours, b'x' * 600 + b'\n')
        session.sees('Shorten it.')
        session.process.send_signal(signal.SIGTERM)
        session.sees('other keys: []')
    assert termios.tcgetattr(theirs) == before
    assert b'[bold]blocked[/bold]?[2J' in session.output and b'\x1b[2J' not in session.output
    assert session.output.rfind(b'\x1b[?25h') > session.output.rfind(b'\x1b[?25l')


def test_each_recording_control_has_a_key_and_the_rest_go_to_the_hook(terminal):
    ours, theirs = terminal
    before = termios.tcgetattr(theirs)
    with console('record', theirs, theirs, ours) as session:
        session.sees('w drives')
        os.write(ours, b'tp\n')  # As in a `stop` that is typed by habit.
        session.sees('Press ! to do it')
        for control in controls_of('record'):
            keys = control.key + '!' * bool(control.confirmation)
            assert session.answers(ours, keys) == [control.service]
        os.write(ours, b'\x1b[200~pxq\x1b[201~wasdrfijkl\tgG')
        session.sees('other keys: ' + str(list('\nwasdrfijkl\tgG')))
        assert len(session.sent) == len(controls_of('record'))
    assert termios.tcgetattr(theirs) == before


def test_pipes_get_plain_lines():
    (keyboard, typing), (reading, screen) = os.pipe(), os.pipe()
    with console('record', screen, keyboard, reading) as session:
        assert session.answers(typing, 'next subtask\n') == ['recorder/next_subtask']
        assert session.answers(typing, 'Stop!\n') == ['stop']
        os.write(typing, b'purple\nG')
        os.close(typing)
        session.sees("other keys: ['G']")
    for end in (keyboard, reading, screen):
        os.close(end)
    assert b"'purple' is no control" in session.output and b'\x1b' not in session.output
