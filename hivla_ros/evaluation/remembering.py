"""Paired episodes show a detector many of the same pictures. A local one answers them alike."""

import hashlib

import numpy as np

from hivla_ros.agent.interface import Detector
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.settings import DetectorSettings

Answers = dict[bytes, float]
_MOST_ANSWERS = 500_000


class Remembering:
    """Lockstep fixes the detector's delay, so this changes no result."""

    def __init__(self, detector: Detector, settings: DetectorSettings, answers: Answers) -> None:
        self.cameras, self._detector, self._answers = detector.cameras, detector, answers
        self._model = settings.adapter, settings.base

    def probability(self, images: Images, command: str) -> float:
        digest = hashlib.sha256(repr((self._model, command)).encode())
        for name in self.cameras:
            digest.update(np.ascontiguousarray(images[name]).data)
        if (answer := self._answers.get(key := digest.digest())) is None:
            answer = self._detector.probability(images, command)
            if len(self._answers) < _MOST_ANSWERS:
                self._answers[key] = answer
        return answer
