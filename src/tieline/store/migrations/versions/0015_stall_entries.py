"""Which entry told a human that the board waits for an agent."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("agents", sa.Column("stall_entry_id", sa.BigInteger()))
