"""SQLite: one writer that commits waiting jobs as a group, and readers that it never blocks.

Jobs run on the event loop, and only the commit, which waits for the disk, runs in a thread. A job in a thread would
hand the interpreter's lock back and forth with the loop at every statement, so only a slow one goes there.
"""

import asyncio
import json
import shutil
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, NullPool, create_engine, event
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.compiler import compiles

from tieline import disk
from tieline.contract.limits import Limits
from tieline.contract.refusals import Refused
from tieline.store import migrate, words
from tieline.store.clock import Clock
from tieline.store.database import CannotOpen, Database, disk_full, in_doubt, unavailable
from tieline.store.scopes import LockScope
from tieline.store.sql import Compiled, Compiler, Contains, LastId, LookedUp, Matches, OneOf
from tieline.store.sqlite_files import OpenFiles
from tieline.store.transaction import Job, Transaction

T = TypeVar("T")
Waiting = tuple[Job[Any], asyncio.Future[Any]]

GROUP = 64
TURN_SECONDS = 0.005
"""After this long a group lets the loop run between its jobs."""

STATEMENTS_ON_LOOP = 300
"""A job that runs more is going through many rows, and starts over in a thread."""

BUSY_MILLISECONDS = 1_000
OLDEST = (3, 35)  # RETURNING
_COMPILER = Compiler(sqlite.dialect(paramstyle="qmark"))
_OUTAGES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_NOTADB,
}
_NO_ROOM_BYTES = 1024 * 1024


sqlite3.register_adapter(list, json.dumps)  # For `OneOf`.


