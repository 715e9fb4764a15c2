"""Decides when episodes begin and end. Times are nanoseconds, and are passed in."""

import contextlib
from dataclasses import dataclass

import pydantic

from hivla_ros.contract import topics
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import GateStatus, TaskStatus, clean_task
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.contract.settings.recorder import RecorderSettings
from hivla_ros.data.recording import cdr
from hivla_ros.data.recording.feeds import Feeds
from hivla_ros.data.recording.folder import MEGABYTE, lack_of_room
from hivla_ros.data.recording.gesture import StartGesture
from hivla_ros.data.recording.layout import LEADERS, Ending, Header, Message
from hivla_ros.data.recording.store import Store
from hivla_ros.data.recording.tally import Tally
from hivla_ros.data.recording.writer import FLUSH_PERIOD, seal
from hivla_ros.rig.description import Rig

MAX_BACKLOG_BYTES = 256 * MEGABYTE
_FRESH, _LOST = 0.5, 1.0
_RETRY_PERIOD, _LATE = 5 * cdr.GIGA, cdr.GIGA
_STANDING = (topics.STATUS.name, topics.TASK_STATUS.name, topics.SUBGOAL.name)
"""Events that stay in force, so an episode begins with the last of each."""
Answer = tuple[bool, str]


@dataclass
class _Episode:
    number: int
    tally: Tally
    started_at: int
    flushed_at: int
    task_id: int | None
    """The planner's task that it follows; None if the operator ends it."""
    marks: int = 0
    warnings: tuple[str, ...] = ()


