"""Reading ahead: a job is rehearsed without the database, and the reads that it makes there share one round trip.

A rehearsal only guesses which reads will come. The real run takes an answer only for the very same statement and
values, and only if it has since written nothing that could change it and taken no lock. So a wrong guess costs
time, and changes no result.

In a group, a job's reads also travel with the writes of the job before it, after them and under the same lock. Whatever
that job goes on to write, lock or take back outdates them in the same way.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Table

from tieline.store.postgres import overlap
from tieline.store.postgres.pipeline import Pipeline, Request
from tieline.store.sql import Compiled
from tieline.store.transaction import Job, Transaction

Rows = list[tuple[Any, ...]]

MOST_REMEMBERED = 10_000
MOST_ASKED = 4
"""A read that the job has still not made after this many answers was most likely guessed wrong."""
_PASSES = 6
_MOST_STATEMENTS = 10_000
"""In one pass. It ends a loop that made-up answers would keep going."""


class Memory:
    """What each steady query last found on this replica. Only rehearsals see it."""

    def __init__(self) -> None:
        self._found: dict[Hashable, Rows] = {}

    def recall(self, compiled: Compiled, values: dict[str, Any]) -> Rows | None:
        return self._found.get(_key(compiled, values | {"now": 0}))

    def keep(self, compiled: Compiled, values: dict[str, Any], rows: Rows) -> None:
        if len(self._found) > MOST_REMEMBERED:
            self._found.clear()
        if rows:  # What is missing is most likely about to be made.
            self._found[_key(compiled, values | {"now": 0})] = rows


@dataclass(slots=True)
class _Expected:
    request: Request
    compiled: Compiled
    values: dict[str, Any]
    answered: bool = False
    asked: int = 0


class _Unknown(Exception):
    """The rehearsal needs the answer of a steady query to go on."""


class _Slow(Exception):
    """What follows is too much to do twice."""


class _Previewed(Exception):
    """A job has said what it is about to do, or has started without saying."""


class _WrongTransaction(RuntimeError):
    """It would write twice, and an error from the database would pass for a wrong guess."""


class ReadAhead:
    """The reads that one run of a job is expected to make."""

    def __init__(self, pipeline: Pipeline, memory: Memory) -> None:
        self._pipeline, self._memory = pipeline, memory
        self._expected: dict[Hashable, _Expected] = {}
        self._rehearsing = self._previewed = False
        self.following: ReadAhead | None = None
        """That of the next job in the group, once it has been previewed."""

    def preview(self, real: Transaction, job: Job[object]) -> None:
        """Before a job's turn, do the rehearsal that it starts with, if that needs nothing from the database."""
        preview = _Preview(real, self)
        with suppress(Exception):
            job(preview)
        if part := preview.part:
            self._previewed = self._try(real, part)

    def rehearse(self, real: Transaction, part: Job[object]) -> None:
        if self._previewed:
            self._previewed = False
            for each in self._expected.values():
                each.asked = 0  # Those round trips were another job's, and say nothing about the guess.
            return
        for _ in range(_PASSES):
            if self._try(real, part):
                return
            self.exchange()

    def _try(self, real: Transaction, part: Job[object]) -> bool:
        """One pass. False if it needs answers to get further."""
        self._rehearsing = True
        try:
            part(_Rehearsal(real, self))
        except _Unknown:
            return False
        except _WrongTransaction:
            raise
        except Exception:  # Made-up answers lead to all kinds. One that is real comes again in the real run.
            pass
        finally:
            self._rehearsing = False
        return True

    def guess(self, compiled: Compiled, values: dict[str, Any]) -> Rows:
        """Expect a read, and say what it may find."""
        key = _key(compiled, values)
        if (expected := self._expected.get(key)) is None:
            request = self._pipeline.request(compiled.text, compiled.in_order(values))
            expected = self._expected[key] = _Expected(request, compiled, values)
        if expected.answered:
            return expected.request.fetchall()
        if not compiled.steady:
            return []
        if (rows := self._memory.recall(compiled, values)) is None:
            raise _Unknown
        return rows

    def read(self, compiled: Compiled, values: dict[str, Any]) -> Rows:
        self._check_real()
        expected = self._expected.pop(_key(compiled, values), None) if self._expected else None
        if expected and expected.answered:
            rows = expected.request.fetchall()
        else:
            request = self._pipeline.queue(compiled.text, compiled.in_order(values))
            self.exchange()
            rows = request.fetchall()
        if compiled.steady:
            self._memory.keep(compiled, values, rows)
        return rows

    def exchange(self) -> None:
        """A round trip. The expected reads go last, so they see all that the job has done so far."""
        due = self._due() + (self.following._due() if self.following else [])
        self._pipeline.exchange([each.request for each in due])
        for each in due:
            each.answered, each.asked = True, each.asked + 1

    def _due(self) -> list[_Expected]:
        return [each for each in self._expected.values() if not each.answered and each.asked < MOST_ASKED]

    def outdate(self, write: Compiled, values: dict[str, Any]) -> None:
        """Drop the answers that a write may change."""
        self._check_real()
        for each in self._expected.values():
            if each.answered and overlap.may_change(write, values, each.compiled, each.values):
                each.answered = False
        if self.following:
            self.following.outdate(write, values)

    def outdate_all(self) -> None:
        self._check_real()
        for each in self._expected.values():
            each.answered = False
        if self.following:
            self.following.outdate_all()

    def _check_real(self) -> None:
        if self._rehearsing:
            raise _WrongTransaction("A rehearsal must use the transaction that it is given, and not the real one.")


class _Rehearsal(Transaction):
    """It writes and locks nothing. Its reads find nothing, unless their answer is known or remembered."""

    def __init__(self, real: Transaction, ahead: ReadAhead) -> None:
        super().__init__(real._compile, real.now, real._ahead, real.limits, real.writable)
        self.scopes = set(real.scopes)
        self._real, self._reads, self._statements = real, ahead, 0

    def _fetch(self, compiled: Compiled, values: dict[str, Any]) -> Sequence[Sequence[Any]]:
        self._count()
        return [(0,)] if compiled.writes else self._reads.guess(compiled, values)

    def _write(self, compiled: Compiled, values: dict[str, Any]) -> int:
        self._count()
        return 0

    def _count(self) -> None:
        self._statements += 1
        if self._statements > _MOST_STATEMENTS:
            raise _Slow

    def need_write(self) -> None:
        return

    def last_id(self, table: Table, /) -> int:
        return 0

    def expect_slow(self) -> None:
        raise _Slow

    def search_terms(self, terms: list[str]) -> str:
        return self._real.search_terms(terms)

    def search_word(self, word: str) -> str:
        return self._real.search_word(word)


class _Preview(_Rehearsal):
    """It stops a job at its first rehearsal or statement."""

    part: Job[object] | None = None

    def rehearse(self, part: Job[object]) -> None:
        self.part = part
        raise _Previewed

    def _count(self) -> None:
        raise _Previewed


def _key(compiled: Compiled, values: dict[str, Any]) -> Hashable:
    return compiled.text, *(tuple(each) if isinstance(each, list) else each for each in compiled.in_order(values))
