"""What the commonest and the largest calls cost in round trips to PostgreSQL, counted on the wire."""

import asyncio

import psycopg
import pytest

from tests.support import needs
from tests.support.callers import fetch, later
from tests.support.operations import count
from tests.support.round_trips import Meter
from tests.support.waiting import until
from tieline.service.scheduler import Scheduler
from tieline.store.postgres import queues, watchdog
from tieline.store.postgres.locks import LOCK_SPACE

pytestmark = needs.postgres_only


@pytest.fixture
def meter(database_url):
    with Meter(database_url) as meter:
        yield meter


@pytest.fixture
def hub(start_hub, meter, monkeypatch):
    monkeypatch.setattr(Scheduler, "run_forever", lambda self: asyncio.Event().wait())
    # So that a slow machine adds no look at the token, and no write of the caller's presence.
    monkeypatch.setattr("tieline.service.hub.GRANT_SECONDS", 3_600)
    monkeypatch.setattr("tieline.core.sessions.lifecycle.WRITE_EVERY_SECONDS", 300)
    hub = start_hub(database=meter.url)
    yield hub
    hub.stop()


@pytest.fixture
def trips(hub, meter, database_url):
    """Calls a function, and gives the round trips that it took."""

    def so_far():
        hub.on_loop(hub.service.settled())
        open_transactions = "pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'"
        until(lambda: not count(database_url, open_transactions))
        return meter.round_trips

    def of(call, *arguments, **options):
        hub.on_loop(hub.service.database.record_time())
        before = so_far()
        answer = call(*arguments, **options)
        assert not getattr(answer, "refused", False), answer
        return so_far() - before

    return of


def test_everyday_calls(hub, claude, codex, trips):
    claude.hook("tool")
    assert trips(claude.inbox) <= 5
    assert trips(claude.hook, "tool") == 2
    assert trips(claude.send_message, "codex", "To a name that this replica has yet to look up") <= 4
    assert trips(claude.send_message, "codex", "To a name that it knows") == 3
    hub.advance(301)
    assert trips(claude.send_message, "codex", "After a pause, so the sender's presence is written too") <= 4


@pytest.mark.parametrize("keyed", [False, True])
def test_each_send_of_a_group_takes_one_round_trip(hub, trips, database_url, monkeypatch, keyed):
    monkeypatch.setattr(queues, "GROUP_SECONDS", 600)
    senders, reader = [hub.online(f"sender{number}") for number in range(6)], hub.online("reader")
    database = hub.service.database

    def send(sender, text):
        headers = sender.api.headers | ({"Idempotency-Key": text} if keyed else {})
        answer = fetch(hub.url, "/api/v1/mail/send", {"to": "reader", "content": text}, headers)
        assert answer.status == 200

    def send_together():
        with psycopg.connect(database_url) as holder:
            holder.execute(f"SELECT pg_advisory_xact_lock({LOCK_SPACE}, id::int) FROM projects")
            sends = [later(send, each, "together") for each in senders]
            until(lambda: sum(map(len, database._queues._by_scope.values())) == len(senders) - 1)
        for each in sends:
            each.result(30)

    for each in senders:
        send(each, "alone")
    monkeypatch.setattr(watchdog, "SUSPECT_SECONDS", 600)
    assert trips(send_together) == len(senders) + 2  # The first one's reads, and the commit.
    assert len(reader.json.inbox()["pending"]) == 2 * len(senders)


def test_a_note_to_many_sessions_takes_no_round_trip_for_each(hub, claude, trips, database_url):
    for number in range(24):
        hub.online(f"reader{number % 12}", session=f"window{number}")
    claude.send_message("all", "Freeze", thread="release")
    assert trips(claude.send_message, "all", "Still frozen", thread="release") <= 10
    assert trips(claude.send_message, "all", "Thaw") <= 6
    assert count(database_url, "deliveries") == 3 * 24


def test_a_long_chain_of_items_is_not_walked_one_by_one(claude, trips):
    first = last = claude.add("First").key
    for _ in range(2):
        plan = [{"title": "Step", "depends_on": [f"#{at}" if at else last]} for at in range(100)]
        last = claude.api.do("board/add", items=plan)["keys"][-1]
    other = claude.add("Other").key
    assert trips(claude.add, "Next", depends_on=[last]) <= 10
    assert trips(claude.edit, other, depends_on=[last]) <= 16
    assert f"cycle of dependencies: {first} → {last} → " in claude.edit(first, depends_on=[last])
