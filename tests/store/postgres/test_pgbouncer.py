"""Replicas behind PgBouncer in transaction mode, with fewer server connections than they have threads."""

import pytest

from tests.support import needs, postgres
from tests.support.callers import Agent, later
from tests.support.operations import contents, get
from tieline.store.postgres import signals

pytestmark = needs.postgres_only


@pytest.mark.parametrize("listens_directly", [False, True])
def test_replicas_work_through_pgbouncer(start_hub, postgres_server, monkeypatch, listens_directly):
    with postgres.database(postgres_server) as empty, postgres.pgbouncer(empty) as pooled:
        if listens_directly:
            monkeypatch.setattr(signals, "POLL_SECONDS", 600)
        one, two = (start_hub(database=pooled, database_listen_url=empty if listens_directly else None) for _ in "12")
        codex = Agent(two.url, one.token("codex"))
        senders = [one.online(f"sender{number}") for number in range(6)]

        for text in ("first", "second", "third"):
            waiting = later(codex.wait_for_message, 60)
            two.parked()
            senders[0].send_message("codex", text)
            assert text in waiting.result(30)

        def burst(sender):
            return [sender.send_message("codex", f"{sender.session} {number}", fyi=True) for number in range(8)]

        assert not any(sent.refused for each in [later(burst, each) for each in senders] for sent in each.result(60))
        assert len(set(contents(codex.api.do("mail/inbox")["pending"]))) == 3 + 48
        assert "second" in codex.recall(query="second")
        assert b"manifest.json" in get(two.url, "/api/v1/backup", two.owner.token).body
        one.stop()
        two.stop()
