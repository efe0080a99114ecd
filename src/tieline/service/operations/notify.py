"""Carrying new entries of the humans' queues to the URLs in the hub's settings."""

import asyncio
import hashlib
import logging
from functools import partial
from typing import Any

from tieline.contract.refusals import Refused
from tieline.contract.text import duration
from tieline.core.humans import outbox
from tieline.service import notify_sender
from tieline.service.hub import Hub
from tieline.service.scheduler import PeriodicTask
from tieline.service.settings.notify import Notifications
from tieline.store.transaction import Transaction

log = logging.getLogger(__name__)


class Notifier:
    """Serves one URL, so that a service which hangs holds up no other."""

    def __init__(self, hub: Hub, number: int, user: str | None, url: str) -> None:
        self._hub, self._number, self._user, self._url = hub, number, user, url
        self._digest = hashlib.sha256(ascii((user, url)).encode()).hexdigest()
        # The hub's time is not known until it has been recorded, so the start is dated later.
        self._began, self._registered = hub.database.clock.monotonic(), False
        self._round: asyncio.Task[Any] | None = None

    def start(self) -> None:
        if self._round is None or self._round.done():
            self._round = self._hub.in_background(self._deliver())

    def _register(self, tx: Transaction) -> None:
        outbox.register(tx, self._digest, since=tx.now - (self._hub.database.clock.monotonic() - self._began))

    async def _deliver(self) -> None:
        database, take = self._hub.database, partial(outbox.take, user_name=self._user, digest=self._digest)
        if not self._registered:
            await database.run(self._register)
            self._registered = True
        while not self._hub.draining and (notification := await database.run(take)):
            try:
                sent = await asyncio.to_thread(notify_sender.send, self._url, notification.entry, self._hub.url)
            except Exception:  # Its text or its traceback could hold the URL.
                sent = False
            pause = await self._settle(notification, sent)
            if not sent:
                then = f"Trying again in {duration(pause)}" if pause else "Giving up; it is still in the queue"
                log.warning(
                    "notify entry %d, for %s, did not take %s. %s.",
                    self._number,
                    notification.user,
                    notification.entry.id,
                    then,
                )
                return

    async def _settle(self, notification: outbox.Notification, sent: bool) -> float | None:
        """Outlast a database that is away, or the entry would be sent again."""
        while True:
            try:
                return await self._hub.database.write(partial(outbox.settle, notification=notification, sent=sent))
            except Refused:
                if self._hub.draining:
                    raise
                await asyncio.sleep(1)


def tasks(hub: Hub) -> list[PeriodicTask]:
    notifiers = [Notifier(hub, number, *each) for number, each in enumerate(hub.settings[Notifications].targets, 1)]

    async def send_new() -> None:
        for notifier in notifiers:
            notifier.start()

    return [PeriodicTask("notifications", 1, send_new)]
