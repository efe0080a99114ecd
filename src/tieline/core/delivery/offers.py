"""Showing messages: a batch is offered with a reply, and seen once the hand-over is confirmed.

A sender's later message is never offered while an earlier one is unseen, even if that one is only in flight. So an
offer that fails cannot put two messages out of order.
"""

import hashlib
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, and_, bindparam, case, func, or_, select, union, update

from tieline.contract.mail import Kind, Message
from tieline.core import directory, presence
from tieline.core.caller import Caller
from tieline.core.delivery import routing, views
from tieline.store.query import Query, Row
from tieline.store.rows import DeliveryRow
from tieline.store.schema.accounts import sessions
from tieline.store.schema.board import items
from tieline.store.schema.mail import deliveries
from tieline.store.sql import Statement, one_of
from tieline.store.transaction import Transaction

BATCH = 100
BY_WRITING = "w"
"""Ends the name of an offer that the hub confirms itself, a moment after it has written the reply."""


class Queued(Row):
    """As much of an unseen delivery as it takes to decide whether to show it."""

    id: int
    message_id: int
    sender_id: int | None
    session_id: str | None
    kind: Kind
    size: int
    offer: str | None
    offered_at: float
    announced: bool
    wakes: bool


class _StaleOffer(Row):
    agent_id: int
    offer: str


_NOT_MY_OWN = deliveries.c.sender_session.is_distinct_from(bindparam("session"))
UNSEEN = and_(deliveries.c.agent_id == bindparam("agent"), deliveries.c.state == "queued")
UNSEEN_AS_RANGE = and_(deliveries.c.agent_id == bindparam("agent"), deliveries.c.state.between("queued", "queued"))
"""The same rows, for taking the first few by `OLDEST_FIRST`, an order that only the right index has.

Given an equality, PostgreSQL drops `state` from the order. While its statistics show a backlog that has since been
read, it would then walk everyone's mail by `message_id` for a match.
"""
OLDEST_FIRST = (deliveries.c.state, deliveries.c.message_id)
HERE = or_(
    deliveries.c.session_id == bindparam("session"),
    and_(deliveries.c.session_id.is_(None), _NOT_MY_OWN, ~routing.LEFT_FOR_ANOTHER_RUN),
)
ROUTED_HERE = and_(UNSEEN, HERE)
"""Unseen and this session's. Takes `agent` and `session`."""

_WITH_A_HOLDER = and_(
    deliveries.c.kind == "note",
    ~deliveries.c.wakes,
    routing.ITS_SESSION_LIVES,
    select(items.c.id).where(items.c.holder_session == deliveries.c.session_id).exists(),
)
_WITHIN_REACH = or_(
    deliveries.c.session_id == bindparam("session"),
    and_(
        _NOT_MY_OWN,
        ~routing.LEFT_FOR_ANOTHER_RUN,
        or_(
            and_(~deliveries.c.pinned, ~_WITH_A_HOLDER),
            and_(routing.OUTLIVES_ITS_SESSION, ~routing.ITS_SESSION_LIVES),
        ),
    ),
)
_QUEUED = Query(Queued, select(*(deliveries.c[name] for name in Queued._fields)))


def _statements(where: ColumnElement[bool]) -> tuple[Query[Queued], Statement]:
    return (
        _QUEUED.where(UNSEEN_AS_RANGE, where).order_by(*OLDEST_FIRST).limit(BATCH + 1),
        select(func.count()).where(UNSEEN, where, deliveries.c.offer.is_(None)),
    )


