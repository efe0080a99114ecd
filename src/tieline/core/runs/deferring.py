"""Requests that wait for a runner which backs off or is paused.

Such a request is open and has no deadline. That also records that its asker has been told.
"""

from sqlalchemy import bindparam, or_, select, update

from tieline.core import directory
from tieline.core.delivery import posting
from tieline.store.query import Query, not_null
from tieline.store.rows import DeliveryInThread
from tieline.store.schema.mail import deliveries, messages
from tieline.store.transaction import Transaction

_OPEN = (deliveries.c.agent_id == bindparam("agent"), deliveries.c.owed == "open", deliveries.c.kind == "request")
_QUEUED = Query(
    DeliveryInThread,
    select(deliveries, messages.c.thread_id)
    .join(messages)
    .where(*_OPEN, deliveries.c.state == "queued", deliveries.c.wakes, deliveries.c.deadline.is_not(None))
    .order_by(deliveries.c.message_id)
    .limit(20),
)
_RESTART_CLOCKS = (
    update(deliveries)
    .where(*_OPEN, deliveries.c.deadline.is_(None))
    .where(or_(deliveries.c.status.is_(None), deliveries.c.status == "deferred"))
    .values(deadline=bindparam("until"))
)


def queued(tx: Transaction, agent_id: int) -> list[DeliveryInThread]:
    """Some of the unseen requests that are not deferred yet."""
    return tx.all(_QUEUED, agent=agent_id)


def defer(tx: Transaction, request: DeliveryInThread, reason: str, *, told: bool = False) -> None:
    """The hub's own words pass no Gate, so an outsider is not told the reason."""
    tx.update(deliveries, request.id, deadline=None)
    if told or request.deadline is None:
        return
    asker, name = directory.agent(tx, not_null(request.sender_id)), f"m{request.message_id}"
    text = f"{name} is deferred. It stays queued, so do not send it again."
    if not request.outsider:
        agent = directory.label_for(asker, directory.agent(tx, request.agent_id))
        text = f"{name} is deferred: {reason.rstrip('.')}. It stays queued for {agent}, so do not send it again."
    posting.notice(
        tx,
        asker.id,
        request.sender_session,
        text,
        thread_id=request.thread_id,
        status="deferred",
        reply_to=request.message_id,
    )


def restart_clocks(tx: Transaction, agent_id: int) -> None:
    """The agent's deferred requests can time out again, after the whole of the usual time."""
    tx.run(_RESTART_CLOCKS, agent=agent_id, until=posting.deadline(tx, "request"))
