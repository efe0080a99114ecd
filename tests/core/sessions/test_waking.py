"""When a bridge is told to nudge its window, and when Stop holds an agent."""

import pytest

from tests.support.callers import later
from tieline.contract import wire


def watch(agent, seconds=0):
    return agent.api.do("sessions/watch", wake="socket", timeout_seconds=seconds)["nudge"]


@pytest.fixture
def idle(codex):
    """A window that has gone idle, with a bridge that can wake it."""
    codex.hook("stop")
    watch(codex)
    return codex


def test_mail_wakes_an_idle_window_and_the_sender_is_told(hub, claude, idle):
    watching = later(watch, idle, 60)
    hub.parked(kind="watch")
    assert "idle and being woken" in claude.send_message("codex", "wake up")
    assert watching.result()


def test_stop_holds_the_agent_once_for_unseen_mail(claude, codex):
    claude.send_message("codex", "x" * 20_000)
    held = codex.hook("stop")
    assert held["block"] and "inbox" in held["context"] and len(held["context"]) < 9_000
    assert not codex.hook("stop")["block"]
    claude.send_message("codex", "only a note", fyi=True)
    assert not codex.hook("stop")["block"]


def test_mail_between_the_last_check_and_going_idle_gives_exactly_one_wake(claude, codex):
    codex.hook("tool")
    claude.send_message("codex", "just too late")
    assert not watch(codex), "it is still working"
    codex.hook("idle")
    assert [watch(codex) for _ in range(3)] == [True, False, False]


def test_a_window_that_cannot_be_woken_sees_its_mail_on_its_next_call(claude, codex):
    codex.hook("stop")
    assert "cannot be woken" in claude.send_message("codex", "whenever")
    assert "- codex: idle and cannot be woken (" in claude.inbox()
    assert "whenever" in codex.lists().news


def test_a_nudge_that_does_nothing_leaves_the_mail_queued(claude, idle):
    claude.send_message("codex", "hello?")
    assert watch(idle)
    assert "queued, unseen" in claude.recall()
    assert "hello?" in idle.inbox()


def test_ten_messages_to_a_stuck_agent_give_one_wake_then_back_off_then_tell_its_human(hub, claude, idle, human):
    wakes = []
    for number in range(10):
        claude.send_message("codex", f"message {number}")
        wakes.append(watch(idle))
    assert wakes == [True] + [False] * 9

    woken_at = []
    for elapsed in range(40, 801, 40):
        hub.clock.skew += 40
        woken_at += [elapsed] * watch(idle)
    assert len(woken_at) == 2 and woken_at[1] - woken_at[0] >= 120
    (told,) = human.do("human/questions")["questions"]
    assert "codex@app" in told["title"]
    assert "cannot be woken" in claude.send_message("codex", "one more")


def test_going_idle_notes_and_board_changes_wake_nobody(hub, claude):
    agents = [hub.online(f"agent{number}") for number in range(8)]
    claude.send_message("all", "a note")
    claude.add("an item")
    for _ in range(3):
        for agent in agents:
            assert not agent.hook("stop")["block"]
        assert not any(map(watch, agents))


def test_past_the_hourly_cap_the_human_is_told_once(start_hub):
    hub = start_hub(wakes_per_hour=2)
    claude, codex = hub.online("claude"), hub.online("codex")
    wakes = []
    for number in range(4):
        codex.inbox()
        codex.hook("stop")
        claude.send_message("codex", f"message {number}")
        wakes.append(watch(codex))
    assert wakes == [True, True, False, False]
    assert hub.person().do("human/questions")["total"] == 1
    hub.advance(3_600)
    assert watch(codex)


@pytest.mark.parametrize("route, fields", [("agents/set", {"agent": "codex"}), ("agents/pause", {})])
def test_waking_can_be_switched_off(claude, idle, human, route, fields):
    def allow(waking):
        human.do(route, **fields, **({"wake": waking} if fields else {"paused": not waking}))

    allow(False)
    assert "cannot be woken" in claude.send_message("codex", "later")
    assert "- codex: idle and cannot be woken (" in claude.inbox()
    assert not watch(idle)
    allow(True)
    assert "- codex: idle (" in claude.inbox()
    assert watch(idle)


def test_a_question_with_options_is_answered_from_elsewhere_and_wakes_the_agent(hub, idle, human):
    asked = idle.notify_human("Ship it?", "Tests are green", options=["Ship", "Hold"])
    idle.hook("stop")
    (question,) = human.do("human/questions")["questions"]
    assert (question["id"], question["options"], question["needs_answer"]) == (asked.id, ["Ship", "Hold"], True)
    watching = later(watch, idle, 60)
    human.do("human/answer", id=asked.id, text="2")
    assert watching.result()
    assert "from sam (your human)" in (inbox := idle.inbox()) and "\nHold\n" in inbox
    assert human.do("human/questions")["total"] == 0


def test_an_idle_window_is_woken_after_the_clock_was_set_back(hub, claude, idle):
    hub.clock.jump -= 3_600
    assert "being woken" in claude.send_message("codex", "Are you there?")
    assert watch(idle)


def session_of(reader, name):
    (agent,) = [each for each in reader.json.inbox()["agents"] if each["name"] == name]
    return agent["sessions"][0]["presence"], agent["sessions"][0]["assumed"]


