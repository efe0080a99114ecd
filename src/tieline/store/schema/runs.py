"""Each time that a runner started an agent."""

from sqlalchemy import Index, Table

from tieline.store.schema.base import (
    flag,
    link,
    maybe_time,
    maybe_words,
    metadata,
    number,
    serial,
    sparse_index,
    time,
    words,
)

runs = Table(
    "runs",
    metadata,
    serial(),
    link("agent_id", "agents"),
    words("session_id", index=True),
    words("session_key"),
    number("thread_id"),
    number("cause", nullable=False),  # the message that started it
    number("subject", nullable=False),  # the message that it should answer
    words("runner"),
    words("place"),
    flag("confirmed"),  # its runner has it, and may have started a process
    flag("lapsed"),  # the hub gave up on it, and its runner has not reported since
    maybe_time("lease_until"),  # null once it has ended
    maybe_words("parked"),  # its session, while that is kept for an open request
    time("created_at"),
    time("ended_at"),
    Index(None, "agent_id", "id"),
    sparse_index("runs", "thread_id", "agent_id"),
    sparse_index("runs", "lease_until"),
    sparse_index("runs", "parked"),
    sqlite_autoincrement=True,
)
