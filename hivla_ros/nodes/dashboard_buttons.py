"""The buttons in rviz: the server's side of the interactive marker protocol.

A client fetches all markers from a service, follows numbered updates, and reports clicks.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from visualization_msgs.msg import (
    InteractiveMarker,
    InteractiveMarkerControl,
    InteractiveMarkerFeedback,
    InteractiveMarkerUpdate,
    MenuEntry,
)
from visualization_msgs.srv import GetInteractiveMarkers

from hivla_ros.contract import topics
from hivla_ros.dashboard.controls import CONTROLS, STOP, Job
from hivla_ros.dashboard.frames import WORLD
from hivla_ros.dashboard.scene import Shape, label
from hivla_ros.dashboard.table import Table
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.dashboard_markers import to_marker
from hivla_ros.nodes.operator_controls import OperatorControls

TASKS = 'tasks'
_ROW_WIDTH, _DEPTH, _GAP = 1.26, 0.14, 0.025
_RED, _BLUE, _WHITE = (235, 40, 35), (52, 84, 140), (255, 255, 255)
_TITLE_LENGTH = 80


class Buttons:
    """A marker is named after the service that it calls."""

    def __init__(self, node: StackNode, operator: OperatorControls) -> None:
        self._operator, self._table = operator, Table.under(node.rig)
        self._saved = node.settings.dashboard.saved_tasks
        self._job: Job | None = None
        self._sequence = 0
        self._markers: list[InteractiveMarker] = []
        self._actions: dict[tuple[str, int], Callable[[], None]] = {}
        """By marker and menu entry, which is 0 for a plain click."""
        self._updates = node.publisher(topics.CONTROL_UPDATE)
        node.subscribe(topics.CONTROL_FEEDBACK, self._on_feedback)
        service = f'{topics.CONTROLS}/get_interactive_markers'
        node.create_service(GetInteractiveMarkers, service, self._serve)

    def show(self, job: Job) -> None:
        if job == self._job:
            return
        before, self._job = {marker.name for marker in self._markers}, job
        self._markers, self._actions = [], {}
        for row, controls in enumerate(CONTROLS[job]):
            has_tasks = job == 'autonomy' and row == 1 and bool(self._saved)
            columns = len(controls) + has_tasks
            if has_tasks:
                menu = [(task, partial(self._operator.give_task, task)) for task in self._saved]
                self._add(TASKS, 'tasks', (row, 0, columns), menu)
            for column, control in enumerate(controls, has_tasks):
                choice = (control.confirmation, partial(self._operator.press, control))
                self._add(control.service, control.label, (row, column, columns), [choice])
        self._sequence += 1
        self._updates.publish(
            InteractiveMarkerUpdate(
                seq_num=self._sequence,
                type=InteractiveMarkerUpdate.UPDATE,
                markers=self._markers,
                erases=sorted(before - {marker.name for marker in self._markers}),
            )
        )

    def _add(
        self,
        name: str,
        words: str,
        cell: tuple[int, int, int],
        choices: Sequence[tuple[str, Callable[[], None]]],
    ) -> None:
        """Choices with titles make a menu."""
        (row, column, columns), has_menu = cell, bool(choices[0][0])
        width, is_stop = _ROW_WIDTH / columns, name == STOP.service
        marker = InteractiveMarker(name=name, scale=_DEPTH)
        marker.header.frame_id, at = WORLD, marker.pose.position
        at.x = self._table.x + (column + 0.5) * width - _ROW_WIDTH / 2
        at.y = self._table.near_edge - 0.15 - row * (_DEPTH + _GAP)
        at.z = self._table.top - 0.05
        words = words.upper() if is_stop else words.replace(' ', '\n') + '...' * has_menu
        shapes = (
            Shape('', 'cube', (0, 0, 0), (width - _GAP, _DEPTH, 0.02), _RED if is_stop else _BLUE),
            label('', words, (0, -0.035, 0.04), 0.055 if is_stop else 0.036, _WHITE),
        )
        mode = InteractiveMarkerControl.MENU if has_menu else InteractiveMarkerControl.BUTTON
        marker.controls = [
            InteractiveMarkerControl(
                name=name,
                interaction_mode=mode,
                always_visible=True,
                markers=[to_marker(shape) for shape in shapes],
            )
        ]
        for entry, (title, action) in enumerate(choices, has_menu):
            self._actions[name, entry] = action
            if has_menu:
                # Qt would read `&` as a shortcut. The other command types would run a shell.
                shown = title[:_TITLE_LENGTH].replace('&', '&&') + '...' * (
                    len(title) > _TITLE_LENGTH
                )
                marker.menu_entries.append(
                    MenuEntry(id=entry, title=shown, command_type=MenuEntry.FEEDBACK)
                )
        self._markers.append(marker)

    def _serve(self, _: Any, response: Any) -> Any:
        response.sequence_number, response.markers = self._sequence, self._markers
        return response

    def _on_feedback(self, feedback: InteractiveMarkerFeedback) -> None:
        entry = {feedback.BUTTON_CLICK: 0, feedback.MENU_SELECT: feedback.menu_entry_id or -1}
        if action := self._actions.get((feedback.marker_name, entry.get(feedback.event_type, -1))):
            action()
