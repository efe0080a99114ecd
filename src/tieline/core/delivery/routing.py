"""Which session a message to a name goes to, and where mail goes when its session comes or goes."""

from sqlalchemy import and_, bindparam, or_, select, update

from tieline.core import directory, presence
from tieline.store.query import Query, Row
from tieline.store.rows import SessionRow
from tieline.store.schema.accounts import sessions
from tieline.store.schema.board import items
from tieline.store.schema.mail import deliveries, messages, thread_members
from tieline.store.transaction import Transaction

WAKING_KINDS = ("mail", "request", "reply")
"""These wake unless a Gate forbids it. A note or a notice wakes only if its letter asks to."""
OWING = ("open", "deferred")

OUTLIVES_ITS_SESSION = or_(deliveries.c.wakes, deliveries.c.kind.in_(WAKING_KINDS))
"""Its agent gets it if the session that it was for has ended. That includes mail which a Gate keeps from waking."""
ONLY_FOR_ITS_SESSION = and_(deliveries.c.pinned, ~OUTLIVES_ITS_SESSION)
"""A note or a notice that no other session is ever given."""
ITS_SESSION_LIVES = (
    select(sessions.c.id)
    .where(sessions.c.id == deliveries.c.session_id, sessions.c.live_until > bindparam("now"))
    .exists()
)
"""Takes `now`."""
FOCUSED = select(sessions.c.id).where(sessions.c.id == bindparam("session"), sessions.c.focused).exists()
"""Takes `session`."""
LEFT_FOR_ANOTHER_RUN = and_(deliveries.c.wakes, FOCUSED)
"""Of what is not routed to this session: it must not get it, since that would start a run of its own."""
IS_A_QUESTION = or_(
    deliveries.c.kind == "request",
    select(messages.c.id)
    .where(messages.c.id == deliveries.c.message_id, messages.c.topic.in_(["question", "needs_human", "item"]))
    .correlate(deliveries)
    .exists(),
)
"""Its sender waits for the answer, which cannot be said of all mail."""


class _Claim(Row):
    holder_session: str
    key: str


class _Routed(Row):
    id: int
    agent_id: int
    session_id: str | None
    sender_session: str | None
    thread_id: int | None


_IN_THREAD = select(thread_members.c.session_id).where(
    thread_members.c.thread_id == bindparam("thread"), thread_members.c.agent_id == bindparam("agent")
)
_CLAIMS = Query(_Claim, select(items.c.holder_session, items.c.key).where(items.c.holder_id == bindparam("agent")))
_OF_AGENT = deliveries.c.agent_id == bindparam("agent")
_OF_SESSION = deliveries.c.session_id == bindparam("session")
_QUEUED = deliveries.c.state == "queued"
_ROUTED = Query(
    _Routed,
    select(
        deliveries.c.id,
        deliveries.c.agent_id,
        deliveries.c.session_id,
        deliveries.c.sender_session,
        messages.c.thread_id,
    ).join(messages),
)
_GOES_BACK_AT_ONCE = or_(~deliveries.c.pinned, and_(deliveries.c.kind == "notice", deliveries.c.wakes))
_LEFT_UNSEEN = _ROUTED.where(_OF_AGENT, _QUEUED, _OF_SESSION, _GOES_BACK_AT_ONCE).order_by(deliveries.c.message_id)
# Every other session had a copy of its own.
_SILENCE_COPIES_TO_ALL = (
    update(deliveries)
    .where(_OF_AGENT, _QUEUED, _OF_SESSION, deliveries.c.pinned, deliveries.c.wakes, deliveries.c.kind == "note")
    .where(select(messages.c.id).where(messages.c.id == deliveries.c.message_id, messages.c.topic == "to_all").exists())
    .values(wakes=False)
)
_OVERDUE = _ROUTED.where(deliveries.c.unpin_at <= bindparam("now")).order_by(deliveries.c.unpin_at).limit(200)
_START_CLOCK = (
    update(deliveries)
    .where(_OF_AGENT, _QUEUED, _OF_SESSION, deliveries.c.pinned, OUTLIVES_ITS_SESSION)
    .values(unpin_at=bindparam("at"))
)
_RETURN_OPEN = (
    update(deliveries)
    .where(_OF_AGENT, deliveries.c.owed.in_(OWING), deliveries.c.state.not_in(["queued", "held"]), _OF_SESSION)
    .values(session_id=None, pinned=False)
)
_ADOPT = (
    update(deliveries)
    .where(_OF_AGENT, _QUEUED, deliveries.c.session_id.is_(None))
    .where(deliveries.c.sender_session.is_distinct_from(bindparam("session")), ~LEFT_FOR_ANOTHER_RUN)
    .values(session_id=bindparam("session"))
)
_DISOWN = (
    update(deliveries)
    .where(_OF_AGENT, _QUEUED, _OF_SESSION, ~deliveries.c.pinned, deliveries.c.wakes, deliveries.c.offer.is_(None))
    .values(session_id=None)
)
_ADOPT_REPLIES = (
    update(deliveries)
    .where(_OF_AGENT, _QUEUED, deliveries.c.session_id.is_(None), deliveries.c.kind == "reply")
    .where(
        select(messages.c.id)
        .where(messages.c.id == deliveries.c.message_id, messages.c.thread_id == bindparam("thread"))
        .exists()
    )
    .values(session_id=bindparam("session"))
)
_KEPT_FOR_ITEM = (
    update(deliveries)
    .where(_OF_AGENT, _QUEUED, deliveries.c.pinned, deliveries.c.kind != "notice")
    .where((deliveries.c.about == bindparam("key")) | (deliveries.c.session_id == bindparam("former")))
    .where(~ITS_SESSION_LIVES)
    .values(session_id=bindparam("session"), unpin_at=None, announced=False)
)


