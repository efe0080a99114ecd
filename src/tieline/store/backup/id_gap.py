"""Skipping the ids that a hub may have given out after its backup, since agents and people still remember them.

Nothing records how many there were. So each kind is taken to be used no faster than a stated rate, and goes on from
where that rate would have brought it. The count runs from the hub's first start and not from the backup: only then does
a later restore land above an earlier one, whichever backup each of them used.
"""

import math
import time

from sqlalchemy import Connection, bindparam, func, insert, select, update

from tieline.store.backup import tables
from tieline.store.schema import declared
from tieline.store.schema.accounts import audit, users
from tieline.store.schema.board import items
from tieline.store.schema.clock import clock

PER_SECOND = {
    "messages": 10,
    "threads": 10,
    "item_events": 10,
    "files": 10,
    "notify_outbox": 10,
    "drafts": 1,
    "scheduled": 1,
    "runs": 1,
    "runners": 0.1,
    "tokens": 1,
    "invitations": 0.1,
}
"""Each table that never reuses an id. Of the others, only the audit log shows its ids."""

AUDIT_PER_SECOND = 1

VERSIONS_PER_SECOND = 0.1
"""Of one board item, counted from when it was added."""

BURST_SECONDS = 100
"""A young hub or item may be ahead of its rate by this much."""


def skip(connection: Connection, backed_up_at: float, now: float) -> None:
    """Call it once the rows are restored. Both times are the wall clock's."""
    detail = time.strftime("from a backup of %Y-%m-%dT%H:%M:%SZ", time.gmtime(backed_up_at))
    ahead = connection.scalar(select(clock.c.ahead)) or 0
    backed_up_at, now = backed_up_at + ahead, now + ahead

    def highest(last: int, rate: float, began_at: float) -> int:
        # The second term is for what had already outrun its rate at the backup.
        return math.ceil(max(rate * (now - began_at + BURST_SECONDS), last + rate * max(0, now - backed_up_at)))

    first_start = connection.scalar(select(func.min(users.c.created_at))) or backed_up_at
    # On SQLite this table goes on from its highest row, so the record of the restore is what moves it on.
    entry = highest(tables.last_id(connection, audit) or 0, AUDIT_PER_SECOND, first_start) + 1
    connection.execute(insert(audit).values(id=entry, action="hub.restore", detail=detail, created_at=now))
    tables.continue_after(connection, audit.name, entry)
    for name, rate in PER_SECOND.items():
        last = tables.last_id(connection, declared().tables[name]) or 0
        tables.continue_after(connection, name, highest(last, rate, first_start))
    versions = [
        {"item": item.id, "to": highest(item.version, VERSIONS_PER_SECOND, item.created_at) + 1}
        for item in connection.execute(select(items.c.id, items.c.version, items.c.created_at))
    ]
    if versions:
        connection.execute(
            update(items).where(items.c.id == bindparam("item")).values(version=bindparam("to")), versions
        )