_QUEUE = {False: _statements(HERE), True: _statements(_WITHIN_REACH)}
_FROM_OTHERS = _QUEUE[False][0].where(~one_of(func.coalesce(deliveries.c.sender_id, 0), "senders"))
_OFFER = (
    update(deliveries)
    .where(one_of(deliveries.c.id, "ids"))
    .values(
        offer=bindparam("new_offer"),
        offered_at=bindparam("now"),
        session_id=bindparam("session"),
        unpin_at=None,
        repeat=deliveries.c.repeat | deliveries.c.offer.is_not(None),
    )
)
_IN_OFFERS = one_of(deliveries.c.offer, "offers")
_NEWS_IN_OFFERS = one_of(sessions.c.news_offer, "offers")
_OUTSTANDING = select(
    select(deliveries.c.id).where(_IN_OFFERS).exists() | select(sessions.c.id).where(_NEWS_IN_OFFERS).exists()
)
SEEN = {
    "state": "seen",
    "offer": None,
    "unpin_at": None,
    "digest": case((deliveries.c.kind == "request", deliveries.c.digest)),
}
# If its session has ended since the offer, it goes back to the agent like the rest of that session's open mail.
_STAYS = select(sessions.c.id).where(sessions.c.id == deliveries.c.session_id, sessions.c.ended_at.is_(None)).exists()
_CONFIRM = (
    update(deliveries)
    .where(_IN_OFFERS)
    .values(**SEEN, changed_at=bindparam("now"), session_id=case((_STAYS, deliveries.c.session_id)))
    # The session whose later mail it held back. A repeat may have been taken over from another.
    .returning(case((~deliveries.c.repeat, deliveries.c.session_id)))
)
_CONFIRM_NEWS = update(sessions).where(_NEWS_IN_OFFERS).values(board_seen=sessions.c.board_offered, news_offer=None)
_RELEASE = update(deliveries).where(_IN_OFFERS).values(offer=None, repeat=True)
_RELEASE_NEWS = update(sessions).where(_NEWS_IN_OFFERS).values(news_offered_at=0)
_OPEN_OFFERS = union(
    select(deliveries.c.offer).where(UNSEEN, deliveries.c.offer.is_not(None)),
    select(sessions.c.news_offer).where(sessions.c.agent_id == bindparam("agent"), sessions.c.news_offer.is_not(None)),
)
_STALE = and_(deliveries.c.offer.is_not(None), deliveries.c.offered_at <= bindparam("before"))
_STALE_OFFERS = Query(_StaleOffer, select(deliveries.c.agent_id, deliveries.c.offer).where(_STALE).limit(500))
_REQUEUE = _RELEASE.where(_STALE)


@dataclass(slots=True)
class Batch:
    messages: list[Message] = field(default_factory=list)
    left: list[Queued] = field(default_factory=list)
    """Those among the first `BATCH` that did not fit."""


def offer_name(key: str, attempt: str) -> str:
    return f"{hashlib.blake2b(key.encode(), digest_size=8).hexdigest()}.{attempt}"


def in_flight(tx: Transaction, caller: Caller, row: Queued | DeliveryRow) -> bool:
    return is_pending(tx, caller, row.offer, row.offered_at)


def is_pending(tx: Transaction, caller: Caller, offer: str | None, made_at: float) -> bool:
    """Another call has made this offer and may still confirm it. A retry of that call takes its place."""
    if offer is None or offer.partition(".")[0] == caller.offer.partition(".")[0]:
        return False
    return tx.now - made_at < tx.limits.offer_seconds


def showable(tx: Transaction, caller: Caller, *, take_over: bool = False) -> tuple[list[Queued], bool]:
    """The first unseen deliveries that may be shown now, in order, and whether there are more behind them."""
    rows = tx.all(_QUEUE[take_over][0], agent=caller.agent.id, session=caller.session_id, now=tx.now)
    return _ready(tx, caller, rows), len(rows) > BATCH


def showable_from_others(tx: Transaction, caller: Caller, senders: set[int | None]) -> list[Queued]:
    """The same for a session's own deliveries, passing over those of `senders`."""
    ids = [each or 0 for each in senders]
    return _ready(tx, caller, tx.all(_FROM_OTHERS, agent=caller.agent.id, session=caller.session_id, senders=ids))


