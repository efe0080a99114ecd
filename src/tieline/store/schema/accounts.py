"""Who is on the hub: users, projects, agents, tokens and sessions."""

from sqlalchemy import Index, Table, UniqueConstraint

from tieline.store.schema.base import (
    counter,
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

users = Table(
    "users",
    metadata,
    serial(),
    words("name", unique=True),
    flag("admin"),
    flag("paused"),
    time("created_at"),
    maybe_time("caught_up_at"),  # their digest starts here
)

projects = Table(
    "projects",
    metadata,
    serial(),
    words("name", unique=True),
    words("identity", unique=True),
    number("lead_id"),
    words("send_gate", "on"),
    words("reserved_paths", "warn"),
    counter("last_event"),  # the newest of its item_events
    time("created_at"),
)

members = Table(
    "members",
    metadata,
    link("project_id", "projects", primary_key=True),
    link("user_id", "users", primary_key=True, index=True),
    time("created_at"),
)

# Each user also has one row with no project: their own mailbox. It is never an address.
agents = Table(
    "agents",
    metadata,
    serial(),
    link("project_id", "projects", nullable=True),
    link("user_id", "users"),
    words("name"),
    flag("wake", True),
    maybe_words("last_session"),
    time("active_at"),
    time("wake_window_at"),
    counter("wake_count"),
    time("runner_until"),  # a runner can start it until then
    time("created_at"),
    maybe_words("about"),  # what it is for
    maybe_time("removed_at"),  # the row stays for its history, under a name that is no address
    number("stall_entry_id"),  # told its human that the board waits for it
    UniqueConstraint("project_id", "name", "user_id"),
    Index(None, "user_id", "project_id"),
    Index(None, "project_id", "runner_until"),
)

# Each stands until another agent of the same user and project is given it.
former_names = Table(
    "former_names",
    metadata,
    link("agent_id", "agents", primary_key=True),
    words("name", primary_key=True, index=True),
)

tokens = Table(
    "tokens",
    metadata,
    serial(),
    words("digest", unique=True),
    link("agent_id", "agents", index=True),
    maybe_words("label"),
    maybe_words("audience"),  # set on an OAuth access token: the only resource that takes it
    time("created_at"),
    maybe_time("expires_at"),
    maybe_time("revoked_at"),
    maybe_time("used_at"),
    sqlite_autoincrement=True,
)

sessions = Table(
    "sessions",
    metadata,
    words("id", primary_key=True),
    link("agent_id", "agents"),
    number("project_id"),
    maybe_words("client"),
    maybe_words("machine"),
    time("created_at"),
    time("active_at"),  # its last call or hook
    time("alive_at"),  # its last sign of life, which keeps its claims
    time("idle_at"),  # it counts as idle from then on
    maybe_time("live_until"),  # null once it has ended
    maybe_time("ended_at"),
    flag("hooked"),
    flag("runner"),
    maybe_words("watch_id"),  # the bridge's current long poll
    maybe_words("wake"),  # the bridge's route to the idle window
    time("nudged_at"),
    counter("nudges"),  # since it last did anything
    maybe_words("wait_id"),  # the newest wait_for_message
    time("waiting_until"),
    flag("briefed"),
    flag("gate_pass"),
    time("send_window_at"),
    counter("send_count"),
    counter("board_seen"),
    counter("board_offered"),
    maybe_words("news_offer"),  # the unconfirmed offer that carries board changes or announcements
    time("news_offered_at"),
    maybe_words("branch"),  # of the working tree that it last reported from
    flag("waits_for_all"),  # its latest wait is an ask for every recipient's answer
    time("prompted_at"),  # of its oldest open permission prompt
    flag("focused"),  # a run's, which is woken by no mail but that of its own thread or item
    Index(None, "agent_id", "live_until"),
    Index(None, "project_id", "live_until"),
    sparse_index("sessions", "live_until"),
    sparse_index("sessions", "news_offer"),
)

session_keys = Table(
    "session_keys",
    metadata,
    link("agent_id", "agents", primary_key=True),
    words("key", primary_key=True),
    words("session_id", index=True),
    sqlite_with_rowid=False,
)

# The result of each write that came with an idempotency key, stored by the transaction that caused it.
calls = Table(
    "calls",
    metadata,
    serial(),
    number("agent_id", nullable=False),
    words("key"),
    words("digest"),
    words("result"),
    time("created_at"),
    UniqueConstraint("agent_id", "key"),
)

audit = Table(
    "audit",
    metadata,
    serial(),
    number("actor_id", index=True),
    number("subject_id", index=True),
    words("action"),
    words("detail"),
    time("created_at"),
)

# PostgreSQL only: what each commit signalled, for replicas that missed its NOTIFY.
signals = Table(
    "signals",
    metadata,
    number("txid", primary_key=True, autoincrement=False),
    words("payload"),
    time("created_at"),
)
