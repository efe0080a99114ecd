"""What has yet to go from the humans' queues to their notification URLs. No URL is stored, only a digest of it."""

from sqlalchemy import Index, Table

from tieline.store.schema.base import counter, link, metadata, serial, time, words

notify_targets = Table(
    "notify_targets",
    metadata,
    serial(),
    words("digest", unique=True),
    time("created_at"),  # older entries are not sent
    counter("last_message"),  # the newest that has been put in the outbox
)

notify_outbox = Table(
    "notify_outbox",
    metadata,
    serial(),
    link("target_id", "notify_targets", cascade=True),
    link("delivery_id", "deliveries", cascade=True, index=True),
    counter("attempts"),
    time("due_at"),  # also in the future while a replica is sending it
    Index(None, "target_id", "due_at"),
    sqlite_autoincrement=True,
)
