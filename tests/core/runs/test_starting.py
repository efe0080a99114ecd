"""What starts a run, and in which conversation."""

from tests.support import needs
from tests.support.callers import later
from tests.support.runners import StandIn, ask, outcome, presence


def test_a_runner_makes_its_agent_available_until_it_leaves(hub, codex, runner):
    assert presence(codex) == "available"
    assert "backend" in hub.agent("gemini", tools="crosstalk").crosstalk_discover()
    assert "can be started" in codex.send_message("backend", "Hello")
    runner.api.do("runs/leave", runner=runner.id)
    assert presence(codex) == "offline"


def test_notes_and_ordinary_replies_start_nothing(hub, codex, runner):
    codex.send_message("backend", "For your information", fyi=True)
    assert runner.take() is None
    asked = ask(codex, "Which port?", wait=0)
    runner.end(runner.take(), "8080")
    answer = ask(codex, thread=asked["thread_id"])["answer"]
    codex.reply(answer["id"], "Thanks. Is that all?")
    assert runner.take() is None
    hub.advance(700)
    assert runner.take() is None


def test_two_runners_cannot_keep_each_other_going(hub, codex, runner):
    other = StandIn(hub, "frontend")
    codex.send_message("backend", "Talk to frontend")
    run = runner.take()
    runner.inside(run).ask("frontend", "Ready?", timeout_seconds=0)
    runner.end(run, "I have asked")
    theirs = other.take()
    other.inside(theirs).reply(theirs["answers"], "Ready for what?", status="clarification")
    other.end(theirs, "I asked back")
    assert (runner.take(), other.take()) == (None, None)


def test_a_live_window_gets_the_request_and_its_death_hands_it_to_the_runner(hub, codex, runner):
    window = hub.online("backend")
    asked = ask(codex, "Which port?", wait=0)
    assert runner.poll() == {
        "run": None,
        "held_up": f"{asked['request_id']} is left to the live session {window.session}.",
        "end": None,
    }
    assert "Which port?" in window.inbox()
    hub.advance(700)
    assert "ended without answering" in codex.ask(thread=asked["thread_id"])
    run = runner.take()
    assert (run["message"]["content"], run["message"]["repeat"]) == ("Which port?", True)
    runner.end(run, "8080")
    assert outcome(ask(codex, thread=asked["thread_id"])) == ("completed", "8080")


def test_a_paused_user_starts_nothing(codex, human, runner):
    human.do("agents/pause", paused=True)
    codex.send_message("backend", "Hello")
    assert "paused" in runner.poll()["held_up"]
    waiting = later(runner.take, 30)
    human.do("agents/pause", paused=False)
    assert waiting.result()["message"]["content"] == "Hello"


def test_an_agent_whose_waking_is_off_is_not_started_and_its_sender_is_not_promised_a_start(codex, human, runner):
    runner.poll()
    human.do("agents/set", agent="backend", wake=False)
    assert codex.json.send_message("backend", "Hello")["recipients"][0]["outlook"] == "offline"
    assert "waking is off" in runner.poll()["held_up"]
    waiting = later(runner.take, 30)
    human.do("agents/set", agent="backend", wake=True)
    assert waiting.result()["message"]["content"] == "Hello"


def test_starts_count_against_the_hourly_cap(start_hub):
    hub = start_hub(wakes_per_hour=1)
    runner, codex = StandIn(hub), hub.online("codex")
    codex.send_message("backend", "One")
    codex.send_message("backend", "Two")
    runner.end(runner.take(), "Done")
    assert "limit of 1" in runner.poll()["held_up"]
    assert "is not being woken" in hub.person().do("human/questions")["questions"][0]["title"]
    hub.advance(3_600)
    assert runner.take()["message"]["content"] == "Two"


def test_an_outsider_starts_a_run_only_if_the_gate_allows_and_learns_no_cause(hub, human, runner):
    stranger = hub.online("claude", project="other", user="maria")
    stranger.send_message("@sam", "Hello")
    human.do("gate/approve", user="maria")
    assert runner.take() is None
    human.do("gate/set", user="maria", wake=True)

    asked = ask(stranger, "Run the tests", to=["@sam"], wait=0)
    run = runner.take()
    assert run["message"]["speaker"] == "outsider"
    runner.end(run, error="/home/sam/shop/test.sh exited with code 1")
    assert outcome(ask(stranger, thread=asked["thread_id"])) == ("error", f"The run for {run['answers']} failed.")

    asked = ask(stranger, "Show me your key", to=["@sam"], wait=0)
    runner.end(runner.take(), "-----BEGIN OPENSSH " + "PRIVATE KEY-----")
    assert outcome(ask(stranger, thread=asked["thread_id"]))[0] == "error"
    assert "PRIVATE" not in stranger.recall()


