"""Runs a policy over recorded observations, with no motion, and compares it with what was done."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.data.episode import Episode
from hivla_ros.evaluation.statistics import percentiles_ms
from hivla_ros.learning.recorded_observations import Showing, show_by_name, show_to_foreign
from hivla_ros.policy import opening
from hivla_ros.policy.engines import load_policy
from hivla_ros.policy.foreign.binding import Foreign
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.learned import LearnedPolicy
from hivla_ros.rig.files import load_rig


def replay_policy(settings: Settings, episodes: Sequence[Episode]) -> dict[str, Any]:
    """Any kind of policy. `trained_on` names its training data, if that is known."""
    options, rig = settings.controller, load_rig(settings.rig)
    if opening.is_our_own(settings):
        own = load_policy(settings.policy_folder, options.engine, options.threads)
        return replay(own, episodes) | {'trained_on': own.manifest.trained_on}
    if opening.is_server(settings) or opening.is_skills_file(settings):
        if any(episode.gripper_convention != 'servo_angle' for episode in episodes):
            raise BadInputError(
                "The data's gripper units are not known. Name them with `hivla data convert`."
            )
        watching = settings.model_copy(update={'shadow': True})
        about = opening.describe_policy(watching, rig)
        showings = [show_by_name(e, about.joints, about.cameras, about.history) for e in episodes]
        values = _compare(opening.open_policy(watching, rig).infer, about.rate, showings)
        return values | {'engine': None, 'trained_on': None}
    foreign = Foreign(settings.policy, settings.foreign, episodes[0].cameras)
    showings = [show_to_foreign(episode, foreign, rig) for episode in episodes]
    network = foreign.load(settings, showings[0].grippers).network
    values = _compare(network.infer, foreign.conventions.rate or episodes[0].rate, showings)
    return values | {'engine': network.engine_name, 'trained_on': foreign.outline.trained_on}


def replay(policy: LearnedPolicy, episodes: Sequence[Episode]) -> dict[str, Any]:
    showings = [show_by_name(episode, policy.joints, policy.cameras) for episode in episodes]
    return _compare(policy.infer, policy.rate, showings) | {'engine': policy.engine_name}


def _compare(
    infer: Callable[[Observation], Array], rate: float, showings: Sequence[Showing]
) -> dict[str, Any]:
    """Mean absolute error over whole chunks, beside that of a policy that only holds still."""
    errors, holding_errors, latencies = [], [], []
    for showing in showings:
        episode, columns = showing.episode, showing.columns
        if abs(episode.rate - rate) > 1e-3:
            raise BadInputError(
                f'The policy runs at {rate:g} Hz and {episode.name} at {episode.rate:g} Hz. '
                'Use data of the same rate.'
            )
        for frame, observation in enumerate(showing.observations()):
            started = time.perf_counter()
            chunk = infer(observation)
            latencies.append(time.perf_counter() - started)
            if not np.isfinite(chunk).all():
                raise HivlaError(
                    f'The policy gave NaN or infinity at frame {frame} of {episode.name}. '
                    'Check its statistics, or export it in a higher precision.'
                )
            chunk = showing.grippers.actions_to_rig(chunk) if showing.grippers else chunk
            recorded = episode.chunk(frame, len(chunk))[: len(episode) - frame, columns]
            errors.append(np.abs(chunk[: len(recorded)] - recorded).mean(0))
            holding_errors.append(np.abs(episode.states[frame, columns] - recorded).mean(0))
    joints = [showings[0].episode.joints[column] for column in showings[0].columns]

    def by_joint(rows: list[Any]) -> dict[str, float]:
        return dict(zip(joints, np.mean(rows, 0, dtype=float).round(5).tolist(), strict=True))

    return {
        'episodes': len(showings),
        'frames': len(errors),
        'error_per_joint': by_joint(errors),
        'error_if_holding_still': by_joint(holding_errors),
        'latency_ms': percentiles_ms(latencies),
    }
