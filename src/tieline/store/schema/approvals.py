"""Coding clients' permission prompts."""

from sqlalchemy import Index, Table

from tieline.store.schema.base import counter, flag, link, maybe_words, metadata, number, sparse_index, time, words

prompts = Table(
    "prompts",
    metadata,
    link("id", "messages", cascade=True, primary_key=True, autoincrement=False),  # its entry in the owner's queue
    link("agent_id", "agents"),
    words("session_id"),
    maybe_words("machine"),
    flag("subagent"),
    words("nonce"),
    maybe_words("subject"),
    words("tool"),
    words("arguments"),  # emptied once it is over, since a command may hold a secret
    words("folder"),
    flag("cut"),
    words("dialog"),
    maybe_words("key"),
    number("open_for"),  # the owner, until it is over
    time("awaited_until"),  # something waits for the console's answer until then
    maybe_words("notices"),  # the numbers of those that told its askers
    counter("told_through"),  # the last request whose asker has been told
    maybe_words("decision"),
    maybe_words("signature"),
    time("created_at"),
    Index(None, "session_id", "nonce"),
    sparse_index("prompts", "open_for"),
)

# A user has a row once there is something to record.
approvers = Table(
    "approvers",
    metadata,
    link("id", "users", cascade=True, primary_key=True, autoincrement=False),
    flag("away"),
    words("key_ids", ""),  # of the keys that they have been told of
    time("tries_since"),
    counter("tries"),  # at the passphrase, less the right ones
)
