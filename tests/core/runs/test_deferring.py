"""Keeping the queue: back-off after a limit, and the pauses for failures and for cost."""

import pytest

from tests.support import needs
from tests.support.callers import later
from tests.support.runners import StandIn, ask, listed, outcome, told
from tieline.contract.limits import DAY, HOUR
from tieline.contract.refusals import Refused
from tieline.core import identity

LIMIT = "The usage limit is reached."


def give_job(hub, asker):
    asker.inbox()
    ask(asker, f"Job {len(listed(hub))}", wait=0)


def standing(hub):
    (runner,) = listed(hub, "runners")
    return runner["state"], runner["retry_in"]


def test_a_limit_fails_no_job_and_each_asker_hears_of_it_once(hub, claude, codex, runner):
    first, second = ask(codex, "One", wait=0)["thread_id"], ask(claude, "Two", wait=0)["thread_id"]
    runner.end(runner.take(), deferred=LIMIT)
    hub.advance()
    for asker, thread in ((codex, first), (claude, second)):
        status, text = outcome(ask(asker, thread=thread))
        assert status == "deferred" and "usage limit is reached" in text and "stays queued" in text
    assert "usage limit" in runner.poll()["held_up"] and standing(hub)[0] == "backing off"

    hub.advance(10)
    runner.end(runner.take(), deferred=LIMIT)
    hub.advance(10)
    assert runner.take() is None
    assert ask(codex, thread=first, wait=0)["status"] == ask(claude, thread=second, wait=0)["status"] == "running"

    hub.advance(10)
    for asker, thread, job in ((codex, first, "One"), (claude, second, "Two")):
        run = runner.take()
        assert run["message"]["content"] == job
        runner.end(run, f"{job} is done")
        assert outcome(ask(asker, thread=thread)) == ("completed", f"{job} is done")
    assert runner.take() is None and standing(hub) == ("idle", None) and told(hub) == []
    assert [each["state"] for each in listed(hub)] == ["finished", "finished", "deferred", "deferred"]


@needs.sqlite_only
def test_a_colleague_does_not_hear_what_another_job_printed(hub, codex, runner):
    colleague = hub.online("lead", user="sara")
    ask(codex, "Payroll", wait=0)
    runner.end(runner.take(), deferred="it exited with code 75. salaries.csv is locked")
    thread = ask(colleague, "Build", wait=0)["thread_id"]
    hub.advance()
    status, text = outcome(ask(colleague, thread=thread))
    assert status == "deferred" and "a limit or an outage" in text and "salaries" not in text


def test_a_limit_that_lasts_all_night_is_told_once_and_times_nothing_out(hub, codex, runner):
    thread, entries, waits = ask(codex, "Build", wait=0)["thread_id"], set(), []
    for _ in range(9):
        runner.end(runner.take(), deferred=LIMIT, retry_after_seconds=5 * HOUR)
        waits.append(standing(hub))
        entries |= {each["id"] for each in told(hub)}
        runner.stay(HOUR)
    assert set(waits) <= {("paused", "59m"), ("paused", "1h")} and len(entries) == 1
    assert "usage limit" in told(hub)[0]["content"] and "tieline runs retry rn1" in told(hub)[0]["content"]
    assert ask(codex, thread=thread)["status"] == "deferred"
    runner.end(runner.take(), "Built")
    assert outcome(ask(codex, thread=thread)) == ("completed", "Built") and told(hub) == []


@needs.sqlite_only
def test_tries_that_are_deferred_do_not_use_up_the_hours_starts(start_hub):
    hub = start_hub(wakes_per_hour=2)
    runner = StandIn(hub)
    hub.online("codex").send_message("backend", "Build")
    for seconds in (10, 20, 40):
        runner.end(runner.take(), deferred=LIMIT)
        assert runner.take() is None
        runner.stay(seconds)
    assert len(told(hub)) == 1 and runner.take()["message"]["content"] == "Build"


def test_retry_ends_a_back_off_at_once_and_stop_drops_the_job(hub, codex, runner):
    thread = ask(codex, "Build", wait=0)["thread_id"]
    runner.end(runner.take(), deferred=LIMIT, retry_after_seconds=HOUR)
    polling = later(runner.take, 20)
    hub.listening(identity.ACCESS)
    assert hub.owner.do("runs/retry", run="r1") == {"queued": "m1", "resumed": ["rn1"], "waits_for": None}
    runner.end(polling.result(), deferred=LIMIT)
    assert told(hub) == [] and ask(codex, thread=thread)["status"] == "deferred"

    with pytest.raises(Refused, match="already over"):
        hub.owner.do("runs/stop", run="r1")
    assert hub.owner.do("runs/stop", run="r2")["state"] == "stopped"
    status, text = outcome(ask(codex, thread=thread))
    assert status == "error" and "sam stopped it" in text
    hub.advance(10)
    assert runner.poll() == {"run": None, "held_up": None, "end": None}


