"""Runs the nodes' own cores against the twin in simulated time, with the graph's delays."""

import functools
import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hivla_ros.agent import loop_events as loop
from hivla_ros.agent.interface import Detector, Planner, Step
from hivla_ros.agent.judge import Judge
from hivla_ros.agent.notes import Notebook
from hivla_ros.agent.option_loop import OptionLoop
from hivla_ros.agent.policy_probe import Probe
from hivla_ros.agent.policy_runner import PolicyRunner
from hivla_ros.agent.senses import Body, Senses
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.events import (
    ExecutionStatus,
    Fault,
    GateStatus,
    Subgoal,
    TaskStatus,
    Verdict,
)
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.topics import STATUS, TICK
from hivla_ros.control.controller import Controller
from hivla_ros.control.gate import Gate
from hivla_ros.policy.interface import Policy
from hivla_ros.rig.description import is_gripper
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.contacts import simulator_contacts
from hivla_ros.sim.servos import FollowerServos
from hivla_ros.sim.twin import Twin


@dataclass(frozen=True)
class Delays:
    """In seconds; the defaults are a little over those of the graph on two cores."""

    camera: float = 0.02
    inference: float = 0.02
    detector: float = 0.2
    planner: float = 0.2


@dataclass(frozen=True)
class Agent:
    planner: Planner
    detector: Detector | None
    policy: Policy
    probe: Probe
    commands: Sequence[str] = ()
    """The policy's, against which typed commands are checked."""