class Recorder:
    def __init__(self, settings: RecorderSettings, rig: Rig, store: Store) -> None:
        self._settings, self._store, self._header = settings, store, Header.of(rig)
        self._feeds, self._gesture = Feeds(self._header, settings.jpeg_quality), StartGesture(rig)
        self._task = clean_task(settings.task) if settings.task.strip() else ''
        self._subtasks, self._named_subtask = settings.subtask_names, ''
        self._open: _Episode | None = None
        self._set_aside: int | None = None
        self._gate: GateStatus | None = None
        self._planner: TaskStatus | None = None
        self._commanded_since: int | None = None
        """When the planner's running task got its first command."""
        self._standing: dict[str, bytes] = {}
        self._is_due = self._has_quit = False
        self._last_warnings: list[str] = []
        self._message, self.message_id, self._retried_at = '', 0, 0

    def hear_sample(self, message: Message, now: int) -> None:
        """Takes a message that has a stamp."""
        since = self._open.started_at if self._open else None
        if stored := self._feeds.take(message, now, since):
            self._record(stored)
        if message.topic == LEADERS and not self._open and self._is_demonstrating:
            with contextlib.suppress(ValueError):
                self._is_due |= self._gesture.is_made(cdr.read_joints(message.data), message.at)

    def hear_event(self, topic: str, data: bytes, now: int) -> None:
        """Takes a `String`. One that is malformed is left out."""
        try:
            text, message = cdr.read_text(data), Message(topic, now, data)
            if topic in (topics.RECORDER_TASK.name, topics.RECORDER_SUBTASK.name):
                self._on_words(topic, clean_task(text), now)
            elif topic == topics.STATUS.name:
                self._on_gate(GateStatus.model_validate_json(text), message)
            elif topic == topics.TASK_STATUS.name:
                self._on_task(TaskStatus.model_validate_json(text), message)
            else:
                self._record(message)
        except BadInputError as error:
            self._say(f'{topic} was ignored. {error}')
        except (UnicodeError, pydantic.ValidationError):
            pass

    def tick(self, now: int) -> None:
        """Call it after the messages that are waiting have been heard."""
        while self._store.notices:
            notice = self._store.notices.popleft()
            self._say(notice.text)
            self._last_warnings += [notice.text] * notice.is_trouble
        if episode := self._open:
            if trouble := self._trouble(now):
                self._end('unreviewed', trouble)
            elif now - episode.started_at >= self._settings.max_seconds * cdr.GIGA:
                self._end('kept', 'It reached recorder.max_seconds.')
            elif now - episode.flushed_at >= FLUSH_PERIOD:
                episode.flushed_at = now
                self._store.flush()
        elif self._is_due and self._settings.auto_start and not self._has_quit:
            task_id = self._planner.id if self._planner else None
            if (text := self._start(now, task_id)[1]) != self._message:
                self._say(text)
        if self._store.unrecovered and not self._open and now - self._retried_at > _RETRY_PERIOD:
            self._retried_at = now
            self._store.recover(self._settings.reserve_mb * MEGABYTE)

    def control(self, name: str, now: int) -> Answer:
        if name == 'start_or_keep':
            name = 'keep' if self._open else 'start'
        said, (accepted, text) = self.message_id, self._control(name, now)
        self._message, self.message_id = text, said + 1
        return accepted, text

    def close(self) -> str:
        """Nobody has judged the open episode, so it is set aside."""
        self._has_quit = True
        ended = self._end('unreviewed', 'The recorder quit.')[1] if self._open else ''
        return f'{ended} Recording is over.'.strip()

    def status(self, now: int) -> RecorderStatus:
        episode, store = self._open, self._store
        warnings = list(self._last_warnings)
        if episode:
            tally = episode.tally
            warnings = [*episode.warnings, *tally.quality().warnings, *tally.deliveries()]
        if episode and not episode.tally.task:
            warnings.append('It has no task. Set recorder.task.')
        if store.backlog_bytes > MAX_BACKLOG_BYTES / 4:
            warnings.append(f'The disk is {store.backlog_bytes // MEGABYTE} MB behind.')
        warnings += [f'Episode {n} needs room to be recovered.' for n in list(store.unrecovered)]
        return RecorderStatus(
            state='quit' if self._has_quit else 'recording' if episode else 'idle',
            kept=store.kept,
            seconds=round((now - episode.started_at) / cdr.GIGA, 2) if episode else 0.0,
            subtask=episode.tally.subtasks[-1][1] if episode and episode.tally.subtasks else '',
            warnings=tuple(warnings),
            free_bytes=store.folder.free_bytes(),
            message=self._message,
            message_id=self.message_id,
            episode=episode.number if episode else None,
            task=episode.tally.task if episode else self._task,
            next_subtask=self._next_subtask(),
            backlog_bytes=store.backlog_bytes,
            saving=store.saving,
        )

    @property
    def _is_demonstrating(self) -> bool:
        return not self._planner and self._gate is not None and self._gate.state == 'teleop'

    def _control(self, name: str, now: int) -> Answer:
        ending: Ending = 'kept' if name == 'keep' else 'discarded'
        if name == 'quit':
            return True, self.close()
        if name == 'start':
            return self._start(now)
        if not self._open and name in ('keep', 'discard') and self._set_aside is not None:
            number, self._set_aside = self._set_aside, None
            self._store.review(number, ending)
            return True, f'Episode {number}, which was set aside, is {ending}.'
        if not self._open:
            return False, 'No episode is being recorded. Start one.'
        if name == 'next_subtask':
            return self._mark(self._open, now)
        task_id, ended = self._open.task_id, self._end(ending)
        if name != 'redo':
            return ended
        started, more = self._start(now, task_id)
        return started, f'{ended[1]} {more}'

    def _start(self, now: int, task_id: int | None = None) -> Answer:
        if self._open:
            return False, f'Episode {self._open.number} is being recorded. Keep or discard it.'
        if obstacle := self._obstacle(now):
            return False, f'Cannot start an episode. {obstacle}'
        episode = self._open = _Episode(self._store.begin(), Tally(self._header), now, now, task_id)
        self._is_due, self._set_aside = False, None
        since = self._commanded_since
        if task_id is not None and since is not None and now - since > _LATE:
            episode.warnings = ('It begins in the middle of its task.',)
        for topic, data in list(self._standing.items()):
            self._record(Message(topic, now, data))
        task = self._planner.task if self._planner and task_id is not None else self._task
        self._record(Message(topics.RECORDER_TASK.name, now, cdr.write_text(task)))
        marked = self._mark(episode, now)[1] if task_id is None and self._next_subtask() else ''
        self._store.flush()
        return True, f'Recording episode {episode.number}. {marked}'.strip()

    def _obstacle(self, now: int) -> str:
        if self._has_quit:
            return 'The recorder has quit.'
        if self._gate and self._gate.latched:
            return f'The arms hold until `resume`: {self._gate.reason}'
        if self._store.backlog_bytes > MAX_BACKLOG_BYTES / 2:
            return 'The disk is still writing the last one.'
        return self._lack_of_room() or self._feeds.silence(now, _FRESH)

    def _trouble(self, now: int) -> str:
        if self._store.failure:
            return f'Writing failed: {self._store.failure}.'
        if self._store.backlog_bytes > MAX_BACKLOG_BYTES:
            return 'The disk is too slow. Use a faster one, or lower recorder.jpeg_quality.'
        return self._lack_of_room() or self._feeds.silence(now, _LOST)

    def _lack_of_room(self) -> str:
        free = self._store.folder.free_bytes() - self._store.backlog_bytes
        return lack_of_room(max(free, 0), self._settings.reserve_mb)

    def _end(self, ending: Ending, reason: str = '') -> Answer:
        episode, self._open = self._open, None
        assert episode is not None
        self._store.flush(end := seal(episode.tally, ending, reason, warnings=episode.warnings))
        self._gesture.reset()
        self._is_due, summary = False, end.summary
        self._last_warnings = [*summary.quality.warnings, *episode.tally.deliveries()]
        if summary.ending == 'unreviewed':
            self._set_aside = episode.number
            self._last_warnings.append(reason)
        fate = 'set aside as unreviewed' if summary.ending == 'unreviewed' else summary.ending
        seconds = summary.rows / self._header.rate
        self._say(f'Episode {episode.number} ({seconds:.1f} s) is {fate}. {summary.reason}'.strip())
        return summary.ending == ending, self._message

    def _next_subtask(self) -> str:
        marks = self._open.marks if self._open else 0
        return self._named_subtask or ''.join(self._subtasks[marks : marks + 1])

    def _mark(self, episode: _Episode, now: int) -> Answer:
        name, advice = self._next_subtask(), ''
        if not name and self._subtasks:
            return False, 'That was the last subtask. Keep or discard the episode.'
        if not name:
            episode.marks = max(episode.marks, 1)  # What came before the first mark was one too.
            name, advice = f'subtask {episode.marks + 1}', ' Name them in recorder.subtasks.'
        episode.marks, self._named_subtask = episode.marks + 1, ''
        self._record(Message(topics.RECORDER_SUBTASK.name, now, cdr.write_text(name)))
        return True, f'Now: {name}.{advice}'

    def _on_words(self, topic: str, words: str, now: int) -> None:
        if topic == topics.RECORDER_SUBTASK.name:
            self._named_subtask = words
            self._say(f'Next: {words}.')
        else:
            self._task = words
            self._record(Message(topic, now, cdr.write_text(words)))
            self._say(f'The task is: {words}.')

    def _on_gate(self, gate: GateStatus, message: Message) -> None:
        self._record(message)
        was_demonstrating, was_known = self._is_demonstrating, self._gate is not None
        self._gate = gate
        if self._is_demonstrating != was_demonstrating:
            # A recorder that starts in the middle of teleop waits for the operator's sign.
            self._is_due = self._is_demonstrating and was_known
            self._gesture.reset()
        interrupted = gate.latched or (was_demonstrating and not self._is_demonstrating)
        if interrupted and self._open and self._open.task_id is None:
            self._end('unreviewed', gate.reason or 'Teleop ended.')

    def _on_task(self, task: TaskStatus, message: Message) -> None:
        if self._open and self._open.task_id not in (None, task.id):
            self._end('unreviewed', 'The planner never said how its task ended.')
        self._record(message)
        last, self._planner = self._planner, task
        is_active = task.state not in ('idle', 'finished')
        if not (is_active and task.commands):
            self._commanded_since = None
        elif self._commanded_since is None:
            self._commanded_since = message.at if last else 0  # Or before this recorder began.
        if not is_active:
            del self._standing[message.topic]  # Its outcome is not that of the next episode.
        self._is_due = is_active and (self._is_due or not last or last.id != task.id)
        if episode := self._open:
            if episode.task_id is not None and not is_active:
                self._end('kept', task.reason)
            elif is_active and not episode.tally.task:
                self._record(
                    Message(topics.RECORDER_TASK.name, message.at, cdr.write_text(task.task))
                )

    def _record(self, message: Message) -> None:
        if message.topic in _STANDING:
            self._standing[message.topic] = message.data
        if self._open and self._open.tally.add(message):
            self._store.add(message)

    def _say(self, text: str) -> None:
        self._message, self.message_id = text, self.message_id + 1
