"""Messages, their deliveries, threads and the Gate."""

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

threads = Table(
    "threads",
    metadata,
    serial(),
    maybe_words("slug"),
    time("created_at"),
    maybe_time("resolved_at"),
    sparse_index("threads", "slug"),
    sqlite_autoincrement=True,
)

thread_members = Table(
    "thread_members",
    metadata,
    link("thread_id", "threads", cascade=True, primary_key=True),
    link("agent_id", "agents", primary_key=True),
    maybe_words("session_id"),  # the session of that agent which is in the thread
    sqlite_with_rowid=False,
)

messages = Table(
    "messages",
    metadata,
    serial(),
    words("kind"),
    link("sender_id", "agents", nullable=True),  # null on the hub's notices
    maybe_words("sender_session"),
    number("thread_id"),
    number("reply_to"),
    maybe_words("status"),
    maybe_words("topic"),
    maybe_words("request_type"),
    maybe_words("effort"),
    maybe_words("title"),
    maybe_words("options"),  # a JSON list
    flag("by_hub"),  # an answer that the hub gave in its sender's place
    flag("late"),
    flag("cancelled"),
    time("created_at"),
    counter("length"),
    words("body"),
    maybe_words("terms"),  # what search finds it by, if not just by its body: see store.words
    maybe_time("written_at"),  # if it was scheduled
    Index(None, "sender_id", "id"),
    sparse_index("messages", "thread_id", "id"),
    sparse_index("messages", "status", "created_at"),
    sqlite_autoincrement=True,
)

# One row for each recipient. It answers two separate questions:
#   has it been shown?   state: held → queued → seen; held → expired | rejected. Queued with an `offer` is in flight.
#   is an answer owed?   owed: none | open → deferred → answered | resolved | cancelled
deliveries = Table(
    "deliveries",
    metadata,
    serial(),
    link("message_id", "messages", cascade=True, index=True),
    link("agent_id", "agents"),
    maybe_words("session_id"),  # null while the agent has no live session to route it to
    flag("pinned"),  # addressed to that session, not to the agent's name
    maybe_time("unpin_at"),
    number("sender_id"),
    maybe_words("sender_session"),
    words("kind"),
    counter("size"),
    maybe_words("about"),
    flag("wakes"),
    flag("outsider"),
    words("state"),
    maybe_words("offer"),
    time("offered_at"),
    flag("repeat"),
    flag("announced"),
    flag("stopped"),  # it has already held its reader at Stop
    words("owed"),
    maybe_words("status"),  # of a request
    maybe_time("deadline"),  # of a request's answer, or of a held message's approval
    flag("asker_told"),
    number("digest"),  # of sender, thread and text, while it is unseen
    time("created_at"),
    time("changed_at"),
    Index(None, "agent_id", "state", "message_id"),
    Index(None, "agent_id", "owed", "message_id"),
    Index(None, "agent_id", "sender_id", "message_id"),
    Index(None, "sender_id", "owed", "message_id"),
    sparse_index("deliveries", "about"),
    sparse_index("deliveries", "offer"),
    sparse_index("deliveries", "digest"),
    sparse_index("deliveries", "deadline"),
    sparse_index("deliveries", "unpin_at"),
    sparse_index("deliveries", "status", "changed_at"),
)

# Which messages the people of a project, or one user, may look at. `realm` is that `LockScope`.
archive = Table(
    "archive",
    metadata,
    number("realm", primary_key=True, autoincrement=False),
    link("message_id", "messages", cascade=True, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

drafts = Table(
    "drafts",
    metadata,
    serial(),
    link("agent_id", "agents", index=True),
    words("recipients"),
    words("content"),
    maybe_words("thread"),
    maybe_words("request_type"),
    maybe_words("effort"),
    time("created_at"),
    maybe_words("kind"),  # null if release 0.1.0 kept it
    time("after_seconds"),
    flag("wakes"),
    sqlite_autoincrement=True,
)

# A message that is to be sent later. Once it is, the row only says which message it became.
scheduled = Table(
    "scheduled",
    metadata,
    serial(),
    link("agent_id", "agents"),
    words("session_id"),
    number("project_id"),  # where its addresses are read
    words("recipients"),  # a JSON list of addresses and agents' ids
    words("kind"),
    flag("wakes"),
    maybe_words("thread"),
    time("after_seconds"),
    time("created_at"),
    maybe_time("due_at"),  # null once it is sent
    maybe_time("sent_at"),
    number("message_id"),
    words("content"),
    sparse_index("scheduled", "due_at", "id"),
    Index(None, "agent_id", "due_at"),
    sqlite_autoincrement=True,
)

# The Gate: on what terms `owner` hears from `peer`. Each direction has its own row.
connections = Table(
    "connections",
    metadata,
    serial(),
    link("owner_id", "users"),
    link("peer_id", "users"),
    words("state"),
    number("agent_id"),
    number("per_day"),
    number("max_chars"),
    flag("files", True),
    flag("wake"),
    flag("review"),
    time("day_at"),
    counter("day_count"),
    time("created_at"),
    UniqueConstraint("owner_id", "peer_id"),
)
