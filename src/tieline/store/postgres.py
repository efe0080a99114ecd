"""PostgreSQL: jobs run in a pool of threads, and writers exclude each other with an advisory lock for each realm.

Nothing outlives a transaction (no prepared statement, no session lock or setting), so PgBouncer can sit in between.
"""

import asyncio
import re
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Engine, NullPool, create_engine
from sqlalchemy.dialects.postgresql import psycopg as dialect
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.compiler import compiles

from tieline.contract.limits import Limits
from tieline.contract.refusals import Refused
from tieline.store import migrate, postgres_signals
from tieline.store.database import CannotOpen, Database, disk_full, unavailable
from tieline.store.sql import Compiler, Matches, OneOf
from tieline.store.transaction import Job, Transaction

T = TypeVar("T")
Connection = psycopg.Connection[Any]

POOL = 8
ATTEMPTS = 8
LOCK_SPACE = 0x7469656C  # "tiel": the first half of each advisory lock's key
_COMPILER = Compiler(dialect.dialect(paramstyle="pyformat"))  # type: ignore[no-untyped-call]
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '10s';"
    " SET LOCAL idle_in_transaction_session_timeout = '30s';"
)
_NETWORK = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 20_000}


@compiles(OneOf, "postgresql")
def _one_of(element: OneOf, compiler: Any, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in element.clauses)
    return f"{column} = ANY({values})"


@compiles(Matches, "postgresql")
def _matches(element: Matches, compiler: Any, **options: Any) -> str:
    _, body, terms = (compiler.process(each, **options) for each in element.clauses)
    return f"message_words({body}) @@ to_tsquery('simple', {terms})"


class Relock(Exception):
    """A realm is needed that is out of order and taken. The job starts over with all its realms, in order."""


class PostgresTransaction(Transaction):
    def __init__(self, connection: Connection, now: float, limits: Limits, writable: bool) -> None:
        super().__init__(_COMPILER, now, limits, writable)
        self._cursor = connection.cursor()
        self._pending = _BEGIN if writable else ""

    def _execute(self, text: str, values: dict[str, Any]) -> Any:
        if self._pending:
            pending, self._pending = self._pending, ""
            self._cursor.execute(pending)
        return self._cursor.execute(text, values)

    def search_terms(self, query: str) -> str:
        return " & ".join(f"'{word[:200]}':*" for word in re.findall(r"[^\W_]+", query)[:32])

    def lock(self, *realms: int) -> None:
        for realm in sorted(set(realms) - self.realms):
            in_order = not self.realms or realm > max(self.realms)
            self.realms.add(realm)
            if not self.writable:
                continue
            if in_order:
                # Sent ahead of the next statement, which is the first that could depend on it.
                self._pending += f" SELECT pg_advisory_xact_lock({LOCK_SPACE}, {realm:d});"
            elif not self._execute(f"SELECT pg_try_advisory_xact_lock({LOCK_SPACE}, {realm:d})", {}).fetchone()[0]:
                self.realms.update(realms)
                raise Relock

    def commit(self, origin: str) -> None:
        topics = self.signals()
        announce = postgres_signals.statement(origin, topics, self.now) if topics else sql.SQL("")
        self._cursor.execute(sql.SQL(self._pending) + announce + sql.SQL(" COMMIT"))


class Postgres(Database):
    name = "PostgreSQL"

    def __init__(self, url: str, limits: Limits, clock: Callable[[], float], listen_url: str | None) -> None:
        super().__init__(limits, clock)
        self._url = url
        self._listen_url = listen_url or url
        self._origin = secrets.token_hex(4)
        self._pool = ThreadPoolExecutor(POOL, "postgres")
        self._local = threading.local()
        self._connections: set[Connection] = set()

    def _options(self, url: str) -> dict[str, Any]:
        return {"application_name": "tieline", **_NETWORK, **conninfo_to_dict(url), "client_encoding": "UTF8"}

    def _connect(self, autocommit: bool = True) -> Connection:
        connection = psycopg.connect(**self._options(self._url), autocommit=autocommit, prepare_threshold=None)
        # Behind a pooler, notifications meant for a listener can land here; without a handler they would pile up.
        connection.add_notify_handler(lambda notification: None)
        return connection

    def engine(self) -> Engine:
        return create_engine("postgresql+psycopg://", creator=lambda: self._connect(False), poolclass=NullPool)

    def prepare(self) -> None:
        try:
            with self.engine().begin() as connection:
                if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
                    raise CannotOpen(f"The database's encoding is {encoding}. Make one with createdb -E UTF8.")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({LOCK_SPACE + 1}, 0)")
                migrate.upgrade(connection)
        except (psycopg.Error, DBAPIError) as error:
            cause = _first_line(getattr(error, "orig", error))
            raise CannotOpen(f"Cannot use PostgreSQL: {cause}. Check --database and that the server runs.") from error

    async def start(self) -> None:
        self._listening = postgres_signals.Listener(
            self._options(self._listen_url), self._origin, asyncio.get_running_loop(), lambda each: self.listener(each)
        )
        self._listening.start()

    async def close(self) -> None:
        await asyncio.to_thread(self._listening.stop)
        await asyncio.to_thread(self._pool.shutdown)
        for connection in self._connections:
            connection.close()

    async def read(self, job: Job[T], *, slow: bool = False) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._pool, self._attempts, job, None)

    async def write(self, job: Job[T]) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._pool, self._attempts, job, loop)

    def _connection(self) -> Connection:
        connection: Connection | None = getattr(self._local, "connection", None)
        if connection is None or connection.closed:
            self._connections.discard(connection)
            connection = self._local.connection = self._connect()
            self._connections.add(connection)
        return connection

    def _attempts(self, job: Job[T], loop: asyncio.AbstractEventLoop | None) -> T:
        """Run a job until it has an outcome. A write names the `loop` that hears its signals."""
        realms: set[int] = set()
        reconnected = False
        for _ in range(ATTEMPTS):
            try:
                connection = self._connection()
            except psycopg.OperationalError as error:
                raise unavailable(_first_line(error)) from error
            tx = PostgresTransaction(connection, self.clock(), self.limits, writable=loop is not None)
            try:
                tx.lock(*realms)
                result = job(tx)
                if loop is not None:
                    self._commit(connection, tx)
                    loop.call_soon_threadsafe(self.listener, tx.signals())
                return result
            except (Relock, errors.DeadlockDetected):
                realms = tx.realms
            except errors.DiskFull as error:
                raise disk_full() from error
            except (psycopg.OperationalError, errors.ReadOnlySqlTransaction) as error:
                stale = connection.closed
                connection.close()
                if reconnected or not stale:
                    raise unavailable(_first_line(error)) from error
                reconnected = True
            finally:
                if not connection.closed and connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                    with suppress(psycopg.Error):
                        connection.rollback()
        raise unavailable("too many writers met")

    def _commit(self, connection: Connection, tx: PostgresTransaction) -> None:
        try:
            tx.commit(self._origin)
        except psycopg.OperationalError as error:
            if not connection.closed:
                raise
            raise Refused(
                "unavailable",
                "The hub lost its database while storing this, so it may or may not be stored. Try again soon.",
            ) from error


def _first_line(error: Exception) -> str:
    line = str(error).strip().partition("\n")[0].rstrip(".")
    return re.sub(r"://[^@\s]*@", "://…@", line)
