"""Takes all that the dashboard gives, as rviz and a diagnostics viewer together would."""

from collections import Counter
from typing import Any

from rclpy.qos import QoSProfile
from tf2_msgs.msg import TFMessage

from hivla_ros.contract import topics
from hivla_ros.nodes.base import TopicNode

TF = '/tf'


class DashboardWatcher:
    """With `raw`, messages stay serialised, which costs far less."""

    def __init__(self, node: TopicNode, raw: bool = False) -> None:
        self.counts = Counter[str]()
        self.newest: dict[str, Any] = {}
        self._node = node
        self._subscriptions = [
            node.subscribe(topic, self._keeper(topic.name), raw)
            for topic in (topics.PANEL, topics.MARKERS, topics.DIAGNOSTICS)
        ]
        self._subscriptions.append(
            node.create_subscription(
                TFMessage, TF, self._keeper(TF), QoSProfile(depth=100), raw=raw
            )
        )

    @property
    def has_all(self) -> bool:
        return len(self.newest) == len(self._subscriptions)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _keeper(self, name: str) -> Any:
        def keep(message: Any) -> None:
            self.counts[name] += 1
            self.newest[name] = message

        return keep
