"""One run of a job on PostgreSQL. A statement whose answer the job does not need waits for the next round trip."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Table
from sqlalchemy.dialects.postgresql import psycopg as dialect
from sqlalchemy.ext.compiler import compiles

from tieline.contract.limits import Limits
from tieline.store import words
from tieline.store.clock import Clock
from tieline.store.postgres import locks
from tieline.store.postgres.pipeline import Pipeline, Request
from tieline.store.postgres.rehearsal import Memory, ReadAhead, Rows
from tieline.store.scopes import LockScope
from tieline.store.sql import Compiled, Compiler, Contains, LastId, LookedUp, Matches, OneOf
from tieline.store.transaction import Job, Transaction

_COMPILER = Compiler(dialect.dialect(paramstyle="numeric_dollar"))  # type: ignore[no-untyped-call]


@compiles(OneOf, "postgresql")
def _one_of(element: OneOf, compiler: Any, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in element.clauses)
    return f"{column} = ANY({values})"


@compiles(Matches, "postgresql")
def _matches(element: Matches, compiler: Any, **options: Any) -> str:
    _, text, terms = (compiler.process(each, **options) for each in element.clauses)
    return f"message_words({text}) @@ CAST({terms} AS tsquery)"


@compiles(Contains, "postgresql")
def _contains(element: Contains, compiler: Any, **options: Any) -> str:
    text, pattern = (compiler.process(each, **options) for each in element.clauses)
    return f"(({text}) ~ {pattern})"


@compiles(LookedUp, "postgresql")
def _looked_up(element: LookedUp, compiler: Any, **options: Any) -> str:
    column, value = (compiler.process(each, **options) for each in element.clauses)
    return f"{column} = ANY(ARRAY[{value}])"


@compiles(LastId, "postgresql")
def _last_id(element: LastId, compiler: Any, **options: Any) -> str:
    return f"currval(pg_get_serial_sequence('{compiler.process(element.clauses, **options)}', 'id'))"


class Relock(Exception):
    """A scope is taken that the job may not wait for. The job starts over with all its scopes, in order."""


class PostgresTransaction(Transaction):
    def __init__(
        self,
        pipeline: Pipeline,
        clock: Clock,
        limits: Limits,
        *,
        writable: bool,
        memory: Memory | None,
        joins: LockScope | None,
        look_ahead: Callable[["PostgresTransaction"], None],
    ) -> None:
        """Without a `memory` nothing is rehearsed. A job `joins` the transaction of others that have locked a scope.

        `look_ahead` is called before it waits for the answer to a write, which is most often its last round trip.
        """
        super().__init__(_COMPILER, clock.now(), clock.ahead, limits, writable)
        self._pipeline, self._reads = pipeline, ReadAhead(pipeline, memory or Memory())
        self._rehearses, self._joins, self._has_savepoint = memory is not None, joins is not None, False
        self._look_ahead = look_ahead
        if joins is not None:
            self.scopes.add(joins)

    def follow(self, before: "PostgresTransaction", job: Job[object]) -> None:
        """Send the reads that `job` is expected to make with the round trips of the job that runs before it."""
        self._reads.preview(self, job)
        before._reads.following = self._reads

    def rehearse(self, part: Job[object]) -> None:
        if self._rehearses:
            self._reads.rehearse(self, part)

    def _fetch(self, compiled: Compiled, values: dict[str, Any]) -> Rows:
        if not compiled.writes:
            return self._reads.read(compiled, values)
        return self._write_now(compiled, values).fetchall()

    def _write(self, compiled: Compiled, values: dict[str, Any]) -> int:
        return self._write_now(compiled, values).rowcount

    def _write_now(self, compiled: Compiled, values: dict[str, Any]) -> Request:
        request = self._queue(compiled, values)
        self._look_ahead(self)
        self._reads.exchange()
        return request

    def last_id(self, table: Table, /) -> int:
        self._look_ahead(self)
        return super().last_id(table)

    def _write_soon(self, compiled: Compiled, values: dict[str, Any]) -> None:
        self._queue(compiled, values)

    def _queue(self, compiled: Compiled, values: dict[str, Any]) -> Request:
        if self._joins and not self._has_savepoint:
            self._has_savepoint = True
            self._pipeline.queue("SAVEPOINT job")
        self._reads.outdate(compiled, values)
        return self._pipeline.queue(compiled.text, compiled.in_order(values))

    def undo(self) -> None:
        """Take back what a job has written in a transaction that it joined."""
        self._reads.outdate_all()
        if self._has_savepoint:
            self._pipeline.queue("ROLLBACK TO job")

    def _ask(self, text: str, *values: Any) -> Any:
        request = self._pipeline.queue(text, values)
        self._reads.exchange()
        return request.fetchall()[0][0]

    def search_terms(self, terms: list[str]) -> str:
        return " & ".join(f"'{term}':*" for term in terms)

    def search_word(self, word: str) -> str:
        return words.pattern(word)

    def server_time(self) -> float:
        return float(self._ask("SELECT extract(epoch FROM clock_timestamp())"))

    def lock(self, *scopes: LockScope) -> None:
        for scope in sorted(set(scopes) - self.scopes):
            # The jobs that came before may hold any scope, and must not wait with this one.
            may_wait = not self._joins and (not self.scopes or scope > max(self.scopes))
            self.scopes.add(scope)
            if not self.writable:
                continue
            self._reads.outdate_all()
            if may_wait:
                self._pipeline.queue(locks.LOCK, [scope])
            elif not self._ask(locks.TRY_LOCK, scope):
                self.scopes.update(scopes)
                raise Relock
