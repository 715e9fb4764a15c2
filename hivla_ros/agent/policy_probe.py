"""Finds out what a policy is like before anything moves, and checks each of its answers."""

import tempfile
import time
from dataclasses import dataclass, replace

import numpy as np
from safetensors.numpy import save

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.topics import JOINT_STATES
from hivla_ros.control.execution import MAX_HORIZON
from hivla_ros.control.execution_choice import Traits
from hivla_ros.policy.engines import cache_folder
from hivla_ros.policy.interface import Description, Observation, Policy
from hivla_ros.policy.opening import is_skills_file
from hivla_ros.rig.description import Rig

KEPT_INPUTS = 20
_REPEATABLE = 1e-3


@dataclass(frozen=True)
class Probe:
    traits: dict[str, Traits]
    """By command: one for each skill, or any one for a single policy."""
    history: int

    def with_delay(self, delay: float) -> 'Probe':
        traits = {skill: replace(found, delay=delay) for skill, found in self.traits.items()}
        return replace(self, traits=traits)


def probe_policy(policy: Policy, description: Description, settings: Settings, rig: Rig) -> Probe:
    """Three calls warm it up, time it, and show whether it samples."""
    commands = description.commands or ['hold still']
    pose = rig.start_pose[[rig.joints.index(name) for name in policy.joints]]
    rng, traits = np.random.default_rng(0), {}

    def moment(command: str, earlier: int = 0) -> Observation:
        # New pictures each time, so that no cache shortens a call.
        images = {
            name: rng.integers(0, 256, (camera.height, camera.width, 3), np.uint8)
            for name, camera in rig.cameras.items()
            if name in policy.cameras
        }
        return Observation(images, pose, command, [moment(command) for _ in range(earlier)])

    for command in commands if is_skills_file(settings) else commands[:1]:
        one, other = (moment(command, description.history - 1) for _ in range(2))
        (first, _), (_, taken), (again, retaken) = (_timed(policy, o) for o in (one, other, one))
        traits[command] = Traits(
            rate=policy.rate,
            horizon=min((len(first) - 1) / policy.rate, MAX_HORIZON),
            delay=min(taken, retaken) + settings.controller.added_delay + JOINT_STATES.period / 2,
            samples=first.shape != again.shape or np.abs(first - again).max() > _REPEATABLE,
            steerable=description.steerable,
            max_prefix=description.max_prefix,
        )
    return Probe(traits, description.history)


def _timed(policy: Policy, observation: Observation) -> tuple[Array, float]:
    start = time.perf_counter()
    try:
        return checked_rows(policy, observation), time.perf_counter() - start
    except HivlaError as error:
        raise BadInputError(f'The policy failed its warm-up. {error}') from None


def checked_rows(policy: Policy, observation: Observation) -> Array:
    """A whole good chunk, or an error that names a file with the input."""
    try:
        rows = np.array(policy.infer(observation), float)
        if rows.shape[1:] != (len(policy.joints),) or len(rows) < 2:
            raise HivlaError(
                f'The policy gave a chunk of shape {rows.shape}, not (2 or more, '
                f'{len(policy.joints)}). Check that it was made for this rig.'
            )
        if not np.isfinite(rows).all():
            step, joint = np.argwhere(~np.isfinite(rows))[0]
            raise HivlaError(
                f'The policy gave NaN or infinity for {policy.joints[joint]} at step {step}, so '
                'the whole chunk was rejected. Check its statistics, engine and precision.'
            )
    except HivlaError as error:
        raise HivlaError(f'{error} {_keep(policy, observation)}') from None
    return rows


def _keep(policy: Policy, observation: Observation) -> str:
    arrays = {'joints': observation.joints}
    arrays |= {f'images/{name}': image for name, image in observation.images.items()}
    for index, seen in enumerate(observation.earlier):
        arrays[f'earlier/{index}/joints'] = seen.joints
        arrays |= {f'earlier/{index}/images/{name}': image for name, image in seen.images.items()}
    if committed := observation.committed:
        arrays |= {'committed/rows': committed.rows, 'committed/weights': committed.weights}
    content = save(
        {name: np.ascontiguousarray(values) for name, values in arrays.items()},
        {'version': '1', 'command': observation.command, 'joints': ','.join(policy.joints)},
    )
    folder, prefix = cache_folder() / 'bad_inputs', time.strftime('%Y%m%d-%H%M%S-')
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for old in sorted(folder.glob('*.safetensors'))[: 1 - KEPT_INPUTS]:
            old.unlink(missing_ok=True)
        with tempfile.NamedTemporaryFile(
            dir=folder, prefix=prefix, suffix='.safetensors', delete=False
        ) as file:
            file.write(content)
    except OSError as error:
        return f'Its input could not be kept in {folder}: {error.strerror}.'
    return f'Its input is kept in {file.name}'
