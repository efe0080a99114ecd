"""Two replicas on one PostgreSQL: what begins on one is seen, ended or counted on the other."""

import json
import signal
from contextlib import closing, nullcontext

import pytest

from tests.faults.processes import HubProcess
from tests.faults.proxies import NotifyDropper, RoundRobin
from tests.support import needs, postgres
from tests.support.callers import Agent, fetch, last_message, later
from tests.support.operations import Cable, contents, count, get, sql
from tests.support.runners import Machine, StandIn, ask, outcome
from tests.support.waiting import until
from tieline import Client
from tieline.contract.limits import DAY
from tieline.store.postgres import locks, signals, watchdog

pytestmark = needs.postgres_only


def via(replica, agent):
    """The same session, calling another replica."""
    return Agent(replica.url, agent.token, agent.session_key)


@pytest.fixture
def notify_alone(monkeypatch):
    """Without the poll, only NOTIFY can make these tests pass."""
    monkeypatch.setattr(signals, "POLL_SECONDS", 600)


@pytest.fixture
def hub(notify_alone, start_hub):
    return start_hub()


@pytest.fixture
def other(hub, start_hub):
    return start_hub()


def test_a_send_on_one_replica_ends_a_wait_on_the_other(hub, other, claude, codex):
    waiting = later(via(other, codex).wait_for_message, 60)
    other.parked()
    claude.send_message("codex", "the schema is ready")
    assert "the schema is ready" in waiting.result(30)
    other.advance()
    assert [each["seen"] for each in codex.json.inbox()["pending"]] == [True]


def test_a_request_is_answered_from_the_other_replica(hub, other, claude, codex):
    asking = later(claude.ask, "codex", "which port?", timeout_seconds=60)
    hub.parked()
    there = via(other, codex)
    there.reply(there.inbox().id, "8435")
    assert asking.result(30).startswith("status: completed") and "8435" in asking.result()


def test_an_idle_window_is_woken_from_the_other_replica(hub, other, claude, codex):
    codex.hook("stop")
    watching = later(via(other, codex).api.do, "sessions/watch", wake="socket", timeout_seconds=60)
    other.parked(kind="watch")
    claude.send_message("codex", "wake up")
    assert watching.result(30)["nudge"]


def test_a_newer_wait_ends_the_older_one_on_the_other_replica(hub, other, claude, codex):
    older = later(codex.api.do, "mail/wait", timeout_seconds=60)
    hub.parked()
    newer = later(via(other, codex).api.do, "mail/wait", timeout_seconds=60)
    assert older.result(30)["messages"] == [] and "superseded" in older.result().values()
    other.parked()
    assert [each["presence"] for each in claude.json.inbox()["agents"]] == ["waiting"]
    claude.send_message("codex", "for the newer one")
    assert contents(newer.result(30)["messages"]) == ["for the newer one"]


def test_a_2025_client_cancels_its_wait_through_the_other_replica(hub, other, claude, codex):
    headers = codex.api.headers | {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-11-25",
        "Mcp-Session-Id": "old-client.1",
    }
    params = {"name": "wait_for_message", "arguments": {"timeout_seconds": 60}}
    call = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}
    waiting = later(fetch, hub.url, "/mcp", call, headers)
    hub.parked()
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
    assert fetch(other.url, "/mcp", cancel, headers).status == 202
    assert "cancelled" in json.dumps(last_message(waiting.result(30).body))
    claude.send_message("codex", "after the cancellation")
    assert [(each["seen"], each["repeat"]) for each in codex.json.inbox()["pending"]] == [(False, False)]


def test_a_token_revoked_on_one_replica_ends_on_the_other_at_once(hub, other, codex):
    there = via(other, codex).api
    waiting = later(there.post, "mail/wait", timeout_seconds=60)
    other.parked()
    hub.owner.do("tokens/revoke", id=codex.token)
    assert waiting.result(30)["status"] == 401
    assert there.post("mail/inbox")["status"] == 401


def test_a_limit_counts_the_sends_of_every_replica(start_hub):
    one, two = start_hub(send_rate=4), start_hub(send_rate=4)
    claude, _ = one.online("claude"), one.online("codex")
    sends = [
        later(via(replica, claude).send_message, "codex", f"note {number}", fyi=True)
        for number, replica in enumerate([one, two] * 4)
    ]
    assert sorted(send.result(60).refused for send in sends) == [False] * 4 + [True] * 4


def test_a_retry_on_the_other_replica_is_not_a_second_send(hub, other, claude, codex):
    key = {"Idempotency-Key": "the-same"}
    tries = [later(via(each, claude).api.post, "mail/send", key, to=["codex"], content="once") for each in (hub, other)]
    assert len({each.result(60)["result"]["id"] for each in tries}) == 1
    assert contents(codex.json.inbox()["pending"]) == ["once"]


def test_one_item_has_one_holder_whichever_replica_is_asked(hub, other, claude):
    key = claude.add("Streak badge").key
    rivals = [via(replica, hub.online(f"rival{number}")) for number, replica in enumerate([hub, other] * 3)]
    claims = [later(rival.claim, key) for rival in rivals]
    assert [claim.result(60).refused for claim in claims].count(False) == 1


def test_projects_that_write_to_each_other_at_once_do_not_deadlock(hub, other):
    web, api = hub.online("web", "web"), via(other, hub.online("api", "api"))

    def chatter(agent, to):
        return [agent.send_message(to, f"note {number}", fyi=True).refused for number in range(15)]

    both = later(chatter, web, "api@api"), later(chatter, api, "web@web")
    assert [each.result(60) for each in both] == [[False] * 15] * 2


