"""Permission prompts, and what is kept of the users who answer them."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    row_id, zero = sa.BigInteger().with_variant(sa.Integer(), "sqlite"), sa.text("0")
    op.create_table(
        "prompts",
        sa.Column("id", row_id, autoincrement=False, nullable=False),
        sa.Column("agent_id", row_id, nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=True),
        sa.Column("subagent", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("nonce", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=True),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("arguments", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("cut", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("dialog", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("open_for", sa.BigInteger(), nullable=True),
        sa.Column("awaited_until", sa.Double(), server_default=zero, nullable=False),
        sa.Column("notices", sa.Text(), nullable=True),
        sa.Column("told_through", sa.BigInteger(), server_default=zero, nullable=False),
        sa.Column("decision", sa.Text(), nullable=True),
        sa.Column("signature", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), server_default=zero, nullable=False),
        sa.ForeignKeyConstraint(["id"], ["messages.id"], name=op.f("fk_prompts_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_prompts_agent_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_prompts")),
    )
    op.create_index(op.f("ix_prompts_session_id_nonce"), "prompts", ["session_id", "nonce"])
    is_open = sa.text("open_for IS NOT NULL")
    op.create_index("ix_prompts_open_for", "prompts", ["open_for"], sqlite_where=is_open, postgresql_where=is_open)
    op.create_table(
        "approvers",
        sa.Column("id", row_id, autoincrement=False, nullable=False),
        sa.Column("away", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("key_ids", sa.Text(), server_default="", nullable=False),
        sa.Column("tries_since", sa.Double(), server_default=zero, nullable=False),
        sa.Column("tries", sa.BigInteger(), server_default=zero, nullable=False),
        sa.ForeignKeyConstraint(["id"], ["users.id"], name=op.f("fk_approvers_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_approvers")),
    )
    op.add_column("sessions", sa.Column("prompted_at", sa.Double(), server_default=zero, nullable=False))
