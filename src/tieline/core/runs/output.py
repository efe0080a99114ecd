"""A run's output. It is stored in pieces of whole lines, without tokens or anything that a terminal would obey."""

import re

from sqlalchemy import bindparam, delete, func, select

from tieline.contract.limits import DAY
from tieline.contract.text import for_terminal, plural
from tieline.core.gate import secrets_check
from tieline.store.query import Query, Row
from tieline.store.rows import RunLogRow, RunRow
from tieline.store.schema.runs import run_logs, run_output
from tieline.store.sql import one_of
from tieline.store.transaction import Transaction

HEAD_CHARS = 50_000
TAIL_CHARS = 450_000
"""Of a longer output, the start and the end are kept."""
KEPT_DAYS = 14
PRUNED_AT_ONCE = 20
"""Runs. SQLite may hold all that a job deletes in memory."""
_PIECE_CHARS = 8_000
_UNFINISHED_CHARS = 16_000
_COLOUR_OR_CURSOR = re.compile(r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]")
_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,30}PRIVATE KEY")


class Piece(Row):
    start: int
    text: str


_LOG = Query(RunLogRow, select(run_logs).where(run_logs.c.id == bindparam("run")))
_OF_RUN = run_output.c.run_id == bindparam("run")
_LAST_BEFORE = select(func.max(run_output.c.start)).where(_OF_RUN, run_output.c.start <= bindparam("at"))
_PIECES = Query(
    Piece,
    select(run_output.c.start, run_output.c.text)
    .where(_OF_RUN, run_output.c.start >= bindparam("first"), run_output.c.start < bindparam("until"))
    .order_by(run_output.c.start),
)
_NEXT = select(func.min(run_output.c.start)).where(_OF_RUN, run_output.c.start > bindparam("at"))
_DROP_MIDDLE = delete(run_output).where(
    _OF_RUN, run_output.c.start >= HEAD_CHARS, run_output.c.start < bindparam("before")
)
_OLD = select(run_logs.c.id).where(run_logs.c.changed_at < bindparam("before")).limit(bindparam("most"))
_DROP = delete(run_logs).where(one_of(run_logs.c.id, "ids"))


def topic(run_id: int) -> str:
    """Signalled when a run has more output, and when it ends."""
    return f"r{run_id}"


def cleaned(text: str) -> str:
    plain = _COLOUR_OR_CURSOR.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return for_terminal(secrets_check.removed(plain))


def log_of(tx: Transaction, run_id: int) -> RunLogRow | None:
    return tx.one(_LOG, run=run_id)


def add(tx: Transaction, run: RunRow, offset: int, text: str) -> None:
    log = log_of(tx, run.id)
    received, unfinished = (log.received, log.unfinished) if log else (0, "")
    if not (new := text[max(0, received - offset) :]):
        return
    if len(new) + len(unfinished) > _PIECE_CHARS:
        tx.expect_slow()
    if offset > received:
        new = ("\n" if unfinished else "") + _left_out(offset - received) + new
    whole = unfinished + new
    cut = _finished(whole) if run.lease_until else len(whole)
    _store(tx, log or _begin(tx, run.id), whole[:cut], received=offset + len(text), unfinished=whole[cut:])


def finish(tx: Transaction, run_id: int, answer: str = "") -> None:
    """The run has ended. If its runner sent no output as it came, its answer stands for that."""
    log = log_of(tx, run_id)
    if log and log.unfinished:
        _store(tx, log, log.unfinished, unfinished="")
    elif answer and not log:
        if len(answer) > _PIECE_CHARS:
            tx.expect_slow()
        _store(tx, _begin(tx, run_id), answer + "\n")
    tx.signal(topic(run_id))


def _begin(tx: Transaction, run_id: int) -> RunLogRow:
    tx.add(run_logs, id=run_id)
    return tx.get(_LOG, run=run_id)


def _finished(text: str) -> int:
    """How much of the text can be searched for tokens without what follows it."""
    end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
    edges = list(_KEY_EDGE.finditer(text, 0, end))
    if edges and edges[-1][1] == "BEGIN":
        end = edges[-1].start()
    if len(text) - end <= _UNFINISHED_CHARS:
        return end
    return text.rfind(" ", len(text) - _PIECE_CHARS, len(text) - _PIECE_CHARS // 2) + 1 or len(text) - _PIECE_CHARS


def _store(tx: Transaction, log: RunLogRow, text: str, **changes: object) -> None:
    text = cleaned(text)
    for at in range(0, len(text), _PIECE_CHARS):
        tx.add(run_output, run_id=log.id, start=log.length + at, text=text[at : at + _PIECE_CHARS])
    length = log.length + len(text)
    tx.update(run_logs, log.id, length=length, changed_at=tx.now, **changes)
    if length > HEAD_CHARS + TAIL_CHARS:
        tx.run(_DROP_MIDDLE, run=log.id, before=length - TAIL_CHARS)
    if text:
        tx.signal(topic(log.id))


def read(tx: Transaction, log: RunLogRow, after: int, most: int) -> tuple[str, int]:
    """About `most` characters from a position on, and the position to go on from."""
    first = tx.value(_LAST_BEFORE, run=log.id, at=after) or 0
    parts, at = [], after
    for piece in tx.all(_PIECES, run=log.id, first=first, until=min(after + most, log.length)):
        if piece.start > at:
            break
        parts.append(piece.text[at - piece.start :])
        at += len(parts[-1])
    if at == after < log.length:
        at = tx.value(_NEXT, run=log.id, at=after) or log.length
        return "\n" + _left_out(at - after), at
    return "".join(parts), at


def step_back(tx: Transaction, log: RunLogRow, position: int, most: int) -> int:
    """Where to read from for the `most` characters that are kept before a position."""
    last = tx.value(_LAST_BEFORE, run=log.id, at=position - 1) or 0
    kept_from = tx.value(_NEXT, run=log.id, at=HEAD_CHARS - 1) or 0
    if last < HEAD_CHARS:
        return max(0, min(position, last + _PIECE_CHARS) - most)
    return max(position - most, kept_from)


def _left_out(count: int) -> str:
    return f"[… {plural(count, 'character')} left out …]\n"


def prune(tx: Transaction) -> bool:
    """One batch. False if nothing was due."""
    days = min(KEPT_DAYS, tx.limits.history_days or KEPT_DAYS)
    if old := tx.column(_OLD, before=tx.now - days * DAY, most=PRUNED_AT_ONCE):
        tx.run(_DROP, ids=old)
    return bool(old)
