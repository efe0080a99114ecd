"""Opening a database, and what both kinds offer."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Engine

from tieline.contract.limits import Limits
from tieline.contract.refusals import Refused
from tieline.store.transaction import Job, Listener, NeedsWrite

T = TypeVar("T")

EVERY_TOPIC = "*"
"""Signalled when signals may have been missed."""


class CannotOpen(Exception):
    """The hub cannot start on this database. The message says why and what to do."""


class Database(ABC):
    """Runs jobs. Its methods are called on the event loop, and so is `listener`."""

    name: str

    def __init__(self, limits: Limits, clock: Callable[[], float]) -> None:
        self.limits = limits
        self.clock = clock
        self.listener: Listener = lambda topics: None

    @abstractmethod
    def engine(self) -> Engine:
        """A plain SQLAlchemy engine without a pool, for migrations and backups."""

    @abstractmethod
    def prepare(self) -> None:
        """Bring the schema up to date, or raise `CannotOpen`. Blocks."""

    @abstractmethod
    async def start(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def read(self, job: Job[T], *, slow: bool = False) -> T:
        """Run a job that only reads. One that may scan many rows is `slow`, and stays off the event loop."""

    @abstractmethod
    async def write(self, job: Job[T]) -> T:
        """Run a job, and return once its changes are on disk. If it raises, it has changed nothing."""

    async def run(self, job: Job[T], *, slow: bool = False) -> T:
        """Run a job as a read, or as a write if it turns out to have something to write."""
        try:
            return await self.read(job, slow=slow)
        except NeedsWrite:
            return await self.write(job)


def disk_full() -> Refused:
    return Refused("disk_full", "The hub's disk is full, so nothing was stored. Free some space there, then try again.")


def unavailable(cause: str) -> Refused:
    return Refused("unavailable", f"The hub cannot use its database ({cause}), so nothing was stored. Try again soon.")


def open_database(
    url: str, limits: Limits, clock: Callable[[], float] = time.time, *, listen_url: str | None = None
) -> Database:
    """The database at `sqlite:///FILE`, at a bare file path, or at `postgresql://…`."""
    scheme, separator, rest = url.partition("://")
    if not separator or scheme == "sqlite":
        from tieline.store.sqlite import Sqlite

        return Sqlite(rest.removeprefix("/") if separator else url, limits, clock)
    if scheme not in ("postgres", "postgresql", "postgresql+psycopg"):
        raise CannotOpen(f"Unknown kind of database {scheme!r}. Use sqlite:///FILE or postgresql://USER@HOST/NAME.")
    try:
        from tieline.store.postgres import Postgres
    except ImportError as error:
        raise CannotOpen("PostgreSQL needs the postgres extra: in a clone, run pip install '.[postgres]'.") from error
    return Postgres(f"postgresql://{rest}", limits, clock, listen_url)
