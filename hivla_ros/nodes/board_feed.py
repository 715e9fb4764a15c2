"""Fills a board from the graph's topics, holding only the subscriptions that are wanted."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator
from typing import Any, Literal

import pydantic
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import ExecutionStatus, GateStatus, TaskStatus, TickReport, Verdict
from hivla_ros.contract.recorder_events import RecorderStatus
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.topics import Topic
from hivla_ros.dashboard.board import Board, Event
from hivla_ros.dashboard.controls import Job
from hivla_ros.nodes.base import Mailbox, TopicNode
from hivla_ros.nodes.images import pixels
from hivla_ros.nodes.messages import by_name, from_stamp, raw_stamp, read_chunk
from hivla_ros.nodes.roll_call import RollCall
from hivla_ros.rig.description import Rig

Need = Literal['joints', 'health', 'paths', 'pictures']
_DEPTH = 50
_EVENTS: dict[Topic, Any] = {
    topics.TASK_STATUS: TaskStatus,
    topics.STATUS: GateStatus,
    topics.EXECUTION: ExecutionStatus,
    topics.VERDICT: Verdict,
    topics.TICKS: TickReport,
    topics.RECORDER_STATUS: RecorderStatus,
}


class BoardFeed:
    """With no `job`, it goes by the nodes that it has seen."""

    def __init__(
        self, node: TopicNode, rig: Rig, settings: Settings, job: Job | None = None
    ) -> None:
        self.board = Board(rig, settings, time.monotonic(), job or 'arms')
        self.listener: Callable[[Event], None] = lambda _: None
        self.needs: frozenset[Need] = frozenset()
        self._node, self._job, self._joints = node, job, rig.joints
        self._roll_call = RollCall(node)
        self._boxes: dict[Topic, Mailbox] = {}
        self._infos = [topics.CAMERA_INFO.of(name) for name in rig.cameras]
        self._previews = {name: topics.PREVIEW.of(name) for name in rig.cameras}

    def want(self, needs: Collection[Need]) -> None:
        if self.needs == frozenset(needs):
            return
        if 'health' in needs and 'health' not in self.needs:
            old = self.board  # What it heard before the pause no longer counts.
            self.board = Board(old.rig, old.settings, time.monotonic(), old.job)
            self.board.nodes = old.nodes
        self.needs = frozenset(needs)
        wanted = [topics.JOINT_STATES] * bool(needs)
        wanted += [*_EVENTS, *self._infos, topics.ACTION_CHUNK] * ('health' in needs)
        wanted += list(self._previews.values()) * ('pictures' in needs)
        for topic in self._boxes.keys() - wanted:
            self._node.destroy_subscription(self._boxes.pop(topic).subscription)
        for topic in (topic for topic in wanted if topic not in self._boxes):
            is_picture = topic.type == 'Image'
            raw = not is_picture and topic not in _EVENTS
            self._boxes[topic] = self._node.mailbox(topic, raw, 3 if is_picture else _DEPTH)

    def look_for_nodes(self) -> None:
        names = self.board.nodes = self._roll_call.look('health' in self.needs)
        seen: Job = (
            'autonomy' if 'planner' in names else 'record' if 'recorder' in names else 'arms'
        )
        self.board.job = self._job or seen

    def poll_joints(self) -> None:
        self.board.now = time.monotonic()
        if (newest := self._count(topics.JOINT_STATES)) is not None:
            joints = deserialize_message(newest, JointState)
            self.board.measure(by_name(joints.name, joints.position, self._joints))

    def poll(self) -> Board:
        board = self.board
        self.poll_joints()
        for topic, kind in _EVENTS.items():
            for message in self._unread(topic):
                with contextlib.suppress(pydantic.ValidationError):
                    event = kind.model_validate_json(message.data)
                    board.hear(event)
                    self.listener(event)
        for topic in self._infos:
            self._count(topic)
        if (newest := self._count(topics.ACTION_CHUNK)) is not None:
            board.beat('inference')
            if 'paths' in self.needs:
                chunk = deserialize_message(newest, JointTrajectory)
                board.predict(chunk.header.frame_id, read_chunk(chunk, self._joints))
        for name, topic in self._previews.items():
            for image in self._unread(topic):
                with contextlib.suppress(HivlaError):  # It then shows as having no picture.
                    if (picture := pixels(image)).size:
                        board.show(name, picture, min(from_stamp(image.header.stamp), board.now))
        if 'health' in self.needs:
            self._roll_call.call(board)
        return board

    def _unread(self, topic: Topic) -> Iterator[Any]:
        box = self._boxes.get(topic)
        for _ in range(_DEPTH):
            if box is None or (message := box.take()) is None:
                return
            yield message

    def _count(self, topic: Topic) -> bytes | None:
        """Notes each message's stamp, and returns the newest still serialised."""
        newest = None
        for newest in self._unread(topic):
            self.board.beat(topic.name, min(raw_stamp(newest), self.board.now))
        return newest
