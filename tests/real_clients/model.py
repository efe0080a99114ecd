"""A model API on loopback whose every answer comes from the test.

The server holds each request until the test says what the model does next, so a test decides the exact order of events
across several clients. A request belongs to the conversation whose tag (`[seat-3]`) was the last one said to the model,
and to `Model.untagged` if there is none. While `Model.failure` is set, every request gets that error instead.
"""

import contextlib
import json
import queue
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.real_clients import dialects

PATIENCE = 90


class Request:
    """One request from a client to its model."""

    def __init__(self, dialect, body):
        self.body = body
        history = body[dialect.history]
        last = max((n for n, item in enumerate(history) if dialect.is_models(item)), default=-1)
        self.tools = dialect.tools(body)
        self.new = "\n".join(dialects.strings(history[last + 1 :]))
        """What the model is shown that follows its own last step."""
        self.heard = "\n".join(dialects.strings([item for item in history if not dialect.is_models(item)]))
        """All that it has been shown in this conversation."""
        self.whole = "\n".join(dialects.strings(body))
        self.answer = queue.SimpleQueue()


class Seat:
    """The model's side of one conversation."""

    def __init__(self, tag):
        self.tag = tag
        self.requests = queue.SimpleQueue()
        self.request = None
        """The latest request taken."""
        self.holding = False
        self.diagnose = lambda: ""

    def listen(self):
        """Wait until the client asks the model, and return what is new to the model."""
        if not self.holding:
            try:
                self.request = self.requests.get(timeout=PATIENCE)
            except queue.Empty:
                raise AssertionError(f"{self.tag} never asked its model\n{self.diagnose()}") from None
            self.holding = True
        return self.request.new

    def answer(self, step):
        self.listen()
        self.holding = False
        self.request.answer.put(step)


class Model:
    def __init__(self):
        self.seats = {}
        self.untagged = Seat("an untagged conversation")
        self.log = []
        self.failure = None
        """A `dialects.Failure`. A seat can also give one as a single answer."""
        self.failed = []
        """The requests that were answered with it."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def seat(self):
        seat = Seat(f"[seat-{len(self.seats) + 1}]")
        self.seats[seat.tag] = seat
        return seat

    def decide(self, dialect, body):
        request = Request(dialect, body)
        self.log.append(request)
        if failure := self.failure:
            self.failed.append(request)
            return failure
        tags = re.findall(r"\[seat-\d+\]", request.heard)
        (self.seats[tags[-1]] if tags else self.untagged).requests.put(request)
        return request.answer.get()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if "count_tokens" in self.path or "countTokens" in self.path:
            self._send(200, "application/json", '{"input_tokens": 1, "totalTokens": 1}')
        elif dialect := dialects.for_path(self.path):
            step = dialect.aside(body) or self.server.model.decide(dialect, body)
            if isinstance(step, dialects.Failure):
                headers, error = dialect.error(step)
                self._send(step.status, "application/json", json.dumps(error), headers)
            else:
                self._send(200, "text/event-stream", dialect.stream(step, body))
        else:
            self.do_GET()

    def do_GET(self):
        self._send(404, "application/json", "{}")

    def _send(self, status, kind, text, headers=None):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            for name, value in (headers or {}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