def _ready(tx: Transaction, caller: Caller, rows: list[Queued]) -> list[Queued]:
    behind, ready = set(), []
    for row in rows[:BATCH]:
        if in_flight(tx, caller, row):
            behind.add(row.sender_id)
        elif row.sender_id not in behind and row.id not in caller.shown:
            ready.append(row)
    return ready


def count_unseen(tx: Transaction, caller: Caller, *, take_over: bool = False) -> int:
    return int(tx.value(_QUEUE[take_over][1], agent=caller.agent.id, session=caller.session_id, now=tx.now))


def offer(
    tx: Transaction, caller: Caller, ready: list[Queued], room: int, *, as_news: bool = False, copies: int = 1
) -> Batch:
    """Offer as many of `ready` as fit in `room` bytes.

    News shows only whole messages. Anything else shows at least the first message, in part if need be.
    """
    room //= copies
    likely: list[Queued] = []
    guess, behind = room, set()
    for row in ready:
        if row.sender_id in behind or (row.size > guess and (as_news or likely)):
            behind.add(row.sender_id)
        else:
            likely.append(row)
            guess -= row.size + 150
    if likely and not caller.subagent:
        tx.need_write()

    loaded = views.received(tx, caller, [row.id for row in likely])
    taken: list[int] = []
    batch, behind = Batch(), set()
    for row in ready:
        message = loaded.get(row.id)
        if message and row.sender_id not in behind:
            message.repeat = message.repeat or row.offer is not None
            first = not as_news and not taken
            if first:
                caller.budget.cut(message, room)
            size = caller.budget.size(message)
            if first or size <= room:
                room -= size
                caller.budget.left -= size * copies
                batch.messages.append(message)
                taken.append(row.id)
                continue
        behind.add(row.sender_id)
        batch.left.append(row)
    if not caller.subagent:
        mark_offered(tx, caller, taken)
    return batch


def mark_offered(tx: Transaction, caller: Caller, delivery_ids: list[int]) -> None:
    if delivery_ids:
        session = None if caller.human else caller.session_id
        tx.run(_OFFER, ids=delivery_ids, new_offer=caller.offer, now=tx.now, session=session)
        caller.shown.update(delivery_ids)
        caller.offered = True


def offers_of_calls(tx: Transaction, agent_id: int, keys: list[str]) -> list[str]:
    """The open offers of every attempt that was made under these idempotency keys."""
    calls = tuple(f"{agent_id}:{offer_name(key, '')}" for key in keys)
    offers = tx.column(_OPEN_OFFERS, agent=agent_id) if keys else []
    return [each.partition(":")[2] for each in offers if each.startswith(calls)]


def settle(tx: Transaction, agent_id: int, names: list[str], *, handed_over: bool) -> None:
    """Close offers: their messages are seen, or go back to the queue as possible repeats."""
    offers = [f"{agent_id}:{name}" for name in names]
    if not offers or not (tx.writable or tx.value(_OUTSTANDING, offers=offers)):
        return
    tx.run(_CONFIRM_NEWS if handed_over else _RELEASE_NEWS, offers=offers)
    if handed_over:
        for session_id in tx.column(_CONFIRM, offers=offers, now=tx.now):
            tx.signal(presence.topic(agent_id, session_id))
    elif tx.run(_RELEASE, offers=offers):
        tx.signal(presence.topic(agent_id))


def requeue_stale(tx: Transaction) -> None:
    """Put back what nobody confirmed, and tell whoever waits for it."""
    before = tx.now - tx.limits.offer_seconds
    stale = tx.all(_STALE_OFFERS, before=before)
    if stale:
        owners = directory.lock_agents(tx, {row.agent_id for row in stale})
        tx.run(_REQUEUE, offers=list({row.offer for row in stale}), before=before)
        for owner in owners.values():
            tx.signal(presence.topic(owner.id))
