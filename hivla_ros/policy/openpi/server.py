"""Offers one of our policies to openpi's clients."""

import hmac
import logging
import os
import threading
import time
from http import HTTPStatus
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import HivlaError
from hivla_ros.contract.events import clean_task
from hivla_ros.contract.memory import keep_freed_memory
from hivla_ros.policy.grippers import Grippers, rig_stops
from hivla_ros.policy.interface import Description, Observation, Policy
from hivla_ros.policy.openpi import wire
from hivla_ros.rig.description import START_POSE, Rig

log = logging.getLogger(__name__)
MAX_CLIENTS = 8


class Service:
    """Turns a request into a reply. The policy sees one at a time."""

    def __init__(self, policy: Policy, description: Description, rig: Rig, gripper: str) -> None:
        self._policy, self._lock, self.requests = policy, threading.Lock(), 0
        # On the wire the joints are in the rig's order, whatever the policy's.
        self._grippers = Grippers(gripper, rig.joints, rig_stops(rig))
        self._to_policy = [rig.joints.index(name) for name in policy.joints]
        self._offer = wire.Offer(
            version=1,
            joints=rig.joints,
            cameras={n: (rig.cameras[n].width, rig.cameras[n].height) for n in policy.cameras},
            rate=policy.rate,
            commands=description.commands,
            gripper=gripper,
            history=description.history,
            knows_only_the_twin=description.knows_only_the_twin,
        )
        self.metadata = {'reset_pose': START_POSE, 'hivla': self._offer.model_dump()}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        command, earlier = self._command(request.get('prompt')), request.get('earlier', [])
        if not isinstance(earlier, list) or len(earlier) >= self._offer.history:
            raise ValueError(f'`earlier` must be a list of at most {self._offer.history - 1}')
        *past, now = (self._observation(moment, command) for moment in [*earlier, request])
        with self._lock:
            started = time.perf_counter()
            chunk = self._policy.infer(Observation(now.images, now.joints, command, past))
            timing = {'infer_ms': 1000 * (time.perf_counter() - started)}
            self.requests += 1
        if not np.isfinite(chunk).all():
            raise HivlaError('The policy gave a chunk with NaN or infinity.')
        actions = self._grippers.actions_from_rig(chunk[:, np.argsort(self._to_policy)])
        return {'actions': actions.astype(np.float32), 'policy_timing': timing}

    def _command(self, prompt: Any) -> str:
        known = self._offer.commands
        if prompt is None and len(known) == 1:
            return known[0]
        if isinstance(prompt, np.ndarray) and prompt.size == 1:
            prompt = prompt.item()
        if not isinstance(prompt, str):
            raise ValueError('`prompt` must be text')
        command = clean_task(prompt)
        matches = [name for name in known if name.lower() == command.lower()]
        if known and not matches:
            raise ValueError(f'the policy does not know {command!r}. Send one like {known[0]!r}')
        return matches[0] if known else command

    def _observation(self, request: Any, command: str) -> Observation:
        if not isinstance(request, dict) or not isinstance(request.get('images'), dict):
            raise ValueError('`images` must be a map of cameras')
        state, count = request.get('state'), len(self._offer.joints)
        # NumPy would give each item of a list the room of the longest text in it.
        are_numbers = isinstance(state, list) and all(type(one) in (int, float) for one in state)
        state = np.asarray(state if are_numbers or isinstance(state, np.ndarray) else None)
        if state.shape != (count,) or state.dtype.kind not in 'fiu' or not np.isfinite(state).all():
            raise ValueError(f'`state` must be {count} finite numbers')
        images = {
            name: wire.unfit(_picture(name, request['images'].get(name)), size)
            for name, size in self._offer.cameras.items()
        }
        return Observation(images, self._grippers.state_to_rig(state)[self._to_policy], command)


def _picture(name: str, sent: Any) -> Array:
    if not isinstance(sent, np.ndarray) or sent.ndim != 3 or len(sent) != 3:
        raise ValueError(f'`images` must hold {name}, of shape (3, height, width)')
    if not 1 <= min(sent.shape) <= max(sent.shape) <= wire.MAX_SIDE:
        raise ValueError(f'each side of {name} must have 1 to {wire.MAX_SIDE} pixels')
    if sent.dtype.kind == 'f' and 0 <= sent.min() <= sent.max() <= 1:
        return (255 * sent).astype(np.uint8)
    if sent.dtype != np.uint8:
        raise ValueError(f'{name} must be uint8, or floats from 0 to 1')
    return sent


def listen(service: Service, host: str, port: int) -> Server:
    keep_freed_memory(2 * wire.MAX_OBSERVATION_BYTES)
    key, places = os.environ.get(wire.KEY_VARIABLE, '').strip(), threading.Semaphore(MAX_CLIENTS)

    def screen(connection: ServerConnection, request: Request) -> Response | None:
        if request.path == '/healthz':
            return connection.respond(HTTPStatus.OK, 'OK\n')
        given = ''.join(request.headers.get_all('Authorization')).encode(errors='replace')
        if key and not hmac.compare_digest(given, f'Api-Key {key}'.encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, 'This server needs its key.\n')
        return None

    def attend(connection: ServerConnection) -> None:
        if not places.acquire(blocking=False):
            return connection.close(CloseCode.TRY_AGAIN_LATER, f'{MAX_CLIENTS} clients at most')
        try:
            return _converse(connection, service)
        except ConnectionClosed:
            return None
        finally:
            places.release()

    # A browser names its page's origin, so allowing none keeps web pages out.
    return serve(
        attend,
        host,
        port,
        origins=[None],
        compression=None,
        process_request=screen,
        ping_interval=60,
        ping_timeout=600,
        max_size=wire.MAX_OBSERVATION_BYTES,
        max_queue=1,
    )


def _converse(connection: ServerConnection, service: Service) -> None:
    connection.send(wire.pack(service.metadata))
    timing: dict[str, float] = {}
    for message in connection:
        started = time.perf_counter()
        try:
            if isinstance(message, str):
                raise ValueError('it is text, and not msgpack')
            reply = service.answer(wire.unpack(message))
        except (ValueError, HivlaError) as error:
            reason = f'Bad observation: {error}.' if isinstance(error, ValueError) else str(error)
            log.warning('%s', reason)
            connection.send(reason)  # Any text is an error, to openpi's clients.
            return connection.close(CloseCode.INTERNAL_ERROR)
        timing['infer_ms'] = 1000 * (time.perf_counter() - started)
        connection.send(wire.pack(reply | {'server_timing': timing}))
        timing['prev_total_ms'] = 1000 * (time.perf_counter() - started)
    return None
