"""The board, and who edited which file."""

from sqlalchemy import Index, Table, UniqueConstraint

from tieline.store.schema.base import (
    counter,
    flag,
    link,
    maybe_words,
    metadata,
    number,
    serial,
    sparse_index,
    time,
    words,
)

items = Table(
    "items",
    metadata,
    serial(),
    link("project_id", "projects"),
    words("key"),
    words("kind"),
    words("status"),
    counter("place"),  # its column, as a position in core.items.COLUMNS
    counter("version"),
    counter("notes"),
    words("title"),
    maybe_words("holder_session"),
    number("holder_id"),
    words("paths", ""),
    maybe_words("left_by_session"),  # the session that lost the claim without giving it up
    number("left_by_id"),
    flag("returns"),  # that session has the claim back when it resumes
    number("question_id"),  # the message that put it in its human's queue
    time("created_at"),
    time("changed_at"),
    number("assignee_id"),  # if the item is claimed too, this is its holder
    number("reviewer_id"),
    words("priority", "normal"),
    maybe_words("review"),
    counter("review_rounds"),
    number("author_id"),  # whose work was last put in review
    maybe_words("branch"),
    maybe_words("options"),  # a JSON list
    maybe_words("answer"),
    number("answered_by_id"),  # a person's mailbox
    number("notice_id"),  # the message that told an agent that the next step is theirs
    maybe_words("imported"),  # from an issue's URL, a checklist or an export
    maybe_words("source"),  # what an import knows it by
    maybe_words("imported_answerer"),  # whom the file named, in place of answered_by_id
    flag("unconfirmed"),  # its assignee or pending review is only what a file said, and starts nobody
    counter("failures"),  # of runs, since its turn last moved on
    words("body"),
    UniqueConstraint("project_id", "key"),
    Index(None, "project_id", "place", "id"),
    # Counting the board and finding the next item read only this, and so never pass through long bodies.
    Index(
        "ix_items_states",
        *("project_id", "place", "kind", "review", "assignee_id", "reviewer_id", "priority", "imported", "unconfirmed"),
    ),
    sparse_index("items", "holder_session"),
    sparse_index("items", "holder_id"),
    sparse_index("items", "left_by_session"),
    sparse_index("items", "assignee_id", "place"),
    sparse_index("items", "reviewer_id", "place"),
    sparse_index("items", "notice_id"),
    sparse_index("items", "source", "project_id"),
)

dependencies = Table(
    "dependencies",
    metadata,
    link("item_id", "items", cascade=True, primary_key=True),
    link("on_id", "items", cascade=True, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

item_events = Table(
    "item_events",
    metadata,
    serial(),
    link("project_id", "projects"),
    link("item_id", "items", cascade=True),
    counter("version"),
    number("agent_id"),  # null when the hub did it
    maybe_words("session_id"),
    words("summary"),
    maybe_words("note"),
    maybe_words("before"),  # JSON: what undoing it restores; null if it cannot be undone
    flag("undone"),
    time("created_at"),
    maybe_words("imported_author"),  # whom a file named for a step that it told of, in place of agent_id
    Index(None, "project_id", "id"),
    Index(None, "item_id", "id"),
    Index(None, "agent_id", "id"),
    sqlite_autoincrement=True,
)

edits = Table(
    "edits",
    metadata,
    link("project_id", "projects", primary_key=True),
    words("path", primary_key=True),
    words("session_id", primary_key=True),
    time("edited_at"),
)

conflicts = Table(
    "conflicts",
    metadata,
    serial(),
    link("project_id", "projects"),
    words("path"),
    words("first_session"),
    words("second_session"),
    time("created_at"),
    time("latest_at"),
    Index(None, "project_id", "path"),
)