def test_a_window_without_hooks_is_woken_at_once_and_nobody_is_told_that_it_is_working(claude, codex):
    watch(codex)
    assert "codex: likely working" in claude.inbox() and session_of(claude, "codex") == ("working", True)
    assert "may be idle by now" in claude.send_message("codex", "only a note", fyi=True)
    assert not watch(codex)
    for number in range(2):
        assert "busy, or idle and being woken" in claude.send_message("codex", f"message {number}")
        assert [watch(codex), watch(codex)] == [True, False]
        codex.inbox()
    (to,) = claude.json.send_message("codex", "for a program")["recipients"]
    assert (to["outlook"], to["assumed"]) == ("waking", True)


def test_presence_is_stated_as_known_only_while_a_hook_vouches_for_it(hub, claude, codex):
    codex.hook("stop")
    assert session_of(claude, "codex") == ("idle", False)
    codex.hook("prompt")
    assert session_of(claude, "codex") == ("working", False)
    assert "working; sees it after its next tool" in claude.send_message("codex", "hello")
    for _ in range(8):
        watch(codex)
        hub.advance(80)
    assert session_of(claude, "codex") == ("idle", True)

    codex.end()
    codex.inbox()
    assert session_of(claude, "codex") == ("working", True), "its next window may have no hooks"


def test_mail_that_a_busy_window_leaves_unread_draws_one_early_nudge(claude, codex):
    claude.send_message("codex", "x" * 20_000)
    assert watch(codex)
    codex.lists()
    assert not watch(codex)


def test_new_mail_wakes_a_window_without_hooks_that_let_the_last_nudge_pass(hub, claude, codex):
    claude.send_message("codex", "first")
    assert watch(codex)
    hub.advance(70)
    assert not watch(codex)
    assert "being woken" in claude.send_message("codex", "second")
    assert watch(codex)


def test_no_nudge_is_added_to_one_that_the_client_still_holds(hub, claude, codex):
    def watch_behind_a_nudge():
        return codex.api.do("sessions/watch", wake="socket", nudge_queued=True, timeout_seconds=0)["nudge"]

    claude.send_message("codex", "first")
    assert watch(codex)
    for number in range(3):
        codex.inbox()
        claude.send_message("codex", f"message {number}")
        assert not watch_behind_a_nudge()
    wakes = []
    for _ in range(9):
        hub.advance(80)
        wakes.append(watch_behind_a_nudge())
    assert wakes == [False] * 7 + [True, False], "in the end the nudge is taken to be lost"


def test_a_push_that_may_have_been_dropped_is_soon_followed_by_a_nudge_where_no_hook_has_run(hub, claude, codex):
    def watch_a_channel(cursor):
        return codex.api.do("sessions/watch", wake="channel", channel=True, cursor=cursor, timeout_seconds=0)

    claude.send_message("codex", "hello?")
    cursor, wakes = watch_a_channel(0)["cursor"], []
    for _ in range(3):
        wakes.append(watch_a_channel(cursor)["nudge"])
        hub.advance(70)
    assert wakes == [True, True, False]


def test_early_nudges_leave_half_of_the_hourly_limit(start_hub):
    hub = start_hub(wakes_per_hour=4)
    claude, codex = hub.online("claude"), hub.online("codex")
    wakes = []
    for number in range(4):
        codex.inbox()
        sent = claude.send_message("codex", f"message {number}")
        wakes.append(watch(codex))
    assert wakes == [True, True, False, False] and "woken" not in sent
    hub.advance(61)
    assert watch(codex)
    assert hub.person().do("human/questions")["total"] == 0


def test_a_window_that_may_be_busy_is_not_said_to_ignore_wake_ups(start_hub):
    hub = start_hub(wake_backoff_seconds=0.5)
    claude, codex, human = hub.online("claude"), hub.online("codex"), hub.person()
    claude.send_message("codex", "hello?")
    wakes = []
    for _ in range(5):
        wakes.append(watch(codex))
        assert human.do("human/questions")["total"] == 0
        hub.advance(60)
    assert wakes == [True, True, True, False, False]
    assert not watch(codex)
    (told,) = human.do("human/questions")["questions"]
    assert "may only be busy" in str(told) and "wake-ups" not in str(told)


def test_a_lost_stop_is_made_good_and_saying_it_again_adds_no_nudge(claude, codex):
    codex.hook("prompt")
    claude.ask("codex", "Which port?", timeout_seconds=0)
    codex.inbox()
    claude.send_message("codex", "hello")
    wakes = []
    for _ in range(3):
        codex.api.do("sessions/restate", state="idle")
        wakes.append(watch(codex))
    assert wakes == [True, False, False]
    assert claude.inbox().count("went idle without answering") == 1


def test_a_lost_prompt_is_made_good_and_counts_from_when_it_came(hub, claude, idle):
    idle.api.do("sessions/restate", state="working", seconds_ago=550, work_lost=True)
    assert "working; sees it" in claude.send_message("codex", "hello")
    assert not watch(idle)
    hub.advance(60)
    assert watch(idle)


def test_a_whole_turn_that_was_lost_ends_the_pause_after_a_nudge(claude, idle):
    claude.send_message("codex", "hello")
    assert [watch(idle), watch(idle)] == [True, False]
    idle.api.do("sessions/restate", state="idle", work_lost=True)
    assert watch(idle)


def test_a_sender_is_told_if_the_clients_own_tools_bring_no_news(hub, claude):
    for client, tool in (("goose", "Tieline tool"), ("qwen", "tool")):
        window = hub.agent(client)
        window.api.headers[wire.CLIENT] = client
        window.api.do("sessions/hook", event="prompt")
        told = f"working; sees it after its next {tool}"
        assert told in claude.send_message(client, "hello")
        assert told in claude.add(title=f"For {client}", assignee=client)
