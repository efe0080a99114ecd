"""Background work. Expiry is judged on reading, so the upkeep only tidies, and tells those who would not look."""

import asyncio
import logging
import time
from functools import partial
from typing import TYPE_CHECKING

from tieline.contract.refusals import Refused
from tieline.core import sessions
from tieline.service.operations import Chore

if TYPE_CHECKING:
    from tieline.service.hub import Hub

log = logging.getLogger(__name__)

TICK_SECONDS = 1


class Upkeep:
    def __init__(self, hub: "Hub", chores: list[Chore]) -> None:
        self._hub = hub
        self._chores = [Chore("sessions", 2, lambda hub: self._keep_sessions()), *chores]
        self._due: dict[str, float] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._renewed_at = 0.0
        self._was_down = True

    async def run_forever(self) -> None:
        """Chores run side by side, so that a slow one holds up no other, and each never overlaps itself."""
        try:
            while True:
                for chore in self._chores:
                    busy = chore.name in self._running and not self._running[chore.name].done()
                    if not busy and time.monotonic() >= self._due.get(chore.name, 0):
                        self._due[chore.name] = time.monotonic() + chore.seconds - 0.1
                        self._running[chore.name] = asyncio.create_task(self._attempt(chore))
                await asyncio.sleep(TICK_SECONDS)
        finally:
            for task in self._running.values():
                task.cancel()

    async def run_once(self) -> None:
        """Every chore, now and in order."""
        for chore in self._chores:
            await chore.run(self._hub)

    async def _attempt(self, chore: Chore) -> None:
        try:
            await chore.run(self._hub)
        except Refused as refusal:
            if not self._was_down:
                log.warning("upkeep (%s): %s", chore.name, refusal.message)
            self._was_down = self._was_down or refusal.code in ("unavailable", "disk_full")
        except Exception:
            log.exception("upkeep (%s) failed", chore.name)

    async def _keep_sessions(self) -> None:
        """Vouch for the sessions that are attached here before ending any, and forgive a silence that was the hub's."""
        database = self._hub.database
        if self._was_down:
            await database.run(sessions.await_reconnection)
            self._was_down = False
        if database.clock() - self._renewed_at >= sessions.LEASE_SECONDS / 3:
            started = database.clock()
            renewals = [
                database.write(partial(sessions.renew, realm=realm, session_ids=attached))
                for realm, attached in self._hub.attendance.by_realm().items()
            ]
            await asyncio.gather(*renewals)
            self._renewed_at = started
        while await database.run(sessions.end_lapsed):
            pass
