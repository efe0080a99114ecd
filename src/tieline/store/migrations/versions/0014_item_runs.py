"""Runs for board items, and several runs of one agent at once."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("runs", sa.Column("work_key", sa.Text()))
    op.add_column("runs", sa.Column("item_id", sa.BigInteger()))
    op.add_column("runs", sa.Column("duty", sa.Text()))
    op.add_column("runs", sa.Column("review_round", sa.BigInteger()))
    op.add_column("runs", sa.Column("asked", sa.Boolean(), server_default=sa.false(), nullable=False))
    of_an_item = sa.text("item_id IS NOT NULL")
    op.create_index("ix_runs_item_id", "runs", ["item_id", "id"], sqlite_where=of_an_item, postgresql_where=of_an_item)
    op.add_column("items", sa.Column("failures", sa.BigInteger(), server_default=sa.text("0"), nullable=False))
    op.add_column("sessions", sa.Column("focused", sa.Boolean(), server_default=sa.false(), nullable=False))
