"""`hivla bench labels`: labels made from joints and pictures alone, against the twin's truth."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.data.episode import Episode
from hivla_ros.data.labels import Labels
from hivla_ros.evaluation.label_truth import Demonstration, Studio, demonstrate
from hivla_ros.evaluation.statistics import wilson_interval
from hivla_ros.learning.labelling.camera_fit import Click, Clicks, fit_camera, moments_to_click
from hivla_ros.learning.labelling.draft import Draft
from hivla_ros.learning.labelling.grips import Grips
from hivla_ros.learning.labelling.labeller import Labeller
from hivla_ros.rig.calibration import revised
from hivla_ros.rig.description import Rig
from hivla_ros.rig.files import load_rig
from hivla_ros.sim.tasks import draw_task
from hivla_ros.sim.twin import Twin

FIRST_SEED = 700_000
SECONDS, SHARE, PIXELS = 0.3, 0.9, 5.0
_EPISODES, _FILMED, _CLICKED, _KNOCK_EVERY, _SAMPLE_EVERY = 40, 8, 3, 3, 13
_CLICK_ERROR, _ENCODER_NOISE = 1.5, 0.003
_Truth = dict[tuple[int, str, int], Array]
"""The fingertips' pixels, by episode, camera and frame."""


def bench(settings: Settings, seconds: float) -> dict[str, Any]:
    """It takes as long as it takes."""
    if settings.rig != 'twin' or settings.scene != 'cups':
        raise BadInputError('This runs on the twin with the cups. Leave out --rig and --scene.')
    return measure(FIRST_SEED + settings.seed, _EPISODES, _FILMED)


def measure(first_seed: int, episodes: int, filmed: int) -> dict[str, Any]:
    rng, nominal = np.random.default_rng(first_seed), load_rig('twin')
    fixed = [name for name, camera in nominal.cameras.items() if camera.arm is None]
    actual = _with_cameras_moved(nominal, fixed, rng)
    twin, studio = Twin(actual), Studio(actual)
    made = [
        demonstrate(twin, seed, draw_task('long', seed), knock=seed % _KNOCK_EVERY == 0)
        for seed in range(first_seed, first_seed + episodes)
    ]
    films = [studio.film(each, fixed) for each in made[:filmed]]
    started = time.process_time()
    exact = _label(films)
    spent = time.process_time() - started
    truth = {
        (index, camera, frame): studio.fingertips(made[index], camera, frame)
        for index, film in enumerate(films)
        for camera in fixed
        for frame in range(0, len(film), _SAMPLE_EVERY)
    }
    calibrated, clicked = nominal, films[:_CLICKED]
    for camera in fixed:
        clicks = _clicks(studio, made, clicked, calibrated, camera, rng)
        calibrated = fit_camera(clicked, calibrated, clicks).rig
    later = {key: pixels for key, pixels in truth.items() if key[0] >= _CLICKED}
    boundaries = {
        'boundaries': _boundaries(made, [each.episode for each in made]),
        'boundaries_in_unknown_units': _boundaries(made, [_foreign(m.episode, rng) for m in made]),
    }
    points = {
        'points': _points(exact, truth),
        'points_after_calibration': _points(_label(films, calibrated), later),
    }
    unmeasured = _points(_label(films, nominal), later)
    outdated = revised(nominal, 'cameras', {name: {'measured': True} for name in fixed})
    return {
        'episodes': episodes,
        'first_seed': first_seed,
        **boundaries,
        **points,
        'points_with_a_wrong_pose': unmeasured,
        'points_with_a_camera_moved_since_calibration': _points(_label(films, outdated), later),
        'baseline': 'watching the episodes once, in real time',
        'speedup': sum(len(film) / film.rate for film in films) / spent,
        'passed': all(min(b['found'], b['right']) >= SHARE for b in boundaries.values())
        and all(p['labelled'] >= SHARE and p['worst_pixels'] <= PIXELS for p in points.values())
        and not unmeasured['labelled'],
    }


