"""How many rows PostgreSQL reads for a statement of every send, before it has statistics on the table."""

from sqlalchemy import column, func, select, table

from tests.support import needs
from tests.support.operations import sql
from tieline.core.mail import sending

pytestmark = needs.postgres_only

ROWS_READ = (
    select(func.sum(func.pg_stat_get_xact_tuples_returned(column("oid"))))
    .select_from(table("pg_class"))
    .where(column("relname").like("%deliveries%"))
)


def test_a_send_far_below_the_cap_does_not_read_the_recipients_unseen_mail(hub, claude, codex, database_url):
    claude.send_message("codex", "First")
    ((reader, sender),) = sql(database_url, "SELECT agent_id, sender_id FROM deliveries")
    for statement in (
        "ALTER TABLE deliveries SET (autovacuum_enabled = off)",
        "INSERT INTO messages (kind, body) SELECT kind, body FROM messages, generate_series(1, 1000)",
        "INSERT INTO deliveries (message_id, agent_id, sender_id, kind, state, owed)"
        f" SELECT id, {reader}, {sender}, kind, 'queued', 'open' FROM messages WHERE sender_id IS NULL",
    ):
        sql(database_url, statement)

    def rows_read(tx):
        before = tx.value(ROWS_READ)
        assert tx.value(sending._BACKLOG, agent=reader, sender=sender, now=tx.now, limit=10_000) is None
        return tx.value(ROWS_READ) - before

    assert 0 < hub.on_loop(hub.service.database.write(rows_read)) < 10
