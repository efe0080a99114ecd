"""A proxy on loopback that counts a hub's round trips to PostgreSQL, and can make each one longer."""

import socket
import socketserver
import threading
import time
import timeit
from contextlib import suppress
from statistics import quantiles
from urllib.parse import urlsplit

import psycopg

ASKS_FOR_AN_ANSWER = b"QSH"
"""The protocol's Query, Sync and Flush. The server answers nothing until it gets one of them."""


class Meter(socketserver.ThreadingTCPServer):
    """While it is entered, `url` leads to the database. `delay` is the seconds that it adds to each round trip.

    `round_trips` counts every request for an answer, even one that the hub does not wait for. It leaves out the
    connection that listens for signals. It uses threads, since an event loop's timers are too coarse for 1 ms.
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, database_url: str, delay: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self._target, self.delay, self.round_trips = urlsplit(database_url), delay, 0
        self._counting = threading.Lock()
        netloc = f"{self._target.netloc.rpartition('@')[0]}@127.0.0.1:{self.server_address[1]}"
        self.url = self._target._replace(netloc=netloc, query="sslmode=disable&gssencmode=disable").geturl()

    def __enter__(self) -> "Meter":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def add_in_all(self, seconds: float) -> None:
        """Set `delay` so that a round trip takes this much longer than a direct one, the proxy's own time included."""
        self.delay = seconds
        excess = _round_trip(self.url) - _round_trip(self._target.geturl()) - seconds
        self.delay = max(seconds - excess, 0)

    def finish_request(self, hub, address) -> None:
        with suppress(OSError), socket.create_connection((self._target.hostname, self._target.port or 5432)) as server:
            for each in (hub, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_copy, args=(server, hub), daemon=True).start()
            try:
                self._pass_requests(hub, server)
            finally:
                server.shutdown(socket.SHUT_RDWR)

    def _pass_requests(self, hub, server) -> None:
        unread, listens = bytearray(b"\0"), False  # The first message alone has no letter for its kind.
        while data := hub.recv(65_536):
            unread += data
            asked = 0
            while len(unread) >= 5 and len(unread) >= (end := 1 + int.from_bytes(unread[1:5])):
                listens = listens or unread.startswith(b"LISTEN", 5)
                asked += unread[0] in ASKS_FOR_AN_ANSWER
                del unread[:end]
            with self._counting:
                self.round_trips += 0 if listens else asked
            if asked and self.delay:
                time.sleep(self.delay)
            server.sendall(data)


def _round_trip(url: str) -> float:
    """The lower quartile, so that a busy moment does not pass for the proxy's own time."""
    with psycopg.connect(url, autocommit=True) as connection:
        return quantiles(timeit.repeat(lambda: connection.execute("SELECT"), number=1, repeat=60))[0]


def _copy(source, target) -> None:
    with suppress(OSError):
        while data := source.recv(65_536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
