"""One connection to a policy server, on which nothing waits without a deadline."""

import asyncio
import os
import re
from collections.abc import Coroutine
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidURI, WebSocketException
from websockets.uri import parse_uri

from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.policy.openpi import wire


class Connection:
    """After any failure it hangs up, or a late reply would pass for the next request's."""

    def __init__(self, url: str) -> None:
        try:
            address = parse_uri(url)
        except (InvalidURI, ValueError):
            raise BadInputError(
                'The policy server has no valid URL. Write ws://HOST:PORT.'
            ) from None
        key = os.environ.get(wire.KEY_VARIABLE, '').strip()
        if not re.fullmatch('[!-~]*', key):
            raise BadInputError(f'{wire.KEY_VARIABLE} holds characters that no key has. Reset it.')
        self._url, self._headers = url, {'Authorization': f'Api-Key {key}'} if key else {}
        self.name = f'The policy server at {address.host}:{address.port}'
        # Unlike a blocking socket, a loop can also give up on a send that the server never reads.
        self._loop = asyncio.new_event_loop()
        self._socket: ClientConnection | None = None
        self._metadata: dict[str, Any] | None = None

    def metadata(self, timeout: float) -> dict[str, Any]:
        return self._within(timeout, self._connect())

    def ask(self, request: dict[str, Any], timeout: float) -> dict[str, Any]:
        return self._within(timeout, self._exchange(wire.pack(request)))

    def hang_up(self) -> None:
        self._drop()
        self._loop.run_until_complete(asyncio.sleep(0))

    def close(self) -> None:
        self.hang_up()
        self._loop.close()

    def _drop(self) -> None:
        if self._socket:
            self._socket.transport.abort()
        self._socket = None

    def _within(self, timeout: float, work: Coroutine[Any, Any, dict[str, Any]]) -> dict[str, Any]:
        try:
            return self._loop.run_until_complete(asyncio.wait_for(work, timeout))
        except asyncio.TimeoutError:
            problem = f'did not answer in {timeout:g} s. Check it, or allow it longer'
        except (OSError, EOFError, WebSocketException) as error:
            problem = f'cannot be reached ({_quote(error)}). Check that it is running'
        except ValueError as error:
            problem = f'gave an unusable reply: {error}. Check that it is an openpi server'
        except HivlaError as error:
            problem = str(error)
        self.hang_up()
        raise HivlaError(f'{self.name} {problem}.')

    async def _connect(self) -> dict[str, Any]:
        # Inference blocks openpi's event loop, so it would miss pings.
        self._socket = await connect(
            self._url,
            additional_headers=self._headers,
            compression=None,
            max_size=wire.MAX_REPLY_BYTES,
            open_timeout=None,
            ping_interval=None,
            proxy=None,
        )
        metadata = _read(await self._socket.recv())
        if self._metadata is not None and metadata.get('hivla') != self._metadata.get('hivla'):
            raise HivlaError('now offers another policy. Start again, so that it is checked')
        self._metadata = metadata
        return metadata

    async def _exchange(self, request: bytes) -> dict[str, Any]:
        if self._socket:
            try:
                await self._socket.send(request)
                return _read(await self._socket.recv())
            except (OSError, WebSocketException):
                self._drop()  # It may have restarted, or dropped us while we were idle.
        await self._connect()
        assert self._socket
        await self._socket.send(request)
        return _read(await self._socket.recv())


def _read(message: str | bytes) -> dict[str, Any]:
    if isinstance(message, str):
        last_line = message.strip().rsplit('\n', 1)[-1]
        raise HivlaError(f'reports an error: {_quote(last_line).rstrip(".")}')
    return wire.unpack(message)


def _quote(text: object) -> str:
    return ''.join(filter(str.isprintable, str(text)[:300])) or type(text).__name__
