"""Files, the messages that name them, and short-lived links. The bytes are in `store.files`."""

from sqlalchemy import Index, Table

from tieline.store.schema.base import (
    counter,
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

# A row is written before its blob and removed after it, so no blob is ever without a row.
#   state: arriving → stored → gone; arriving → gone
files = Table(
    "files",
    metadata,
    serial(),
    words("key", unique=True),  # of its blob
    words("state"),
    maybe_time("remove_at"),  # set unless it is stored
    link("project_id", "projects"),
    link("agent_id", "agents"),
    link("user_id", "users"),
    maybe_words("path"),  # set while it is stored
    number("stamp"),  # the timestamp in its path; no two files of a project share one
    words("name"),
    words("mime_type"),
    words("kind"),
    counter("size"),  # 0 once it is gone
    words("sha256"),
    maybe_words("call"),  # what a retry of its upload is known by
    time("created_at"),
    Index(None, "user_id", "size"),
    Index(None, "created_at"),
    sparse_index("files", "stamp"),
    sparse_index("files", "call"),
    sparse_index("files", "remove_at"),
    sqlite_autoincrement=True,
)

# A message names a file that its sender could read. Who may read it in turn follows from the message's deliveries.
file_mentions = Table(
    "file_mentions",
    metadata,
    link("file_id", "files", cascade=True, primary_key=True),
    link("message_id", "messages", cascade=True, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# A link acts as the token that made it, for one file.
file_links = Table(
    "file_links",
    metadata,
    words("digest", primary_key=True),
    link("token_id", "tokens", cascade=True, index=True),
    words("method"),
    words("path"),
    number("project_id"),  # this and the next three describe the file that an upload URL awaits
    number("stamp"),
    maybe_words("name"),
    maybe_words("mime_type"),
    time("expires_at"),
    Index(None, "expires_at"),
    sparse_index("file_links", "stamp"),
)
