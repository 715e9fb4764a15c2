"""Answers, a few times a second, whether the current command has been carried out."""

import logging

from hivla_ros.agent.loading import load_detector
from hivla_ros.contract import topics
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import Verdict
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.lease import Lease
from hivla_ros.nodes.pictures import Pictures

log = logging.getLogger(__name__)


class DetectorNode(StackNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._detector = load_detector(self.settings, self.rig)
        self._pictures = Pictures(self, topics.PREVIEW, self._detector.cameras)
        self._judged: list[float] = []
        self._lease = Lease(self)
        self._publish = self.event_publisher(topics.VERDICT)
        self.every(1 / self.settings.detector.rate, self._judge)

    def _judge(self) -> None:
        subgoal = self._lease.current()
        if subgoal is None:
            return
        try:
            images, captured = self._pictures.latest()
            # The same picture twice would confirm itself.
            if self._judged and max(captured) - max(self._judged) < topics.PREVIEW.period / 2:
                return
            self._judged = captured
            probability = self._detector.probability(images, str(subgoal.command))
        except HivlaError as error:
            log.warning('The detector cannot judge. %s', error)
            probability = 0.5
        self._publish(Verdict.judge(subgoal, probability, self.settings.detector.threshold))
