"""Runs for board items and reviews, and what their ends do."""

import pytest

from tests.support.callers import later
from tests.support.runners import StandIn, listed
from tieline.contract import run_words
from tieline.contract.codec import decode_result
from tieline.contract.run_control import RunSummary


def pool(hub, agent="backend", **options):
    runner = StandIn(hub, agent, options={"items": True, "label": "test", **options})
    assert runner.take() is None
    return runner


@pytest.fixture
def worker(hub):
    return pool(hub)


@pytest.fixture
def checker(hub):
    return pool(hub, "checker")


def add(lead, title="Schema", **fields):
    return lead.api.do("board/add", title=title, **{"assignee": "backend", **fields})["item"]["key"]


def standing(human, section):
    return [each["state"] for each in human.do("human/digest")[section]["lines"] if each["kind"] == "item"]


def detail(agent, key):
    return agent.api.do("board/lists", key=key)["detail"]


def facts(agent, key, *names):
    return tuple(detail(agent, key)["item"][name] for name in names)


def steps(agent, key, summary):
    return [each["note"] for each in detail(agent, key)["history"] if each["summary"].startswith(summary)]


def key_of(run):
    return run and run["item"]["item"]["key"]


def queue(human):
    return human.do("human/questions")["questions"]


def test_a_plan_is_built_reviewed_and_sent_back_and_its_lead_is_started_at_the_end(hub, codex, worker, checker):
    leader = pool(hub, "lead")
    codex.send_message("lead", "Plan the shop")
    planning = leader.take()
    plan = [{"title": "Schema", "body": "Two tables", "reviewer": "checker"}, {"title": "API", "depends_on": "#1"}]
    added = leader.inside(planning).json.add(items=plan, assignee="backend")
    first, second = added["keys"]
    assert added["outlooks"][0]["outlook"] == "available"
    leader.end(planning, "Planned")

    run = worker.take()
    assert (key_of(run), run["work_key"], run["item"]["body"]) == (first, first, "Two tables")
    assert facts(codex, first, "state", "holder") == ("claimed", "backend")
    assert "gets its own run" in worker.inside(run).claim(second)
    worker.inside(run).end()
    for _ in range(2):
        worker.end(run, "Made both", branch="work/schema")
    assert facts(codex, first, "state", "branch", "holder") == ("in_review", "work/schema", None)
    assert steps(codex, first, "put in review") == ["Made both"] and worker.take() is None

    review = checker.take()
    assert (review["item"]["duty"], review["work_key"]) == ("review", f"review-{first}")
    checker.inside(review).edit(first, status="open", add_note="Add an index")
    assert worker.take() is None and checker.keep(review) is None
    waiting = later(lambda: worker.take(20))
    checker.end(review, "Sent back", branch="elsewhere")
    again = waiting.result()
    assert (again["session_key"], again["work_key"]) == (run["session_key"], first)
    assert (again["item"]["notes"][-1]["note"], again["item"]["item"]["branch"]) == ("Add an index", "work/schema")
    worker.inside(again).edit(first, status="done", add_note="Indexed")
    assert checker.take() is None and worker.keep(again) is None
    worker.end(again, "Said twice")
    assert steps(codex, first, "put in review") == ["Made both", "Indexed"]

    review = checker.take()
    checker.inside(review).edit(first, status="done")
    checker.end(review)
    last = worker.take()
    assert last["item"]["dependencies"][0]["item"]["branch"] == "work/schema" and leader.take() is None
    worker.end(last)
    woken = leader.take()
    assert woken["session_key"] == planning["session_key"]
    assert "Your plan has ended: 2 done" in woken["message"]["content"]
    leader.end(woken, "Good")
    assert (leader.take(), worker.take(), checker.take()) == (None, None, None)


