import json
import re
from dataclasses import replace

import numpy as np
import pytest

from hivla_ros.contract.errors import BadInputError
from hivla_ros.evaluation.bench_labels import measure
from hivla_ros.evaluation.label_truth import demonstrate
from hivla_ros.learning.labelling import geometry
from hivla_ros.learning.labelling.camera_fit import Click, Clicks, PoorFitError, fit_camera
from hivla_ros.learning.labelling.camera_fit import moments_to_click as moments
from hivla_ros.learning.labelling.grips import Grips
from hivla_ros.rig.calibration import revised
from hivla_ros.rig.movements import parse_phrase
from hivla_ros.rig.projection import Projection
from hivla_ros.sim.tasks import draw_task
from hivla_ros.sim.twin import Twin


@pytest.fixture(scope='module')
def made(rig):
    return demonstrate(Twin(rig), 1, draw_task('long', 1))


@pytest.fixture(scope='module')
def episode(made):
    """Its camera shows nothing."""
    blank = {'cam_high': np.zeros((480, 640, 3), np.uint8)}
    frames = lambda: iter([blank] * len(made.episode))  # noqa: E731
    return replace(made.episode, cameras={'cam_high': (640, 480)}, frames=frames)


def clicks_at(episode, rig, chosen):
    pixels = Projection(rig).pixels('cam_high', None, geometry.hands(rig, episode.states)[0])
    arms, noise = list(rig.arms), np.random.default_rng(0)
    return [
        Click(
            episode=episode.name,
            frame=frame,
            arm=arm,
            pixel=(pixels[frame, arms.index(arm)] + noise.normal(0, 1, 2)).tolist(),
        )
        for _, frame, arm in chosen
    ]


def fit(episode, rig, clicks):
    unplaced = revised(
        rig.model_copy(update={'hardware': True}),
        'cameras',
        {'cam_high': {'position': None, 'yaw': 0, 'tilt': 0}},
    )
    return fit_camera([episode], unplaced, Clicks(version=1, camera='cam_high', clicks=clicks))


def test_labels_agree_with_the_twins_physics_and_renderer():
    found = measure(first_seed=3, episodes=4, filmed=4)
    assert found['passed'], json.dumps(found)
    assert found['points_with_a_wrong_pose']['labelled'] == 0


def test_a_phrase_says_what_the_simulated_hand_did(rig, made):
    episode, twin = made.episode, Twin(rig)
    phrases = geometry.movements(episode, rig, Grips([episode]), [0, 65])
    assert '; then ' in phrases[60] and not any('then' in text for text in phrases[65:])
    assert re.search('close the gripper', phrases[made.boundaries[0] - 8])

    def tips(frame):
        twin.mirror(made.world[frame])
        hands = {side: twin.data.body(f'{side}_gripper_link') for side in rig.arms}
        return {side: hand.xpos + 0.1427 * hand.xmat[::3] for side, hand in hands.items()}

    for frame in range(70, len(episode) - 10, 25):
        [step], before, after = (
            parse_phrase(phrases[frame], rig.arms),
            tips(frame),
            tips(frame + 10),
        )
        for side in rig.arms:
            shift = next((movement.shift for movement in step if movement.arm == side), (0, 0, 0))
            assert shift == pytest.approx(after[side] - before[side], abs=0.0051)


def test_only_a_pose_that_was_drawn_from_or_measured_gives_points(rig, episode, monkeypatch):
    def doubt(episode, rig, **camera):
        points, doubts = geometry.gripper_points(
            episode, revised(rig, 'cameras', {'cam_high': camera})
        )
        assert bool(points) != bool(doubts)
        return doubts.get('cam_high', '')

    real = replace(episode, simulated=False)
    assert 'Nothing moves' in doubt(real, rig, measured=True)
    monkeypatch.setattr(geometry, '_follow_the_pictures', lambda *_: True)
    assert doubt(episode, rig) == doubt(real, rig, measured=True) == ''
    filmed = revised(rig, 'cameras', {'cam_high': {'serial': '1'}})
    for found in (
        doubt(real, rig, position=(0, -0.3, 1)),
        doubt(episode, rig, tilt=1.1),
        doubt(episode, revised(rig, 'arms', {'left': {'yaw': 0.1}})),
        doubt(replace(episode, rig=None), rig),
        doubt(replace(episode, rig=filmed), filmed),
    ):
        assert 'not marked as measured' in found


@pytest.mark.parametrize('turned', [{'roll': 0.1}, {'tilt': 1.5708, 'position': (0, 0, 1.2)}])
def test_a_camera_is_found_from_nothing_despite_a_stray_click(rig, episode, turned):
    rig = revised(rig, 'cameras', {'cam_high': turned})
    clicks = clicks_at(episode, rig, moments([episode], rig, 'cam_high'))
    clicks[4] = clicks[4].model_copy(update={'pixel': (20, 20)})
    found = fit(episode, rig, clicks)
    assert found.strays == [clicks[4]] and found.error < 3
    tips = geometry.hands(rig, episode.states)[0]
    ours, true = (Projection(each).pixels('cam_high', None, tips) for each in (found.rig, rig))
    assert np.abs(ours - true).max() < 3


def test_poor_clicks_are_refused(rig, episode):
    clicks = clicks_at(episode, rig, moments([episode], rig, 'cam_high'))
    noise = np.random.default_rng(1).normal(0, 9, (len(clicks), 2))
    careless = [
        click.model_copy(update={'pixel': tuple(click.pixel + off)})
        for click, off in zip(clicks, noise, strict=True)
    ]
    with pytest.raises(PoorFitError, match='missed by'):
        fit(episode, rig, careless)
    with pytest.raises(PoorFitError):
        fit(episode, rig, clicks_at(episode, rig, [(0, frame, 'left') for frame in range(5, 17)]))
    with pytest.raises(BadInputError, match='at least 10'):
        fit(episode, rig, clicks[:9])
    with pytest.raises(BadInputError, match='no frame 9999'):
        fit(episode, rig, [*clicks, clicks[0].model_copy(update={'frame': 9999})])
