"""Putting entries in a person's queue and taking them out. An entry is a delivery to their mailbox."""

from sqlalchemy import bindparam, select, update

from tieline.core import delivery, directory, files, posting, routing
from tieline.core.caller import Caller
from tieline.core.posting import Letter, Recipient
from tieline.store.schema.accounts import agents
from tieline.store.schema.mail import deliveries
from tieline.store.transaction import Transaction

_CLOSE = (
    update(deliveries)
    .where(deliveries.c.message_id == bindparam("message"))
    .values(**delivery.SEEN, owed="resolved", changed_at=bindparam("now"))
)
_ASKING = (
    select(deliveries.c.id)
    .join(agents, agents.c.id == deliveries.c.agent_id)
    .where(deliveries.c.sender_id == bindparam("agent"), deliveries.c.owed.in_(routing.OWING))
    .where(deliveries.c.sender_session == bindparam("session"), agents.c.project_id.is_(None), ~deliveries.c.outsider)
    .limit(1)
)


def add(tx: Transaction, user_id: int, letter: Letter, sender: Caller | None = None, about: str | None = None) -> int:
    """Mail stays in the queue until it is answered; anything else, until it is seen or dismissed."""
    to = [Recipient(directory.mailbox(tx, user_id), about=about)]
    if sender is None:
        return posting.post(tx, None, None, to, letter)
    message_id = posting.post(tx, sender.agent, sender.session_id, to, letter)
    files.record(tx, message_id, files.readable_in(tx, sender, letter.body))
    return message_id


def close(tx: Transaction, user_id: int, message_id: int) -> None:
    tx.lock(-user_id)
    tx.run(_CLOSE, message=message_id, now=tx.now)


def is_asking(tx: Transaction, agent_id: int, session_id: str) -> bool:
    """The session has a question that its human has not answered."""
    return tx.one(_ASKING, agent=agent_id, session=session_id) is not None
