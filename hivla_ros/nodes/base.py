"""What all our nodes share: settings as ROS parameters, and topics from the one table."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

import pydantic
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import InteractiveMarkerFeedback, InteractiveMarkerUpdate, MarkerArray

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.schema import Model
from hivla_ros.contract.settings import flatten, make_settings
from hivla_ros.contract.topics import IMAGE, NAMESPACE, SIM_JOINT_COMMAND, SIM_LEADER_COMMAND, Topic
from hivla_ros.rig.files import load_rig

_TYPES = {
    kind.__name__: kind
    for kind in (
        String, JointState, JointTrajectory, Image, CameraInfo, DiagnosticArray, MarkerArray,
        InteractiveMarkerUpdate, InteractiveMarkerFeedback,
    )
}  # fmt: skip
_MOTOR_COMMANDS = (SIM_JOINT_COMMAND, SIM_LEADER_COMMAND)
"""The last of them stays in force, so it must arrive."""


def _qos(topic: Topic, subscribing: bool, depth: int = 0) -> QoSProfile:
    # Of a latched topic, the writer keeps one for late joiners; a reader already there misses none.
    is_queued = topic.delivery == 'every' or (topic.delivery == 'latched' and subscribing)
    profile = QoSProfile(depth=depth or (50 if is_queued else 1))
    if topic.delivery == 'latched':
        profile.durability = DurabilityPolicy.TRANSIENT_LOCAL
    # A frozen reader must never hold up a camera. And acknowledging a message costs both ends more
    # than its delivery, for nothing where the next is about to replace it.
    is_replaced = profile.depth == 1 and topic.rate >= IMAGE.rate and topic not in _MOTOR_COMMANDS
    if subscribing and (topic.delivery == 'frames' or is_replaced):
        profile.reliability = ReliabilityPolicy.BEST_EFFORT  # Writers stay reliable, for rviz.
    return profile


def sleep_until(moment: float) -> None:
    time.sleep(max(0.0, moment - time.monotonic()))


class _NeverRun(CallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False

    def beginning_execution(self, entity: Any) -> bool:
        return False

    def ending_execution(self, entity: Any) -> None:
        pass


class Mailbox:
    """A subscription that is read when wanted. Waking the executor costs far more than a read."""

    def __init__(
        self, node: Node, kind: Any, name: str, qos: QoSProfile, raw: bool = False
    ) -> None:
        self._kind, self._raw = kind, raw
        self.subscription = node.create_subscription(
            kind, name, lambda _: None, qos, callback_group=_NeverRun(), raw=raw
        )

    def take(self) -> Any:
        """The oldest unread message, or None."""
        taken = self._take()
        return taken and taken[0]

    def take_timed(self) -> tuple[Any, float] | None:
        """With the moment at which the middleware was given it, on the monotonic clock."""
        if not (taken := self._take()):
            return None
        return taken[0], time.monotonic() - (time.time_ns() - taken[1]['source_timestamp']) / 1e9

    def _take(self) -> Any:
        with self.subscription.handle:
            return self.subscription.handle.take_message(self._kind, self._raw)


class Counter:
    """A service whose requests are taken when wanted, and may be answered later."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._kind = kind
        self._service = node.create_service(kind, name, lambda *_: None, callback_group=_NeverRun())

    def take(self) -> tuple[Any, Callable[[dict[str, Any]], None]] | None:
        """The oldest request, and what answers it with the given fields."""
        with self._service.handle:
            request, header = self._service.handle.service_take_request(self._kind.Request)
        if header is None:
            return None

        def reply(fields: dict[str, Any]) -> None:
            # A caller that has gone in the meantime is no reason to end this node.
            with contextlib.suppress(RuntimeError):
                self._service.send_response(self._kind.Response(**fields), header)

        return request, reply


class TopicNode(Node):
    def __init__(self, name: str, namespace: str = NAMESPACE, **options: Any) -> None:
        super().__init__(name, namespace=namespace, **options)
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)

    def every(self, period: float, action: Callable[[], None]) -> Any:
        """A timer on the steady clock: ROS time can pause or jump."""
        return self.create_timer(period, action, clock=self._steady)

    def mailbox(self, topic: Topic, raw: bool = False, depth: int = 1) -> Mailbox:
        qos = _qos(topic, subscribing=True, depth=depth)
        return Mailbox(self, _TYPES[topic.type], topic.name, qos, raw)

    def publisher(self, topic: Topic) -> Any:
        return self.create_publisher(_TYPES[topic.type], topic.name, _qos(topic, subscribing=False))

    def subscribe(
        self, topic: Topic, callback: Callable[[Any], None], raw: bool = False, depth: int = 0
    ) -> Any:
        qos = _qos(topic, subscribing=True, depth=depth)
        return self.create_subscription(_TYPES[topic.type], topic.name, callback, qos, raw=raw)

    def text_publisher(self, topic: Topic) -> Callable[[str], None]:
        publisher = self.publisher(topic)
        return lambda text: publisher.publish(String(data=text))

    def event_publisher(self, topic: Topic) -> Callable[[pydantic.BaseModel], None]:
        publisher = self.publisher(topic)
        return lambda event: publisher.publish(String(data=event.model_dump_json()))

    def on_event(self, topic: Topic, kind: type[Model], callback: Callable[[Model], None]) -> None:
        self.subscribe(topic, self.parsing(topic, kind, callback))

    def parsing(
        self, topic: Topic, kind: type[Model], callback: Callable[[Model], None]
    ) -> Callable[[String], None]:
        """What hands `callback` the event in a message of that topic."""

        def parse(message: String) -> None:
            try:
                event = kind.model_validate_json(message.data)
            except pydantic.ValidationError:
                self.get_logger().warning(
                    f'Dropped a message on {topic.name} that is not a {kind.__name__}.',
                    throttle_duration_sec=5.0,
                )
            else:
                callback(event)

        return parse


class StackNode(TopicNode):
    """A node of the graph. It gets every setting as a read-only parameter."""

    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        given = {
            key: parameter.value for key, parameter in self.get_parameters_by_prefix('').items()
        }
        # These two are rclpy's own.
        for builtin in ('use_sim_time', 'start_type_description_service'):
            given.pop(builtin, None)
        self.settings = make_settings(given)
        for key, value, field in flatten(self.settings):
            if key in given:
                self.undeclare_parameter(key)
            about = ParameterDescriptor(description=field.description, read_only=True)
            self.declare_parameter(key, value, about, ignore_override=True)
        self.rig = load_rig(self.settings.rig)
        if self.rig.hardware and self.get_parameter('use_sim_time').value:
            raise BadInputError('Real arms do not run on simulated time. Turn use_sim_time off.')

    def offer(self, service: str, action: Callable[[], tuple[bool, str] | None]) -> None:
        def serve(_: Any, response: Any) -> Any:
            response.success, response.message = action() or (True, '')
            return response

        self.create_service(Trigger, service, serve)

    def spin_once(self, executor: SingleThreadedExecutor) -> None:
        executor.spin_once(timeout_sec=0.1)

    def spin_until(self, executor: SingleThreadedExecutor, deadline: float) -> None:
        while (spare := deadline - time.monotonic()) > 0:
            executor.spin_once(timeout_sec=spare)

    def close(self) -> None:
        """Called once as the process ends, with signals ignored. It must not take long."""
