"""How many rows PostgreSQL reads for the statements of every send and hook, with and without statistics."""

import pytest
from sqlalchemy import column, func, select, table

from tests.support import needs
from tests.support.operations import sql
from tieline.core.delivery import offers
from tieline.core.mail import sending
from tieline.core.sessions import hooks, news, waking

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


LOOKS = {
    "send": sending._BACKLOG,
    "news": offers._QUEUE[False][0],
    "inbox": offers._QUEUE[True][0],
    "announcement": news._NEW,
    "watch": waking.NEWEST,
    "nudge": waking._ANY_SINCE,
    "stop": hooks._NOT_YET_HELD,
}


@pytest.mark.parametrize("statement", LOOKS.values(), ids=LOOKS)
def test_one_agents_backlog_does_not_make_a_look_at_anothers_read_all_mail(hub, claude, codex, database_url, statement):
    claude.send_message("codex", "First")
    ((reader, sender, session),) = sql(database_url, "SELECT agent_id, sender_id, session_id FROM deliveries")
    for each in (
        "INSERT INTO messages (kind, body) SELECT kind, body FROM messages, generate_series(1, 5000)",
        "INSERT INTO deliveries (message_id, agent_id, session_id, kind, state, owed, wakes)"
        f" SELECT id, {reader}, '{session}', kind, 'seen', 'none', true FROM messages WHERE sender_id IS NULL",
        "UPDATE deliveries SET state = 'seen'",
        f"UPDATE deliveries SET agent_id = {sender}, state = 'queued' WHERE message_id > 4000",
        "ANALYZE deliveries",
    ):
        sql(database_url, each)

    def rows_read(tx):
        before = tx.value(ROWS_READ)
        who = {"agent": reader, "sender": sender, "session": session}
        assert tx.value(statement, **who, now=tx.now, since=-1.0, limit=10_000) is None
        return tx.value(ROWS_READ) - before

    hub.on_loop(hub.service.database.write(rows_read))  # This one also passes the index's entries for replaced rows.
    assert hub.on_loop(hub.service.database.write(rows_read)) < 10
