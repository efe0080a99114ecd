"""A database that is full, gone or hung: a clear refusal, never a false "sent", and recovery without a restart."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import needs, postgres
from tests.support.callers import Agent, Api, later, send
from tests.support.hub import RunningHub
from tests.support.operations import ANNOUNCING_COMMIT, Cable, contents, count, get, sql
from tests.support.waiting import until
from tieline.store.postgres.database import POOL
from tieline.store.postgres.locks import LOCK_SPACE


def post(agent, text, **headers):
    return agent.api.post("mail/send", headers, to=["codex"], content=text)


def is_ready(hub):
    return get(hub.url, "/readyz").status == 200


@pytest.fixture
def hub_on_a_small_disk(tmp_path):
    """The URL, the owner's token and the folder of a hub whose TIELINE_HOME is a tmpfs that only it has mounted."""
    unshare = [needs.program("unshare"), "--user", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        needs.missing("the right to make a user namespace")
    (disk := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=8m,mode=700 none "$TIELINE_HOME" && exec "$0" -m tieline serve --port 0'
    environment = {"HOME": str(tmp_path), "PATH": os.defpath, "TIELINE_HOME": str(disk)}
    with open(tmp_path / "log", "wb") as log:
        hub = subprocess.Popen([*unshare, "sh", "-c", script, sys.executable], env=environment, stdout=log, stderr=log)
    try:
        home = Path(f"/proc/{hub.pid}/root{disk}")
        until(lambda: hub.poll() is not None or (home / "hub.json").exists(), seconds=120)
        assert hub.poll() is None, (tmp_path / "log").read_text()
        yield json.loads((home / "hub.json").read_text())["url"], (home / "owner.token").read_text().strip(), home
    finally:
        hub.kill()
        hub.wait()


def test_a_full_disk_refuses_sends_loses_none_and_is_recovered_from(hub_on_a_small_disk, tmp_path):
    url, token, home = hub_on_a_small_disk
    claude, codex = (
        Agent(url, Api(url, token).do("tokens/create", agent=name, project="app")["token"])
        for name in ("claude", "codex")
    )
    accepted = ["before"]
    assert post(claude, "before")["status"] == 200
    with suppress(OSError), open(home / "ballast", "wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(4096))

    texts = [f"{number} {'x' * 20_000}" for number in range(30)]
    answers = [each.result(60) for each in [later(post, claude, text) for text in texts]]
    accepted += [text for text, answer in zip(texts, answers, strict=True) if answer["status"] == 200]
    assert {answer["status"] for answer in answers} - {200} == {507}
    assert "disk is full, so nothing was stored" in claude.send_message("codex", "y" * 50_000)
    assert get(url, "/api/v1/backup", token).body.startswith(b"PK")

    (home / "ballast").unlink()
    assert post(claude, "after")["status"] == 200
    stored = contents(codex.api.do("mail/log", after="m0", limit=100)["messages"])
    assert sorted(stored) == sorted([*accepted, "after"])
    assert (tmp_path / "log").read_text().count("cannot use SQLite") == 1


@needs.postgres_only
def test_a_commit_that_postgres_has_no_room_for_is_refused(hub, claude, codex, database_url):
    sql(
        database_url,
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;"
        " CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON messages INITIALLY DEFERRED"
        " FOR EACH ROW EXECUTE FUNCTION no_room()",
    )
    assert "disk is full, so nothing was stored" in claude.send_message("codex", "no room")
    sql(database_url, "DROP TRIGGER at_commit ON messages")
    claude.send_message("codex", "room again")
    assert contents(codex.json.inbox()["pending"]) == ["room again"]


def test_the_hub_and_its_waits_outlive_a_restart_of_postgres(tmp_path):
    with postgres.Cluster("-c fsync=off") as cluster:
        hub = RunningHub(tmp_path, cluster.url)
        try:
            claude, codex = hub.online("claude"), hub.online("codex")
            waiting = later(codex.wait_for_message, 120)
            hub.parked()
            assert b"tieline_database_up 1" in get(hub.url, "/metrics", claude.token).body
            cluster.stop("immediate")

            refused = post(claude, "during")
            assert refused["status"] == 503 and "nothing was stored" in refused["error"]["message"]
            assert str(cluster.port) not in refused["error"]["message"]
            assert (get(hub.url, "/readyz").status, get(hub.url, "/healthz").status) == (503, 200)
            hub.clock.skew += 60  # By now the hub has forgotten every token.
            assert b"tieline_database_up 0" in get(hub.url, "/metrics", claude.token).body
            assert get(hub.url, "/metrics", "tl_never_seen").status == 503

            cluster.start()
            assert post(claude, "after")["status"] == 200 and is_ready(hub)
            assert "after" in waiting.result(60) and "during" not in waiting.result()
        finally:
            hub.stop()


@needs.postgres_only
def test_a_hung_database_gives_refusals_and_no_pile_up(start_hub, database_url):
    with Cable(database_url) as cable:
        hub = start_hub(database=cable.url, database_timeout=2)
        claude, codex = hub.online("claude"), hub.online("codex")
        cable.frozen = True
        sends = [later(post, claude, f"stuck {number}") for number in range(5 * POOL)]
        assert {each.result(60)["status"] for each in sends} == {503}
        assert "it does not answer" in post(claude, "refused before any job")["error"]["message"]
        assert not is_ready(hub)

        cable.frozen = False
        until(lambda: is_ready(hub))
        assert post(claude, "after")["status"] == 200
        assert contents(codex.json.inbox()["pending"]) == ["after"]
        hub.stop()


@needs.postgres_only
def test_a_commit_whose_answer_is_lost_is_called_neither_sent_nor_unsent(start_hub, database_url):
    with Cable(database_url) as cable:
        hub = start_hub(database=cable.url)
        claude, codex = hub.online("claude"), hub.online("codex")
        hub.advance()
        cable.cut_after = ANNOUNCING_COMMIT
        key = {"Idempotency-Key": "one-send"}
        lost = post(claude, "in doubt", **key)
        assert lost["status"] == 503 and "may or may not be stored" in lost["error"]["message"]
        assert post(claude, "in doubt", **key)["status"] == 200
        assert contents(codex.json.inbox()["pending"]) == ["in doubt"]
        hub.stop()


@needs.postgres_only
def test_a_lock_that_is_never_released_gives_a_refusal(start_hub, database_url):
    hub = start_hub(database_timeout=2)
    claude, _ = hub.online("claude"), hub.online("codex")
    with hub.service.database.engine().begin() as holder:
        holder.exec_driver_sql(f"SELECT pg_advisory_xact_lock({LOCK_SPACE}, id::int) FROM projects")
        assert "too busy" in post(claude, "blocked")["error"]["message"]
    assert post(claude, "free")["status"] == 200
    assert sql(database_url, "SELECT body FROM messages") == [("free",)]


@needs.postgres_only
def test_a_call_given_up_while_it_waits_for_a_lock_takes_no_message(hub, claude, codex, database_url):
    claude.send_message("codex", "keep me")
    left = threading.Event()
    handed_over = hub.service.handed_over
    hub.advance()
    hub.service.handed_over = lambda call, reached: (handed_over(call, reached=reached), left.set())
    with hub.service.database.engine().begin() as holder:
        holder.exec_driver_sql(f"SELECT pg_advisory_xact_lock({LOCK_SPACE}, id::int) FROM projects")
        connection = send(hub.url, "/api/v1/mail/wait", {}, codex.api.headers)
        here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        blocked = f"pg_locks WHERE NOT granted AND {here}"
        until(lambda: count(database_url, blocked))
        connection.close()
        assert left.wait(30) and count(database_url, blocked)
    assert not claude.add("waits for the abandoned job's lock").refused
    assert [(each["content"], each["seen"], each["repeat"]) for each in codex.json.inbox()["pending"]] == [
        ("keep me", False, False)
    ]
