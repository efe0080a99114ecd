"""Hurrying the waiters in this process. Rows are the truth; a bell only says that it is worth looking again."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tieline.store.database import EVERY_TOPIC


class Bell:
    __slots__ = ("_sleeper", "rung")

    def __init__(self) -> None:
        self.rung: set[str] = set()
        self._sleeper: asyncio.Future[None] | None = None

    def ring(self, topic: str) -> None:
        self.rung.add(topic)
        self._rouse()

    def _rouse(self) -> None:
        if self._sleeper and not self._sleeper.done():
            self._sleeper.set_result(None)

    async def wait(self, seconds: float) -> set[str]:
        """The topics signalled since the last call, as soon as there is one; an empty set after `seconds`."""
        if not self.rung:
            loop = asyncio.get_running_loop()
            self._sleeper = loop.create_future()
            timer = loop.call_later(seconds, self._rouse)
            try:
                await self._sleeper
            finally:
                timer.cancel()
        rung, self.rung = self.rung, set()
        return rung


class Bells:
    def __init__(self) -> None:
        self._listening: dict[str, set[Bell]] = {}

    @contextmanager
    def listen(self, topics: Iterable[str]) -> Iterator[Bell]:
        """Listen first and look second, so that nothing can happen in between."""
        bell, mine = Bell(), {*topics, EVERY_TOPIC}
        for topic in mine:
            self._listening.setdefault(topic, set()).add(bell)
        try:
            yield bell
        finally:
            for topic in mine:
                self._listening[topic].discard(bell)
                if not self._listening[topic]:
                    del self._listening[topic]

    def ring(self, topics: Iterable[str]) -> None:
        for topic in topics:
            for bell in self._listening.get(topic, ()):
                bell.ring(topic)
