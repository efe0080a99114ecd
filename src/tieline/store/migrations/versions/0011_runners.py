"""Runners, and each run's outcome, usage and output."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _zero(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, server_default=sa.text("0"), nullable=False)


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)


def upgrade() -> None:
    op.create_table(
        "runners",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("agent_id", _ROW_ID, nullable=False),
        sa.Column("process", sa.Text(), nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), server_default="", nullable=False),
        sa.Column("label", sa.Text(), server_default="", nullable=False),
        _flag("background"),
        _zero("parallel", sa.BigInteger()),
        _flag("takes_items"),
        _flag("takes_board"),
        sa.Column("daily_cost", sa.Double()),
        _zero("created_at", sa.Double()),
        _zero("seen_at", sa.Double()),
        sa.Column("live_until", sa.Double()),
        sa.Column("departure", sa.Text()),
        _flag("missed"),
        _zero("failures", sa.BigInteger()),
        sa.Column("hold", sa.Text()),
        sa.Column("hold_reason", sa.Text()),
        sa.Column("retry_at", sa.Double()),
        sa.Column("notice_id", sa.BigInteger()),
        _zero("cost_since", sa.Double()),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_runners_agent_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runners")),
        sa.UniqueConstraint("agent_id", "process", name=op.f("uq_runners_agent_id_process")),
        sqlite_autoincrement=True,
    )
    live = sa.text("live_until IS NOT NULL")
    op.create_index("ix_runners_live_until", "runners", ["live_until"], sqlite_where=live, postgresql_where=live)

    op.add_column("runs", sa.Column("runner_id", sa.BigInteger()))
    op.add_column("runs", sa.Column("outcome", sa.Text()))
    op.add_column("runs", sa.Column("reason", sa.Text()))
    op.add_column("runs", sa.Column("stop", sa.Text()))
    op.add_column("runs", _flag("retried"))
    op.add_column("runs", sa.Column("branch", sa.Text()))
    op.add_column("runs", sa.Column("input_tokens", sa.BigInteger()))
    op.add_column("runs", sa.Column("output_tokens", sa.BigInteger()))
    op.add_column("runs", sa.Column("cost", sa.Double()))
    op.add_column("runs", sa.Column("refused", sa.Text()))
    op.create_index(op.f("ix_runs_agent_id_created_at"), "runs", ["agent_id", "created_at"])

    op.create_table(
        "run_logs",
        sa.Column("id", _ROW_ID, nullable=False, autoincrement=False),
        _zero("received", sa.BigInteger()),
        _zero("length", sa.BigInteger()),
        sa.Column("unfinished", sa.Text(), server_default="", nullable=False),
        _zero("changed_at", sa.Double()),
        sa.ForeignKeyConstraint(["id"], ["runs.id"], name=op.f("fk_run_logs_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_run_logs")),
    )
    op.create_index(op.f("ix_run_logs_changed_at"), "run_logs", ["changed_at"])
    op.create_table(
        "run_output",
        sa.Column("run_id", _ROW_ID, nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run_logs.id"], name=op.f("fk_run_output_run_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "start", name=op.f("pk_run_output")),
    )
