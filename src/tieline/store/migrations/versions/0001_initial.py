"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

SEARCH = {
    "sqlite": [
        "CREATE VIRTUAL TABLE message_search USING fts5"
        "(body, content='messages', content_rowid='id', detail=none, columnsize=0,"
        " tokenize='unicode61 remove_diacritics 0')",
        "CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN"
        " INSERT INTO message_search (rowid, body) VALUES (new.id, new.body); END",
        "CREATE TRIGGER message_removed AFTER DELETE ON messages BEGIN"
        " INSERT INTO message_search (message_search, rowid, body) VALUES ('delete', old.id, old.body); END",
    ],
    "postgresql": [
        # Punctuation splits words, as it does on SQLite, so that `store` finds `src/store.py`.
        "CREATE FUNCTION message_words(body text) RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE"
        " AS $$ SELECT to_tsvector('simple', regexp_replace(body, '[[:punct:]]+', ' ', 'g')) $$",
        "CREATE INDEX message_search ON messages USING gin (message_words(body))",
    ],
}


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("id", ID, nullable=False),
        sa.Column("actor_id", sa.BigInteger(), nullable=True),
        sa.Column("subject_id", sa.BigInteger(), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit")),
    )
    op.create_index(op.f("ix_audit_actor_id"), "audit", ["actor_id"], unique=False)
    op.create_index(op.f("ix_audit_subject_id"), "audit", ["subject_id"], unique=False)
    op.create_table(
        "calls",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_calls")),
        sa.UniqueConstraint("agent_id", "key", name=op.f("uq_calls_agent_id_key")),
    )
    op.create_table(
        "notify_targets",
        sa.Column("id", ID, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("last_message", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notify_targets")),
        sa.UniqueConstraint("digest", name=op.f("uq_notify_targets_digest")),
    )
    op.create_table(
        "oauth_clients",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("redirect_uris", sa.Text(), nullable=False),
        sa.Column("secret_digest", sa.Text(), nullable=True),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("approved_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_oauth_clients")),
    )
    op.create_table(
        "projects",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("lead_id", sa.BigInteger(), nullable=True),
        sa.Column("send_gate", sa.Text(), server_default="on", nullable=False),
        sa.Column("reserved_paths", sa.Text(), server_default="warn", nullable=False),
        sa.Column("last_event", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_projects")),
        sa.UniqueConstraint("identity", name=op.f("uq_projects_identity")),
        sa.UniqueConstraint("name", name=op.f("uq_projects_name")),
    )
    op.create_table(
        "sign_in_failures",
        sa.Column("id", ID, nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("window_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("tried", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sign_in_failures")),
        sa.UniqueConstraint("address", name=op.f("uq_sign_in_failures_address")),
    )
    op.create_table(
        "signals",
        sa.Column("txid", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("txid", name=op.f("pk_signals")),
    )
    op.create_table(
        "threads",
        sa.Column("id", ID, nullable=False),
        sa.Column("slug", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("resolved_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_threads")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_threads_slug",
        "threads",
        ["slug"],
        unique=False,
        sqlite_where=sa.text("slug IS NOT NULL"),
        postgresql_where=sa.text("slug IS NOT NULL"),
    )
    op.create_table(
        "users",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("admin", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("paused", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("name", name=op.f("uq_users_name")),
    )
    op.create_table(
        "agents",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=True),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("wake", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("last_session", sa.Text(), nullable=True),
        sa.Column("active_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("wake_window_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("wake_count", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("runner_until", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_agents_project_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_agents_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_agents")),
        sa.UniqueConstraint("project_id", "name", "user_id", name=op.f("uq_agents_project_id_name_user_id")),
    )
    op.create_index(op.f("ix_agents_project_id_runner_until"), "agents", ["project_id", "runner_until"], unique=False)
    op.create_index(op.f("ix_agents_user_id_project_id"), "agents", ["user_id", "project_id"], unique=False)
    op.create_table(
        "conflicts",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("first_session", sa.Text(), nullable=False),
        sa.Column("second_session", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("latest_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_conflicts_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_conflicts")),
    )
    op.create_index(op.f("ix_conflicts_project_id_path"), "conflicts", ["project_id", "path"], unique=False)
    op.create_table(
        "connections",
        sa.Column("id", ID, nullable=False),
        sa.Column("owner_id", ID, nullable=False),
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("agent_id", sa.BigInteger(), nullable=True),
        sa.Column("per_day", sa.BigInteger(), nullable=True),
        sa.Column("max_chars", sa.BigInteger(), nullable=True),
        sa.Column("files", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("wake", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("review", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("day_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("day_count", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_connections_owner_id")),
        sa.ForeignKeyConstraint(["peer_id"], ["users.id"], name=op.f("fk_connections_peer_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_connections")),
        sa.UniqueConstraint("owner_id", "peer_id", name=op.f("uq_connections_owner_id_peer_id")),
    )
    op.create_table(
        "edits",
        sa.Column("project_id", ID, nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("edited_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_edits_project_id")),
        sa.PrimaryKeyConstraint("project_id", "path", "session_id", name=op.f("pk_edits")),
    )
    op.create_table(
        "invitations",
        sa.Column("id", ID, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("projects", sa.Text(), nullable=False),
        sa.Column("inviter_id", ID, nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("expires_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("access_until", sa.Double(), nullable=True),
        sa.Column("cancelled_at", sa.Double(), nullable=True),
        sa.Column("accepted_at", sa.Double(), nullable=True),
        sa.Column("accepted_key", sa.Text(), nullable=True),
        sa.Column("token_id", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["inviter_id"], ["users.id"], name=op.f("fk_invitations_inviter_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_invitations")),
        sa.UniqueConstraint("digest", name=op.f("uq_invitations_digest")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_invitations_name"), "invitations", ["name"], unique=False)
    op.create_table(
        "items",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("place", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("version", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("notes", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("holder_session", sa.Text(), nullable=True),
        sa.Column("holder_id", sa.BigInteger(), nullable=True),
        sa.Column("paths", sa.Text(), server_default="", nullable=False),
        sa.Column("left_by_session", sa.Text(), nullable=True),
        sa.Column("left_by_id", sa.BigInteger(), nullable=True),
        sa.Column("returns", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("question_id", sa.BigInteger(), nullable=True),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("changed_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_items_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_items")),
        sa.UniqueConstraint("project_id", "key", name=op.f("uq_items_project_id_key")),
    )
    op.create_index(
        "ix_items_holder_id",
        "items",
        ["holder_id"],
        unique=False,
        sqlite_where=sa.text("holder_id IS NOT NULL"),
        postgresql_where=sa.text("holder_id IS NOT NULL"),
    )
    op.create_index(
        "ix_items_holder_session",
        "items",
        ["holder_session"],
        unique=False,
        sqlite_where=sa.text("holder_session IS NOT NULL"),
        postgresql_where=sa.text("holder_session IS NOT NULL"),
    )
    op.create_index(
        "ix_items_left_by_session",
        "items",
        ["left_by_session"],
        unique=False,
        sqlite_where=sa.text("left_by_session IS NOT NULL"),
        postgresql_where=sa.text("left_by_session IS NOT NULL"),
    )
    op.create_index(op.f("ix_items_project_id_place_id"), "items", ["project_id", "place", "id"], unique=False)
    op.create_table(
        "members",
        sa.Column("project_id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_members_project_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_members_user_id")),
        sa.PrimaryKeyConstraint("project_id", "user_id", name=op.f("pk_members")),
    )
    op.create_index(op.f("ix_members_user_id"), "members", ["user_id"], unique=False)
    op.create_table(
        "dependencies",
        sa.Column("item_id", ID, nullable=False),
        sa.Column("on_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_dependencies_item_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["on_id"], ["items.id"], name=op.f("fk_dependencies_on_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("item_id", "on_id", name=op.f("pk_dependencies")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_dependencies_on_id"), "dependencies", ["on_id"], unique=False)
    op.create_table(
        "drafts",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("recipients", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text(), nullable=True),
        sa.Column("request_type", sa.Text(), nullable=True),
        sa.Column("effort", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_drafts_agent_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_drafts")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "files",
        sa.Column("id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("remove_at", sa.Double(), nullable=True),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("path", sa.Text(), nullable=True),
        sa.Column("stamp", sa.BigInteger(), nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("mime_type", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("call", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_files_agent_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_files_project_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_files_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_files")),
        sa.UniqueConstraint("key", name=op.f("uq_files_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_files_call",
        "files",
        ["call"],
        unique=False,
        sqlite_where=sa.text("call IS NOT NULL"),
        postgresql_where=sa.text("call IS NOT NULL"),
    )
    op.create_index(op.f("ix_files_created_at"), "files", ["created_at"], unique=False)
    op.create_index(
        "ix_files_remove_at",
        "files",
        ["remove_at"],
        unique=False,
        sqlite_where=sa.text("remove_at IS NOT NULL"),
        postgresql_where=sa.text("remove_at IS NOT NULL"),
    )
    op.create_index(
        "ix_files_stamp",
        "files",
        ["stamp"],
        unique=False,
        sqlite_where=sa.text("stamp IS NOT NULL"),
        postgresql_where=sa.text("stamp IS NOT NULL"),
    )
    op.create_index(op.f("ix_files_user_id_size"), "files", ["user_id", "size"], unique=False)
    op.create_table(
        "item_events",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("item_id", ID, nullable=False),
        sa.Column("version", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("agent_id", sa.BigInteger(), nullable=True),
        sa.Column("session_id", sa.Text(), nullable=True),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("before", sa.Text(), nullable=True),
        sa.Column("undone", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_item_events_item_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_item_events_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_item_events")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_item_events_agent_id_id"), "item_events", ["agent_id", "id"], unique=False)
    op.create_index(op.f("ix_item_events_item_id_id"), "item_events", ["item_id", "id"], unique=False)
    op.create_index(op.f("ix_item_events_project_id_id"), "item_events", ["project_id", "id"], unique=False)
    op.create_table(
        "messages",
        sa.Column("id", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("sender_id", ID, nullable=True),
        sa.Column("sender_session", sa.Text(), nullable=True),
        sa.Column("thread_id", sa.BigInteger(), nullable=True),
        sa.Column("reply_to", sa.BigInteger(), nullable=True),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("topic", sa.Text(), nullable=True),
        sa.Column("request_type", sa.Text(), nullable=True),
        sa.Column("effort", sa.Text(), nullable=True),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("options", sa.Text(), nullable=True),
        sa.Column("by_hub", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("late", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("cancelled", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("length", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["sender_id"], ["agents.id"], name=op.f("fk_messages_sender_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_messages")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_messages_sender_id_id"), "messages", ["sender_id", "id"], unique=False)
    op.create_index(
        "ix_messages_thread_id",
        "messages",
        ["thread_id", "id"],
        unique=False,
        sqlite_where=sa.text("thread_id IS NOT NULL"),
        postgresql_where=sa.text("thread_id IS NOT NULL"),
    )
    op.create_table(
        "runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("session_key", sa.Text(), nullable=False),
        sa.Column("thread_id", sa.BigInteger(), nullable=True),
        sa.Column("cause", sa.BigInteger(), nullable=False),
        sa.Column("subject", sa.BigInteger(), nullable=False),
        sa.Column("runner", sa.Text(), nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("lapsed", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("lease_until", sa.Double(), nullable=True),
        sa.Column("parked", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("ended_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_runs_agent_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_runs_agent_id_id"), "runs", ["agent_id", "id"], unique=False)
    op.create_index(
        "ix_runs_lease_until",
        "runs",
        ["lease_until"],
        unique=False,
        sqlite_where=sa.text("lease_until IS NOT NULL"),
        postgresql_where=sa.text("lease_until IS NOT NULL"),
    )
    op.create_index(
        "ix_runs_parked",
        "runs",
        ["parked"],
        unique=False,
        sqlite_where=sa.text("parked IS NOT NULL"),
        postgresql_where=sa.text("parked IS NOT NULL"),
    )
    op.create_index(op.f("ix_runs_session_id"), "runs", ["session_id"], unique=False)
    op.create_index(
        "ix_runs_thread_id",
        "runs",
        ["thread_id", "agent_id"],
        unique=False,
        sqlite_where=sa.text("thread_id IS NOT NULL"),
        postgresql_where=sa.text("thread_id IS NOT NULL"),
    )
    op.create_table(
        "session_keys",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_session_keys_agent_id")),
        sa.PrimaryKeyConstraint("agent_id", "key", name=op.f("pk_session_keys")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_session_keys_session_id"), "session_keys", ["session_id"], unique=False)
    op.create_table(
        "sessions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("project_id", sa.BigInteger(), nullable=True),
        sa.Column("client", sa.Text(), nullable=True),
        sa.Column("machine", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("active_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("alive_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("idle_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("live_until", sa.Double(), nullable=True),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.Column("hooked", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("runner", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("watch_id", sa.Text(), nullable=True),
        sa.Column("wake", sa.Text(), nullable=True),
        sa.Column("nudged_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("nudges", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("wait_id", sa.Text(), nullable=True),
        sa.Column("waiting_until", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("briefed", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("gate_pass", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("send_window_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("send_count", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("board_seen", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("board_offered", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("news_offer", sa.Text(), nullable=True),
        sa.Column("news_offered_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_sessions_agent_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sessions")),
    )
    op.create_index(op.f("ix_sessions_agent_id_live_until"), "sessions", ["agent_id", "live_until"], unique=False)
    op.create_index(
        "ix_sessions_live_until",
        "sessions",
        ["live_until"],
        unique=False,
        sqlite_where=sa.text("live_until IS NOT NULL"),
        postgresql_where=sa.text("live_until IS NOT NULL"),
    )
    op.create_index(
        "ix_sessions_news_offer",
        "sessions",
        ["news_offer"],
        unique=False,
        sqlite_where=sa.text("news_offer IS NOT NULL"),
        postgresql_where=sa.text("news_offer IS NOT NULL"),
    )
    op.create_index(op.f("ix_sessions_project_id_live_until"), "sessions", ["project_id", "live_until"], unique=False)
    op.create_table(
        "thread_members",
        sa.Column("thread_id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("session_id", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_thread_members_agent_id")),
        sa.ForeignKeyConstraint(
            ["thread_id"], ["threads.id"], name=op.f("fk_thread_members_thread_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("thread_id", "agent_id", name=op.f("pk_thread_members")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tokens",
        sa.Column("id", ID, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("audience", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.Column("revoked_at", sa.Double(), nullable=True),
        sa.Column("used_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_tokens_agent_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("digest", name=op.f("uq_tokens_digest")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tokens_agent_id"), "tokens", ["agent_id"], unique=False)
    op.create_table(
        "archive",
        sa.Column("realm", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("message_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["message_id"], ["messages.id"], name=op.f("fk_archive_message_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("realm", "message_id", name=op.f("pk_archive")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_archive_message_id"), "archive", ["message_id"], unique=False)
    op.create_table(
        "deliveries",
        sa.Column("id", ID, nullable=False),
        sa.Column("message_id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("session_id", sa.Text(), nullable=True),
        sa.Column("pinned", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("unpin_at", sa.Double(), nullable=True),
        sa.Column("sender_id", sa.BigInteger(), nullable=True),
        sa.Column("sender_session", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("about", sa.Text(), nullable=True),
        sa.Column("wakes", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("outsider", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("offer", sa.Text(), nullable=True),
        sa.Column("offered_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("repeat", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("announced", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("stopped", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("owed", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("deadline", sa.Double(), nullable=True),
        sa.Column("asker_told", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=True),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("changed_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_deliveries_agent_id")),
        sa.ForeignKeyConstraint(
            ["message_id"], ["messages.id"], name=op.f("fk_deliveries_message_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deliveries")),
    )
    op.create_index(
        op.f("ix_deliveries_agent_id_owed_message_id"), "deliveries", ["agent_id", "owed", "message_id"], unique=False
    )
    op.create_index(
        op.f("ix_deliveries_agent_id_sender_id_message_id"),
        "deliveries",
        ["agent_id", "sender_id", "message_id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_deliveries_agent_id_state_message_id"), "deliveries", ["agent_id", "state", "message_id"], unique=False
    )
    op.create_index(
        "ix_deliveries_deadline",
        "deliveries",
        ["deadline"],
        unique=False,
        sqlite_where=sa.text("deadline IS NOT NULL"),
        postgresql_where=sa.text("deadline IS NOT NULL"),
    )
    op.create_index(
        "ix_deliveries_digest",
        "deliveries",
        ["digest"],
        unique=False,
        sqlite_where=sa.text("digest IS NOT NULL"),
        postgresql_where=sa.text("digest IS NOT NULL"),
    )
    op.create_index(op.f("ix_deliveries_message_id"), "deliveries", ["message_id"], unique=False)
    op.create_index(
        "ix_deliveries_offer",
        "deliveries",
        ["offer"],
        unique=False,
        sqlite_where=sa.text("offer IS NOT NULL"),
        postgresql_where=sa.text("offer IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_deliveries_sender_id_owed_message_id"), "deliveries", ["sender_id", "owed", "message_id"], unique=False
    )
    op.create_index(
        "ix_deliveries_unpin_at",
        "deliveries",
        ["unpin_at"],
        unique=False,
        sqlite_where=sa.text("unpin_at IS NOT NULL"),
        postgresql_where=sa.text("unpin_at IS NOT NULL"),
    )
    op.create_table(
        "file_links",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("token_id", ID, nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("project_id", sa.BigInteger(), nullable=True),
        sa.Column("stamp", sa.BigInteger(), nullable=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("mime_type", sa.Text(), nullable=True),
        sa.Column("expires_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["token_id"], ["tokens.id"], name=op.f("fk_file_links_token_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_file_links")),
    )
    op.create_index(op.f("ix_file_links_expires_at"), "file_links", ["expires_at"], unique=False)
    op.create_index(
        "ix_file_links_stamp",
        "file_links",
        ["stamp"],
        unique=False,
        sqlite_where=sa.text("stamp IS NOT NULL"),
        postgresql_where=sa.text("stamp IS NOT NULL"),
    )
    op.create_index(op.f("ix_file_links_token_id"), "file_links", ["token_id"], unique=False)
    op.create_table(
        "file_mentions",
        sa.Column("file_id", ID, nullable=False),
        sa.Column("message_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["file_id"], ["files.id"], name=op.f("fk_file_mentions_file_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["message_id"], ["messages.id"], name=op.f("fk_file_mentions_message_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("file_id", "message_id", name=op.f("pk_file_mentions")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_file_mentions_message_id"), "file_mentions", ["message_id"], unique=False)
    op.create_table(
        "oauth_secrets",
        sa.Column("id", ID, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("token_id", ID, nullable=False),
        sa.Column("client_id", sa.Text(), nullable=False),
        sa.Column("redirect_uri", sa.Text(), nullable=True),
        sa.Column("challenge", sa.Text(), nullable=True),
        sa.Column("access_until", sa.Double(), nullable=True),
        sa.Column("expires_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("used_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["token_id"], ["tokens.id"], name=op.f("fk_oauth_secrets_token_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_oauth_secrets")),
        sa.UniqueConstraint("digest", name=op.f("uq_oauth_secrets_digest")),
    )
    op.create_index(op.f("ix_oauth_secrets_token_id"), "oauth_secrets", ["token_id"], unique=False)
    op.create_table(
        "sign_ins",
        sa.Column("id", ID, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("token_id", ID, nullable=False),
        sa.Column("redeemed", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("created_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("expires_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["token_id"], ["tokens.id"], name=op.f("fk_sign_ins_token_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sign_ins")),
        sa.UniqueConstraint("digest", name=op.f("uq_sign_ins_digest")),
    )
    op.create_index(op.f("ix_sign_ins_token_id"), "sign_ins", ["token_id"], unique=False)
    op.create_table(
        "notify_outbox",
        sa.Column("id", ID, nullable=False),
        sa.Column("target_id", ID, nullable=False),
        sa.Column("delivery_id", ID, nullable=False),
        sa.Column("attempts", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("due_at", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(
            ["delivery_id"], ["deliveries.id"], name=op.f("fk_notify_outbox_delivery_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["target_id"], ["notify_targets.id"], name=op.f("fk_notify_outbox_target_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notify_outbox")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_notify_outbox_delivery_id"), "notify_outbox", ["delivery_id"], unique=False)
    op.create_index(op.f("ix_notify_outbox_target_id_due_at"), "notify_outbox", ["target_id", "due_at"], unique=False)
    for statement in SEARCH[op.get_bind().dialect.name]:
        op.get_bind().exec_driver_sql(statement)
