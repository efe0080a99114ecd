"""PostgreSQL: jobs run in a pool of threads, and writers exclude each other with an advisory lock for each scope.

No lock outlives a transaction. Settings and prepared statements do so only on a direct connection, so PgBouncer can sit
in between.
"""

import asyncio
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
import sqlalchemy
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from tieline.contract.limits import Limits
from tieline.contract.refusals import Refused
from tieline.store import migrate
from tieline.store.clock import Clock
from tieline.store.database import CannotOpen, Database, disk_full, in_doubt, unavailable
from tieline.store.postgres import locks, signals
from tieline.store.postgres.lineup import Lineup
from tieline.store.postgres.pipeline import Pipeline
from tieline.store.postgres.queues import Group, Queues, Waiting
from tieline.store.postgres.rehearsal import Memory
from tieline.store.postgres.transaction import PostgresTransaction, Relock
from tieline.store.postgres.watchdog import Watchdog
from tieline.store.scopes import LockScope
from tieline.store.transaction import Job

T = TypeVar("T")
Connection = psycopg.Connection[Any]

POOL = 8
ATTEMPTS = 8
_BEGIN = {False: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", True: "BEGIN ISOLATION LEVEL READ COMMITTED"}
_NETWORK = {"keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 20_000}
# FeatureNotSupported: a migration has changed the type of a column that a prepared statement selects.
_OUTAGES = (psycopg.OperationalError, errors.ReadOnlySqlTransaction, errors.FeatureNotSupported)
_PASSING = (errors.DeadlockDetected, errors.InvalidSqlStatementName)


class _Again(Exception):
    """Nothing of the job was stored, and it is to run in a transaction of its own."""


class _GivenUp(Exception):
    """The job's caller has gone."""


class Postgres(Database):
    name = "PostgreSQL"

    def __init__(self, url: str, limits: Limits, clock: Clock, listen_url: str | None, timeout: int) -> None:
        super().__init__(limits, clock)
        self._options = _options(url, timeout, "database")
        self._listen_options = _options(listen_url or url, timeout, "database_listen_url")
        self._patience = 2 * timeout
        self._settings = locks.start_writing(self._patience)
        self._origin = secrets.token_hex(4)
        self._queues = Queues(POOL, self._transact)
        self._watchdog = Watchdog(self._options)
        self._memory = Memory()
        self._idle: list[Pipeline] = []
        """The last one used is the next, since it has the most prepared and cached."""

    def engine(self) -> Engine:
        def connect() -> Connection:
            return psycopg.connect(**self._options, prepare_threshold=None)

        return create_engine("postgresql+psycopg://", creator=connect, poolclass=NullPool, hide_parameters=True)

    def prepare(self) -> None:
        with self.exclusive() as connection:
            migrate.upgrade(connection)
            if connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "off":
                self._settings += ", set_config('synchronous_commit', 'on', true)"
        if self._listen_options != self._options:
            try:
                with psycopg.connect(**self._listen_options, prepare_threshold=None) as listening:
                    listening.execute("SELECT FROM signals LIMIT 0")
            except psycopg.Error as error:
                raise CannotOpen(
                    f"Cannot use database_listen_url: {_cause(error)}. It must lead to the same database as `database`."
                ) from None

    @contextmanager
    def exclusive(self) -> Iterator[sqlalchemy.Connection]:
        try:
            # At a stricter level, a replica that waited for the lock would not see what the one before it made.
            with self.engine().execution_options(isolation_level="READ COMMITTED").begin() as connection:
                if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
                    raise CannotOpen(f"The database's encoding is {encoding}. Make one with createdb -E UTF8.")
                connection.exec_driver_sql("SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({locks.LOCK_SPACE + 1}, 0)")
                yield connection
        except (psycopg.Error, DBAPIError) as error:
            failure: Any = getattr(error, "orig", error)
            advice = {
                errors.InsufficientPrivilege: "Make the hub's user the owner of the database",
                errors.DuplicateTable: "Give the hub a database of its own",
                errors.DiskFull: "Free some space there",
            }.get(type(failure), "Check --database and that the server runs")
            raise CannotOpen(f"Cannot use PostgreSQL: {_cause(failure)}. {advice}.") from error

    @contextmanager
    def snapshot(self) -> Iterator[sqlalchemy.Connection]:
        engine = self.engine().execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
        with engine.begin() as connection:
            yield connection

    async def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._listening = signals.Listener(
            self._watchdog, self._listen_options, self._origin, loop, lambda topics: self.listener(topics)
        )
        self._watchdog.start()
        self._listening.start()

    async def close(self) -> None:
        await asyncio.to_thread(self._listening.stop)
        await asyncio.to_thread(self._queues.finish)
        self._watchdog.stop()
        self._disconnect_idle()

    async def _read(self, job: Job[T], slow: bool) -> T:
        return await self._submit(job, writes=False, slow=slow)

    async def _write(self, job: Job[T], scope: LockScope | None) -> T:
        return await self._submit(job, writes=True, scope=scope)

    def _submit(self, job: Job[T], **how: Any) -> asyncio.Future[T]:
        self._refuse_if_hung()
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queues.add(Waiting(job, done, time.monotonic() + self._patience, **how))
        return done

    def _refuse_if_hung(self) -> None:
        if self._watchdog.hung:
            raise self._complain(unavailable("it does not answer"), "it does not answer")

    def _connection(self) -> Pipeline:
        with suppress(IndexError):
            return self._idle.pop()
        try:
            link = self._watchdog.connect(self._options)
        except (psycopg.Error, OSError) as error:
            if isinstance(error, errors.ConnectionTimeout):
                self._watchdog.hung = True
            raise self._complain(unavailable("no connection"), _cause(error)) from error
        return Pipeline(link)

    def _release(self, pipeline: Pipeline) -> None:
        pipeline.roll_back()
        pipeline.link.busy_since = None
        if pipeline.link.connection.closed:
            self._watchdog.disconnect(pipeline.link)
            self._disconnect_idle()  # What broke one has most likely broken them all.
        else:
            self._idle.append(pipeline)

    def _disconnect_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._watchdog.disconnect(self._idle.pop().link)

    def _transact(self, group: Group) -> None:
        """Run jobs in one transaction, for as long as they come. Each gets its outcome, or another turn on its own."""
        topics = set[str]()
        try:
            self._refuse_if_hung()
            self._check_turn(group.jobs[0])
            pipeline = self._connection()
            try:
                topics = self._run_and_commit(pipeline, group)
            finally:
                self._release(pipeline)
        except Exception as error:
            for each in group.jobs:
                each.failure = error
        again = [each for each in group.jobs if isinstance(each.failure, _Again)]
        if finished := [each for each in group.jobs if each not in again]:
            finished[0].done.get_loop().call_soon_threadsafe(self._finish, finished, topics)
        for each in again:
            self._queues.again(each)

    def _finish(self, group: list[Waiting], topics: set[str]) -> None:
        for each in group:
            if not each.done.cancelled():
                each.done.set_exception(each.failure) if each.failure else each.done.set_result(each.result)
        if topics:
            self.listener(topics)

    def _check_turn(self, waiting: Waiting) -> None:
        if waiting.done.cancelled():
            raise _GivenUp
        if waiting.attempts >= ATTEMPTS or time.monotonic() > waiting.start_by:
            raise self._complain(unavailable("it is too busy"), "jobs wait too long for their turn")

    def _run_and_commit(self, pipeline: Pipeline, group: Group) -> set[str]:
        """Returns the topics that were signalled. If it raises, that is the outcome of the whole group."""
        first, connection, at_stake = group.jobs[0], pipeline.link.connection, False
        pipeline.link.busy_since = time.monotonic()
        lineup = Lineup(group, pipeline, self.clock, self.limits, self._memory)
        try:
            # A scan's best plan depends on its values.
            pipeline.begin(_BEGIN[first.writes], prepares=not first.slow)
            if first.writes:
                pipeline.queue(self._settings)
            ran = self._run(pipeline, lineup.take(first), first, joins=False)
            if not (ran and first.writes):
                return set()
            for each in group.joining():
                ran += self._run(pipeline, lineup.take(each), each, joins=True)
            if topics := {topic for tx in ran for topic in tx.signals()}:
                pipeline.queue(signals.ANNOUNCE, signals.announcement(self._origin, topics, ran[-1].now))
            at_stake = any(tx.wrote for tx in ran)
            pipeline.commit()
            return topics
        except psycopg.Error as error:
            if not connection.closed:
                # The fault may be another job's, or that of a read which a rehearsal guessed wrong.
                guessed = not first.attempts and isinstance(error, psycopg.DataError | psycopg.ProgrammingError)
                if len(group.jobs) > 1 or lineup.next_up or guessed or isinstance(error, _PASSING):
                    raise _Again from None
                raise self._classified(error, connection) from None
            if at_stake:
                raise self._complain(in_doubt(), _cause(error)) from error
            if first.reconnected:
                raise self._complain(unavailable("the connection broke"), _cause(error)) from error
            for each in group.jobs:
                each.reconnected = True
            raise _Again from None

    def _run(
        self, pipeline: Pipeline, tx: PostgresTransaction, waiting: Waiting, *, joins: bool
    ) -> list[PostgresTransaction]:
        """Run one job and note its outcome. Returns what there is to commit. The database's errors pass through."""
        try:
            if joins:
                self._check_turn(waiting)
            tx.lock(*waiting.scopes)
            waiting.result, waiting.failure = waiting.job(tx), None
            if not pipeline.started:
                pipeline.exchange()  # A connection that broke while idle must not put a commit in doubt.
            # Its caller has tidied up after what it knew of, so a job that outlasts its caller is rolled back.
            if waiting.done.cancelled():
                raise _GivenUp
            return [tx]
        except psycopg.Error:
            raise
        except Exception as error:
            waiting.failure = _Again() if isinstance(error, Relock) else error
            tx.undo()
            return []
        finally:
            waiting.scopes |= tx.scopes

    def _classified(self, error: psycopg.Error, connection: Connection) -> Exception:
        """What an error on a connection that is still open means."""
        if isinstance(error, errors.DiskFull):
            return self._complain(disk_full(), _cause(error))
        if isinstance(error, errors.ProgramLimitExceeded):
            return Refused("too_large", "A name or a text in this call is too long for the database. Shorten it.")
        if isinstance(error, errors.LockNotAvailable | errors.QueryCanceled):
            return self._complain(unavailable("it is too busy"), _cause(error))
        if isinstance(error, _OUTAGES):
            connection.close()  # After a failover, a new one may lead to the new primary.
            return self._complain(unavailable(type(error).__name__), _cause(error))
        return error


def _options(url: str, timeout: int, setting: str) -> dict[str, Any]:
    """libpq's own complaint about a URL would quote the password."""
    try:
        given = conninfo_to_dict(re.sub(r"^postgresql\+psycopg:", "postgresql:", url))
    except (psycopg.Error, ValueError):
        given = None
    if (
        given is None
        or "@" in f"{given.get('host')}{given.get('dbname')}"
        or not re.fullmatch(r"[\d,]*", str(given.get("port", "")))
        or not re.fullmatch(r"0*[1-9]\d*", str(given.get("connect_timeout", 1)))
    ):
        raise CannotOpen(
            f"The URL in `{setting}` is not valid. Write postgresql://USER:PASSWORD@HOST:PORT/NAME with only libpq's "
            "parameters after it, and percent-encode any @, /, ? or % in the password."
        )
    return {"application_name": "tieline", "connect_timeout": timeout, **_NETWORK, **given, "client_encoding": "UTF8"}


def _cause(error: Exception) -> str:
    """Complaints about data quote it, so those go by their name alone."""
    if (getattr(error, "sqlstate", None) or "").startswith(("22", "23")):
        return type(error).__name__
    return str(error).strip().partition("\n")[0].rstrip(".")
