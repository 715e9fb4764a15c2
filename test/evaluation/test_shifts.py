import numpy as np
import pytest

from hivla_ros.evaluation.shifts import SHIFTS, Shifter
from hivla_ros.sim.cameras import TwinCameras
from hivla_ros.sim.twin import Twin


@pytest.mark.parametrize('shift', SHIFTS)
def test_a_shift_changes_the_picture_by_its_seed_alone_and_moves_nothing(rig, shift):
    twin = Twin(rig)
    cameras, state = TwinCameras(twin), twin.data.qpos.copy()
    shifter, pictures = Shifter(twin, cameras), [cameras.render('cam_high')]
    for seed in (1, 2, 1):
        shifter.apply(shift, seed)
        pictures.append(cameras.render('cam_high'))
    plain, first, second, again = pictures
    assert np.count_nonzero(first != plain) > 200 and np.count_nonzero(first != second) > 200
    assert (first == again).all() and (twin.data.qpos == state).all()
