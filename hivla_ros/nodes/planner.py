"""Hosts the option loop. The VLM thinks on another thread, so that the lease stays renewed."""

import functools
import logging
import os
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger

from hivla_ros.agent import chat_client
from hivla_ros.agent import loop_events as loop
from hivla_ros.agent.loading import load_planner
from hivla_ros.agent.notes import Notebook
from hivla_ros.agent.option_loop import OptionLoop
from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.events import GateStatus, Subgoal, TaskStatus, Verdict
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.body import senses_of
from hivla_ros.nodes.pictures import Pictures
from hivla_ros.nodes.restarts import HANDOVER, handover_of, inherited_status
from hivla_ros.sim.policies import known_commands

_FIRST_PICTURE_WAIT = 3.0
_WORDS = {
    topics.TASK: loop.NewTask,
    topics.COMMAND: loop.TypedCommand,
    topics.CORRECTION: loop.Correction,
    topics.ANSWER: loop.Answer,
}


class PlannerNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        # Every raw reply goes to this node's log file; the terminal shows only the unusable.
        logging.getLogger(chat_client.__name__).setLevel(logging.DEBUG)
        commands = known_commands(self.settings, self.rig)
        self._planner = load_planner(self.settings, self.rig, commands)
        self._pictures = Pictures(self, topics.PREVIEW, self._planner.cameras)
        self._loop = OptionLoop(self.settings, senses_of(self), commands)
        self._notebook = Notebook(self.settings)
        self._thinker = ThreadPoolExecutor(max_workers=1)
        self._thought: Future[loop.PlannerReply] | None = None
        self._acquire = self.create_client(Trigger, 'acquire')
        self._release = self.create_client(Trigger, 'release')
        # A request made before discovery has finished is lost.
        self._acquire.wait_for_service()
        self._release.wait_for_service()
        self._gate_heard_at = time.monotonic()
        self._publish_subgoal = self.event_publisher(topics.SUBGOAL)
        self._publish_status = self.event_publisher(topics.TASK_STATUS)
        self.on_event(topics.VERDICT, Verdict, self._send)
        self.on_event(topics.STATUS, GateStatus, self._on_gate)
        for topic, words in _WORDS.items():
            self.subscribe(topic, functools.partial(self._hear, words))
        self.offer('cancel', lambda: self._send(loop.Cancel()))
        for kind in ('skip', 'redo', 'mark_success', 'mark_failure'):
            self.offer(kind, functools.partial(self._rule, loop.Ruling(kind)))
        self.every(0.04, self._tick)
        # After a restart, the last planner's task is reported as lost, and the ids go on.
        self._handover = os.environ.get(HANDOVER)
        inherited = inherited_status(self._handover or '{}')
        self._earlier_tasks = inherited.id
        self._announce(inherited)

    def _hear(self, words: type[loop.Words], message: String) -> None:
        self._send(words(message.data))

    def _on_gate(self, status: GateStatus) -> None:
        self._gate_heard_at = time.monotonic()
        self._send(status)

    def _rule(self, ruling: loop.Ruling) -> tuple[bool, str]:
        before = self._loop.status
        self._send(ruling)
        if self._loop.status == before:
            return False, 'No command is running on the policy.'
        return True, ''

    def _tick(self) -> None:
        if self._thought and self._thought.done():
            thought, self._thought = self._thought, None
            self._send(thought.result())
        self._send(loop.Tick())

    def _send(self, event: loop.Event) -> None:
        for effect in self._loop.step(event, time.monotonic()):
            match effect:
                case loop.AskPlanner():
                    if self._thought:
                        self._thought.cancel()
                    self._thought = self._thinker.submit(
                        loop.answer, self._planner, effect, self._look
                    )
                case loop.AcquireGate(request):
                    self._ask_for_gate(request)
                case loop.ReleaseGate():
                    self._release_gate()
                case loop.Concluded():
                    self._notebook.record(effect)
                case Subgoal():
                    self._publish_subgoal(effect)
                case TaskStatus():
                    self._announce(
                        effect.model_copy(update={'id': effect.id + self._earlier_tasks})
                    )

    def _announce(self, status: TaskStatus) -> None:
        if self._handover not in (None, handover := handover_of(status)):
            self._handover = handover
            sys.stderr.write(f'{HANDOVER} {handover}\n')  # In one piece: the thinker logs here too.
        self._publish_status(status)

    def _release_gate(self) -> None:
        # A silent gate faults by itself. A request to it could come seconds after it has woken,
        # and take the arms from the next task.
        if time.monotonic() - self._gate_heard_at <= topics.STATUS.max_age:
            self._release.call_async(Trigger.Request())

    def _ask_for_gate(self, request: int) -> None:
        def on_reply(call: Any) -> None:
            self._send(loop.GateReply(request, call.result().success, call.result().message))

        self._acquire.call_async(Trigger.Request()).add_done_callback(on_reply)

    def _look(self, cameras: Any) -> Images:
        deadline = time.monotonic() + _FIRST_PICTURE_WAIT
        while not self._pictures.all_seen and time.monotonic() < deadline:
            time.sleep(0.02)
        return self._pictures.latest()[0]
