"""The forms of the OpenAI-compatible chat API: addresses, messages and replies."""

import base64
import contextlib
import email.utils
import io
import ipaddress
import json
import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from hivla_ros.contract.arrays import Array, Images
from hivla_ros.contract.errors import BadInputError

KEY_VARIABLE = 'HIVLA_API_KEY'


@dataclass(frozen=True)
class Completion:
    text: str
    is_cut: bool
    has_thought: bool
    tokens: list[tuple[str, list[tuple[str, float]]]]
    """Each token of the reply with its likeliest rivals' log-probabilities, if they were asked."""

    def label_shares(self, labels: Sequence[str]) -> list[float] | None:
        """From the reply's first word, which must be one of the labels."""
        words = [(word.strip(' \n*("'), rivals) for word, rivals in self.tokens]
        first, rivals = next((found for found in words if found[0]), ('', []))
        shares = [
            sum(math.exp(min(score, 0)) for word, score in rivals if word.strip() == label)
            for label in labels
        ]
        total = sum(shares)
        return [share / total for share in shares] if first in labels and total > 0 else None


def read_completion(body: str) -> Completion:
    """Raises ValueError for anything but a chat reply."""
    try:
        return _completion(json.loads(body))
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError('it is no chat reply') from error


def _completion(reply: Any) -> Completion:
    choice = reply['choices'][0]
    message = choice['message']
    text = message.get('content') or ''
    details = (reply.get('usage') or {}).get('completion_tokens_details') or {}
    signs = [message.get('reasoning'), message.get('reasoning_content')]
    if not isinstance(text, str):
        signs += [part['type'] == 'thinking' for part in text]
        text = ''.join(part['text'] for part in text if part['type'] == 'text')
    signs += [
        details.get('reasoning_tokens'),
        re.search(r'<think\w*>\s*[^\s<]|[^\s>]\s*</think', text[:9999]),
    ]
    tokens = [
        (
            str(one['token']),
            [(str(it['token']), float(it['logprob'])) for it in one['top_logprobs']],
        )
        for one in (choice.get('logprobs') or {}).get('content') or ()
    ]
    is_cut = choice.get('finish_reason') in ('length', 'content_filter')
    return Completion(text, is_cut, any(signs), tokens)


def message_parts(images: Images, prompt: str) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = []
    for camera, picture in images.items():
        parts.append({'type': 'text', 'text': f'Camera {camera}:'})
        parts.append({'type': 'image_url', 'image_url': {'url': _data_url(picture)}})
    return [*parts, {'type': 'text', 'text': prompt}]


def checked_url(server: str) -> str:
    """The messages leave the URL out, since it may hold a secret."""
    import httpx

    if re.search('[@?#]', server):
        raise BadInputError(f'`server` must hold no login or query. Put a key in {KEY_VARIABLE}.')
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(server.strip())
        if url.scheme in ('http', 'https') and url.host and 0 <= (url.port or 0) < 2**16:
            return str(url).rstrip('/')
    raise BadInputError('`server` must be a URL such as http://localhost:8000/v1.')


def is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip('.').split('.')[-1] == 'localhost'
    return address.is_loopback or address.is_unspecified


def seconds_to_wait(retry_after: str) -> float:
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
