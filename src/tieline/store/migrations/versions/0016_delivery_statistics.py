"""Has PostgreSQL count unseen and open mail for each agent, from its next ANALYZE on.

It otherwise takes one agent's backlog to be spread over all of them, and reads the whole table to look at another's.
"""

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        for who, what in (("agent_id", "state"), ("agent_id", "owed"), ("sender_id", "owed")):
            op.execute(f"CREATE STATISTICS st_deliveries_{who}_{what} (mcv) ON {who}, {what} FROM deliveries")
