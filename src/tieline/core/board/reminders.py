"""A turn outlives the session that knew of it, so that work does not stall when a window closes or dies."""

from sqlalchemy import and_, bindparam, or_, select, update

from tieline.core.board import items, turns
from tieline.core.delivery import offers
from tieline.store.rows import SessionRow
from tieline.store.schema.accounts import sessions
from tieline.store.schema.board import items as table
from tieline.store.schema.mail import deliveries
from tieline.store.transaction import Transaction

_WITH_A_LIVE_SESSION = (
    select(sessions.c.id).where(sessions.c.id == deliveries.c.session_id, sessions.c.ended_at.is_(None)).exists()
)
_KNOWN = (
    select(deliveries.c.id)
    .where(deliveries.c.message_id == table.c.notice_id, or_(deliveries.c.state == "queued", _WITH_A_LIVE_SESSION))
    .exists()
)
_FORGOTTEN = [
    items.AnyNumber(
        items.WITHOUT_BODY.where(turn, ~_KNOWN, ~table.c.unconfirmed, table.c.failures < items.MOST_FAILURES)
    )
    for turn in (
        and_(table.c.assignee_id == bindparam("agent"), table.c.place == 1),
        and_(table.c.reviewer_id == bindparam("agent"), table.c.place.in_([0, 2]), table.c.review == "pending"),
    )
]
_NOT_NEEDED = (
    update(deliveries)
    .where(offers.UNSEEN, deliveries.c.session_id == bindparam("session"), deliveries.c.unpin_at.is_not(None))
    .where(deliveries.c.kind == "notice", deliveries.c.wakes)
    .values(**offers.SEEN, changed_at=bindparam("now"))
)


def leave(tx: Transaction, ended: SessionRow) -> None:
    """Write anew the wake-ups that no other session has had. They wait a while for this one, as its mail does."""
    if forgotten := [row for query in _FORGOTTEN for row in query.read(tx, agent=ended.agent_id)]:
        moves = turns.Turns(tx, kept_for=ended.id)
        moves.start_over(forgotten)
        moves.announce(None)


def take_back(tx: Transaction, resumed: SessionRow) -> None:
    """The session is back before they went to another, and knows what they say."""
    tx.run(_NOT_NEEDED, agent=resumed.agent_id, session=resumed.id, now=tx.now)
