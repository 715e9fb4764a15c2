"""Runs the nodes' own cores against the twin in simulated time, with the graph's delays."""

import heapq
import itertools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hivla_ros.agent import loop_events as loop
from hivla_ros.agent.interface import Detector, ModelError, Planner
from hivla_ros.agent.option_loop import OptionLoop
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.events import Fault, Subgoal, TaskStatus, Verdict
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.topics import STATUS, TICK
from hivla_ros.control.blending import Chunk
from hivla_ros.control.controller import Controller
from hivla_ros.control.gate import Gate
from hivla_ros.policy.interface import Observation, Policy
from hivla_ros.rig.description import is_gripper
from hivla_ros.sim.cameras import TwinCameras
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


class Lockstep:
    """One episode, from whatever state the twin is in."""

    def __init__(
        self, twin: Twin, cameras: TwinCameras, agent: Agent, settings: Settings, delays: Delays
    ) -> None:
        self._twin, self._cameras, self._agent = twin, cameras, agent
        self._settings, self._delays = settings, delays
        self._gate = Gate(twin.rig, settings.gate)
        self._controller = Controller(settings.controller, self._gate.checker)
        self._loop = OptionLoop(settings)
        self._to_policy = [twin.rig.joints.index(name) for name in agent.policy.joints]
        self._subgoal: Subgoal | None = None
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._now = twin.time
        self._sent: list[Array] = []

    def run(self, task: str, each_tick: Callable[[], None] | None = None) -> TaskStatus:
        self._every(STATUS.period, lambda: self._send(self._gate.status()))
        self._every(1 / self._settings.controller.inference_rate, self._infer)
        self._every(1 / self._settings.detector.rate, self._detect)
        self._send(loop.NewTask(task))
        while self._loop.status.state != 'finished':
            self._gate.measure(self._twin.joints, self._now)
            while self._agenda[0][0] <= self._now + 1e-6:
                heapq.heappop(self._agenda)[2]()
            self._tick()
            if each_tick:
                each_tick()
            self._now += TICK
            self._twin.step(self._now)
        return self._loop.status

    @property
    def roughness(self) -> float | None:
        """Root-mean-square acceleration of the arm joints' commands, in rad/s²."""
        if len(self._sent) < 3:
            return None
        arm = [not is_gripper(name) for name in self._twin.rig.joints]
        acceleration = np.diff(np.array(self._sent)[:, arm], 2, axis=0) / TICK**2
        return round(float(np.sqrt(np.mean(acceleration**2))), 2)

    def _tick(self) -> None:
        self._send(loop.Tick())
        output, command = self._controller.tick(self._now), None
        if isinstance(output, Fault):
            self._gate.report(output)
        elif output is not None:
            command = self._gate.submit(output, self._now)
        for sent in (command, self._gate.watch(self._now)):
            if sent is not None:
                self._twin.command(sent)
                self._sent.append(sent)

    def _send(self, event: loop.Event) -> None:
        for effect in self._loop.step(event, self._now):
            match effect:
                case loop.AskPlanner():
                    reply = loop.answer(self._agent.planner, effect, self._look)
                    self._send_later(self._delays.planner, reply)
                case loop.AcquireGate(request):
                    self._send_later(0, loop.GateReply(request, *self._gate.acquire(self._now)))
                case loop.ReleaseGate():
                    self._gate.release()
                case Subgoal():
                    self._subgoal = effect if effect.command else None
                    self._controller.follow(effect, self._now)

    def _infer(self) -> None:
        subgoal, policy = self._subgoal, self._agent.policy
        if subgoal is None:
            return
        images = self._look(policy.cameras)

        def infer() -> None:
            joints = self._twin.joints[self._to_policy]
            rows = policy.infer(Observation(images, joints, str(subgoal.command)))
            chunk = Chunk(rows[:, np.argsort(self._to_policy)], self._now, policy.rate)
            self._later(self._delays.inference, lambda: self._controller.accept(subgoal.tag, chunk))

        self._later(self._delays.camera, infer)

    def _detect(self) -> None:
        subgoal, detector = self._subgoal, self._agent.detector
        if subgoal is None or detector is None:
            return
        try:
            probability = detector.probability(self._look(detector.cameras), str(subgoal.command))
        except ModelError as error:
            logging.getLogger(__name__).warning('The detector cannot judge. %s', error)
            probability = 0.5
        verdict = Verdict.judge(subgoal, probability, self._settings.detector.threshold)
        self._send_later(self._delays.detector, verdict)

    def _look(self, cameras: Sequence[str]) -> Images:
        return {name: self._cameras.render(name) for name in cameras}

    def _send_later(self, delay: float, event: loop.Event) -> None:
        self._later(delay, lambda: self._send(event))

    def _later(self, delay: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (self._now + delay, next(self._order), action))

    def _every(self, period: float, action: Callable[[], None]) -> None:
        def repeat() -> None:
            self._later(period, repeat)
            action()

        self._later(0, repeat)
