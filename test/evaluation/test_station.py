"""The station of blind trials over the real gate and modelled drivers, in simulated time."""

import contextlib
from types import SimpleNamespace

import pytest
from rehearsal import Rehearsal

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.topics import TICK
from hivla_ros.evaluation.trials.station import GraphStation, open_station
from hivla_ros.nodes import session
from hivla_ros.sim.tasks import Task


class DirectClient:
    """It hears the gate's status `lag` ticks late."""

    def __init__(self, lag=0, **settings):
        self.rehearsal, self.node, self.health = Rehearsal(**settings), self, lambda: None
        self.arms, self.twin = self.rehearsal.arms, None
        self.statuses, self._lag = [self.arms.status()] * (lag + 1), lag

    @property
    def gate(self):
        return self.statuses[-1 - self._lag]

    @property
    def commands(self):
        return len(self.rehearsal.left.sent('joint_group'))

    def subscribe(self, *_, **__):
        pass

    def mailbox(self, topic, *_, **__):
        def take():
            goal = self.arms.gate.goal if topic == topics.JOINT_COMMAND else None
            return None if goal is None else SimpleNamespace(position=goal.tolist())

        return SimpleNamespace(take=take)

    def call(self, service, timeout=0):
        return getattr(self.arms, service)() or (True, '')

    require = call

    def pause(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.health()
            self.rehearsal.tick()
            self.statuses.append(self.arms.status())

    def wait_until(self, condition, what, timeout):
        start = self.rehearsal.now
        while not condition():
            assert self.rehearsal.now - start < timeout, what
            self.pause(TICK)


def station_of(**settings):
    client = DirectClient(**settings)
    return GraphStation(client, client.rehearsal.settings), client


def test_the_gate_refuses_every_move_while_the_models_load(monkeypatch, tmp_path):
    answers = []

    @contextlib.contextmanager
    def running_graph(settings, folder):
        client = DirectClient(gate=settings.gate.model_dump())
        client.arms.acquire(answers.append)
        answers.extend(map(client.call, ['home', 'park', 'take_over']))
        yield None, client

    monkeypatch.setattr(session, 'running_graph', running_graph)
    with open_station(Settings(), tmp_path) as station:
        assert [accepted for accepted, _ in answers] == [False] * 4
        assert station.home(bool) == ''


def test_no_command_follows_a_blocked_move_once_the_arms_are_said_to_hold():
    station, client = station_of(twin__parked=True)
    client.rehearsal.inject('blocked', 'left_shoulder')
    assert 'from its command' in station.home(bool)
    sent = client.commands
    station.hold(0.3)
    assert client.commands == sent > 0 and not station.new_fault()


def test_a_late_status_is_not_taken_for_the_start_pose():
    station, client = station_of(lag=20)
    assert station.home(bool) == ''
    assert any(status.reason == 'at the start pose' for status in client.statuses)
    assert client.arms.gate.latched


@pytest.mark.parametrize('ending', [KeyboardInterrupt, HivlaError])
def test_an_interrupt_or_a_dead_node_in_mid_move_latches_the_gate(ending):
    station, client = station_of(twin__parked=True)

    def health():
        if client.commands:
            raise ending

    client.health = health
    with pytest.raises(ending):
        station.home(bool)
    assert client.arms.gate.latched and not client.arms.status().operator_move


def test_a_resume_from_elsewhere_is_undone_and_a_new_fault_is_told_once():
    station, client = station_of()
    client.arms.resume()
    station.hold(TICK)
    assert client.arms.gate.latched and not station.new_fault()
    client.arms.gate.fail('A servo is hot.')
    station.hold(TICK)
    assert [station.new_fault(), station.new_fault()] == ['A servo is hot.', '']


def test_a_stop_that_comes_before_a_move_leaves_it_no_gate():
    station, client = station_of()

    def submit(_):
        raise HivlaError(f'latched: {client.arms.gate.latched}')

    client.submit = submit
    assert station.home(lambda: True) == 'Stopped.'
    with pytest.raises(HivlaError, match='latched: True'):
        station.play(0, Task('tidy up', (), 'typed', 'cups'), lambda: True)
    assert not client.commands