def test_the_scheduler_on_both_replicas_at_once_does_each_thing_once(hub, other, claude, codex, database_url):
    claude.ask("codex", "still there?", timeout_seconds=0)
    for seconds in (2 * 3_600, 100 * DAY):
        for advancing in [later(replica.advance, seconds) for replica in (hub, other)]:
            advancing.result(60)
        assert sql(database_url, "SELECT status FROM messages WHERE by_hub") == [("timeout",)]
    assert count(database_url, "sessions WHERE ended_at IS NULL AND project_id IS NOT NULL") == 0


def test_a_replica_does_not_end_a_session_that_waits_on_another(hub, other, claude, codex):
    waiting = later(via(other, codex).wait_for_message, 3_000)
    other.parked()
    for _ in range(15):
        other.advance(60)
        hub.advance(60)
    assert [(each["name"], each["presence"]) for each in claude.json.inbox()["agents"]] == [("codex", "waiting")]
    claude.send_message("codex", "a quarter of an hour later")
    assert "a quarter of an hour later" in waiting.result(30)


def test_runners_on_two_replicas_start_one_run_for_one_request(hub, other, codex):
    here, there = StandIn(hub), StandIn(other)
    assert (here.take(), there.take()) == (None, None)
    asked = ask(codex, "Which port?", wait=0)
    (run,) = filter(None, [each.result(60) for each in (later(here.take), later(there.take))])
    there.end(run, "8080")
    assert outcome(ask(codex, thread=asked["thread_id"])) == ("completed", "8080")


def test_a_runner_works_through_a_round_robin_proxy(hub, other, codex, tmp_path):
    with RoundRobin([hub, other], cut_share=0, seed=0) as proxy, closing(Machine(tmp_path)) as machine:
        machine.runner(hub, "print('8080')", url=proxy.url)
        for replica in (hub, other):
            assert outcome(ask(via(replica, codex), f"Which port, {replica.url}?")) == ("completed", "8080")
        assert len(proxy.served) == 2


def test_the_poll_finds_a_signal_whose_transaction_began_before_an_earlier_poll(start_hub, database_url):
    with NotifyDropper(database_url) as deaf:
        hub = start_hub(database=deaf.url)
        heard, tell = [], hub.service.database.listener
        hub.service.database.listener = lambda topics: (heard.extend(topics), tell(topics))
        insert = "INSERT INTO signals VALUES (txid_current(), 'elsewhere {}', 9e9)"
        with hub.service.database.engine().begin() as slow:
            slow.exec_driver_sql(insert.format("slow"))
            until(lambda: sql(database_url, insert.format("quick")) or "quick" in heard)
            assert "slow" not in heard
        until(lambda: "slow" in heard)
        sql(database_url, insert.format("last"))
        until(lambda: "last" in heard)
        assert heard.count("slow") == 1
        hub.stop()


def test_on_sigterm_a_replica_drains_and_its_waiters_resume_on_another(hub, database_url, tmp_path):
    leaving = HubProcess(tmp_path / "leaving", database_url)
    leaving.start()
    try:
        with RoundRobin([leaving, hub], cut_share=0, seed=0) as proxy:
            names = [f"worker{number}" for number in range(4)]
            clients = [Client(proxy.url, hub.token(name), session="main") for name in names]
            waits = [later(client.wait, 120) for client in clients]
            plain = later(Agent(leaving.url, hub.token("plain")).wait_for_message, 120)
            until(lambda: count(database_url, "sessions WHERE waiting_until > 0") == 5)
            until(lambda: b'{kind="wait"} 3' in get(leaving.url, "/metrics", hub.owner.token).body)

            leaving.process.send_signal(signal.SIGTERM)
            assert leaving.process.wait(60) == 0
            assert not plain.result(30).refused  # It cannot be moved, so it is told to wait again.
            hub.parked(4)
            assert not any(wait.done() for wait in waits)
            Client(proxy.url, hub.token("lead")).send(names, "go")
            for wait in waits:
                assert [(each.content, each.repeat) for each in wait.result(30).messages] == [("go", False)]
        assert " error " not in leaving.output
    finally:
        leaving.kill()


@pytest.mark.parametrize("way", [nullcontext, postgres.pgbouncer])
def test_a_replica_that_freezes_partway_through_a_round_trip_loses_its_locks(
    start_hub, database_url, monkeypatch, caplog, way
):
    with way(database_url) as url, Cable(url) as cable:
        freezing, other = start_hub(database=cable.url, database_timeout=60), start_hub(database=url)
        claude, codex = freezing.online("claude"), other.online("codex")
        cable.freeze_within = b"stuck"
        stuck = later(claude.send_message, "codex", "stuck")
        stalled = "datname = current_database() AND state = 'active' AND wait_event = 'ClientRead'"
        until(lambda: cable.frozen and count(database_url, f"pg_stat_activity WHERE {stalled}"))
        monkeypatch.setattr(locks, "STALLED_SECONDS", 0.2)
        monkeypatch.setattr(watchdog, "SUSPECT_SECONDS", 0.1)
        try:
            assert not via(other, claude).send_message("codex", "meanwhile").refused
            assert contents(codex.json.inbox()["pending"]) == ["meanwhile"]
            until(lambda: "a replica that had stalled" in caplog.text)
        finally:
            monkeypatch.setattr(locks, "STALLED_SECONDS", 30)
            cable.frozen = False
        assert not stuck.result(30).refused
        assert sorted(contents(codex.json.inbox()["pending"])) == ["meanwhile", "stuck"]
        freezing.stop()
        other.stop()
