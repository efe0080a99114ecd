"""Whose turn it is for a thread. Writes that would only wait for one scope's lock share a thread and a commit."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from tieline.store.scopes import LockScope
from tieline.store.transaction import Job

GROUP = 16
"""Well under the 64 savepoints that PostgreSQL keeps track of cheaply."""
GROUP_SECONDS = 0.05
"""After this long, no more jobs join. Those that have run are waiting for the commit."""


@dataclass(eq=False, slots=True)
class Waiting:
    """A job, from when it is handed in until it has an outcome."""

    job: Job[Any]
    done: asyncio.Future[Any]
    start_by: float
    writes: bool
    slow: bool = False
    scope: LockScope | None = None
    scopes: set[LockScope] = field(default_factory=set)
    """Those that it is known to need, which are locked before it runs."""
    attempts: int = 0
    reconnected: bool = False
    result: Any = None
    failure: Exception | None = None


class Group:
    """The jobs of one transaction. Those that arrive while it runs join it too."""

    def __init__(self, queue: deque[Waiting]) -> None:
        self.jobs = [queue.popleft()]
        self._queue, self._until = queue, math.inf

    def upcoming(self) -> Waiting | None:
        """The job that would join now. It keeps its place in the queue."""
        return self._queue[0] if self._queue and len(self.jobs) < GROUP and time.monotonic() <= self._until else None

    def joining(self) -> Iterator[Waiting]:
        """The others, once the first has run."""
        self._until = time.monotonic() + GROUP_SECONDS
        while self.upcoming():
            self.jobs.append(self._queue.popleft())
            yield self.jobs[-1]


class Queues:
    def __init__(self, threads: int, transact: Callable[[Group], None]) -> None:
        """`transact` is called in a thread."""
        self._pool, self._transact = ThreadPoolExecutor(threads, "postgres"), transact
        self._by_scope: dict[LockScope, deque[Waiting]] = {}
        self._changed, self._turns = threading.Condition(), 0

    def add(self, waiting: Waiting) -> None:
        with self._changed:
            if waiting.scope is None:
                self._schedule(deque([waiting]), None)
                return
            waiting.scopes.add(waiting.scope)
            if waiting.scope in self._by_scope:
                self._by_scope[waiting.scope].append(waiting)
            else:
                queue = deque([waiting])
                self._schedule(queue, waiting.scope)
                self._by_scope[waiting.scope] = queue

    def again(self, waiting: Waiting) -> None:
        """It runs alone this time, so whatever it waits for or fails on affects no other job."""
        waiting.attempts, waiting.scope = waiting.attempts + 1, None
        self.add(waiting)

    def finish(self) -> None:
        """Block until every job has its outcome."""
        with self._changed:
            self._changed.wait_for(lambda: not self._turns)
        self._pool.shutdown()

    def _schedule(self, queue: deque[Waiting], scope: LockScope | None) -> None:
        self._pool.submit(self._take_turn, queue, scope)
        self._turns += 1

    def _take_turn(self, queue: deque[Waiting], scope: LockScope | None) -> None:
        try:
            self._transact(Group(queue))
        finally:
            with self._changed:
                self._turns -= 1
                self._changed.notify()
                if queue:
                    self._schedule(queue, scope)  # Behind the other scopes, so that a busy one starves none.
                elif scope is not None:
                    del self._by_scope[scope]