def test_free_tasks_need_the_flag_and_go_by_priority_after_the_agents_own(hub, codex, worker):
    anyone = pool(hub, board=True, parallel=9)
    low, high = (add(codex, assignee=None, priority=each) for each in ("low", "high"))
    add(codex, assignee=None, depends_on=[low])
    add(codex, assignee=None, reviewer="backend")
    add(codex, assignee=None, kind="decision")
    codex.api.do("board/import", content="- [ ] From a file\n")
    assert worker.take() is None
    own = add(codex, priority="low")
    assert StandIn(hub).take() is None
    assert [key_of(anyone.take()) for _ in range(4)] == [own, high, low, None]


def test_two_failures_go_to_the_human_who_can_send_the_item_round_again(hub, codex, human, worker):
    key = add(codex)
    worker.end(worker.take(), error="it crashed")
    run = worker.take()
    assert run["item"]["notes"][-1]["note"] == "it crashed" and not queue(human)
    hub.advance(50)
    assert worker.take() is None and facts(codex, key, "state", "holder") == ("free", None)
    assert [each["title"] for each in queue(human)].count(f"{key} has failed twice") == 1
    assert standing(human, "open") == ["no run until you retry"]
    assert human.do("runs/retry", run=f"r{run['id']}")["queued"] == key
    assert not [each for each in queue(human) if each["about"] == key]
    worker.end(worker.take(), "Done")
    assert facts(codex, key, "state") == ("done",)


def test_stopping_an_items_run_says_that_the_item_waits_for_a_retry(codex, human, worker):
    key, run = add(codex), worker.take()
    said = run_words.stopped(decode_result(RunSummary, human.do("runs/stop", run=f"r{run['id']}")))
    assert f"If it leaves {key} unfinished, that starts no other run until you retry r1." in said
    worker.end(run, error=worker.keep(run))
    assert worker.take() is None and standing(human, "open") == ["no run until you retry"]


def test_a_review_is_never_approved_by_exiting(hub, codex, human, worker, checker):
    key = add(codex, reviewer="checker")
    worker.end(worker.take())
    for _ in range(2):
        checker.end(checker.take(), "Looks good")
    assert checker.take() is None and facts(codex, key, "review") == ("pending",)
    assert [each["title"] for each in queue(human)] == [f"The review of {key} has failed twice"]
    assert standing(human, "review") == ["no run until you retry"]
    assert [
        (each["cause"], each["title"], each["state"], each["retried"]) for each in human.do("runs/list")["runs"]
    ] == [
        (key, "Review: Schema", "failed", False),
        (key, "Review: Schema", "failed", True),
        (key, "Schema", "finished", False),
    ]
    other = pool(hub, "other")
    human.do("board/edit", key=key, reviewer="other")
    assert key_of(other.take()) == key and not queue(human)


def test_a_free_task_that_runs_give_up_goes_round_only_twice_among_all_agents(hub, codex, human):
    runners = [pool(hub, name, board=True) for name in ("ana", "ben")]
    key = add(codex, assignee=None)
    for runner in runners:
        run = runner.take()
        runner.inside(run).claim(key, release=True)
        runner.end(run, "It is beyond me")
    assert [each.take() for each in runners] == [None, None] and facts(codex, key, "state") == ("free",)
    assert ["It is beyond me" in note for note in steps(codex, key, f"r{run['id']} failed")] == [True]
    assert [each["title"] for each in queue(human)] == [f"{key} has failed twice"]


@pytest.mark.parametrize("how", ["sent back", "handed on"])
def test_an_item_that_goes_back_and_forth_waits_for_the_human_after_twelve_runs(codex, human, worker, checker, how):
    key = add(codex, reviewer="checker" if how == "sent back" else None)
    for _ in range(6):
        run = worker.take()
        if how == "handed on":
            worker.inside(run).edit(key, assignee="checker")
        worker.end(run)
        run = checker.take()
        back = {"status": "open"} if how == "sent back" else {"assignee": "backend"}
        checker.inside(run).edit(key, add_note="No", **back)
        checker.end(run)
    assert (worker.take(), checker.take()) == (None, None)
    (entry,) = [each for each in queue(human) if each["about"] == key]
    assert entry["title"] == f"{key} is still open after 12 runs"
    assert human.do("runs/retry", run=f"r{run['id']}")["queued"] == key
    assert key_of(worker.take()) == key and not [each for each in queue(human) if each["about"] == key]


