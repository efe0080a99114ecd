"""Noticing that PostgreSQL hangs.

A frozen server or pooler still acknowledges TCP, and its own timeouts are frozen with it, so neither keepalives nor
`statement_timeout` would end a query. When one takes long, the watchdog asks the server something on a new connection.
If that goes unanswered too, it cuts every query short, and jobs are refused at once until the server answers again.

The query may instead be waiting for the lock of a frozen replica. So what the watchdog asks is to end any such.
"""

import logging
import selectors
import socket
import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
from psycopg import errors

from tieline.store.postgres import locks

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
SUSPECT_SECONDS = 1
LONGEST_SECONDS = 60
"""For a job on a server that answers others."""


class Link:
    """A connection that another thread can cut. Its user sets `busy_since` while it waits for the server."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.connection: psycopg.Connection[Any] = psycopg.connect(**options, autocommit=True, prepare_threshold=None)
        self.busy_since: float | None = None
        # A duplicate, because libpq closes its own on any failure, and the number may then be another socket's.
        self._socket = socket.socket(fileno=socket.dup(self.connection.fileno()))
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._closing = threading.Lock()

    def has_input(self, seconds: float) -> bool:
        return bool(self._selector.select(seconds))

    def wait(self, *, to_write: bool) -> None:
        """Until there is input, or room for output if there is some `to_write`. It may return early."""
        self._selector.modify(self._socket, selectors.EVENT_READ | (selectors.EVENT_WRITE if to_write else 0))
        self._selector.select(TICK_SECONDS)

    def cut(self) -> None:
        with self._closing, suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._closing:
            self.connection.close()
            self._selector.close()
            self._socket.close()


class Watchdog(threading.Thread):
    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__(name="postgres-watchdog", daemon=True)
        self.hung = False
        self._options = options
        self._links: set[Link] = set()
        self._stopping = threading.Event()

    def connect(self, options: dict[str, Any]) -> Link:
        link = Link(options)
        self._links.add(link)
        return link

    def disconnect(self, link: Link) -> None:
        self._links.discard(link)
        link.close()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.wait(TICK_SECONDS):
            if self.hung or self._busy_for(SUSPECT_SECONDS):
                self.hung = self._goes_unanswered()
                for link in self._busy_for(SUSPECT_SECONDS if self.hung else LONGEST_SECONDS):
                    link.cut()

    def _busy_for(self, seconds: float) -> list[Link]:
        now = time.monotonic()
        return [link for link in self._links.copy() if now - (link.busy_since or now) > seconds]

    def _goes_unanswered(self) -> bool:
        """An error is an answer too: jobs get theirs as quickly."""
        try:
            link = Link(self._options)
        except (psycopg.Error, OSError) as error:
            return isinstance(error, errors.ConnectionTimeout)
        try:
            # A pooler lets a client in without asking the server.
            pgconn = link.connection.pgconn
            pgconn.send_query(locks.end_stalled().encode())
            if not link.has_input(float(self._options["connect_timeout"])):
                return True
            pgconn.consume_input()
            if not pgconn.is_busy() and (ended := pgconn.get_result()) and ended.ntuples:
                log.warning("ended the transaction of a replica that had stalled")
            return False
        except (psycopg.Error, OSError):
            return False
        finally:
            link.close()
