"""A client for any OpenAI-compatible chat server."""

import asyncio
import base64
import contextlib
import email.utils
import io
import ipaddress
import json
import logging
import os
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx
from PIL import Image

from hivla_ros.agent.interface import ModelError
from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import VlmSettings

KEY_VARIABLE = 'HIVLA_API_KEY'
ATTEMPTS = 3
BACKOFF = 0.25
MAX_REPLY_BYTES = 4 * 2**20
_CHECK_URL = 'Check that it is running and that `server` is its URL up to /v1.'
_REMINDER = 'Your last reply was unusable. Reply with the JSON object and nothing else.'
_REMEDIES = {
    401: f'Put a valid key in {KEY_VARIABLE}.',
    403: f'Check that the key in {KEY_VARIABLE} may use this model.',
    404: 'Check `model`, and that `server` is the URL up to /v1.',
    429: 'Wait, or ask less often.',
}
_log = logging.getLogger(__name__)
_T = TypeVar('_T')


class _AttemptError(Exception):
    """One request failed. The message continues the sentence "The server at ..."."""

    def __init__(self, message: str, status: int = 0, wait: float = 0, text: str = '') -> None:
        super().__init__(message)
        self.status, self.wait, self.text = status, wait, text
        self.transient = status in (0, 408, 429) or status >= 500


