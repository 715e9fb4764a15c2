"""Everything that rviz and the stock tools show. Each part runs only while it has a subscriber."""

import functools
import importlib.util
import logging
import time
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String

from hivla_ros.contract import topics
from hivla_ros.dashboard.board import Board
from hivla_ros.dashboard.controls import CONTROLS, controls_of
from hivla_ros.dashboard.diagnostics import diagnose
from hivla_ros.dashboard.frames import WORLD, rig_urdf
from hivla_ros.dashboard.scene import Scene
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.board_feed import BoardFeed, Need
from hivla_ros.nodes.dashboard_buttons import Buttons
from hivla_ros.nodes.dashboard_markers import MarkerSet
from hivla_ros.nodes.images import blank_image, pixels
from hivla_ros.nodes.messages import to_stamp
from hivla_ros.nodes.operator_controls import OperatorControls

if TYPE_CHECKING:
    from hivla_ros.dashboard.panel import Panel

log = logging.getLogger(__name__)
_DEMAND_PERIOD = 0.5
_TF_PERIOD = 0.05


class DashboardNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._feed = BoardFeed(self, self.rig, self.settings)
        controls = [control for job in CONTROLS for control in controls_of(job)]
        self._operator = OperatorControls(self, controls, lambda note: self._feed.board.tell(note))
        self._buttons = Buttons(self, self._operator)
        self._scene, self._shown = Scene(self.rig), MarkerSet()
        self._pictures, self._markers, self._diagnostics = map(
            self.publisher, (topics.PANEL, topics.MARKERS, topics.DIAGNOSTICS)
        )
        self.publisher(topics.ROBOT_DESCRIPTION).publish(String(data=rig_urdf(self.rig)))
        self._tf = None
        if importlib.util.find_spec('tf2_msgs'):
            from hivla_ros.nodes.dashboard_tf import TfPublisher

            self._tf = TfPublisher(self)
        else:
            log.warning('There is no tf2_msgs here, so TF is not published. Source ROS 2 for it.')
        self._diagnosed_at = self._transformed_at = 0.0
        self._drawing = self.every(1 / self.settings.dashboard.rate, self._draw)
        self._transforming = self.every(_TF_PERIOD, self._transform)
        self.every(_DEMAND_PERIOD, self._follow_demand)
        self._follow_demand()

    def spin_once(self, executor: SingleThreadedExecutor) -> None:
        executor.spin_once(timeout_sec=0.25)  # Waking is all that an unwatched node costs.

    def close(self) -> None:
        if 'pictures' in self._feed.needs:
            image, panel = self._panel
            panel.draw_closed()
            self._pictures.publish(image)
            time.sleep(0.1)  # For the middleware to send it.

    @functools.cached_property
    def _panel(self) -> tuple[Any, 'Panel']:
        from hivla_ros.dashboard.panel import HEIGHT, WIDTH, Panel

        image = blank_image(WIDTH, HEIGHT, WORLD)
        return image, Panel(pixels(image))

    def _follow_demand(self) -> None:
        needs: set[Need] = set()
        if self._pictures.get_subscription_count():
            needs |= {'health', 'pictures'}
        if self._markers.get_subscription_count():
            needs |= {'health', 'paths'}
        if self._diagnostics.get_subscription_count():
            needs.add('health')
        if self._tf and self._tf.is_watched:
            needs.add('joints')
        self._feed.want(needs)
        self._feed.look_for_nodes()
        self._buttons.show(self._feed.board.job)
        self._operator.collect()
        for timer, need in ((self._drawing, 'health'), (self._transforming, 'joints')):
            if need not in needs:
                timer.cancel()
            elif timer.is_canceled():
                timer.reset()

    def _transform(self) -> None:
        self._feed.poll_joints()
        board = self._feed.board
        measured_at = board.pulses[topics.JOINT_STATES.name].last
        if self._tf and board.pose is not None and measured_at > self._transformed_at:
            self._transformed_at = measured_at
            self._tf.publish(board.pose, measured_at)

    def _draw(self) -> None:
        board = self._feed.poll()
        self._operator.collect()
        if 'paths' in self._feed.needs:
            self._markers.publish(self._shown.update(self._scene.shapes(board)))
        if 'pictures' in self._feed.needs:
            image, panel = self._panel
            panel.draw(board, time.strftime('%H:%M:%S'))
            image.header.stamp = to_stamp(board.now)
            self._pictures.publish(image)
        # The first waits a period too, until the new subscriptions have heard something.
        due = max(self._diagnosed_at, board.opened_at) + 0.9 * topics.DIAGNOSTICS.period
        if board.now > due and self._diagnostics.get_subscription_count():
            self._diagnosed_at = board.now
            self._diagnostics.publish(self._diagnosis(board))

    def _diagnosis(self, board: Board) -> DiagnosticArray:
        array = DiagnosticArray()
        array.header.stamp = to_stamp(board.now)
        array.status = [
            DiagnosticStatus(
                level=bytes([found.level]),
                name=f'{self.get_namespace().strip("/") or "hivla"}: {found.name}',
                message=found.message,
                hardware_id=found.hardware,
                values=[KeyValue(key=key, value=value) for key, value in found.values.items()],
            )
            for found in diagnose(board)
        ]
        return array
