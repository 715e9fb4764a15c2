"""A policy on an openpi server: pi0, pi0.5, or one that `hivla serve` offers."""

import contextlib
import logging
from typing import Any

import numpy as np

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.memory import keep_freed_memory
from hivla_ros.contract.schema import validate
from hivla_ros.contract.settings.foreign import Conventions, ForeignSettings
from hivla_ros.policy.grippers import CHOICES, Grippers, InRigUnits, rig_stops
from hivla_ros.policy.interface import Description, Observation, Policy
from hivla_ros.policy.manifest import refuse_misfit
from hivla_ros.policy.naming import camera_names, joint_order
from hivla_ros.policy.openpi import wire
from hivla_ros.policy.openpi.connection import Connection
from hivla_ros.rig.description import Rig

log = logging.getLogger(__name__)
_ALOHA = Conventions(gripper='pi0', joints='aloha', rate=50)
_ALOHA_CAMERAS = dict.fromkeys(['cam_high', 'cam_left_wrist', 'cam_right_wrist'], (224, 224))


class Server:
    """What a server offers, once it is known to fit the rig."""

    def __init__(self, url: str, settings: ForeignSettings, rig: Rig) -> None:
        self._url, self._settings, self._rig = url, settings, rig
        with contextlib.closing(Connection(url)) as connection:
            try:
                announced = connection.metadata(settings.reply_timeout).get('hivla')
            except HivlaError as error:
                raise BadInputError(str(error)) from None
        self._offer = (
            _aloha_offer(settings, rig)
            if announced is None
            else validate(wire.Offer, announced, connection.name)
        )
        offer, names = self._offer, camera_names(settings.cameras)
        self._cameras = {name: names.get(name, name) for name in offer.cameras}
        problems = [f'it has no camera {name}' for name in names if name not in offer.cameras]
        if announced is None:  # openpi masks a wrist camera that is not sent.
            self._cameras = {sent: name for sent, name in self._cameras.items() if name}
            problems += ['it needs cam_high'] * ('cam_high' not in self._cameras)
        problems += [
            f'it needs a camera {name or sent} (foreign.cameras can name another)'
            for sent, name in self._cameras.items()
            if name not in rig.cameras
        ]
        pixels = offer.history * sum(width * height for width, height in offer.cameras.values())
        if 3 * pixels > wire.MAX_OBSERVATION_BYTES:
            problems.append(
                f'it asks for {3 * pixels >> 20} MiB of pictures in a request, and the limit is '
                f'{wire.MAX_OBSERVATION_BYTES >> 20} MiB (serve it for a rig with smaller pictures)'
            )
        refuse_misfit(rig, offer.joints, problems)
        self._grippers = Grippers(offer.gripper, offer.joints, rig_stops(rig))
        self.description = Description(
            offer.commands,
            offer.joints,
            offer.rate,
            list(self._cameras.values()),
            offer.history,
            offer.knows_only_the_twin,
        )

    def open(self) -> Policy:
        """The first reply may wait for the model to compile, so it is asked for now."""
        keep_freed_memory(2 * wire.MAX_OBSERVATION_BYTES)
        frames = {sent: (name, self._offer.cameras[sent]) for sent, name in self._cameras.items()}
        remote = RemotePolicy(Connection(self._url), self.description, frames)
        policy, rig = InRigUnits(remote, self._grippers), self._rig
        blank = {
            name: np.zeros((c.height, c.width, 3), np.uint8) for name, c in rig.cameras.items()
        }
        pose = rig.start_pose[[rig.joints.index(name) for name in policy.joints]]
        remote.timeout = self._settings.warm_up_timeout
        try:
            policy.infer(Observation(blank, pose, [*self._offer.commands, 'hold still'][0]))
        except HivlaError as error:
            raise BadInputError(str(error)) from None
        remote.timeout = self._settings.reply_timeout
        log.info('The policy runs on a server, with gripper units %s.', self._offer.gripper)
        return policy


def _aloha_offer(settings: ForeignSettings, rig: Rig) -> wire.Offer:
    """openpi announces nothing, and its ALOHA policies all have this form."""
    if rig.hardware and not settings.gripper:
        raise BadInputError(
            "openpi does not announce its gripper units, which follow the model's training data. "
            f'Set foreign.gripper to {CHOICES}. The base models use pi0.'
        )
    stated = settings.over(_ALOHA)
    offer = {
        'version': 1,
        'joints': joint_order(stated.joints),
        'cameras': _ALOHA_CAMERAS,
        'rate': stated.rate,
        'commands': [stated.command] if stated.command else [],
        'gripper': stated.gripper,
        'history': 1,
        'knows_only_the_twin': False,
    }
    return validate(wire.Offer, offer, 'foreign')


class RemotePolicy:
    def __init__(
        self,
        connection: Connection,
        description: Description,
        frames: dict[str, tuple[str, tuple[int, int]]],
    ) -> None:
        self.cameras, self.joints = description.cameras, description.joints
        self.rate, self.timeout = description.rate, 0.0
        self._connection, self._frames = connection, frames

    def infer(self, observation: Observation) -> Array:
        request = self._encoded(observation) | {'prompt': observation.command}
        if observation.earlier:
            request['earlier'] = [self._encoded(moment) for moment in observation.earlier]
        chunk = self._connection.ask(request, self.timeout).get('actions')
        if not isinstance(chunk, np.ndarray) or chunk.dtype.kind != 'f':
            problem = 'no array of floats called `actions`'
        elif chunk.shape[1:] != (len(self.joints),) or not 2 <= len(chunk) <= wire.MAX_ROWS:
            problem = f'actions of shape {chunk.shape}, not (steps, {len(self.joints)})'
        elif not np.isfinite(chunk).all():
            problem = 'actions with NaN or infinity'
        else:
            return chunk
        raise HivlaError(
            f'{self._connection.name} gave {problem}. Check its model, its statistics and that '
            'it is set up for ALOHA.'
        )

    def _encoded(self, observation: Observation) -> dict[str, Any]:
        images = {
            sent: wire.fit(observation.images[name], frame)
            for sent, (name, frame) in self._frames.items()
        }
        return {'state': observation.joints.astype(np.float32), 'images': images}
