"""Turns the detector's probability into a verdict, with any errors that the settings inject."""

import logging
import random
from collections.abc import Callable, Sequence

from hivla_ros.agent.interface import Detector
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import Subgoal, Verdict
from hivla_ros.contract.settings import Settings

log = logging.getLogger(__name__)


class Judge:
    def __init__(self, detector: Detector, settings: Settings, seed: int | bytes) -> None:
        self._detector, self._agent = detector, settings.agent
        self._threshold, self._random = settings.detector.threshold, random.Random(seed)
        self._drawn_for, self._draws = '', (1.0, 1.0)

    def verdict(self, subgoal: Subgoal, look: Callable[[Sequence[str]], Images]) -> Verdict:
        """A detector that fails is uncertain."""
        try:
            images = look(self._detector.cameras)
            probability = self._detector.probability(images, str(subgoal.command))
        except HivlaError as error:
            log.warning('The detector cannot judge. %s', error)
            return Verdict.judge(subgoal, 0.5, self._threshold)
        return Verdict.judge(subgoal, self._corrupted(subgoal, probability), self._threshold)

    def _corrupted(self, subgoal: Subgoal, probability: float) -> float:
        if self._agent.errors == 'independent' or subgoal.tag != self._drawn_for:
            self._drawn_for, self._draws = (
                subgoal.tag,
                (self._random.random(), self._random.random()),
            )
        if probability >= self._threshold:
            return 0.0 if self._draws[0] < self._agent.false_no else probability
        return 1.0 if self._draws[1] < self._agent.false_yes else probability
