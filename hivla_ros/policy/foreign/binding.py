"""Ties a checkpoint or its export to a rig: whose joints, which cameras, what units and rate."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import Settings
from hivla_ros.contract.settings.foreign import Conventions
from hivla_ros.policy.foreign import converting, lerobot_process
from hivla_ros.policy.foreign.checkpoint import Checkpoint, Sizes
from hivla_ros.policy.foreign.finding import find_checkpoint
from hivla_ros.policy.foreign.manifest import Outline, is_exported, read_exported
from hivla_ros.policy.foreign.staged import Network, load_network
from hivla_ros.policy.grippers import CHOICES, Grippers, InRigUnits, rig_stops
from hivla_ros.policy.interface import Description, Observation
from hivla_ros.policy.manifest import refuse_misfit
from hivla_ros.policy.naming import camera_names, joint_order
from hivla_ros.rig.description import Rig

_HOW_TO_STATE = {
    'joints': 'foreign.joints to its joint order (aloha: the left arm and gripper, then the right)',
    'gripper': f'foreign.gripper to its gripper units ({CHOICES})',
    'rate': 'foreign.rate to the frames a second of its training data',
    'command': 'foreign.command to what it does, in words',
}
_PAST_THE_STOPS, _PAST_THE_LIMITS = 0.2, 0.5


class NamedNetwork:
    """A network behind the `Policy` interface, still in its own gripper units."""

    def __init__(self, network: Network, conventions: Conventions) -> None:
        self.network, self.rate = network, conventions.rate
        self.joints, names = joint_order(conventions.joints), camera_names(conventions.cameras)
        self.cameras = [names.get(name, name) for name in network.manifest.cameras]

    def infer(self, observation: Observation) -> Array:
        return self.network.infer(renamed(observation, self.network.manifest, self.cameras))


def renamed(observation: Observation, outline: Outline, cameras: list[str]) -> Observation:
    pairs = zip(outline.cameras, cameras, strict=True)
    return replace(
        observation,
        images={theirs: observation.images[ours] for theirs, ours in pairs},
        earlier=[renamed(moment, outline, cameras) for moment in observation.earlier],
    )


class Foreign:
    """A checkpoint or an exported folder, with all that is stated or known about it."""

    def __init__(self, name: str, stated: Conventions, sizes: Sizes) -> None:
        self._name, folder = name, Path(name).expanduser()
        self.checkpoint: Checkpoint | None = None
        self.outline: Outline
        if is_exported(folder):
            self.outline = read_exported(folder)
        else:
            self.checkpoint = find_checkpoint(name, stated, sizes)
            self.outline = self.checkpoint.outline
        self.conventions = stated.over(self.outline.conventions)
        self.joints = joint_order(self.conventions.joints)
        self._names = camera_names(self.conventions.cameras)
        self.cameras = [self._names.get(name, name) for name in self.outline.cameras]

    def require(self, *names: str) -> None:
        """A wrong guess at any of them would move the arms wrongly, so none has a default."""
        missing = [name for name in names if not getattr(self.conventions, name)]
        if missing:
            raise BadInputError(
                f'{self._name} does not say all that is needed to run it. Set '
                f'{"; ".join(_HOW_TO_STATE[name] for name in missing)}.'
            )
        counts = len(self.outline.state.centre), len(self.outline.action.centre)
        if counts != (len(self.joints),) * 2 or len(set(self.joints)) < len(self.joints):
            raise BadInputError(
                f'{self._name} has {counts[0]} joints in its state and {counts[1]} in its action, '
                f'but foreign.joints names {len(set(self.joints))}. Name one for each.'
            )

    def camera_problems(self, sizes: Sizes) -> list[str]:
        expected = self.outline.cameras
        unknown = [name for name, ours in self._names.items() if ours and name not in expected]
        problems = [f'it has no camera {name}, only {", ".join(expected)}' for name in unknown]
        problems += ['one camera is used twice'] * (len(set(self.cameras)) < len(self.cameras))
        for ours, (theirs, size) in zip(self.cameras, expected.items(), strict=True):
            if ours not in sizes:
                problems.append(
                    f'its camera {ours or theirs} is not among {", ".join(sizes)} (say which it '
                    f'is with foreign.cameras={theirs}=NAME)'
                )
            elif sizes[ours] != size:
                problems.append(f'it needs a camera {ours} of {size[0]}x{size[1]}')
        return problems

    def fit(self, rig: Rig) -> Grippers:
        self.require('joints', 'gripper', 'rate')
        refuse_misfit(rig, self.joints, self.camera_problems(camera_sizes(rig)))
        grippers = Grippers(self.conventions.gripper, self.joints, rig_stops(rig))
        if self.outline.scaled:
            self._check_units(rig, grippers)
        return grippers

    def _check_units(self, rig: Rig, grippers: Grippers) -> None:
        """The middle of the training data must be somewhere that this rig can be."""
        limits = [np.add(rig.limits[j], [-_PAST_THE_LIMITS, _PAST_THE_LIMITS]) for j in self.joints]
        for kind, scaling in (('state', self.outline.state), ('action', self.outline.action)):
            for column, units, _ in grippers.columns:
                openings = np.linspace(-_PAST_THE_STOPS, 1 + _PAST_THE_STOPS, 15)
                limits[column] = getattr(units, kind)(openings)
            for joint, centre, reach in zip(self.joints, scaling.centre, limits, strict=True):
                if not reach.min() <= centre <= reach.max():
                    raise BadInputError(
                        f'The statistics of {self._name} centre the {kind} of {joint} on '
                        f'{centre:.3g}, outside {reach.min():.3g} to {reach.max():.3g}. Check '
                        f'foreign.joints, foreign.gripper ({self.conventions.gripper}), and that '
                        'it was trained in radians.'
                    )

    def describe(self, rig: Rig, settings: Settings) -> Description:
        takes_text, command = self.outline.takes_text, self.conventions.command
        self.require('joints', 'gripper', 'rate', *['command'] * (not takes_text))
        self.fit(rig)
        if self.checkpoint and not converting.cached_folder(self.checkpoint).is_dir():
            lerobot_process.find_python(settings.foreign)
        return Description(
            [command] if command else [],
            self.joints,
            self.conventions.rate,
            self.cameras,
            self.outline.history,
            self.outline.simulated,
            steerable=self.outline.architecture in ('diffusion', 'smolvla'),
        )

    def folder(self, settings: Settings) -> Path:
        """That of its graphs. A checkpoint is exported on first use."""
        if self.checkpoint:
            return converting.converted(self.checkpoint, settings.foreign)
        return Path(self._name).expanduser()

    def load(self, settings: Settings, grippers: Grippers | None) -> NamedNetwork:
        options, scale = settings.controller, grippers.radians if grippers else 1.0
        network = load_network(self.folder(settings), options.engine, options.threads, scale)
        return NamedNetwork(network, self.conventions)

    def open(self, rig: Rig, settings: Settings) -> InRigUnits:
        grippers = self.fit(rig)
        return InRigUnits(self.load(settings, grippers), grippers)


def camera_sizes(rig: Rig) -> dict[str, tuple[int, int]]:
    return {name: (camera.width, camera.height) for name, camera in rig.cameras.items()}