@compiles(OneOf, "sqlite")
def _one_of(element: OneOf, compiler: Any, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(Matches, "sqlite")
def _matches(element: Matches, compiler: Any, **options: Any) -> str:
    message_id, _, terms = (compiler.process(each, **options) for each in element.clauses)
    return f"{message_id} IN (SELECT rowid FROM message_search WHERE message_search MATCH {terms})"


@compiles(Contains, "sqlite")
def _contains(element: Contains, compiler: Any, **options: Any) -> str:
    return f"contains({compiler.process(element.clauses, **options)})"


@compiles(LookedUp, "sqlite")
def _looked_up(element: LookedUp, compiler: Any, **options: Any) -> str:
    column, value = (compiler.process(each, **options) for each in element.clauses)
    return f"{column} = {value}"


@compiles(LastId, "sqlite")
def _last_id(element: LastId, compiler: Any, **options: Any) -> str:
    return f"(SELECT max(id) FROM {compiler.process(element.clauses, **options)})"


class _Slow(Exception):
    """A job on the event loop has turned out to be slow."""


class SqliteTransaction(Transaction):
    def __init__(
        self, connection: sqlite3.Connection, clock: Clock, limits: Limits, *, writable: bool, on_loop: bool
    ) -> None:
        super().__init__(_COMPILER, clock.now(), clock.ahead, limits, writable)
        self._connection = connection
        self._on_loop, self._statements = on_loop, 0

    def expect_slow(self) -> None:
        if self._on_loop:
            raise _Slow

    def _fetch(self, compiled: Compiled, values: dict[str, Any]) -> list[Any]:
        return self._execute(compiled, values).fetchall()

    def _write(self, compiled: Compiled, values: dict[str, Any]) -> int:
        return self._execute(compiled, values).rowcount

    def _execute(self, compiled: Compiled, values: dict[str, Any]) -> sqlite3.Cursor:
        self._statements += 1
        if self._statements > STATEMENTS_ON_LOOP:
            self.expect_slow()
        # By position, since the driver would look each name up in a list of them all.
        return self._connection.execute(compiled.text, compiled.in_order(values))

    def search_terms(self, terms: list[str]) -> str:
        return " ".join(f'"{term}"*' for term in terms)

    def search_word(self, word: str) -> str:
        return words.folded(word)


class Sqlite(Database):
    name = "SQLite"

    def __init__(self, path: str, limits: Limits, clock: Clock) -> None:
        super().__init__(limits, clock)
        if path in ("", ":memory:"):
            raise CannotOpen("SQLite needs a file, so that accepted messages are on disk. Use sqlite:///FILE.")
        self.path = Path(path).expanduser().resolve()
        self._only_hub = FileLock(f"{self.path}.lock", thread_local=False)
        self._waiting: deque[Waiting] = deque()
        self._flushing: asyncio.Task[None] | None = None
        self._committer = ThreadPoolExecutor(1, "sqlite-commit")
        self._slow_readers = ThreadPoolExecutor(2, "sqlite-read")
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        self._files: OpenFiles | None = None
        self._lost: str | None = None

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path,
            timeout=BUSY_MILLISECONDS / 1000,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=512,
        )
        # fullfsync: on macOS a plain fsync does not reach the disk.
        for setting in ("synchronous=FULL", "fullfsync=ON", "foreign_keys=ON", "journal_size_limit=67108864"):
            connection.execute(f"PRAGMA {setting}")
        connection.create_function("contains", 2, lambda text, word: bool(text) and word in words.folded(text))
        return connection

    def engine(self) -> Engine:
        return self._engine("BEGIN")

    def _engine(self, *begin: str) -> Engine:
        engine = create_engine("sqlite://", creator=self._connect, poolclass=NullPool, hide_parameters=True)
        event.listen(engine, "begin", lambda connection: [connection.exec_driver_sql(each).close() for each in begin])
        return engine

    def prepare(self) -> None:
        with self.exclusive() as connection:
            migrate.upgrade(connection, before=self._copy)
            self._only_hub.acquire()  # It counts, so this keeps it until `close`.

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        if sqlite3.sqlite_version_info < OLDEST:
            raise CannotOpen(f"This Python has SQLite {sqlite3.sqlite_version}. Use one with SQLite 3.35 or newer.")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._only_hub.acquire(timeout=0):
                self.path.touch(mode=0o600)
                with closing(self._connect()) as first:
                    if first.execute("PRAGMA journal_mode=WAL").fetchone()[0] != "wal":
                        raise CannotOpen(f"SQLite cannot keep a write-ahead log at {self.path}. Use a local disk.")
                # A migration alters a table by replacing it, and dropping the old one must not cascade.
                with self._engine("PRAGMA foreign_keys=OFF", "BEGIN IMMEDIATE").begin() as connection:
                    yield connection
                    changed = connection.exec_driver_sql("SELECT total_changes()").scalar()
                    if changed and (orphan := connection.exec_driver_sql("PRAGMA foreign_key_check").first()):
                        raise CannotOpen(f"Rows of {orphan[0]} would lack their {orphan[2]}, so nothing was changed.")
        except Timeout:
            raise CannotOpen(
                f"Another hub is using {self.path}. Stop it, or use PostgreSQL to run several replicas."
            ) from None
        except (OSError, sqlite3.Error, DBAPIError) as error:
            cause = getattr(error, "orig", error)
            advice = "Free some space" if self._is_full(cause) else "Check the path, or restore a backup"
            raise CannotOpen(f"Cannot use {self.path}: {cause}. {advice}.") from error

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        if self._lost:  # In a backup's thread, which must not look for itself.
            self._require_in_place()
        with self.engine().begin() as connection:
            yield connection

    def _copy(self, revision: str) -> None:
        copy, partial = Path(f"{self.path}.before-{revision}"), Path(f"{self.path}.copying")
        partial.unlink(missing_ok=True)
        try:
            partial.touch(mode=0o600)
            with closing(self._connect()) as source, closing(sqlite3.connect(partial)) as target:
                source.backup(target)
            disk.replace(partial, copy)
        finally:
            partial.unlink(missing_ok=True)

    async def start(self) -> None:
        self._writer = self._connect()
        self._writer.execute("PRAGMA cache_size=-16000")
        self._writer.execute("PRAGMA busy_timeout=0")
        # A savepoint keeps a copy of each page that its job changes. Past 64 KiB those would go to a temporary file.
        self._writer.execute("PRAGMA temp_store=MEMORY")
        self._connections.append(self._writer)
        self._files = OpenFiles(self.path, self._writer)

    def lost(self) -> str | None:
        if self._files and not self._lost:
            self._lost = self._files.problem()
        return self._lost

    def _require_in_place(self) -> None:
        if self.lost():
            raise Refused(
                "unavailable",
                "The hub's database file was deleted or replaced, so it is stopping and cannot say what is kept. Try "
                "again: a local hub starts anew.",
            )

    async def close(self) -> None:
        if self._flushing:
            await self._flushing
        self._committer.shutdown()
        self._slow_readers.shutdown()
        files = self._files
        if files and self.lost():
            files.detach_log()
            if files.overwritten:
                return  # Closing would write the old log into the new file.
        self._files = None
        for connection in self._connections:
            connection.close()
        if files:
            files.close()
        self._only_hub.release()

    async def _read(self, job: Job[T], slow: bool) -> T:
        # Looking costs four system calls. Each commit does, and so does the hub twice a second. But a read that may
        # open a connection has to, since that would make a new file, or give another the old write-ahead log.
        if self._lost or slow or not hasattr(self._local, "connection"):
            self._require_in_place()
        if not slow:
            try:
                return self._read_here(job, on_loop=True)
            except _Slow:
                self._require_in_place()
        return await asyncio.get_running_loop().run_in_executor(self._slow_readers, self._read_here, job)

    def _read_here(self, job: Job[T], on_loop: bool = False) -> T:
        try:
            connection = getattr(self._local, "connection", None)
            if connection is None:
                connection = self._local.connection = self._connect()
                self._connections.append(connection)
            connection.execute("BEGIN")
            try:
                return job(SqliteTransaction(connection, self.clock, self.limits, writable=False, on_loop=on_loop))
            finally:
                connection.rollback()
        except sqlite3.Error as error:
            raise self._classified(error) from error

    async def _write(self, job: Job[T], scope: LockScope | None) -> T:
        loop = asyncio.get_running_loop()
        done: asyncio.Future[T] = loop.create_future()
        self._waiting.append((job, done))
        if self._flushing is None:
            self._flushing = loop.create_task(self._flush())
        return await done

    async def _flush(self) -> None:
        try:
            while self._waiting:
                await self._commit(self._next_group())
        finally:
            self._flushing = None

    def _next_group(self) -> list[Waiting]:
        group = [self._waiting.popleft() for _ in range(min(GROUP, len(self._waiting)))]
        return [waiting for waiting in group if not waiting[1].cancelled()]

    async def _commit(self, group: list[Waiting]) -> None:
        writer, topics = self._writer, set[str]()
        try:
            self._require_in_place()
            changes = writer.total_changes
            await self._begin()
            outcomes = await self._attempt_all(group, topics)
            if topics and self.before_commit(topics):
                # A waiter's offer joins the commit of the message that it offers, so it waits for one sync, not two.
                await asyncio.sleep(0)
                joining = self._next_group()
                group = joining + group
                outcomes = await self._attempt_all(joining, topics) + outcomes
            if writer.total_changes == changes:
                writer.commit()
            else:
                if self._files:
                    self._files.renew_stamp()
                await asyncio.get_running_loop().run_in_executor(self._committer, writer.commit)
                # Only a look after the commit shows that it went into the file at the path.
                self._require_in_place()
        except Exception as error:
            topics.clear()
            with suppress(sqlite3.Error):
                writer.rollback()
            outcomes = [(None, self._classified(error)) for _ in group]
        for (_, done), (result, failure) in zip(group, outcomes, strict=True):
            if done.cancelled():
                continue
            if failure is None:
                done.set_result(result)
            else:
                done.set_exception(failure)
        self.listener(topics)

    async def _begin(self) -> None:
        """If another process has the write lock, the wait for it is in a thread."""
        try:
            self._writer.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            await asyncio.get_running_loop().run_in_executor(self._committer, self._wait_to_begin)

    def _wait_to_begin(self) -> None:
        self._writer.execute(f"PRAGMA busy_timeout={BUSY_MILLISECONDS}")
        try:
            self._writer.execute("BEGIN IMMEDIATE")
        finally:
            self._writer.execute("PRAGMA busy_timeout=0")

    async def _attempt_all(self, group: list[Waiting], topics: set[str]) -> list[tuple[Any, Exception | None]]:
        outcomes, since = [], time.perf_counter()
        for job, done in group:
            if time.perf_counter() - since > TURN_SECONDS:
                await asyncio.sleep(0)
                since = time.perf_counter()
            outcome = (None, None) if done.cancelled() else self._attempt(job, topics, on_loop=True)
            if isinstance(outcome[1], _Slow):
                outcome = await asyncio.get_running_loop().run_in_executor(self._committer, self._attempt, job, topics)
            outcomes.append(outcome)
        return outcomes

    def _attempt(self, job: Job[Any], topics: set[str], on_loop: bool = False) -> tuple[Any, Exception | None]:
        tx = SqliteTransaction(self._writer, self.clock, self.limits, writable=True, on_loop=on_loop)
        self._writer.execute("SAVEPOINT job")
        try:
            result = job(tx)
        except Exception as error:
            if not self._writer.in_transaction:
                raise  # SQLite has rolled back the whole group, as it may on a full disk.
            self._writer.execute("ROLLBACK TO job")
            self._writer.execute("RELEASE job")
            return None, self._classified(error)
        self._writer.execute("RELEASE job")
        topics |= tx.signals()
        return result, None

    def _classified(self, error: Exception) -> Exception:
        code = getattr(error, "sqlite_errorcode", 0)
        if code == sqlite3.SQLITE_IOERR_FSYNC:  # The commit is in the log, where a recovery may find it.
            return self._complain(in_doubt(), str(error))
        if self._is_full(error):
            return self._complain(disk_full(), str(error))
        return self._complain(unavailable(str(error)), str(error)) if code & 0xFF in _OUTAGES else error

    def _is_full(self, error: object) -> bool:
        """Only a plain write reports a full disk as such. Making a file, or growing the log's index, just fails."""
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            with suppress(OSError):
                return shutil.disk_usage(self.path.parent).free < _NO_ROOM_BYTES
        return code == sqlite3.SQLITE_FULL
