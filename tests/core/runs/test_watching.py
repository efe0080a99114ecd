"""What an agent's owner sees of its runs, and stopping and retrying them."""

import pytest

from tests.support import needs
from tests.support.callers import later
from tests.support.operations import count, sql
from tests.support.runners import StandIn, ask, listed, outcome
from tieline.contract.limits import DAY
from tieline.contract.refusals import Refused
from tieline.contract.runs import REPORT_CHARS
from tieline.core import identity
from tieline.core.runs import output

KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\nAAAA\n-----END RSA PRIVATE KEY-----"


def kept(hub, run="r1"):
    pages = [{"more": True, "cursor": 0, "text": ""}]
    while pages[-1]["more"]:
        pages.append(hub.owner.do("runs/output", run=run, after=pages[-1]["cursor"]))
    return "".join(each["text"] for each in pages)


def test_a_run_shows_its_state_cause_branch_time_refused_calls_and_cost(hub, codex, runner):
    thread, run = ask(codex, "Count\nthe orders", wait=0)["thread_id"], runner.take()
    runner.api.do("runs/report", run=run["id"], branch="runs/t1", usage={"input_tokens": 900, "cost": 0.25})
    (shown,) = listed(hub)
    expected = {"id": "r1", "state": "running", "cause": "m1", "title": "Count the orders", "sender": "codex"}
    assert shown.items() >= (expected | {"thread_id": thread, "branch": "runs/t1", "runner": "rn1"}).items()

    inside = runner.inside(run).api
    inside.do("approvals/report", nonce="one", tool="Bash")
    assert not shown["needs_approval"] and listed(hub)[0]["needs_approval"]

    hub.advance(20)
    refused = [f"Bash: curl -H {hub.token('backend')}", *["Write: a.py"] * 24]
    runner.end(run, "42", usage={"input_tokens": 100, "output_tokens": 7}, refused=refused)
    hub.advance(300)
    (shown,) = listed(hub)
    assert not shown["needs_approval"]
    assert shown["state"] == "finished" and 20 <= shown["seconds"] < 300 and kept(hub) == "42\n"
    assert shown["usage"] == {"input_tokens": 900, "output_tokens": 7, "cost": 0.25}
    assert (shown["refused"][0], shown["refused"][-1]) == ("Bash: curl -H [token]", "and 5 other calls")


def test_a_run_for_an_item_shows_the_item(hub, codex):
    builder, reviewer = (StandIn(hub, name, options={"items": True}) for name in ("backend", "reviewer"))
    key = codex.add(title="Orders", assignee="backend", reviewer="reviewer").key
    builder.end(builder.take(), error="It broke.")
    builder.end(builder.take(), "Built")
    reviewer.end(reviewer.take(), error="It broke.")
    assert [(each["cause"], each["title"], each["retried"]) for each in listed(hub)] == [
        (key, "Review: Orders", False),
        (key, "Orders", False),
        (key, "Orders", True),
    ]


def test_only_an_items_latest_run_is_retried_and_it_can_be_until_it_starts(hub, codex):
    builder = StandIn(hub, options={"items": True})
    key = codex.add(title="Orders", assignee="backend").key
    builder.end(builder.take(), error="It broke.")
    run = builder.take()
    with pytest.raises(Refused, match="again already"):
        hub.owner.do("runs/retry", run="r1")

    builder.end(run, deferred="Usage limit")
    assert hub.owner.do("runs/retry", run="r2")["queued"] == key
    stopped = hub.owner.do("runs/stop", run="r2")
    assert (stopped["state"], stopped["retried"]) == ("stopped", False) and builder.take() is None
    hub.owner.do("runs/retry", run="r2")
    assert builder.take()["item"]["item"]["key"] == key


def test_only_the_agents_owner_sees_or_steers_its_runs(hub, codex):
    runner, sara = StandIn(hub, user="sara"), hub.person("sara")
    hub.online("lead", user="sara").send_message("backend", "Build")
    run = runner.take()
    calls = {"output": {"run": "r1"}, "stop": {"run": "r1"}, "retry": {"run": "rn1"}, "end_runner": {"runner": "rn1"}}
    for route, fields in calls.items():
        assert hub.owner.post(f"runs/{route}", **fields)["error"]["code"] == "not_found"
    for route, fields in (calls | {"list": {}}).items():
        assert runner.api.post(f"runs/{route}", **fields)["status"] == 403
    assert hub.owner.do("runs/list") == {"runners": [], "runs": [], "more": False}
    assert codex.api.post("runs/report", run=run["id"], output="Forged\n")["error"]
    assert runner.keep(run) is None and sara.do("runs/output", run="r1")["text"] == ""
    assert sara.do("runs/stop", run="r1")["state"] == "stopping"


def test_output_is_kept_once_without_tokens_or_escapes_however_it_is_cut(hub, codex, runner):
    ask(codex, "Build", wait=0)
    run = runner.take()
    text = f"\x1b[31mred\x1b[0m \x07 {hub.token('backend')} é\r\n{KEY}\nghp_{'a' * 36}\nThe end"
    for at in range(0, len(text), 17):
        runner.report(run, text[max(0, at - 5) : at + 17], max(0, at - 5))
    runner.report(run, text[:40], 0)
    runner.end(run, "Done")
    first, *rest = kept(hub).split("\n")
    assert first.startswith("red ") and first.endswith(" [token] é") and first.isprintable()
    assert rest == ["[token]", "[token]", "The end"]