class Lockstep:
    """One episode, from whatever state the twin is in."""

    def __init__(
        self, twin: Twin, cameras: TwinCameras, agent: Agent, settings: Settings, delays: Delays
    ) -> None:
        self._twin, self._cameras, self._agent = twin, cameras, agent
        self._settings, self._delays = settings, delays
        self._gate = Gate(twin.rig, settings.gate)
        self._controller = Controller(settings.controller, self._gate.checker)
        self._delay = delays.inference + settings.controller.added_delay
        self._runner = PolicyRunner(agent.policy, agent.probe.with_delay(self._delay), settings)
        self.methods = Counter[str]()
        """How many chunks each way of playing them has had."""
        self.listener: Callable[[TaskStatus | Verdict | GateStatus], None] = lambda _: None
        """Hears the task's statuses, and each verdict and gate status as the loop gets it."""
        is_ablation = settings.agent.contacts == 'simulator'
        oracle = functools.partial(simulator_contacts, twin) if is_ablation else None
        self._loop = OptionLoop(settings, Senses(twin.rig, self.body, oracle), agent.commands)
        # Seeded by the scene, so that paired episodes draw the same errors.
        scene = twin.data.qpos.round(6).tobytes()
        self._judge = agent.detector and Judge(agent.detector, settings, scene)
        self._ticks = Counter[bool]()
        self._to_policy = [twin.rig.joints.index(name) for name in agent.policy.joints]
        self._subgoal: Subgoal | None = None
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._now = self._answer_at = self._planner_free_at = twin.time
        self._sent: list[Array] = []

    def run(self, task: str, each_tick: Callable[[], None] | None = None) -> TaskStatus:
        self._every(STATUS.period, lambda: self.send(self._gate.status()))
        self._tell_execution()
        self._every(1 / self._settings.detector.rate, self._detect)
        self._gate.measure(self._twin.joints, self._now)
        self.send(loop.NewTask(task))
        while self._loop.status.state != 'finished':
            while self._agenda[0][0] <= self._now + 1e-6:
                heapq.heappop(self._agenda)[2]()
            self._observe()
            self._tick()
            self._ticks[self.status.state == 'planning' and not self.status.question] += 1
            if each_tick:
                each_tick()
            self._now += TICK
            self._twin.step(self._now)
            self._gate.measure(self._twin.joints, self._now)
        return self._loop.status

    @property
    def status(self) -> TaskStatus:
        return self._loop.status

    @property
    def history(self) -> tuple[Step, ...]:
        return self._loop.history

    @property
    def waiting(self) -> float:
        """The share of the episode in which the arms waited for the planner."""
        return round(self._ticks[True] / max(1, self._ticks.total()), 4)

    @property
    def execution(self) -> ExecutionStatus:
        return self._runner.status

    @property
    def roughness(self) -> float | None:
        """Root-mean-square acceleration of the arm joints' commands, in rad/s²."""
        return self._derivative(2)

    @property
    def jerk(self) -> float | None:
        """The same of their jerk, in rad/s³."""
        return self._derivative(3)

    def _derivative(self, order: int) -> float | None:
        if len(self._sent) <= order:
            return None
        arm = [not is_gripper(name) for name in self._twin.rig.joints]
        values = np.diff(np.array(self._sent)[:, arm], order, axis=0) / TICK**order
        return round(float(np.sqrt(np.mean(values**2))), 2)

    def _tick(self) -> None:
        self.send(loop.Tick())
        output, command = self._controller.tick(self._now), None
        if isinstance(output, Fault):
            self._gate.report(output)
        elif output is not None:
            command = self._gate.submit(output, self._now)
        for sent in (command, self._gate.watch(self._now)):
            if sent is not None:
                self._twin.command(sent)
                self._sent.append(sent)

    def send(self, event: loop.Event) -> None:
        """From `each_tick`, this plays the operator."""
        if isinstance(event, Verdict | GateStatus):
            self.listener(event)
        for effect in self._loop.step(event, self._now):
            match effect:
                case loop.AskPlanner():
                    reply = loop.answer(self._agent.planner, effect, self._look)
                    # It thinks about one thing at a time.
                    start = max(self._now, self._planner_free_at)
                    self._planner_free_at = start + self._delays.planner
                    self._send_later(self._planner_free_at - self._now, reply)
                case loop.AcquireGate(request):
                    self._send_later(0, loop.GateReply(request, *self._gate.acquire(self._now)))
                case loop.ReleaseGate():
                    self._gate.release()
                case loop.Concluded():
                    Notebook(self._settings).record(effect)
                case TaskStatus():
                    self.listener(effect)
                case Subgoal():
                    self._subgoal = effect if effect.is_for_the_policy else None
                    self._controller.follow(effect, self._now)
                    self._runner.follow(effect)

    def _observe(self) -> None:
        """Pictures are taken ahead of the joints that they go with, by the cameras' delay."""
        runner, later = self._runner, self._now + self._delays.camera
        if runner.looks_back or (runner.is_due(later) and self._answer_at <= later + 1e-6):
            images = self._look(self._agent.policy.cameras)
            self._later(self._delays.camera, lambda: self._ask(images))

    def _ask(self, images: Images) -> None:
        runner, seen = self._runner, (images, self._twin.joints[self._to_policy], self._now)
        runner.see(*seen)
        if call := runner.begin(*seen):
            result, self._answer_at = runner.infer(call), self._now + self._delay
            self.methods[call.request.method] += 1
            self._later(self._delay, lambda: self._answer(call.subgoal, result))

    def _answer(self, subgoal: Subgoal, result: Array | Fault) -> None:
        output = self._runner.finish(result, self._now)
        self._tell_execution()
        if isinstance(output, Fault):
            self._gate.report(output)
        elif output is not None:
            rows = output.rows[:, np.argsort(self._to_policy)]
            self._controller.accept(subgoal.tag, replace(output, rows=rows))

    def _tell_execution(self) -> None:
        status = self.execution
        self._gate.max_observation_age = status.max_observation_age
        self._controller.execute(status)

    def _detect(self) -> None:
        if self._subgoal and self._judge:
            self._send_later(self._delays.detector, self._judge.verdict(self._subgoal, self._look))

    def body(self) -> Body:
        twin, goal = self._twin, self._gate.goal
        currents = np.concatenate([FollowerServos(twin, side).currents for side in twin.rig.arms])
        return Body(twin.joints, twin.joints if goal is None else goal, twin.velocities, currents)

    def _look(self, cameras: Sequence[str]) -> Images:
        return {name: self._cameras.render(name) for name in cameras}

    def _send_later(self, delay: float, event: loop.Event) -> None:
        self._later(delay, lambda: self.send(event))

    def _later(self, delay: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (self._now + delay, next(self._order), action))

    def _every(self, period: float, action: Callable[[], None]) -> None:
        def repeat() -> None:
            self._later(period, repeat)
            action()

        self._later(0, repeat)
