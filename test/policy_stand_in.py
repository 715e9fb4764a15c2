"""A server on loopback that speaks openpi's protocol, and misbehaves when told to.

    with PolicyStandIn() as server:      # --policy server.url
        server.fault = 'hang'            # or any of FAULTS; None to recover

By default it answers "stay where you are". It has its own encoding, so that ours is put to a test.
"""

import contextlib
import threading

import msgpack
import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

FAULTS = {
    'hang': 'did not answer in',
    'die': 'cannot be reached',
    'error': 'reports an error: RuntimeError: out of memory',
    'nan': 'NaN or infinity',
    'infinite gripper': 'NaN or infinity',
    'wrong shape': 'shape (50, 32), not (steps, 14)',
    'one row': 'shape (14,), not (steps, 14)',
    'no actions': 'no array of floats',
    'garbage': 'unusable reply',
    'objects': 'unusable reply',
    'too big': 'exceeds limit',
}
"""Each fault, and what the message about it must say."""


def encode(array, **changes):
    fields = {'__ndarray__': True, 'data': array.tobytes(), 'dtype': array.dtype.str}
    return {key.encode(): v for key, v in (fields | {'shape': array.shape} | changes).items()}


def decode(item):
    if b'__ndarray__' not in item:
        return item
    return np.frombuffer(item[b'data'], item[b'dtype']).reshape(item[b'shape'])


class PolicyStandIn:
    def __init__(self, act=None, metadata=None, port=0):
        self.act = act or (lambda request: np.tile(request['state'], (50, 1)))
        self.metadata, self.fault = metadata or {}, None
        self.requests, self.headers, self._connections = [], [], []
        self._released = threading.Event()
        self._server = serve(self._attend, '127.0.0.1', port, compression=None, max_size=None)
        self.port = self._server.socket.getsockname()[1]
        self.url = f'ws://127.0.0.1:{self.port}'
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def release(self):
        """Lets the replies that were hanging go out, late."""
        self._released.set()

    def close(self):
        self.release()
        for connection in self._connections:
            connection.close_socket()
        self._server.shutdown()

    def _attend(self, connection):
        self._connections.append(connection)
        self.headers.append(connection.request.headers)
        with contextlib.suppress(ConnectionClosed):
            connection.send(msgpack.packb(self.metadata))
            for message in connection:
                self.requests.append(request := msgpack.unpackb(message, object_hook=decode))
                if self.fault == 'die':
                    return connection.close_socket()
                connection.send(self._reply(np.array(self.act(request), float), self.fault))
        return None

    def _reply(self, actions, fault):
        if fault == 'hang':
            self._released.wait(60)
        if fault in ('nan', 'infinite gripper'):
            actions[-1, 6] = np.nan if fault == 'nan' else np.inf
        whole = {'error': 'Traceback:\n  ...\nRuntimeError: out of memory\n', 'garbage': b'\xc1'}
        altered = {
            'wrong shape': encode(np.zeros((50, 32))),
            'one row': encode(actions[0]),
            'no actions': None,
            'objects': encode(actions, dtype='|O'),
            'too big': encode(np.zeros((50_000, 14))),
        }
        return whole.get(fault) or msgpack.packb({'actions': altered.get(fault, encode(actions))})
