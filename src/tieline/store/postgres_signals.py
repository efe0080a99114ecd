"""Signals between replicas: NOTIFY for speed, and a table that one slow poll reads in case a NOTIFY was lost."""

import asyncio
import logging
import threading
import time
from collections.abc import Iterable
from typing import Any

import psycopg
from psycopg import sql

from tieline.store import transaction
from tieline.store.database import EVERY_TOPIC

log = logging.getLogger(__name__)

CHANNEL = "tieline"
POLL_SECONDS = 2.0
_LARGEST_PAYLOAD = 7_000  # NOTIFY takes under 8,000 bytes

# Every transaction older than the snapshot's xmin has ended, so the next poll can start there and miss nothing.
_POLL = """
SELECT txid_snapshot_xmin(txid_current_snapshot()), signals.txid, signals.payload
FROM (SELECT 1) AS always LEFT JOIN signals ON signals.txid >= %s
"""


def statement(origin: str, topics: Iterable[str], now: float) -> sql.Composed:
    """SQL that, run inside a transaction, tells the other replicas of `topics` when it commits."""
    payload = " ".join((origin, *topics))
    return sql.SQL(
        " WITH kept AS (INSERT INTO signals VALUES (txid_current(), {payload}, {now}) RETURNING txid, payload)"
        " SELECT pg_notify({channel}, txid || ' ' || payload) FROM kept;"
    ).format(
        payload=payload if len(payload) < _LARGEST_PAYLOAD else f"{origin} {EVERY_TOPIC}", now=now, channel=CHANNEL
    )


class Listener(threading.Thread):
    """Hears the other replicas' signals and passes them to the event loop."""

    def __init__(
        self, options: dict[str, Any], origin: str, loop: asyncio.AbstractEventLoop, tell: transaction.Listener
    ) -> None:
        super().__init__(name="postgres-signals", daemon=True)
        self._options, self._origin, self._loop, self._tell = options, origin, loop, tell
        self._stopping = threading.Event()
        self._heard: set[int] = set()

    def stop(self) -> None:
        self._stopping.set()
        self.join(timeout=2)

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                with psycopg.connect(**self._options, autocommit=True, prepare_threshold=None) as connection:
                    self._listen(connection)
            except psycopg.Error as error:
                log.warning("not hearing other replicas: %s", type(error).__name__)
                self._stopping.wait(1)

    def _listen(self, connection: psycopg.Connection[Any]) -> None:
        connection.execute(f"LISTEN {CHANNEL}")
        oldest = self._poll(connection, 2**62)
        self._pass_on([EVERY_TOPIC])
        polled = time.monotonic()
        while not self._stopping.is_set():
            for notification in connection.notifies(timeout=0.25):
                txid, _, payload = notification.payload.partition(" ")
                if txid.isdigit():
                    self._hear(int(txid), payload)
            if time.monotonic() - polled >= POLL_SECONDS:
                oldest, polled = self._poll(connection, oldest), time.monotonic()

    def _poll(self, connection: psycopg.Connection[Any], since: int) -> int:
        rows = connection.execute(_POLL, [since]).fetchall()
        for _, txid, payload in rows:
            if txid is not None:
                self._hear(txid, payload)
        oldest: int = rows[0][0]
        self._heard = {txid for txid in self._heard if txid >= oldest}
        return oldest

    def _hear(self, txid: int, payload: str) -> None:
        origin, _, topics = payload.partition(" ")
        if origin != self._origin and txid not in self._heard:
            self._heard.add(txid)
            self._pass_on(topics.split())

    def _pass_on(self, topics: list[str]) -> None:
        if not self._stopping.is_set():
            self._loop.call_soon_threadsafe(self._tell, topics)
