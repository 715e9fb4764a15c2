"""Hosts the recorder. Messages stay serialised, and are collected once a tick."""

import functools
import itertools
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

from hivla_ros.contract import topics
from hivla_ros.contract.recorder_events import CONTROLS
from hivla_ros.data.recording import cdr, layout
from hivla_ros.data.recording.clock import SteadyClock
from hivla_ros.data.recording.folder import Folder
from hivla_ros.data.recording.recorder import Recorder
from hivla_ros.data.recording.store import Store
from hivla_ros.hardware.pedal import Pedal
from hivla_ros.nodes.base import Mailbox, StackNode

_QUEUE_SECONDS = 2
"""How long this process may be held up before the middleware has to drop a message."""
_ANSWER_WAIT, _CLOSING_WAIT = 0.1, 2.5


def _waiting(mailbox: Mailbox) -> Iterator[bytes]:
    """It ends even if messages come faster than they are handled."""
    return itertools.islice(iter(mailbox.take, None), 200)


class RecorderNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        settings = self.settings.recorder
        self._store = Store(Folder(self.settings, self.rig), layout.Header.of(self.rig))
        self._store.recover(spare_bytes=0).result()
        self._recorder = Recorder(settings, self.rig, self._store)
        self._times = SteadyClock(time.time_ns(), time.monotonic_ns())
        rates = dict.fromkeys(layout.STAMPED, 100) | {
            topic.of(name): camera.rate
            for name, camera in self.rig.cameras.items()
            for topic in (topics.IMAGE, topics.CAMERA_INFO)
        }
        self._samples = {
            topic.name: self.mailbox(topic, raw=True, depth=_QUEUE_SECONDS * rate)
            for topic, rate in rates.items()
        }
        self._events = {
            topic.name: self.mailbox(topic, raw=True, depth=50)
            for topic in (topics.RECORDER_TASK, topics.RECORDER_SUBTASK, *layout.EVENTS)
        }
        self._publish_status = self.event_publisher(topics.RECORDER_STATUS)
        self._reported, self._is_ending = 0, False
        for control in CONTROLS:
            self.offer(f'recorder/{control}', functools.partial(self._control, control))
        self._presses: deque[str] = deque()
        self._pedal = Pedal(Path(settings.pedal).expanduser(), settings.pedal_actions)
        if settings.pedal:
            stop = self.create_client(Trigger, 'stop')
            threading.Thread(target=self._listen_to_pedal, args=(stop,), daemon=True).start()
        self.every(topics.TICK, self._tick)
        self.every(topics.RECORDER_STATUS.period, self._report)
        # An interrupt in the middle of a step could leave the episode half ended.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, '_is_ending', True))

    def spin_once(self, executor: SingleThreadedExecutor) -> None:
        super().spin_once(executor)
        if self._is_ending:
            raise KeyboardInterrupt

    def close(self) -> None:
        self._recorder.control('quit', self._collect())
        self._store.settle(_CLOSING_WAIT)
        self._recorder.tick(self._now())
        self._report()

    def _now(self) -> int:
        return self._times.now(time.time_ns(), time.monotonic_ns())

    def _collect(self) -> int:
        """Hears all that is waiting, and returns the time."""
        for topic, mailbox in self._samples.items():
            for data in _waiting(mailbox):
                now = self._now()
                at = self._times.of_stamp(cdr.stamp_of(data), now)
                self._recorder.hear_sample(layout.Message(topic, at, data), now)
        now = self._now()
        for topic, mailbox in self._events.items():
            for data in _waiting(mailbox):
                self._recorder.hear_event(topic, data, now)
        return now

    def _tick(self) -> None:
        began = self._now()  # By any later time, a hold-up here would look like silent streams.
        self._collect()
        self._recorder.tick(began)
        while self._presses:
            self._control(self._presses.popleft())
        if self._recorder.message_id != self._reported:
            self._report()

    def _control(self, name: str) -> tuple[bool, str]:
        answer = self._recorder.control(name, self._collect())
        if name in ('keep', 'discard', 'quit', 'start_or_keep'):
            self._store.settle(_ANSWER_WAIT)
        self._report()
        return answer

    def _report(self) -> None:
        status = self._recorder.status(self._now())
        if problem := self._pedal.problem:
            status = status.model_copy(update={'warnings': (*status.warnings, problem)})
        if status.message_id != self._reported:
            self._reported = status.message_id
            print('RECORDER', status.message, flush=True)
        self._publish_status(status)

    def _listen_to_pedal(self, stop: Any) -> None:
        while True:
            for action in self._pedal.read(timeout=0.5):
                if action == 'stop':
                    stop.call_async(Trigger.Request())  # From here, whatever the recorder is doing.
                else:
                    self._presses.append(action)
