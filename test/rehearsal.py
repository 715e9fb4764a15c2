"""The `arms` core over modelled `xs_sdk` drivers and the twin's physics, in simulated time."""

from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np

from hivla_ros.contract.events import TwinFault
from hivla_ros.contract.settings import make_settings
from hivla_ros.contract.topics import TICK
from hivla_ros.control.arms import Arms
from hivla_ros.control.controller import Target
from hivla_ros.hardware.interbotix import InterbotixMotors
from hivla_ros.hardware.xs_port import GRAVITY_COMPENSATION
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.workcell import Workcell


class DirectPort:
    """Keeps a log of all that is sent."""

    def __init__(self, namespace, driver):
        self.namespace, self.driver = namespace, driver
        self.state, self.log, self.stranger = None, [], ''
        self.absent = set() if 'leader' in namespace else {GRAVITY_COMPENSATION}
        self.deaf, self.simulator = set(), False

    @property
    def writes(self):
        return [entry for entry in self.log if not entry[0].startswith('get_')]

    def sent(self, what):
        return [fields for name, fields in self.log if name == what]

    def take_state(self):
        state, self.state = self.state, None
        return state

    def command_arm(self, angles):
        self.call('joint_group', name='arm', cmd=angles)

    def command_gripper(self, angle):
        self.call('joint_single', name='gripper', cmd=angle)

    def is_heard(self):
        return 'commands' not in self.absent

    def offers(self, service):
        return service not in self.absent

    def call(self, service, **fields):
        self.log.append((service, fields))
        future = Future()

        def reply(values):
            if not future.cancelled():
                future.set_result(SimpleNamespace(**values))

        if service not in self.deaf:
            self.driver.request(service, reply, **fields)
        return future

    def rival(self):
        return self.stranger

    def is_vendor_simulator(self):
        return self.simulator


class Rehearsal:
    def __init__(self, rig=None, real_rig=None, cell=None, **settings):
        """`real_rig` is how the twin is really built, if that is not what the rig file says."""
        self.rig, self.now = rig or load_rig(), 0.0
        dotted = {key.replace('__', '.'): value for key, value in settings.items()}
        self.settings = make_settings({'twin.xs_sdk': True}, dotted)
        self.cell = cell or Workcell(real_rig or self.rig, self.settings.twin)
        self.twin = self.cell.twin
        self.ports = {name: DirectPort(name, driver) for name, driver in self.cell.drivers.items()}
        self.left, self.leader = (self.ports.get(f'/sim/{r}_left') for r in ('follower', 'leader'))
        self.restart_arms()

    def restart_arms(self):
        followers = InterbotixMotors.followers(self.rig, self.ports.get)
        leaders = InterbotixMotors.leaders(self.rig, self.ports.get)
        self.arms = Arms(self.rig, self.settings, followers, leaders)
        self.gate, self.source = self.arms.gate, None
        self.wait(0.2)

    def tick(self):
        for _ in range(2):
            self.now += TICK / 2
            self.twin.step(self.now)
            self.cell.move_hands(self.now, TICK / 2)
            for port in self.ports.values():
                if state := port.driver.advance(self.now):
                    port.state = self.now, SimpleNamespace(**state)
        self.readings = self.arms.sense(self.now)
        self.arms.tick(self.now)
        if self.source:
            command = self.arms.submit(Target(self.epoch, self.now, self.source()), self.now)
            if command is not None:
                self.arms.send(command, self.now)

    def wait(self, seconds):
        """Returns the followers' poses on the way."""
        poses = []
        for _ in range(round(seconds / TICK)):
            self.tick()
            poses.append(self.twin.joints)
        return np.array(poses)

    def until(self, condition, seconds=20):
        """Returns how long it took."""
        start = self.now
        while not condition():
            assert self.now - start < seconds, self.arms.status()
            self.tick()
        return self.now - start

    def acquire(self):
        answers = []
        self.arms.acquire(answers.append)
        self.until(lambda: answers)
        granted, self.epoch = answers[0]
        self.source = (lambda: None) if granted else None
        return answers[0]

    def head_for(self, pose):
        """As a policy would: always a little way ahead of the command."""
        self.source = lambda: self.gate.goal + np.clip(pose - self.gate.goal, -0.1, 0.1)

    def inject(self, kind, name=''):
        self.cell.inject(TwinFault(kind=kind, name=name))

    def register(self, joint, name, port=None):
        bank = (port or self.left).driver.bank
        return bank.registers[bank.names.index(joint)][name]