def test_long_output_loses_its_middle_and_old_output_goes(hub, codex, runner):
    ask(codex, "Build", wait=0)
    run, text = runner.take(), "".join(f"line {n:06} {'.' * 88}\n" for n in range(7_000))
    for at in range(0, len(text), REPORT_CHARS):
        runner.report(run, text[at : at + REPORT_CHARS], at)
    with pytest.raises(Refused, match="several pieces"):
        runner.report(run, text[: REPORT_CHARS + 1], len(text))
    runner.report(run, "After a gap\n", len(text) + 9)
    runner.end(run, "Done")
    left = kept(hub)
    assert left.startswith(text[:50_000]) and left.endswith(
        f"{text[-400_000:]}[… 9 characters left out …]\nAfter a gap\n"
    )
    assert len(left) < 510_000 and left.count("left out") == 2

    hub.advance(output.KEPT_DAYS * DAY + 1)
    assert kept(hub) == "" and listed(hub)[0]["state"] == "finished"


def test_a_backlog_of_old_output_goes_a_batch_at_a_time(hub, codex, runner, database_url, monkeypatch):
    monkeypatch.setattr(output, "PRUNED_AT_ONCE", 1)
    for number in range(3):
        codex.inbox()
        ask(codex, f"Build {number}", wait=0)
        run = runner.take()
        runner.report(run, "One\n", 0)
        runner.end(run, "Done")
    hub.advance()
    sql(database_url, "UPDATE run_logs SET changed_at = 0")
    hub.on_loop(hub.service.database.write(output.prune))
    assert count(database_url, "run_logs") == 2
    hub.advance(DAY)
    assert (count(database_url, "run_output"), count(database_url, "runs")) == (0, 3)
    hub.advance(hub.service.database.limits.history_days * DAY)
    assert count(database_url, "runs") == 0


def test_a_follower_hears_of_output_and_of_the_end(hub, codex, runner):
    ask(codex, "Build", wait=0)
    run = runner.take()
    following = later(hub.owner.do, "runs/output", run="r1", timeout_seconds=50)
    hub.listening(output.topic(run["id"]))
    runner.report(run, "One\n", 0)
    assert following.result()["text"] == "One\n"
    following = later(hub.owner.do, "runs/output", run="r1", after=4, timeout_seconds=50)
    hub.listening(output.topic(run["id"]))
    runner.end(run, "Done")
    assert following.result()["run"]["state"] == "finished"


def test_a_stopped_run_frees_its_claim_and_is_retried_once(hub, codex, runner):
    key, thread = codex.add(title="Orders").key, ask(codex, "Build", wait=0)["thread_id"]
    run = runner.take()
    runner.inside(run).claim(key)
    with pytest.raises(Refused, match="still running"):
        hub.owner.do("runs/retry", run="r1")
    keeping = later(runner.api.do, "runs/keep", run=run["id"], timeout_seconds=15)
    hub.listening(identity.ACCESS)
    assert hub.owner.do("runs/stop", run="r1")["state"] == "stopping"
    assert keeping.result()["stop"] == "sam stopped it"
    runner.end(run, error="it was killed by SIGTERM")
    assert outcome(ask(codex, thread=thread)) == ("error", "The run for m1 failed: sam stopped it.")
    assert codex.api.do("board/lists")["items"][0]["holder"] is None and runner.take() is None

    assert hub.owner.do("runs/retry", run="r1")["queued"] == "m1"
    with pytest.raises(Refused, match="again already"):
        hub.owner.do("runs/retry", run="r1")
    assert "m1 is being tried again" in codex.inbox()
    again = runner.take()
    assert again["message"]["content"] == "Build" and again["session_key"] == run["session_key"]
    assert ask(codex, thread=thread, wait=0)["status"] == "running"
    runner.end(again, "Built")
    assert outcome(ask(codex, thread=thread)) == ("completed", "Built") and runner.take() is None
    for route, why in (("retry", "it finished"), ("stop", "already over")):
        with pytest.raises(Refused, match=why):
            hub.owner.do(f"runs/{route}", run="r2")


@needs.sqlite_only
def test_a_run_whose_runner_is_dead_can_be_stopped_and_a_retry_says_what_it_waits_for(hub, codex, runner):
    codex.send_message("backend", "Build")
    runner.take()
    hub.owner.do("runs/stop", run="r1")
    hub.advance(50)
    assert listed(hub)[0]["state"] == "stopped"
    assert hub.owner.do("runs/retry", run="r1")["waits_for"] == "backend has no runner"
    assert runner.take()["message"]["content"] == "Build"


@needs.sqlite_only
def test_a_message_that_was_taken_back_is_not_retried(hub, codex, runner):
    sent = codex.send_message("backend", "Drop the tables")
    run = runner.take()
    codex.api.do("mail/unsend", message_id=sent.id)
    runner.end(run, error=runner.keep(run))
    assert listed(hub)[0]["state"] == "stopped"
    with pytest.raises(Refused, match="taken back"):
        hub.owner.do("runs/retry", run="r1")
