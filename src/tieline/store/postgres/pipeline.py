"""One connection in libpq's pipeline mode: statements queue up, and any number of them share one round trip."""

import itertools
import secrets
from collections.abc import Sequence
from typing import Any

from psycopg import OperationalError, abc, errors, pq
from psycopg.adapt import PyFormat, Transformer

from tieline.store.postgres.watchdog import Link

MOST_PREPARED = 300
FIRST_USES, MOST_USES = 1_000, 32_000
"""Statements are prepared afresh after so many runs, twice as many each time.

A plan that suited a small table reads all of it, and PostgreSQL would keep that plan until it next analyzes the table.
"""

# A pooler makes up the process id that it greets with. Behind one, what outlives a transaction would get lost.
# Keepalives end the transaction of a client that has vanished, even if it only reads or nobody waits for its locks.
_SET_UP_IF_DIRECT = """
SELECT set_config('tcp_keepalives_idle', '10', false), set_config('tcp_keepalives_interval', '2', false)
WHERE pg_backend_pid() = %s
"""

_SYNC, _FAILED, _OK = pq.ExecStatus.PIPELINE_SYNC, pq.ExecStatus.FATAL_ERROR, pq.ExecStatus.COMMAND_OK


class Request:
    """A statement with its values and, after its round trip, its answer."""

    __slots__ = ("_transformer", "formats", "once", "result", "text", "types", "values")
    result: pq.abc.PGresult

    def __init__(self, transformer: abc.Transformer, text: str, values: Sequence[Any]) -> None:
        self.text, self._transformer = text, transformer
        self.values = transformer.dump_sequence(values, [PyFormat.AUTO] * len(values))
        self.types, self.formats = transformer.types, transformer.formats
        self.once = False
        """It is not to be prepared."""

    @property
    def rowcount(self) -> int:
        return self.result.command_tuples or 0

    def fetchall(self) -> list[tuple[Any, ...]]:
        if not (count := self.result.ntuples):
            return []
        self._transformer.set_pgresult(self.result)
        rows = self._transformer.load_rows(0, count, tuple)
        self._transformer.set_pgresult(None)
        return rows


class Pipeline:
    """psycopg's own pipeline asks for an answer twice in each use, and forgets what it prepared at each rollback."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.started = False
        """The server has been sent some of a transaction that has not ended."""
        self._pgconn = link.connection.pgconn
        self._transformer = Transformer(link.connection)
        self._queue: list[Request] = []
        self._unanswered = False
        self._direct: bool | None = None
        self._prepares = False
        self._prepared: dict[tuple[str, object], bytes] = {}
        # No other connection uses these names, so a pooler that goes unnoticed cannot make one run another's statement.
        self._names = map(f"s{secrets.token_hex(8)}_{{}}".format, itertools.count())
        self._uses, self._allowed = 0, FIRST_USES

    def request(self, text: str, values: Sequence[Any] = ()) -> Request:
        return Request(self._transformer, text, values)

    def queue(self, text: str, values: Sequence[Any] = ()) -> Request:
        self._queue.append(request := self.request(text, values))
        return request

    def begin(self, how: str, *, prepares: bool) -> None:
        if self._direct is None:
            self._direct = bool(self.link.connection.execute(_SET_UP_IF_DIRECT, [self._pgconn.backend_pid]).fetchall())
            self._pgconn.enter_pipeline_mode()
        self._prepares = prepares and self._direct
        self.queue(how).once = True
        if self._uses > self._allowed or len(self._prepared) > MOST_PREPARED:
            self._prepared, self._uses, self._allowed = {}, 0, min(2 * self._allowed, MOST_USES)
            self.queue("DEALLOCATE ALL").once = True

    def exchange(self, also: Sequence[Request] = ()) -> None:
        """One round trip for all that is queued, and then `also`. The server skips whatever follows an error."""
        requests, self._queue = [*self._queue, *also], []
        try:
            if self._unanswered:
                self._unanswered = False
                self._results()
            self.started = True
            owed = [each for request in requests for each in self._send(request)]
            self._pgconn.pipeline_sync()
            results = self._results()
        except Exception:
            self._pgconn.finish()  # Which answers are still to come is no longer known.
            raise
        for (request, name), result in zip(owed, results, strict=True):
            request.result = result
            if name and result.status != _OK:
                self._prepared.pop((request.text, request.types), None)
        for result in results:
            if result.status == _FAILED:
                error = errors.error_from_result(result)
                if isinstance(error, errors.InvalidSqlStatementName):
                    self._direct = False
                raise error

    def commit(self) -> None:
        self.queue("COMMIT")
        self.exchange()
        self.started = False

    def roll_back(self) -> None:
        """Without waiting: the next round trip collects the answer."""
        self._queue = []
        if self.started and not self.link.connection.closed:
            try:
                self._pgconn.send_query_params(b"ROLLBACK", None)
                self._pgconn.pipeline_sync()
                self._unanswered = True
            except OperationalError:
                self._pgconn.finish()
        self.started = False

    def _send(self, request: Request) -> list[tuple[Request, bytes | None]]:
        """What each of the results will be: the request's answer, or that of preparing it under a name."""
        pgconn, key = self._pgconn, (request.text, request.types)
        if request.once or not self._prepares:
            pgconn.send_query_params(request.text.encode(), request.values, request.types, request.formats)
            return [(request, None)]
        self._uses += 1
        owed: list[tuple[Request, bytes | None]] = [(request, None)]
        if (name := self._prepared.get(key)) is None:
            name = self._prepared[key] = next(self._names).encode()
            pgconn.send_prepare(name, request.text.encode(), request.types)
            owed.insert(0, (request, name))
        pgconn.send_query_prepared(name, request.values, request.formats)
        return owed

    def _results(self) -> list[pq.abc.PGresult]:
        """`get_result` must not do the waiting: it may hold the GIL."""
        pgconn, results = self._pgconn, list[pq.abc.PGresult]()
        while True:
            self.link.wait(to_write=bool(pgconn.flush()))
            pgconn.consume_input()
            while pgconn.notifies():  # Behind a pooler, those meant for a listener can land here, and would pile up.
                pass
            while not pgconn.is_busy():
                if pgconn.status == pq.ConnStatus.BAD:
                    raise OperationalError("the connection broke")
                if (result := pgconn.get_result()) is None:
                    continue
                if result.status == _SYNC:
                    return results
                results.append(result)