class ChatClient:
    """Calls block, and may come from any thread that is not running an asyncio loop."""

    def __init__(self, settings: VlmSettings, max_tokens: int = 2048) -> None:
        self._url, self._timeout = _checked_url(settings.server), settings.reply_timeout
        self._key = os.environ.get(KEY_VARIABLE, '').strip()
        if not re.fullmatch('[!-~]*', self._key):
            raise BadInputError(f'{KEY_VARIABLE} holds characters that no key has. Set it again.')
        self._tls = httpx.create_ssl_context()
        self._max_tokens = max_tokens
        self._refused: set[str] = set()
        self.model = settings.model
        try:
            self._retry(self._check_model)
        except ModelError as error:
            raise BadInputError(str(error)) from None

    def ask(
        self, images: Images, prompt: str, schema: dict[str, Any], parse: Callable[[str], _T | None]
    ) -> _T:
        """What `parse` makes of the reply. It returns None to have the question asked again."""
        content: list[dict[str, Any]] = []
        for camera, picture in images.items():
            content.append({'type': 'text', 'text': f'Camera {camera}:'})
            content.append({'type': 'image_url', 'image_url': {'url': _data_url(picture)}})
        content.append({'type': 'text', 'text': prompt})
        named = {'name': 'answer', 'schema': schema, 'strict': True}
        shape = {'type': 'json_schema', 'json_schema': named}

        def attempt(deadline: float) -> _T:
            text, finish = self._complete(content, deadline, response_format=shape)
            # The start of one command can be the whole of another.
            cut = finish in ('length', 'content_filter')
            if not cut and (answer := parse(text)) is not None:
                return answer
            # At temperature 0, the same question would only get the same reply.
            content[-1] = {'type': 'text', 'text': f'{prompt}\n{_REMINDER}'}
            raise _AttemptError(
                f'gave {"a cut-short reply" if cut else "no clear answer"}: {self._quote(text)}. '
                'Use a model that follows instructions and thinks briefly.'
            )

        return self._retry(attempt)

    def _check_model(self, deadline: float) -> None:
        names: list[str] = []
        try:
            listing = self._request('models', None, deadline)
            with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                names = [str(entry['id']) for entry in json.loads(listing)['data']]
        except _AttemptError as error:
            if error.status not in (403, 404, 405, 501) or not self.model:
                raise
        if not self.model and len(names) == 1:
            self.model = names[0]
        if self.model in names:
            return
        choices = f'It lists: {", ".join(names) or "no models"}.'
        if not self.model:
            raise self._error(f'needs `model` to be set. {choices}')
        try:  # Lists can be incomplete or absent, so only a real request tells.
            self._complete('Reply with OK.', deadline, max_tokens=16)
        except _AttemptError as error:
            error.args = (f'{error} The model asked for is "{self.model}". {choices}',)
            raise

    def _complete(self, content: Any, deadline: float, **fields: Any) -> tuple[str, Any]:
        """The model's text, and why it ended."""
        messages = [{'role': 'user', 'content': content}]
        body: dict[str, Any] = {'model': self.model, 'messages': messages}
        body |= {'temperature': 0, 'max_tokens': self._max_tokens, **fields}
        refused = set(self._refused)
        while True:
            body = {name: value for name, value in body.items() if name not in refused}
            try:
                reply = self._request('chat/completions', body, deadline)
                break
            except _AttemptError as error:
                # Reasoning models may refuse these two, and say so; a refused schema reads any way.
                blamed = re.search(r'"param":\s*"(temperature|max_tokens)"', error.text)
                field = blamed[1] if blamed else 'response_format'
                if field not in body or not (error.status in (400, 422) or field in error.text):
                    raise
                refused.add(field)
        self._refused = refused  # Only now is it clear that those fields were at fault.
        try:
            choice = json.loads(reply)['choices'][0]
            text = choice['message'].get('content') or ''
            if not isinstance(text, str):
                text = ''.join(part['text'] for part in text if part['type'] == 'text')
            return text, choice.get('finish_reason')
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise _AttemptError(f'sent no chat reply: {self._quote(reply)}. {_CHECK_URL}') from None

    def _retry(self, attempt: Callable[[float], _T]) -> _T:
        deadline, tries = time.monotonic() + self._timeout, 0
        while True:
            try:
                return attempt(deadline)
            except _AttemptError as error:
                wait, tries = max(error.wait, BACKOFF * 2**tries), tries + 1
                if not error.transient or tries == ATTEMPTS or time.monotonic() + wait >= deadline:
                    raise self._error(str(error)) from None
            time.sleep(wait)

    def _request(self, path: str, body: dict[str, Any] | None, deadline: float) -> str:
        try:  # httpx times each read, so only cancelling stops a server that trickles its reply.
            return asyncio.run(
                asyncio.wait_for(self._exchange(path, body), deadline - time.monotonic())
            )
        except asyncio.TimeoutError:
            raise _AttemptError(
                f'gave no usable reply within {self._timeout:g} s. '
                'Raise `reply_timeout` or use a faster model.'
            ) from None
        except httpx.HTTPError as error:
            cause = self._quote(str(error) or type(error).__name__)
            raise _AttemptError(f'could not be reached: {cause}. {_CHECK_URL}') from None

    async def _exchange(self, path: str, body: dict[str, Any] | None) -> str:
        url, data = httpx.URL(f'{self._url}/{path}'), bytearray()
        headers = {'Authorization': f'Bearer {self._key}'} if self._key else {}
        try:
            http = httpx.AsyncClient(verify=self._tls, trust_env=not _is_local(url), timeout=None)
        except (ImportError, ValueError, httpx.InvalidURL):
            raise self._error('is behind an unusable proxy. Check the *_PROXY variables.') from None
        method = 'POST' if body else 'GET'
        async with http, http.stream(method, url, json=body, headers=headers) as response:
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > MAX_REPLY_BYTES:
                    raise self._error(f'sent more than {MAX_REPLY_BYTES} bytes. {_CHECK_URL}')
        text, status = data.decode(errors='replace'), response.status_code
        _log.debug('HTTP %d from %s: %s', status, url, self._redact(text))
        if response.is_success:
            return text
        remedy = _REMEDIES.get(status, "Check the server's log, and that the model takes images.")
        remedy = _CHECK_URL if status < 400 else remedy
        wait = _seconds(response.headers.get('Retry-After', ''))
        message = f'said HTTP {status}: {self._quote(text)}. {remedy}'
        raise _AttemptError(message, status, wait, text)

    def _redact(self, text: str) -> str:
        """Some servers repeat the key in their errors."""
        for form in (self._key, self._key.replace('/', r'\/')) if self._key else ():
            text = text.replace(form, '***')
        return text

    def _quote(self, text: str) -> str:
        text = ' '.join(self._redact(text).split())
        return repr(text[:200] + '...' * (len(text) > 200))

    def _error(self, message: str) -> ModelError:
        return ModelError(f'The server at {self._url} {message}')


def _checked_url(server: str) -> str:
    """The messages leave the URL out, since it may hold a secret."""
    if re.search('[@?#]', server):
        raise BadInputError(f'`server` must hold no login or query. Put a key in {KEY_VARIABLE}.')
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(server.strip())
        if url.scheme in ('http', 'https') and url.host and 0 <= (url.port or 0) < 2**16:
            return str(url).rstrip('/')
    raise BadInputError('`server` must be a URL such as http://localhost:8000/v1.')


def _is_local(url: httpx.URL) -> bool:
    try:
        address = ipaddress.ip_address(url.host)
    except ValueError:
        return url.host.rstrip('.').split('.')[-1] == 'localhost'
    return address.is_loopback or address.is_unspecified


def _seconds(retry_after: str) -> float:
    """The header holds either seconds or a date."""
    with contextlib.suppress(ValueError):
        return max(0.0, float(retry_after))
    with contextlib.suppress(ValueError, OverflowError):
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0.0


def _data_url(picture: Array) -> str:
    jpeg = io.BytesIO()
    # Full colour resolution, because a cube may be only a few pixels wide.
    Image.fromarray(picture).save(jpeg, 'JPEG', quality=90, subsampling=0)
    return f'data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}'