def _with_cameras_moved(rig: Rig, names: Sequence[str], rng: np.random.Generator) -> Rig:
    """By 3 to 6 cm each way and 3 to 6 degrees, with a wider lens."""

    def off(size: float, count: int) -> Array:
        return rng.uniform(size / 2, size, count) * rng.choice([-1, 1], count)

    changes = {}
    for name in names:
        camera, (x, y, z), (yaw, tilt, roll) = rig.cameras[name], off(0.06, 3), off(0.105, 3)
        changes[name] = {
            'position': np.add(camera.position or 0, (x, y, abs(z))).tolist(),
            'yaw': camera.yaw + yaw,
            'tilt': camera.tilt + tilt,
            'roll': roll,
            'vertical_fov': camera.vertical_fov * 1.05,
        }
    return revised(rig, 'cameras', changes)


def _label(episodes: Sequence[Episode], rig: Rig | None = None) -> list[Labels]:
    labeller = Labeller(Grips(episodes), rig)
    drafts = [Draft(labeller.begin(episode)) for episode in episodes]
    for episode, draft in zip(episodes, drafts, strict=True):
        labeller.complete(episode, draft)
    return [draft.labels for draft in drafts]


def _foreign(episode: Episode, rng: np.random.Generator) -> Episode:
    """With no rig, noisy joints, and grippers that read high when closed, in other units."""
    scale = np.where(['gripper' in joint for joint in episode.joints], -37.0, 1.0)
    states = episode.states + rng.normal(0, _ENCODER_NOISE, episode.states.shape)
    return replace(
        episode,
        states=states * scale,
        actions=episode.actions * scale,
        gripper_convention='as_recorded',
        rig=None,
    )


def _boundaries(made: Sequence[Demonstration], episodes: Sequence[Episode]) -> dict[str, Any]:
    """`found` is a share of the true boundaries, and `right` of the labelled ones."""
    labeller, errors, labelled = Labeller(Grips(episodes)), [], 0
    for each, episode in zip(made, episodes, strict=True):
        unmatched = [subtask.start for subtask in labeller.begin(episode).subtasks[1:]]
        labelled += len(unmatched)
        for frame in each.boundaries:
            gaps = np.abs(np.subtract(unmatched, frame)) / episode.rate
            errors.append(float(gaps.min(initial=np.inf)))
            if errors[-1] <= SECONDS:
                del unmatched[int(gaps.argmin())]
    close = [error for error in errors if error <= SECONDS]
    return {
        'true': len(errors),
        'found': len(close) / len(errors),
        'interval': [round(end, 3) for end in wilson_interval(len(close), len(errors))],
        'right': len(close) / max(1, labelled),
        'mean_seconds': float(np.mean(close)) if close else None,
    }


def _points(labels: Sequence[Labels], truth: _Truth) -> dict[str, Any]:
    errors = []
    for (index, camera, frame), pixels in truth.items():
        points = labels[index].gripper_points.get(camera)
        found = pixels * np.nan if points is None else points[frame]
        errors += np.linalg.norm(found - pixels, axis=1)[np.isfinite(pixels[:, 0])].tolist()
    given = [error for error in errors if np.isfinite(error)]
    return {
        'in_view': len(errors),
        'labelled': len(given) / len(errors),
        'mean_pixels': float(np.mean(given)) if given else None,
        'worst_pixels': max(given, default=None),
    }


def _clicks(
    studio: Studio,
    made: Sequence[Demonstration],
    films: Sequence[Episode],
    rig: Rig,
    camera: str,
    rng: np.random.Generator,
) -> Clicks:
    """As a person would make them: each a little off, and the first far off."""
    clicks: list[Click] = []
    for index, frame, arm in moments_to_click(films, rig, camera):
        pixel = studio.fingertips(made[index], camera, frame)[list(rig.arms).index(arm)]
        if np.isfinite(pixel).all():
            x, y = pixel + rng.normal(0, _CLICK_ERROR, 2) + (0 if clicks else 40)
            clicks.append(Click(episode=films[index].name, frame=frame, arm=arm, pixel=(x, y)))
    return Clicks(version=1, camera=camera, clicks=clicks)
