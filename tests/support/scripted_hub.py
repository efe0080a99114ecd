"""A loopback server that answers as it is told to, for faults that a real hub cannot be made to show on demand."""

import contextlib
import http.server
import json
import queue
import socket
import threading
from dataclasses import dataclass

from tests.support.desk import DEADLINE


def response(body, status=200, headers=""):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return f"HTTP/1.1 {status} X\r\nContent-Length: {len(data)}\r\n{headers}\r\n".encode() + data


def result(value=None, **rest):
    return response({"result": value or {}, **rest})


def refusal(code, message, status):
    return response({"error": {"code": code, "message": message}}, status)


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Seen:
    path: str
    headers: dict
    body: bytes
    port: int

    @property
    def json(self):
        return json.loads(self.body)


class ScriptedHub(http.server.ThreadingHTTPServer):
    """`script(seen)` gives the bytes to answer with, or a list of those. A tuple of bytes is sent before hanging up."""

    def __init__(self, script, port=0, tls=None):
        super().__init__(("127.0.0.1", port), _Handler)
        self.script = (lambda seen: script.pop(0)) if isinstance(script, list) else script
        self.seen = []
        self._arrivals = queue.SimpleQueue()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def record(self, seen):
        self.seen.append(seen)
        self._arrivals.put(seen)

    def next(self, route):
        """The next request to a route."""
        while not (seen := self._arrivals.get(timeout=DEADLINE)).path.endswith(route):
            pass
        return seen

    def __exit__(self, *exception):
        self.shutdown()
        self.socket.close()


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.path, dict(self.headers), body, self.client_address[1])
        self.server.record(seen)
        answer = self.server.script(seen)
        self.close_connection = isinstance(answer, tuple)
        with contextlib.suppress(OSError):
            self.wfile.write(b"".join(answer) if self.close_connection else answer)

    do_GET = do_PUT = do_POST
