"""A scripted stand-in for an OpenAI-compatible chat server, on loopback."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@dataclass
class Reply:
    """Status 0 drops the connection. `trickle` sends a space now and then, and never ends."""

    status: int = 200
    body: object = ''
    headers: dict = field(default_factory=dict)
    trickle: bool = False


def says(text, finish='stop'):
    return Reply(body={'choices': [{'message': {'content': text}, 'finish_reason': finish}]})


class ChatStandIn(ThreadingHTTPServer):
    """A context manager that plays `replies` in order, then repeats the last.

    Each is the model's text, a `Reply`, or a function from the request's body to either.
    `models` is a list of names or a `Reply`. `requests` records the chat requests.
    """

    def __init__(self, *replies, models=('stand-in',)):
        super().__init__(('127.0.0.1', 0), _Handler)
        self.url = f'http://127.0.0.1:{self.server_port}/v1'
        self.replies, self.models, self.requests = list(replies), models, []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        reply = self.server.models
        if not isinstance(reply, Reply):
            reply = Reply(body={'data': [{'id': name} for name in reply]})
        self._send('/v1/models', reply)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers['Content-Length'])))
        self.server.requests.append(SimpleNamespace(body=body, headers=self.headers))
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(body) if callable(reply) else reply
        self._send('/v1/chat/completions', reply if isinstance(reply, Reply) else says(reply))

    def _send(self, path, reply):
        if self.path != path:
            reply = Reply(404, 'Not Found')
        if not reply.status:
            return
        text = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        with contextlib.suppress(ConnectionError):  # The client may have given up.
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text if isinstance(text, bytes) else text.encode())
            while reply.trickle and not self.server.closing.wait(0.02):
                self.wfile.write(b' ')

    def log_message(self, *_):
        pass