@pytest.mark.parametrize("late", [False, True])
def test_the_note_says_that_tool_calls_were_refused_however_long_the_output(hub, codex, worker, late):
    key = add(codex)
    run = worker.take()
    if late:
        hub.advance(50)
    worker.end(run, "x" * run["max_chars"], refused=["Bash: make secret", "Write: a.py"])
    note = steps(codex, key, "done")[0]
    assert note.startswith(f"2 tool calls of r{run['id']} were refused") and "secret" not in note


def test_a_person_is_told_when_others_end_their_plan(human, worker):
    plan = [{"title": "Schema"}, {"title": "API"}]
    human.do("board/add", items=plan, assignee="backend")
    worker.end(worker.take())
    assert not queue(human)
    worker.end(worker.take())
    for key in human.do("board/add", items=plan)["keys"]:
        human.do("board/edit", key=key, status="done")
    assert [each["title"] for each in queue(human)] == ["Your plan in app has ended: 2 done"]


def test_a_lead_is_started_at_the_end_of_a_plan_that_its_own_runs_built(codex, worker):
    codex.send_message("backend", "Plan the shop")
    planning = worker.take()
    worker.inside(planning).add(items=[{"title": "Schema"}, {"title": "API"}], assignee="me")
    worker.end(planning, "Planned")
    for _ in range(2):
        worker.end(worker.take())
    woken = worker.take()
    assert woken["session_key"] == planning["session_key"] and "2 done" in woken["message"]["content"]


def test_a_scheduled_wake_up_starts_a_run_that_answers_nobody_and_outlasts_a_deferral(hub, codex, human, worker):
    codex.send_message("backend", "Deploy")
    first = worker.take()
    worker.inside(first).send_message("me", "Look at CI", fyi=True, wake=True, after_seconds=30)
    worker.inside(first).send_message("me", "No hurry", fyi=True, after_seconds=20)
    worker.end(first, "Deployed")
    assert worker.take() is None
    hub.advance(30)
    worker.end(worker.take(), deferred="usage limit")
    hub.advance(11)
    run = worker.take()
    assert (run["message"]["content"], run["session_key"]) == ("Look at CI", first["session_key"])
    worker.end(run, "It is green")
    codex.inbox()
    codex.send_message("backend", "Unscheduled", fyi=True, wake=True)
    assert worker.take() is None
    codex.send_message("backend", "Nightly", fyi=True, wake=True, after_seconds=30)
    hub.advance(30)
    worker.end(worker.take(), "Nothing to do")
    assert worker.take() is None and "Nothing to do" not in codex.inbox()
    assert [each["state"] for each in human.do("runs/list")["runs"]] == ["finished", "finished", "deferred", "finished"]


def test_a_deferral_or_a_stopped_runner_is_no_failure(hub, codex, human, worker):
    key = add(codex)
    for _ in range(2):
        run = worker.take()
        worker.end(run, deferred="usage limit")
        assert worker.take() is None and facts(codex, key, "state") == ("free",)
        human.do("runs/retry", run=f"r{run['id']}")
    for _ in range(2):
        assert key_of(worker.take()) == key
        worker.api.do("runs/leave", runner=worker.id)
        assert facts(codex, key, "state") == ("free",)
        worker = StandIn(hub, options=worker.options)
    assert key_of(worker.take()) == key


