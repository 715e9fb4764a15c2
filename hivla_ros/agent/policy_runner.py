"""Runs a policy for the planner's subgoals. The inference node and lockstep both drive this."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hivla_ros.agent.policy_probe import Probe, checked_rows
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import ExecutionStatus, Fault, Subgoal
from hivla_ros.contract.settings import Settings
from hivla_ros.control.blending import Chunk
from hivla_ros.control.execution import Execution, Request, prefix_weights
from hivla_ros.control.execution_choice import MAX_DELAY, too_slow
from hivla_ros.policy.history import History
from hivla_ros.policy.interface import Committed, Observation, Policy
from hivla_ros.rig.description import is_gripper

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Call:
    subgoal: Subgoal
    execution: Execution
    request: Request
    observation: Observation
    is_first: bool


class PolicyRunner:
    """`begin`, `infer` and `finish` make one call. Only `infer` is slow, and may be on a thread."""

    def __init__(self, policy: Policy, probe: Probe, settings: Settings) -> None:
        self._policy, self._probe = policy, probe
        self._executions: Mapping[str, Execution] = {
            skill: Execution(settings.controller, traits) for skill, traits in probe.traits.items()
        }
        self._execution = next(iter(self._executions.values()))
        self._arm = np.array([not is_gripper(name) for name in policy.joints])
        self._history = History(probe.history, policy.rate)
        self._subgoal: Subgoal | None = None
        self._call: Call | None = None
        self._is_first, self._has_failed = True, False

    @property
    def status(self) -> ExecutionStatus:
        # A quick skill may have to wait for a slow one's last call.
        age = max(each.status.max_observation_age for each in self._executions.values())
        return self._execution.status.model_copy(update={'max_observation_age': age})

    @property
    def looks_back(self) -> bool:
        """If so, `see` must be given every observation."""
        return self._subgoal is not None and self._probe.history > 1

    def follow(self, subgoal: Subgoal | None) -> None:
        """None, or a subgoal with no command for the policy, means that nothing is to be asked."""
        subgoal = subgoal if subgoal and subgoal.is_for_the_policy else None
        if subgoal == self._subgoal:
            return
        self._subgoal, self._is_first, self._has_failed = subgoal, True, False
        self._history = History(self._probe.history, self._policy.rate)
        if subgoal:
            self._execution = self._executions.get(str(subgoal.command), self._execution)
        self._execution.restart()

    def see(self, images: Images, joints: Array, observed_at: float) -> None:
        if self._subgoal and self.looks_back:
            self._history.add(observed_at, Observation(images, joints, str(self._subgoal.command)))

    def is_due(self, now: float) -> bool:
        return self._subgoal is not None and not self._has_failed and self._execution.is_due(now)

    def begin(self, images: Images, joints: Array, observed_at: float) -> Call | None:
        """None if a call is in flight or none is due, or while the policy's history has a gap."""
        if self._subgoal is None or self._call or not self.is_due(observed_at):
            return None
        present = Observation(images, joints, str(self._subgoal.command))
        observation = present if self._is_first else self._history.complete(observed_at, present)
        if observation is None:
            return None
        request = self._execution.ask(observed_at)
        observation = self._told(observation, request)
        self._call = Call(self._subgoal, self._execution, request, observation, self._is_first)
        self._is_first = False
        return self._call

    def infer(self, call: Call) -> Array | Fault:
        try:
            if call.is_first and (reset := getattr(self._policy, 'reset', None)):
                reset()
            return checked_rows(self._policy, call.observation)
        except HivlaError as error:
            return Fault(epoch=call.subgoal.epoch, reason=str(error))

    def finish(self, result: Array | Fault, now: float) -> Chunk | Fault | None:
        """None for a reply to a subgoal that has since ended."""
        call, self._call = self._call, None
        assert call is not None
        delay, is_current = now - call.request.observed_at, call.subgoal is self._subgoal
        if not isinstance(result, Fault) and delay > MAX_DELAY:
            result = Fault(epoch=call.subgoal.epoch, reason=too_slow(delay))
        if isinstance(result, Fault):
            self._has_failed = is_current
            if not is_current:
                # The gate may have given up on this call already, without knowing why.
                log.warning('%s', result.reason)
            return result
        chunk = call.execution.answer(call.request, result, now) if is_current else None
        call.execution.measure(delay)
        return chunk

    def _told(self, observation: Observation, request: Request) -> Observation:
        """With what the method tells the policy of the motion under way."""
        playing = request.playing
        if not len(playing):
            return observation
        if request.method == 'roll_forward':
            # A gripper may stall on what it holds, so its goal says little about where it will be.
            advance = request.advance * self._arm
            *earlier, present = (
                replace(seen, joints=seen.joints + advance)
                for seen in (*observation.earlier, observation)
            )
            return replace(present, earlier=earlier)
        if request.method == 'trained_prefix':
            playing = playing[: request.frozen]
        weights = prefix_weights(request.frozen, len(playing))
        return replace(observation, committed=Committed(playing, weights))


def announce(status: ExecutionStatus, settings: Settings) -> None:
    advice = (
        ' The arms wait for each chunk, so commands take longer: raise planner.command_timeout '
        f'(now {settings.planner.command_timeout:g} s) to suit.'
    ) * (status.method == 'stop_and_go')
    period = 1 / settings.controller.inference_rate
    if not advice and period > max(status.delay, status.horizon - status.delay):
        advice = ' Each runs out before the next comes: raise controller.inference_rate.'
    log.info(
        'Chunks are played by %s, at a delay of %.0f ms: %s.%s',
        status.method, 1000 * status.delay, status.reason, advice,
    )  # fmt: skip
