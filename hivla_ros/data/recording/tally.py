"""Works out an episode's labels and quality from its messages, live or in recovery."""

import contextlib
from collections import Counter

from hivla_ros.contract import topics
from hivla_ros.contract.events import GateStatus, Outcome, Subgoal, TaskStatus
from hivla_ros.data.recording import cdr
from hivla_ros.data.recording.layout import (
    COMMANDS,
    LEADERS,
    STATES,
    Header,
    Message,
    Quality,
    StreamQuality,
    picture_topic,
)
from hivla_ros.data.recording.streams import JointStream, PictureStream, Stream

_SLOW, _FAST, _OFTEN, _LONG_GAP, _MAX_FAULTS = 0.9, 1.5, 0.05, 0.1, 20


class Tally:
    def __init__(self, header: Header) -> None:
        self.header, self.task = header, ''
        self.outcome: Outcome | None = None
        self.states = JointStream(header.rate, header.joints)
        self.commands = JointStream(header.rate, header.joints)
        self.cameras = {name: PictureStream(c.rate) for name, c in header.cameras.items()}
        self.subtasks: list[tuple[int, str]] = []
        self.by_human: list[tuple[int, bool]] = []
        """Like `subtasks`, the time of each change and the new value."""
        self._streams: dict[str, Stream] = {
            STATES: self.states,
            COMMANDS: self.commands,
            LEADERS: Stream(header.rate),
            **{picture_topic(name): stream for name, stream in self.cameras.items()},
        }
        self._infos = {topics.CAMERA_INFO.of(name).name: s for name, s in self.cameras.items()}
        self._clamped: Counter[str] = Counter()
        self._faults: list[str] = []
        self._statuses, self._subgoal = 0, ''

    def add(self, message: Message) -> bool:
        """Returns whether the message belongs in the file."""
        topic, at, data = message
        if topic in self._streams:
            return self._streams[topic].add(at, data)
        if topic in self._infos:
            self._infos[topic].announce(at)
        elif topic != topics.ACTION_CHUNK.name:
            with contextlib.suppress(ValueError):  # A malformed event is kept, and means nothing.
                self._on_event(topic, at, cdr.read_text(data))
        return True

    def _on_event(self, topic: str, at: int, text: str) -> None:
        if topic == topics.RECORDER_TASK.name:
            self.task = text
        elif topic == topics.RECORDER_SUBTASK.name:
            self.subtasks.append((at, text))
        elif topic == topics.TASK_STATUS.name:
            self.outcome = TaskStatus.model_validate_json(text).outcome
        elif topic == topics.SUBGOAL.name:
            subgoal = Subgoal.model_validate_json(text)
            # A command labels the frames up to the next one, a takeover's included.
            if subgoal.command and subgoal.tag != self._subgoal:
                self._subgoal = subgoal.tag
                self.subtasks.append((at, subgoal.command))
        elif topic == topics.STATUS.name:
            self._on_status(at, GateStatus.model_validate_json(text))

    def _on_status(self, at: int, status: GateStatus) -> None:
        self._statuses += 1
        self._clamped.update(status.limited)
        human = status.state == 'teleop'
        if not self.by_human or self.by_human[-1][1] != human:
            self.by_human.append((at, human))
        is_new = status.reason not in self._faults and len(self._faults) < _MAX_FAULTS
        if status.state == 'fault' and is_new:
            self._faults.append(status.reason)

    def quality(self) -> Quality:
        named = {name: self._streams[name] for name in (STATES, COMMANDS, LEADERS)} | self.cameras
        streams = {name: stream.quality() for name, stream in named.items() if stream.times}
        warnings = [f'The gate faulted: {reason}' for reason in self._faults]
        for name, quality in streams.items():
            warnings += self._judge(name, quality, named[name].rate)
        if often := [
            f'{joint} ({count / self._statuses:.0%})'
            for joint, count in self._clamped.most_common()
            if count > max(2, _OFTEN * self._statuses)
        ]:
            warnings.append(f'The gate often limited {", ".join(often)}.')
        return Quality(
            streams=streams,
            clamped=dict(self._clamped),
            statuses=self._statuses,
            faults=self._faults,
            warnings=warnings,
        )

    def deliveries(self) -> list[str]:
        """The counts of each camera that has lost pictures on their way here."""
        return [
            f'{name}: {len(camera.times) + camera.dropped} sent, {len(camera.times)} received.'
            for name, camera in self.cameras.items()
            if camera.dropped
        ]

    def _judge(self, name: str, quality: StreamQuality, rate: float) -> list[str]:
        warnings = []
        if quality.count > rate and quality.rate < _SLOW * rate:
            warnings.append(f'{name} ran at {quality.rate:.1f} Hz, not {rate:g}.')
        if quality.count > rate and quality.rate > _FAST * rate:
            warnings.append(f'{name} ran far above {rate:g} Hz, so the rows skip samples.')
        if quality.gaps and quality.longest_gap > _LONG_GAP:
            warnings.append(f'{name} has gaps of up to {quality.longest_gap:.2f} s.')
        if quality.dropped:
            warnings.append(f'{name} lost {quality.dropped} of its samples.')
        # A sensor's noise never repeats. The twin's pictures of a still scene do.
        if quality.repeated and name in self.cameras and self.header.cameras[name].real:
            warnings.append(f'{name} repeated {quality.repeated} of its pictures.')
        return warnings