@pytest.mark.parametrize("whom", ["human", "peer"])
def test_a_run_that_asked_keeps_its_item_until_the_answer(hub, codex, human, worker, whom):
    key = add(codex)
    run = worker.take()
    if whom == "human":
        asked = worker.inside(run).api.do("human/notify", title="Which port?", options=["80", "8080"])["id"]
    else:
        asked = worker.inside(run).api.do("mail/ask", to=["codex"], content="Which port?", timeout_seconds=0)
    worker.end(run, "I have asked")
    hub.advance(700)
    assert worker.take() is None and facts(codex, key, "state") == ("claimed",)
    if whom == "human":
        human.do("human/answer", id=asked, text="8080")
    else:
        codex.reply(asked["request_id"], "8080")
    again = worker.take()
    assert again["session_key"] == run["session_key"]
    assert [each["content"] for each in again["item"]["exchange"]] == ["Which port?", "8080"]
    worker.end(again, "On 8080")
    assert facts(codex, key, "state") == ("done",) and worker.take() is None


@pytest.mark.parametrize("change", [{"assignee": "checker"}, {"reviewer": "checker", "status": "done"}])
def test_a_runs_open_question_holds_up_nobody_elses_turn(codex, human, worker, checker, change):
    key = add(codex)
    run = worker.take()
    worker.inside(run).api.do("human/notify", title="Which port?", options=["80", "8080"])
    worker.end(run, "I have asked")
    human.do("board/edit", key=key, **change)
    assert key_of(other := checker.take()) == key
    if "reviewer" in change:
        checker.inside(other).edit(key, status="open", add_note="Use 8080")
        checker.end(other)
        assert key_of(worker.take()) == key


def test_more_answers_than_one_prompt_holds_reach_the_next_run_and_the_item_ends(codex, worker):
    key = add(codex)
    run = worker.take()
    inside = worker.inside(run).api
    asked = [inside.do("mail/ask", to=["codex"], content=f"Part {each}?", timeout_seconds=0) for each in range(7)]
    worker.end(run)
    for number, each in enumerate(asked):
        codex.reply(each["request_id"], f"Answer {number}")
    heard = set()
    for _ in range(2):
        run = worker.take()
        heard |= {each["content"] for each in run["item"]["exchange"] if each["kind"] == "reply"}
        worker.end(run)
    assert len(heard) == 7 and facts(codex, key, "state") == ("done",)


def test_an_item_goes_on_when_its_runs_question_times_out(hub, codex, worker):
    key = add(codex)
    run = worker.take()
    worker.inside(run).api.do("mail/ask", to=["codex"], content="Which port?", timeout_seconds=0)
    worker.end(run, "I have asked")
    hub.advance(3_601)
    again = worker.take()
    assert again["item"]["exchange"][-1]["status"] == "timeout"
    worker.end(again, "I chose 8080")
    assert facts(codex, key, "state") == ("done",)


def test_a_run_that_blocked_its_item_has_not_finished_it(codex, worker):
    key, needed = add(codex), add(codex, assignee="codex")
    run = worker.take()
    worker.inside(run).edit(key, depends_on=needed)
    worker.end(run, "It needs the other")
    assert worker.take() is None and facts(codex, key, "state") == ("blocked",)
    codex.edit(needed, status="done")
    assert worker.take()["session_key"] == run["session_key"]


@pytest.mark.parametrize("change", [{"status": "dropped"}, {"assignee": "codex"}, "release", "stop"])
def test_a_run_is_stopped_when_its_item_is_taken_away_and_leaves_no_claim(codex, human, worker, change):
    key = add(codex)
    run = worker.take()
    if change == "stop":
        human.do("runs/stop", run=f"r{run['id']}")
    elif change == "release":
        human.do("board/claim", key=key, release=True)
    else:
        human.do("board/edit", key=key, **change)
    assert (reason := worker.keep(run))
    worker.end(run, error=reason)
    assert worker.take() is None and facts(codex, key, "holder") != ("backend",) and not queue(human)
    if isinstance(change, str):
        human.do("runs/retry", run=f"r{run['id']}")
        assert key_of(worker.take()) == key


