"""Stands in for a model server, on loopback. It answers from the twin's state, or stalls."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class StandInServer(ThreadingHTTPServer):
    def __init__(self, answer: Callable[[], str]) -> None:
        super().__init__(('127.0.0.1', 0), _Handler)
        self.answer, self.url = answer, f'http://127.0.0.1:{self.server_port}/v1'
        self.is_answering = threading.Event()
        self.is_answering.set()

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        with self:
            threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
            try:
                yield
            finally:
                self.shutdown()

    @contextlib.contextmanager
    def stalled(self) -> Iterator[None]:
        self.is_answering.clear()
        try:
            yield
        finally:
            self.is_answering.set()

    def handle_error(self, *_: Any) -> None:
        """Its clients are killed in mid-request, and give up on it."""


class _Handler(BaseHTTPRequestHandler):
    server: StandInServer

    def do_GET(self) -> None:
        self._send({'data': [{'id': 'stand-in'}]})

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers['Content-Length']))
        content = json.dumps({'reason': 'So the twin says.', 'answer': self.server.answer()})
        self.server.is_answering.wait()
        self._send({'choices': [{'message': {'content': content}, 'finish_reason': 'stop'}]})

    def _send(self, body: dict[str, Any]) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_: Any) -> None:
        pass
