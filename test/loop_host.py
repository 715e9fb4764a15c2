"""Drives the option loop by hand, in simulated time and with no joints to feel."""

from hivla_ros.agent import loop_events as loop
from hivla_ros.agent.interface import Decision
from hivla_ros.agent.option_loop import OptionLoop
from hivla_ros.agent.senses import Senses
from hivla_ros.contract.events import GateStatus, Subgoal, Verdict
from hivla_ros.contract.settings import make_settings
from hivla_ros.rig.files import load_rig

GO = Decision('command', 'go')
NUMB = Senses(load_rig(), lambda: None)


class Host:
    def __init__(self, **settings):
        self.loop, self.effects, self.now = OptionLoop(make_settings(settings), NUMB), [], 0.0
        self.send(loop.NewTask('a task'))

    def send(self, event):
        self.effects += self.loop.step(event, self.now)

    def all(self, kind):
        return [effect for effect in self.effects if isinstance(effect, kind)]

    def decide(self, decision):
        self.send(loop.PlannerReply(self.all(loop.AskPlanner)[-1].request, decision))
        if isinstance(self.effects[-1], loop.AcquireGate):
            self.send(loop.GateReply(self.effects[-1].request, True, 'epoch'))

    def judge(self, *probabilities, subgoal=None):
        for probability in probabilities:
            self.send(Verdict.judge(subgoal or self.all(Subgoal)[-1], probability, 0.9))

    def wait(self, seconds, gate_alive=True):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            if gate_alive:
                self.send(GateStatus(state='running', reason='', epoch='epoch', latched=False))
            self.send(loop.Tick())