def claims_by_session(tx: Transaction, agent_id: int) -> dict[str, list[str]]:
    held: dict[str, list[str]] = {}
    for row in tx.all(_CLAIMS, agent=agent_id):
        held.setdefault(row.holder_session, []).append(row.key)
    return held


def choose(tx: Transaction, agent_id: int, thread_id: int | None, never: str | None) -> SessionRow | None:
    """The session in the thread, else the only one with a claim, one in a wait, an idle one, the latest active.

    A focused session is chosen only in its own thread.
    """
    live = [each for each in presence.live_of_agent(tx, agent_id) if each.id != never]
    if any(each.focused for each in live):
        own = tx.value(_IN_THREAD, thread=thread_id, agent=agent_id) if thread_id else None
        live = [each for each in live if not each.focused or each.id == own]
    live = [each for each in live if not presence.hears_nothing(tx, each)] or live
    if len(live) < 2:
        return live[0] if live else None
    in_thread = tx.value(_IN_THREAD, thread=thread_id, agent=agent_id) if thread_id else None
    claims = claims_by_session(tx, agent_id)
    holders = [each for each in live if each.id in claims]
    choices = (
        [each for each in live if each.id == in_thread],
        holders if len(holders) == 1 else [],
        [each for each in live if presence.of_session(tx, each) == "waiting"],
        [each for each in live if presence.of_session(tx, each) == "idle"],
        [each for each in live if not each.prompted_at],
        live,
    )
    return next(each[0] for each in choices if each)


def adopt(tx: Transaction, agent_id: int, session_id: str) -> None:
    """A session has appeared: it gets what was waiting for the next one."""
    tx.run(_ADOPT, agent=agent_id, session=session_id)


def focus(tx: Transaction, agent_id: int, session_id: str, thread_id: int | None) -> None:
    """A focused session gives back what it adopted as it appeared, but for the replies in its thread."""
    tx.run(_DISOWN, agent=agent_id, session=session_id)
    if thread_id:
        tx.run(_ADOPT_REPLIES, agent=agent_id, session=session_id, thread=thread_id)


def hand_over_kept(tx: Transaction, agent_id: int, session_id: str, key: str, former: str | None) -> None:
    """The agent has claimed its item back: it gets what was kept for the ended session that held it."""
    tx.run(_KEPT_FOR_ITEM, agent=agent_id, session=session_id, key=key, former=former, now=tx.now)


def return_to_agent(tx: Transaction, ended: SessionRow) -> None:
    """Give an ended session's mail back to its agent. What was addressed to the session itself is kept a while."""
    who = {"agent": ended.agent_id, "session": ended.id}
    tx.run(_SILENCE_COPIES_TO_ALL, **who)
    tx.run(_START_CLOCK, **who, at=tx.now + tx.limits.session_seconds)
    tx.run(_RETURN_OPEN, **who)
    chosen: dict[tuple[int | None, str | None], SessionRow | None] = {}
    for row in tx.all(_LEFT_UNSEEN, **who):
        way = (row.thread_id, row.sender_session)
        if way not in chosen:
            chosen[way] = choose(tx, row.agent_id, *way)
        _move(tx, row, chosen[way])
    tx.signal(presence.topic(ended.agent_id))


def unpin_overdue(tx: Transaction) -> None:
    """Route mail that has waited long enough for an ended session as if it had been sent to the name."""
    owners = {row.agent_id for row in tx.all(_OVERDUE, now=tx.now)}
    if not owners:
        return
    directory.lock_agents(tx, owners)
    for row in tx.all(_OVERDUE, now=tx.now):
        if row.agent_id not in owners:
            continue
        if presence.is_live(tx, presence.session(tx, row.session_id)):
            tx.update(deliveries, row.id, unpin_at=None)
        else:
            _move(tx, row, choose(tx, row.agent_id, row.thread_id, row.sender_session))
            tx.signal(presence.topic(row.agent_id))


def _move(tx: Transaction, row: _Routed, to: SessionRow | None) -> None:
    fresh = {"pinned": False, "unpin_at": None, "announced": False, "stopped": False}
    tx.update(deliveries, row.id, session_id=to.id if to else None, **fresh)