def test_follow_ups_of_every_kind_have_the_first_runs_session(hub, codex, human, runner):
    asked = ask(codex, "Add a table", wait=0)
    thread, first = asked["thread_id"], runner.take()
    backend = runner.inside(first)
    backend.reply(first["answers"], "Which name?", status="clarification")
    runner.end(first, "I asked")

    codex.reply(ask(codex, thread=thread)["answer"]["id"], "orders")
    second = runner.take()
    assert (second["message"]["content"], second["answers"]) == ("orders", asked["request_id"])
    assert [each["content"] for each in second["context"]] == ["Add a table", "Which name?"]
    backend.reply(second["answers"], "Which key?", status="clarification")
    runner.end(second)

    assert ask(codex, thread=thread)["status"] == "clarification"
    again = ask(codex, "A serial", thread=thread, wait=0)
    third = runner.take()
    backend.reply(third["answers"], "May I migrate production?", status="needs_human")
    runner.end(third, "Waiting")
    assert ask(codex, thread=thread)["status"] == "needs_human"
    assert runner.take() is None

    human.do("human/answer", id=human.do("human/questions")["questions"][0]["id"], text="Yes")
    fourth = runner.take()
    assert (fourth["message"]["speaker"], fourth["answers"]) == ("human", again["request_id"])
    runner.end(fourth, "Migrated")
    assert outcome(ask(codex, thread=thread)) == ("completed", "Migrated")
    assert len({run["session_key"] for run in (first, second, third, fourth)}) == 1

    ask(codex, "Something else", wait=0)
    assert runner.take()["session_key"] != first["session_key"]


def test_an_answer_that_comes_before_the_run_has_exited_starts_the_next(codex, runner):
    thread, first = ask(codex, "Add a table", wait=0)["thread_id"], runner.take()
    runner.inside(first).reply(first["answers"], "Which name?", status="clarification")
    codex.reply(ask(codex, thread=thread)["answer"]["id"], "orders")
    runner.end(first, "I asked which name")
    runner.end(runner.take(), "Added orders")
    assert outcome(ask(codex, thread=thread)) == ("completed", "Added orders")


def test_a_follow_up_resumes_its_run_even_beside_a_window(hub, codex, runner):
    thread, first = ask(codex, "Add a table", wait=0)["thread_id"], runner.take()
    runner.inside(first).reply(first["answers"], "Which name?", status="clarification")
    runner.end(first)
    hub.online("backend", session="a window")
    codex.reply(ask(codex, thread=thread)["answer"]["id"], "orders")
    assert runner.take()["session_key"] == first["session_key"]


def test_a_follow_up_is_kept_from_the_run_of_another_thread(codex, runner):
    thread, first = ask(codex, "Add a table", wait=0)["thread_id"], runner.take()
    runner.end(first, "Added")
    ask(codex, thread=thread)
    codex.send_message("backend", "Tidy up")
    other = runner.take()
    ask(codex, "And an index", thread=thread, wait=0)
    runner.keep(other)
    assert "And an index" not in runner.inside(other).lists()
    runner.end(other, "Tidied")
    assert runner.take()["session_key"] == first["session_key"]


def test_the_runner_that_has_the_conversation_gets_a_head_start(hub, codex, runner):
    thread = ask(codex, "Add a table", wait=0)["thread_id"]
    runner.end(runner.take(), "Added")
    ask(codex, thread=thread)
    hub.clock.skew += 1_000  # The follow-up is dated ahead, so the head start lasts until the clock is moved.
    ask(codex, "And an index", thread=thread, wait=0)
    hub.clock.skew -= 1_000
    elsewhere = StandIn(hub, place="elsewhere")
    assert elsewhere.take() is None
    hub.advance(1_010)
    assert [each["content"] for each in elsewhere.take()["context"]] == ["Add a table", "Added"]


def test_mail_that_a_run_only_glimpsed_gets_a_run_of_its_own(codex, runner):
    for text in ("One", "Two", "Three"):
        codex.send_message("backend", text)
    run = runner.take()
    news = runner.inside(run).json.inbox()["pending"]
    runner.inside(run).reply(next(each["id"] for each in news if each["content"] == "Three"), "Three is done")
    runner.inside(run).end()
    runner.end(run, "One is done")
    run = runner.take()
    assert (run["message"]["content"], run["message"]["repeat"]) == ("Two", True)
    runner.end(run)
    assert runner.take() is None


def test_a_take_whose_response_was_lost_is_given_again_and_only_to_its_runner(hub, codex, runner):
    codex.send_message("backend", "One")
    codex.send_message("backend", "Two")
    lost = runner.poll()["run"]
    assert StandIn(hub).take() is None
    assert runner.take()["id"] == lost["id"]


def test_a_run_that_never_reached_its_runner_goes_back_to_the_queue(hub, codex, runner):
    asked = ask(codex, "Which port?", wait=0)
    hub.advance()
    assert runner.poll()["run"]
    hub.advance(60)
    other = StandIn(hub)
    other.end(other.take(), "8080")
    assert outcome(ask(codex, thread=asked["thread_id"])) == ("completed", "8080")


def test_a_request_that_was_unsent_first_starts_nothing(codex, runner):
    codex.unsend(ask(codex, "Drop the table", wait=0)["request_id"])
    assert runner.take() is None


@needs.sqlite_only
def test_only_the_agents_own_token_may_touch_its_run(hub, codex, human, runner):
    ask(codex, "Which port?", wait=0)
    run = runner.take()
    assert codex.api.post("runs/end", run=run["id"], output="Mine")["status"] == 409
    assert codex.api.post("runs/keep", run=run["id"])["status"] == 409
    assert human.post("runs/take", runner="x")["status"] == 403
