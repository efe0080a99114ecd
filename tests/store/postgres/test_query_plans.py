"""How many rows PostgreSQL reads for the statements that look at unseen and open mail, whatever its statistics say."""

import psycopg
import pytest
from sqlalchemy import column, func, select, table

from tests.support import needs
from tests.support.operations import sql
from tieline.core import human_queue
from tieline.core.delivery import offers
from tieline.core.mail import drafts, requests, sending
from tieline.core.runs import choice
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


FREQUENT = {
    "send": sending._BACKLOG,
    "news": offers._QUEUE[False][0],
    "inbox": offers._QUEUE[True][0],
    "announcement": news._NEW,
    "watch": waking.NEWEST,
    "nudge": waking._ANY_SINCE,
    "stop": hooks._NOT_YET_HELD,
}
OTHERS = {
    "push": waking._TO_PUSH,
    "ask": requests._INCOMING,
    "awaited": sending._AWAITED,
    "latest asked": sending._LATEST_ASKED,
    "draft": drafts._UNSEEN,
    "human": human_queue._ASKING,
    "runner": choice._FIRST_UNSEEN[True],
    "orphan": choice._FIRST_ORPHAN,
}


@pytest.fixture
def writer_elsewhere(postgres_server):
    """While any database of the server has one, as other tests' do, replaced rows stay in the indexes."""
    with psycopg.connect(postgres_server) as connection:
        connection.execute("SELECT txid_current()")
        yield


@pytest.fixture
def history(claude, codex, database_url, writer_elsewhere):
    """One agent's 5,000 closed requests, of which the last 1,000 can be reopened. Returns its ids and another's."""
    claude.send_message("codex", "First")
    ((agent, other, session),) = sql(database_url, "SELECT agent_id, sender_id, session_id FROM deliveries")
    for each in (
        "ALTER TABLE deliveries SET (autovacuum_enabled = off)",
        "DELETE FROM deliveries",
        "INSERT INTO messages (kind, body) SELECT kind, body FROM messages, generate_series(1, 5000)",
        "INSERT INTO deliveries (message_id, agent_id, session_id, sender_id, sender_session, kind, state, owed, wakes)"
        f" SELECT id, {agent}, '{session}', {agent}, '{session}', 'request', 'seen', 'answered', true FROM messages",
    ):
        sql(database_url, each)
    return agent, session, other


def analyze_with_backlog(database_url, agent):
    backlog = f"agent_id = {agent}, sender_id = {agent}, state = 'queued', owed = 'open'"
    sql(database_url, f"UPDATE deliveries SET {backlog} WHERE message_id > 4000")
    sql(database_url, "ANALYZE deliveries")


def wasteful(hub, statements, agent, session):
    """Those that read ten rows or more to find none."""

    def rows_read(tx, statement):
        before = tx.value(ROWS_READ)
        who = {"agent": agent, "sender": agent, "mailbox": agent, "session": session}
        assert tx.value(statement, **who, now=tx.now, since=-1.0, after=0, limit=10_000) is None
        return tx.value(ROWS_READ) - before

    def each_of_them(tx):
        return {name: rows for name, statement in statements.items() if (rows := rows_read(tx, statement)) >= 10}

    return hub.on_loop(hub.service.database.write(each_of_them))


def test_one_agents_backlog_does_not_make_a_look_at_anothers_read_all_mail(hub, history, database_url):
    agent, session, other = history
    analyze_with_backlog(database_url, other)
    assert wasteful(hub, FREQUENT | OTHERS, agent, session) == {}


def test_a_backlog_that_only_the_statistics_remember_does_not_slow_sends_and_hooks(hub, history, database_url):
    agent, session, _ = history
    analyze_with_backlog(database_url, agent)
    sql(database_url, "UPDATE deliveries SET state = 'seen' WHERE state = 'queued'")
    # Rewrites the table without its replaced rows, which REINDEX and VACUUM FULL would keep. The statistics stay.
    # The fill factor stands for the gaps that such rows leave, without which the right index looks cheaper anyway.
    sql(database_url, "ALTER TABLE deliveries SET (fillfactor = 50), ALTER size TYPE bigint USING size + 0")
    assert wasteful(hub, FREQUENT, agent, session) == {}
