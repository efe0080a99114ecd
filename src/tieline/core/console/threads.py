"""The list of threads: who is in each, in which projects, and how it stands."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import get_args

from sqlalchemy import ColumnElement, bindparam, case, func, select, union_all

from tieline.contract.text import duration
from tieline.core.console import sight
from tieline.core.console.sight import Sight, State, is_filed
from tieline.store.query import AnySelect, Query, Row
from tieline.store.schema.mail import archive, deliveries, messages, threads
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

THREADS = 30
LOOK_BACK = 5_000
"""How many of a scope's messages one page of all threads is drawn from."""


class _Last(Row):
    id: int
    thread_id: int
    created_at: float
    start: str
    title: str
    resolved_at: float | None


class _Pair(Row):
    thread_id: int
    sender_id: int
    agent_id: int
    outsider: bool
    open: int
    timed_out: int
    failed: int


_IN_SCOPE = (archive.c.realm == bindparam("scope"), archive.c.message_id < bindparam("before"))
_FLOOR = select(archive.c.message_id).where(*_IN_SCOPE).order_by(archive.c.message_id.desc()).limit(1).offset(LOOK_BACK)
_other = messages.alias("other")
_OF_SAME_THREAD = (_other.c.thread_id == messages.c.thread_id, is_filed(_other.c.id))
_OPENING = select(func.substr(_other.c.body, 1, 60)).where(*_OF_SAME_THREAD).order_by(_other.c.id).limit(1)
_LAST = select(
    messages.c.id,
    messages.c.thread_id,
    messages.c.created_at,
    func.substr(messages.c.body, 1, 160).label("start"),
    func.coalesce(threads.c.slug, _OPENING.scalar_subquery()).label("title"),
    threads.c.resolved_at,
)
_ITS_THREAD = threads.c.id == unindexed(messages.c.thread_id)
_RECENT = Query(
    _Last,
    _LAST.select_from(archive.join(messages).join(threads, _ITS_THREAD))
    .where(*_IN_SCOPE, archive.c.message_id > bindparam("floor"))
    .where(~select(_other.c.id).where(*_OF_SAME_THREAD, _other.c.id > messages.c.id).exists())
    .order_by(archive.c.message_id.desc())
    .limit(bindparam("most")),
)
_BY_IDS = Query(_Last, _LAST.join_from(messages, threads, _ITS_THREAD).where(one_of(messages.c.id, "ids")))


def _last_in_state(state: State) -> AnySelect:
    """The last message of each thread that has a copy in this state."""
    its_thread = select(messages.c.thread_id).where(messages.c.id == deliveries.c.message_id).scalar_subquery()
    copies = union_all(*sight.copies(state, its_thread.label("id"))).subquery()
    found = select(copies.c.id).distinct().subquery()
    last = select(_other.c.id).where(_other.c.thread_id == found.c.id, is_filed(_other.c.id))
    lasts = select(last.order_by(_other.c.id.desc()).limit(1).scalar_subquery().label("id")).select_from(found)
    # Without an offset, either database looks it up anew for each use of the column.
    number = lasts.offset(0).subquery().c.id
    return select(number).where(number < bindparam("before")).order_by(number.desc()).limit(bindparam("most"))


def _any(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.max(case((condition, 1), else_=0))


_IN_STATE = {state: _last_in_state(state) for state in get_args(State)}
_PAIR = (messages.c.thread_id, deliveries.c.sender_id, deliveries.c.agent_id, deliveries.c.outsider)
_PAIRS = Query(
    _Pair,
    select(
        *_PAIR,
        _any(sight.OPEN).label("open"),
        _any(sight.TIMED_OUT).label("timed_out"),
        _any(sight.FAILED).label("failed"),
    )
    .join_from(messages, deliveries, deliveries.c.message_id == unindexed(messages.c.id))
    .where(one_of(messages.c.thread_id, "threads"), unindexed(deliveries.c.sender_id) > 0, sight.IN_SIGHT)
    .group_by(*_PAIR)
    .order_by(func.min(deliveries.c.id)),
)


@dataclass
class Thread:
    id: str
    title: str
    last_words: str
    age: str
    agents: list[str] = field(default_factory=list)
    project: str | None = None
    states: list[str] = field(default_factory=list)
    """Any of `failed` and either `timed_out` or `open`; otherwise `resolved` or `closed`."""


@dataclass
class Threads:
    threads: list[Thread]
    older: int | None


def recent(tx: Transaction, seen: Sight, before: int, state: State | None = None) -> Threads:
    """Threads by their last message, newest first."""
    values, floor = seen.values | {"before": before, "most": THREADS + 1}, 0
    if state:
        found = tx.all(_BY_IDS, **values, ids=tx.column(_IN_STATE[state], **values))
    else:
        floor = max(tx.value(_FLOOR, scope=scope, before=before) or 0 for scope in seen.scopes)
        found = [row for scope in seen.scopes for row in tx.all(_RECENT, scope=scope, floor=floor, **values)]
    rows = sorted(set(found), key=lambda row: -row.id)
    older = rows[THREADS - 1].id if len(rows) > THREADS else floor + 1 if floor else None
    return Threads(_described(tx, seen, rows[:THREADS]), older)


def _described(tx: Transaction, seen: Sight, rows: list[_Last]) -> list[Thread]:
    pairs = tx.all(_PAIRS, **seen.values, threads=[row.thread_id for row in rows]) if rows else []
    known = seen.with_others(tx, {each for pair in pairs for each in (pair.sender_id, pair.agent_id)})
    by_thread = defaultdict(list)
    for pair in pairs:
        by_thread[pair.thread_id].append(pair)
    shown = []
    for row in rows:
        its = by_thread[row.thread_id]
        parties = [(known[each], pair.outsider) for pair in its for each in (pair.sender_id, pair.agent_id)]
        project = seen.project_of(*(agent for agent, _ in parties))
        names = dict.fromkeys(seen.name(agent, project, outsider=outsider) for agent, outsider in parties)
        states = ["failed"] * any(each.failed for each in its)
        if any(each.open for each in its):
            states.append("timed_out" if any(each.timed_out for each in its) else "open")
        states = states or ["resolved" if row.resolved_at else "closed"]
        age = duration(tx.now - row.created_at)
        shown.append(Thread(f"t{row.thread_id}", row.title, row.start, age, list(names), project, states))
    return shown