@pytest.mark.parametrize("overtaken", [False, True])
def test_a_late_result_finishes_an_item_only_if_no_other_run_has_it(hub, codex, worker, overtaken):
    key = add(codex)
    run = worker.take()
    hub.advance(50)
    assert facts(codex, key, "state") == ("free",)
    second = worker.take() if overtaken else None
    worker.end(run, "Late")
    if second:
        worker.end(second, "In time")
    assert steps(codex, key, "done") == ["In time" if overtaken else "Late"] and worker.take() is None


def test_nothing_starts_beside_a_window_while_paused_or_with_waking_off(hub, codex, human, worker):
    key, window = add(codex), hub.online("backend")
    assert worker.poll()["held_up"] == f"{key} is left to the live session {window.session}."
    assert listed(hub, "runners")[0]["held_up"] == worker.poll()["held_up"]
    window.end()
    assert listed(hub, "runners")[0]["held_up"] is None
    human.do("agents/pause", paused=True)
    assert "paused" in worker.poll()["held_up"] and "paused" in listed(hub, "runners")[0]["held_up"]
    human.do("agents/pause", paused=False)
    human.do("agents/set", agent="backend", wake=False)
    assert "waking is off" in worker.poll()["held_up"]


def test_racing_runners_share_the_agents_slots_and_never_an_item(hub, codex):
    runners = [pool(hub, parallel=2) for _ in range(4)]
    keys = [add(codex) for _ in range(3)]
    taken = [each.result() for each in [later(runner.take) for runner in runners]]
    assert sorted(key_of(run) for run in taken if run) == sorted(keys[:2])


def test_mail_for_a_busy_pool_reaches_one_run_and_a_thread_has_one_at_a_time(hub, codex):
    runner, key = pool(hub, parallel=2), add(codex)
    building = runner.take()
    asked = codex.api.do("mail/ask", to=["backend"], content="Which port?", timeout_seconds=0)
    answering = runner.take()
    assert answering["work_key"].startswith(asked["thread_id"] + "-")
    codex.send_message("backend", "Unrelated")
    for run in (building, answering):
        assert "Unrelated" not in runner.inside(run).inbox() + runner.inside(run).lists()
    assert runner.take() is None

    codex.send_message(key, "Mind the index")
    assert "Mind the index" in runner.inside(building).lists()
    runner.end(building)
    unrelated = runner.take()
    assert unrelated["message"]["content"] == "Unrelated"
    runner.end(unrelated, "Noted")
    follow_up = runner.take()
    assert (follow_up["message"]["content"], follow_up["work_key"]) == ("Mind the index", key)
    runner.end(follow_up, "I did")

    codex.inbox()
    assert not codex.send_message("backend", "And the host?", thread=asked["thread_id"]).refused
    assert runner.take() is None
    runner.end(answering, "8080")
    last = runner.take()
    assert (last["message"]["content"], last["session_key"]) == ("And the host?", answering["session_key"])
    runner.end(last, "localhost")
    assert runner.take() is None


def test_a_runner_has_its_own_hourly_limit(hub, codex):
    runner = pool(hub, starts_per_hour=1)
    add(codex)
    key = add(codex)
    runner.end(runner.take())
    assert runner.poll()["held_up"] == f"{key} waits: the limit of 1 starts in an hour is reached."
    hub.advance(3_601)
    assert key_of(runner.take()) == key


def test_the_hourly_limit_grows_with_the_pool(start_hub):
    hub = start_hub(wakes_per_hour=1)
    runner, codex = pool(hub, parallel=2), hub.online("codex")
    keys = [add(codex) for _ in range(3)]
    runner.end(runner.take())
    runner.end(runner.take())
    assert runner.poll()["held_up"] == f"{keys[2]} waits: the limit of 2 starts in an hour is reached."
