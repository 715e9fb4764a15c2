"""A client for any OpenAI-compatible chat server. httpx, slow to load, is imported on use."""

import asyncio
import contextlib
import json
import logging
import os
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from hivla_ros.agent.chat_wire import (
    KEY_VARIABLE,
    Completion,
    checked_url,
    is_local,
    message_parts,
    read_completion,
    seconds_to_wait,
)
from hivla_ros.agent.interface import ModelError, UnusableReplyError
from hivla_ros.agent.replies import one_line
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import VlmSettings

ATTEMPTS = 3
BACKOFF = 0.25
MAX_TOKENS, MAX_THINKING_TOKENS = 2048, 8192
MAX_REPLY_BYTES = 4 * 2**20
_SHORTEST_SECRET = 4
"""A shorter key is a placeholder, and masking it would garble the text."""
_CHECK_URL = 'Check that it is running and that `server` is its URL up to /v1.'
_REMINDER = 'Your last reply was unusable{}. Reply with {} and nothing else.'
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

    def __init__(self, settings: VlmSettings, thinking: str | None = None) -> None:
        """`thinking` is on, off, auto for "on if the server can", or None to leave it be."""
        import httpx

        self._url, self._timeout = checked_url(settings.server), settings.reply_timeout
        self._key = os.environ.get(KEY_VARIABLE, '').strip()
        if not re.fullmatch('[!-~]*', self._key):
            raise BadInputError(f'{KEY_VARIABLE} holds characters that no key has. Set it again.')
        self._tls = httpx.create_ssl_context()
        self._fields: dict[str, Any] = {'temperature': 0, 'max_tokens': MAX_TOKENS}
        self._refused: set[str] = set()
        self.model = settings.model
        try:
            self._retry(self._check_model)
            if thinking:
                self._retry(lambda deadline: self._set_thinking(thinking, deadline))
        except ModelError as error:
            raise BadInputError(str(error)) from None

    def ask(
        self,
        images: Images,
        prompt: str,
        schema: dict[str, Any] | None,
        parse: Callable[[str], _T | None],
    ) -> _T:
        """What `parse` makes of the reply.

        It returns None or raises `UnusableReplyError` to have the question asked again.
        """
        content = message_parts(images, prompt)
        named = {'name': 'answer', 'schema': schema, 'strict': True}
        fields = (
            {'response_format': {'type': 'json_schema', 'json_schema': named}} if schema else {}
        )

        def attempt(deadline: float) -> _T:
            reply, fault = self._complete(content, deadline, **fields), ''
            try:
                # The start of one command can be the whole of another.
                if not reply.is_cut and (answer := parse(reply.text)) is not None:
                    return answer
            except UnusableReplyError as error:
                fault = f' ({error!s:.300})'
            _log.warning('An unusable reply%s: %.2000r', fault, reply.text)
            # At temperature 0, the same question would only get the same reply.
            reminder = _REMINDER.format(fault, 'the JSON object' if schema else 'a short answer')
            content[-1] = {'type': 'text', 'text': f'{prompt}\n{reminder}'}
            raise _AttemptError(
                f'gave {"a cut-short reply" if reply.is_cut else "no clear answer"}{fault}: '
                f'{self._quote(reply.text)}. Use a model that follows instructions and thinks '
                'briefly.'
            )

        return self._retry(attempt)

    def likelihoods(self, images: Images, prompt: str, labels: Sequence[str]) -> list[float]:
        """Of each one-letter label as the start of the reply. They sum to 1."""
        content = message_parts(images, prompt)

        def attempt(deadline: float) -> list[float]:
            reply = self._complete(content, deadline, logprobs=True, top_logprobs=20, max_tokens=8)
            if (shares := reply.label_shares(labels)) is None:
                raise _AttemptError(
                    f'gave no log-probabilities for a letter: {self._quote(reply.text)}. '
                    'agent.strategy=saycan needs them, so choose another strategy or server.'
                )
            return shares

        return self._retry(attempt)

    def _set_thinking(self, thinking: str, deadline: float) -> None:
        """Servers have two switches between them, and some refuse the one that they lack."""
        is_on = thinking != 'off'
        effort = {'reasoning_effort': 'medium' if is_on else 'none'}
        template = {'chat_template_kwargs': {'enable_thinking': is_on}}
        setting, cause = f'agent.thinking={thinking}', ''
        for switches in (effort | template, effort, template):
            try:
                reply = self._complete('What is 17 times 23?', deadline, max_tokens=64, **switches)
            except _AttemptError as error:
                if error.status not in (400, 422):
                    raise
                cause = f'it answered {self._quote(error.text)}'
                continue
            if is_on or not reply.has_thought:
                self._fields |= switches | ({'max_tokens': MAX_THINKING_TOKENS} if is_on else {})
                if thinking == 'on' and not reply.has_thought:
                    _log.warning('%s was accepted, but the reply shows no thinking.', setting)
                return
            cause = 'its model thinks all the same'
        if thinking != 'auto':
            raise self._error(f'cannot honour {setting}: {cause}. Choose another value or model.')
        _log.info('The planner thinks as its server has it, since %s.', cause)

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
        listed = one_line(self._redact(', '.join(names)))
        choices = f'It lists: {listed or "no models"}.'
        if not self.model:
            raise self._error(f'needs `model` to be set. {choices}')
        try:  # Lists can be incomplete or absent, so only a real request tells.
            self._complete('Reply with OK.', deadline, max_tokens=16)
        except _AttemptError as error:
            error.args = (f'{error} The model asked for is "{self.model}". {choices}',)
            raise

    def _complete(self, content: Any, deadline: float, **fields: Any) -> Completion:
        messages = [{'role': 'user', 'content': content}]
        body: dict[str, Any] = {'model': self.model, 'messages': messages}
        body |= self._fields | fields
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
            # A model's words go on into `task_status`, and so into recordings.
            completion = read_completion(reply)
            return replace(completion, text=self._redact(completion.text))
        except ValueError:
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
        import httpx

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
        import httpx

        url, data = httpx.URL(f'{self._url}/{path}'), bytearray()
        # A compressed reply would be unpacked before its size could be checked.
        headers = {'Accept-Encoding': 'identity', 'Content-Type': 'application/json'}
        headers |= {'Authorization': f'Bearer {self._key}'} if self._key else {}
        try:
            may_proxy = not is_local(url.host)
            http = httpx.AsyncClient(verify=self._tls, trust_env=may_proxy, timeout=None)
        except (ImportError, ValueError, httpx.InvalidURL):
            raise self._error('is behind an unusable proxy. Check the *_PROXY variables.') from None
        # In ASCII, as a model's words may hold half a character, which UTF-8 cannot carry.
        method, content = ('POST', json.dumps(body)) if body else ('GET', None)
        async with http, http.stream(method, url, content=content, headers=headers) as response:
            if response.headers.get('Content-Encoding', '').lower() not in ('', 'identity'):
                raise self._error('compressed its reply unasked. Turn that off, or in its proxy.')
            async for chunk in response.aiter_raw():
                data += chunk
                if len(data) > MAX_REPLY_BYTES:
                    raise self._error(f'sent more than {MAX_REPLY_BYTES} bytes. {_CHECK_URL}')
        text, status = data.decode(errors='replace'), response.status_code
        _log.debug('HTTP %d from %s: %.20000r', status, url, self._redact(text))
        if response.is_success:
            return text
        remedy = _REMEDIES.get(status, "Check the server's log, and that the model takes images.")
        remedy = _CHECK_URL if status < 400 else remedy
        wait = seconds_to_wait(response.headers.get('Retry-After', ''))
        message = f'said HTTP {status}: {self._quote(text)}. {remedy}'
        raise _AttemptError(message, status, wait, text)

    def _redact(self, text: str) -> str:
        """Some servers repeat the key in their errors."""
        for form in (
            (self._key, self._key.replace('/', r'\/')) if len(self._key) >= _SHORTEST_SECRET else ()
        ):
            text = text.replace(form, '***')
        return text

    def _quote(self, text: str) -> str:
        text = ' '.join(self._redact(text).split())
        return repr(text[:200] + '...' * (len(text) > 200))

    def _error(self, message: str) -> ModelError:
        return ModelError(f'The server at {self._url} {message}')