def test_three_failures_in_a_row_pause_the_runner_and_its_human_is_told_once(hub, claude, codex, runner):
    for error in ("It broke.", "It broke.", None, "It broke.", "It broke.", "The disk is full."):
        assert told(hub) == []
        give_job(hub, codex)
        runner.end(runner.take(), "Done", error)
    (entry,) = told(hub)
    assert "3 runs in a row failed" in entry["content"] and "The disk is full" in entry["content"]

    threads = [ask(claude, job, wait=0)["thread_id"] for job in ("Next", "Last")]
    hub.advance()
    status, text = outcome(ask(claude, thread=threads[1]))
    assert status == "deferred" and "repeated failures" in text and "disk" not in text
    assert runner.take() is None and standing(hub)[0] == "paused"

    runner.stay(900)
    runner.end(runner.take(), error="The disk is full.")
    runner.stay(900)
    assert runner.take() is None and [each["id"] for each in told(hub)] == [entry["id"]]

    assert hub.owner.do("runs/retry", run="rn1")["resumed"] == ["rn1"] and told(hub) == []
    runner.end(runner.take(), "Done")
    assert outcome(ask(claude, thread=threads[1])) == ("completed", "Done")
    with pytest.raises(Refused, match="not paused"):
        hub.owner.do("runs/retry", run="rn1")


@needs.sqlite_only
def test_a_pool_backs_off_once_for_one_limit_and_risks_one_job_after_failures(hub, codex):
    pool = StandIn(hub, options={"parallel": 3})
    pool.poll()
    for number in range(5):
        ask(codex, f"Job {number}", wait=0)
    for run in [pool.take() for _ in range(3)]:
        pool.end(run, deferred=LIMIT)
    assert standing(hub)[0] == "backing off" and told(hub) == []

    pool.stay(10)
    for run in [pool.take() for _ in range(3)]:
        pool.end(run, error="It broke.")
    assert standing(hub)[0] == "paused" and len(told(hub)) == 1

    pool.stay(900)
    trial = pool.take()
    assert pool.take() is None
    pool.end(trial, "Done")
    assert pool.take()["message"]["content"] == "Job 4" and told(hub) == []


def test_limits_and_failures_by_turns_are_one_pause_with_the_latest_reason(hub, codex, runner):
    entries = set()
    for number, end in enumerate([{"deferred": LIMIT}, {"error": "It broke."}] * 4):
        give_job(hub, codex)
        runner.end(runner.take(), **end)
        entries |= {each["id"] for each in told(hub)}
        assert len(entries) == (number >= 2)
        for entry in told(hub):
            assert (LIMIT in entry["content"], "It broke." in entry["content"]) == ("deferred" in end, "error" in end)
        runner.stay(HOUR)


@needs.sqlite_only
def test_a_long_limit_does_not_lengthen_the_pauses_for_failures_after_it(hub, codex, runner):
    for number in range(2):
        ask(codex, f"Job {number}", wait=0)
    for _ in range(6):
        runner.end(runner.take(), deferred=LIMIT)
        runner.stay(900)
    for minutes in (15, 30):
        runner.end(runner.take(), error="It broke.")
        assert standing(hub)[1] in (f"{minutes - 1}m", f"{minutes}m")
        runner.stay(minutes * 60)


@needs.sqlite_only
def test_runs_that_their_owner_stopped_are_no_failures(hub, codex, runner):
    for _ in range(3):
        give_job(hub, codex)
        run = runner.take()
        hub.owner.do("runs/stop", run=f"r{run['id']}")
        runner.end(run, error=runner.keep(run))
    assert standing(hub) == ("idle", None) and told(hub) == []


def test_the_daily_cost_pauses_until_enough_is_a_day_old_or_the_owner_says_so(hub, codex):
    runner = StandIn(hub, options={"daily_cost": 5})

    def spend(cost):
        give_job(hub, codex)
        runner.end(runner.take(), "Done", usage={"cost": cost})

    spend(3)
    runner.stay(HOUR)
    assert told(hub) == []
    spend(2.5)
    assert "$5.50 in 24 hours" in told(hub)[0]["content"] and standing(hub) == ("paused", "22h")
    codex.inbox()
    thread = ask(codex, "One more", wait=0)["thread_id"]
    hub.advance()
    status, text = outcome(ask(codex, thread=thread))
    assert status == "deferred" and "daily cost" in text and "$" not in text

    runner.api.do("runs/leave", runner=runner.id)
    runner = StandIn(hub, options={"daily_cost": 5})
    assert runner.take() is None and len(told(hub)) == 1

    runner.stay(DAY - HOUR)
    run = runner.take()
    assert told(hub) == []
    runner.end(run, "Done", usage={"cost": 4})
    assert outcome(ask(codex, thread=thread)) == ("completed", "Done") and len(told(hub)) == 1

    hub.owner.do("runs/retry", run="rn2")
    spend(4)
    assert standing(hub) == ("idle", None) and listed(hub, "runners")[0]["spent"] == 4 and told(hub) == []
