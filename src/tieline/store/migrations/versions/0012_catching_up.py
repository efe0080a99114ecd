"""When a person last caught up, and indexes that find what failed or timed out and what runs cost."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("users", sa.Column("caught_up_at", sa.Double()))
    op.create_index("ix_runs_endings", "runs", ["agent_id", "ended_at", "outcome", "cost"])
    is_set = sa.text("status IS NOT NULL")
    for table, time in (("messages", "created_at"), ("deliveries", "changed_at")):
        op.create_index(f"ix_{table}_status", table, ["status", time], sqlite_where=is_set, postgresql_where=is_set)
