"""Answers, a few times a second, whether the current command has been carried out."""

import contextlib
from collections.abc import Sequence

from hivla_ros.agent.judge import Judge
from hivla_ros.agent.loading import load_detector
from hivla_ros.agent.roles import check_design
from hivla_ros.contract import topics
from hivla_ros.contract.arrays import Images
from hivla_ros.nodes.base import StackNode
from hivla_ros.nodes.lease import Lease
from hivla_ros.nodes.pictures import Pictures


class _NothingNewError(Exception):
    """The same picture twice would confirm itself."""


class DetectorNode(StackNode):
    """Where horizons end the commands, it loads nothing and stays silent."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        settings = self.settings
        check_design(settings, self.rig)
        if detector := load_detector(settings, self.rig):
            self._judge = Judge(detector, settings, settings.seed)
            self._pictures = Pictures(self, topics.PREVIEW, detector.cameras)
            self._judged: list[float] = []
            self._lease = Lease(self)
            self.every(1 / settings.detector.rate, self._check)
        self._publish = self.event_publisher(topics.VERDICT)

    def _check(self) -> None:
        if subgoal := self._lease.current():
            with contextlib.suppress(_NothingNewError):
                self._publish(self._judge.verdict(subgoal, self._look))

    def _look(self, cameras: Sequence[str]) -> Images:
        images, captured = self._pictures.latest()
        # A step of the wall clock can put one picture far in the future, where none would follow.
        if self._judged and abs(max(captured) - max(self._judged)) < topics.PREVIEW.period / 2:
            raise _NothingNewError
        self._judged = captured
        return images
