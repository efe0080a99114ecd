"""Nobody is late while the hub is down: every lease and deadline moves by the time for which it was.

Limits, retention and the expiry of tokens, links and held messages go on through downtime. So does an offer, which
comes back as a possible repeat, and the time until a session counts as idle, since waking early does no harm. So does
the delay of a scheduled message, whose sender was told a time of day.
"""

from sqlalchemy import Column, ColumnElement, Update, bindparam, select, update

from tieline.store.schema.accounts import agents, sessions
from tieline.store.schema.approvals import prompts
from tieline.store.schema.board import items
from tieline.store.schema.mail import deliveries
from tieline.store.schema.runs import runners, runs
from tieline.store.transaction import Transaction


def _moved(column: Column[float], *where: ColumnElement[bool]) -> Update:
    return update(column.table).where(column > 0, *where).values({column: column + bindparam("seconds")})


_LIVE = sessions.c.live_until > 0
_HOLDS_A_CLAIM = sessions.c.id.in_(select(items.c.holder_session).where(items.c.holder_session > ""))
_LEASES = [
    _moved(sessions.c.live_until),
    _moved(sessions.c.waiting_until, _LIVE),
    _moved(sessions.c.alive_at, _LIVE),
    _moved(sessions.c.alive_at, sessions.c.live_until.is_(None), _HOLDS_A_CLAIM),
    _moved(deliveries.c.deadline, deliveries.c.state != "held"),
    _moved(deliveries.c.unpin_at),
    _moved(prompts.c.awaited_until, prompts.c.open_for > 0),
    _moved(runs.c.lease_until),
    _moved(runners.c.live_until),
    _moved(agents.c.runner_until),
]


def extend_leases(tx: Transaction, seconds: float) -> None:
    """It takes no lock scope: no replica is past the downtime until this commits, and each row moves atomically."""
    for statement in _LEASES:
        tx.run(statement, seconds=seconds)
