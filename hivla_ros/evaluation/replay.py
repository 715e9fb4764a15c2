"""Runs a policy over recorded observations, with no motion, and compares it with what was done."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from hivla_ros.contract.errors import BadInputError
from hivla_ros.data.episode import Episode
from hivla_ros.evaluation.statistics import percentiles_ms
from hivla_ros.policy.interface import Observation
from hivla_ros.policy.learned import LearnedPolicy


def replay(policy: LearnedPolicy, episodes: Sequence[Episode]) -> dict[str, Any]:
    """Mean absolute error over whole chunks, beside that of a policy that only holds still."""
    errors, holding_errors, latencies = [], [], []
    for episode in episodes:
        columns = _columns(policy, episode)
        for frame, images in enumerate(episode.frames()):
            state = episode.states[frame, columns]
            started = time.perf_counter()
            chunk = policy.infer(Observation(images, state, episode.tasks[frame]))
            latencies.append(time.perf_counter() - started)
            recorded = episode.chunk(frame, len(chunk))[: len(episode) - frame, columns]
            errors.append(np.abs(chunk[: len(recorded)] - recorded).mean(0))
            holding_errors.append(np.abs(state - recorded).mean(0))

    def by_joint(rows: list[Any]) -> dict[str, float]:
        return dict(
            zip(policy.joints, np.mean(rows, 0, dtype=float).round(5).tolist(), strict=True)
        )

    return {
        'episodes': len(episodes),
        'frames': len(errors),
        'engine': policy.engine_name,
        'error_per_joint': by_joint(errors),
        'error_if_holding_still': by_joint(holding_errors),
        'latency_ms': percentiles_ms(latencies),
    }


def _columns(policy: LearnedPolicy, episode: Episode) -> list[int]:
    missing = [name for name in policy.joints if name not in episode.joints]
    missing += [name for name in policy.cameras if name not in episode.cameras]
    if missing:
        raise BadInputError(
            f'The policy needs {", ".join(missing)}, which {episode.name} lacks. '
            'Use a policy that was trained on this robot.'
        )
    if abs(episode.rate - policy.rate) > 1e-3:
        raise BadInputError(
            f'The policy runs at {policy.rate:g} Hz and {episode.name} at {episode.rate:g} Hz. '
            'Use data of the same rate.'
        )
    return [episode.joints.index(name) for name in policy.joints]
