import numpy as np

from hivla_ros.contract.settings import DetectorSettings
from hivla_ros.evaluation.remembering import Remembering


class Counting:
    cameras, asked = ('cam_high',), 0

    def probability(self, images, command):
        self.asked += 1
        return self.asked / 10


def test_only_the_same_model_picture_and_command_reuse_an_answer():
    inner, answers, picture = Counting(), {}, np.zeros((4, 4, 3), np.uint8)
    changed = picture.copy()
    changed[-1, -1, -1] = 1

    def ask(image=picture, command='lift it', **settings):
        detector = Remembering(inner, DetectorSettings(**settings), answers)
        return detector.probability({'cam_high': image}, command)

    assert [ask(), ask(picture.copy()), ask(threshold=0.9)] == [0.1] * 3
    assert [ask(changed), ask(command='drop it'), ask(adapter='own')] == [0.2, 0.3, 0.4]
