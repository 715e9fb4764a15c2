"""Fetches and clicks the buttons as rviz does."""

from typing import Any

from visualization_msgs.msg import InteractiveMarker, InteractiveMarkerFeedback
from visualization_msgs.srv import GetInteractiveMarkers

from hivla_ros.contract import topics
from hivla_ros.nodes.client import Client


class RvizStandIn:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._feedback = client.node.publisher(topics.CONTROL_FEEDBACK)
        service = f'{topics.CONTROLS}/get_interactive_markers'
        self._markers = client.node.create_client(GetInteractiveMarkers, service)

    def buttons(self) -> dict[str, InteractiveMarker]:
        self._client.wait_until(self._markers.service_is_ready, 'the dashboard', 60)
        reply = self._markers.call_async(GetInteractiveMarkers.Request())
        self._client.wait_until(reply.done, 'the buttons', 10)
        return {marker.name: marker for marker in reply.result().markers}

    def send(self, **fields: Any) -> None:
        self._client.wait_until(self._feedback.get_subscription_count, 'the dashboard', 10)
        self._feedback.publish(InteractiveMarkerFeedback(client_id='rviz', **fields))

    def click(self, button: InteractiveMarker, choice: int = 0) -> None:
        events = InteractiveMarkerFeedback
        self.send(marker_name=button.name, event_type=events.MOUSE_DOWN)
        if button.menu_entries:
            entry = button.menu_entries[choice].id
            self.send(marker_name=button.name, event_type=events.MENU_SELECT, menu_entry_id=entry)
        else:
            self.send(marker_name=button.name, event_type=events.BUTTON_CLICK)
        self.send(marker_name=button.name, event_type=events.MOUSE_UP)
