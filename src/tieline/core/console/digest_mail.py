"""The digest's lines on mail and requests: one for each recipient's copy, the newest first."""

from sqlalchemy import Select, bindparam, func, select, union_all

from tieline.contract.digest import Line, Section
from tieline.contract.mail import Status
from tieline.contract.text import duration, one_line
from tieline.core.console import sight
from tieline.core.console.sight import Sight, is_filed
from tieline.store.query import Query, Row
from tieline.store.rows import AgentRow, DeliveryState, Owed
from tieline.store.schema.mail import deliveries, messages
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

TITLE_CHARS = 160
REASON_CHARS = 300


class _Found(Row):
    id: int
    total: int


class _Copy(Row):
    id: int
    message_id: int
    sender_id: int
    agent_id: int
    outsider: bool
    state: DeliveryState
    owed: Owed
    status: Status | None
    created_at: float
    changed_at: float
    thread_id: int | None
    start: str


class _Reason(Row):
    reply_to: int
    sender_id: int
    start: str


def _newest(*selects: Select[tuple[int]]) -> Query[_Found]:
    found = union_all(*selects).cte("found").c.id
    counted = select(found, select(func.count(found)).correlate(None).scalar_subquery().label("total"))
    return Query(_Found, counted.order_by(unindexed(found).desc()).limit(bindparam("most")))


_ID = deliveries.c.id
_NOT_FOR_ME = unindexed(deliveries.c.agent_id) != bindparam("me")
_IN_TIME = func.coalesce(deliveries.c.status, "") != "timeout"
_COMPLETED = (deliveries.c.status == "completed", deliveries.c.changed_at >= bindparam("since"))
_SECTIONS = {
    "finished": _newest(select(_ID).where(*_COMPLETED, sight.IN_SIGHT)),
    "failed": _newest(*(each.where(~one_of(_ID, "told")) for each in sight.copies("failed", _ID))),
    "overdue": _newest(*sight.copies("timed_out", _ID)),
    "open": _newest(*(each.where(_NOT_FOR_ME, _IN_TIME) for each in sight.copies("open", _ID))),
}
_COPIES = Query(
    _Copy,
    select(
        *(deliveries.c[name] for name in _Copy._fields[:-2]),
        messages.c.thread_id,
        func.coalesce(messages.c.title, func.substr(messages.c.body, 1, 2 * TITLE_CHARS)).label("start"),
    )
    .join(messages)
    .where(one_of(_ID, "ids")),
)
_REASONS = Query(
    _Reason,
    select(messages.c.reply_to, messages.c.sender_id, func.substr(messages.c.body, 1, 2 * REASON_CHARS).label("start"))
    .where(messages.c.status == "error", messages.c.created_at >= bindparam("since"))
    .where(one_of(messages.c.reply_to, "ids"), is_filed(messages.c.id))
    .order_by(unindexed(messages.c.id)),
)


def of_mail(tx: Transaction, seen: Sight, since: float, most: int, told: list[int]) -> dict[str, Section]:
    """`told` are the copies whose failure a run's line tells of."""
    values = seen.values | {"since": since, "most": most, "me": seen.caller.agent.id, "told": told}
    found = {name: tx.all(query, **values) for name, query in _SECTIONS.items()}
    wanted = [each.id for rows in found.values() for each in rows]
    if not wanted:
        return {}
    copies = {each.id: each for each in tx.all(_COPIES, ids=wanted)}
    known = seen.with_others(tx, {who for each in copies.values() for who in (each.sender_id, each.agent_id)})
    failed = [copies[each.id].message_id for each in found["failed"] if each.id in copies]
    why = {row[:2]: row.start for row in tx.all(_REASONS, **values, ids=failed)} if failed else {}

    def lined(name: str, copy: _Copy) -> Line:
        line = _line(tx, seen, name, copy, known)
        if name == "failed":
            line.reason = one_line(why.get((copy.message_id, copy.agent_id)) or _unsaid(copy), REASON_CHARS)
        return line

    return {
        name: Section(rows[0].total, [lined(name, copies[each.id]) for each in rows if each.id in copies])
        for name, rows in found.items()
        if rows
    }


def _line(tx: Transaction, seen: Sight, section: str, copy: _Copy, known: dict[int | None, AgentRow]) -> Line:
    parties = known[copy.sender_id], known[copy.agent_id]
    project = seen.project_of(*reversed(parties))
    who = " to ".join(seen.name(each, project, outsider=copy.outsider) for each in parties)
    ended = {"finished": "answered", "failed": "failed"}.get(section)
    age = duration(tx.now - (copy.changed_at if ended else copy.created_at))
    thread_id = f"t{copy.thread_id}" if copy.thread_id else None
    title = one_line(copy.start, TITLE_CHARS)
    return Line("message", f"m{copy.message_id}", project, title, who, ended or _standing(copy), age, None, thread_id)


def _unsaid(copy: _Copy) -> str:
    """Why a copy failed that no reply explains."""
    if copy.outsider and copy.state in ("expired", "rejected"):
        return "It expired at the Gate, unapproved." if copy.state == "expired" else "It was not accepted at the Gate."
    return "It was closed with no answer." if copy.owed == "resolved" else "No reason is in sight."


def _standing(copy: _Copy) -> str:
    if copy.state != "seen":
        return "held at a Gate" if copy.state == "held" else "unseen"
    waits = {"clarification": "asked back", "needs_human": "needs a decision"}.get(copy.status or "")
    return waits or ("deferred" if copy.owed == "deferred" else "seen, not answered")
