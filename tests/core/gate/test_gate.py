"""Two users who share no project."""

import re

import pytest

from tests.support import needs
from tests.support.callers import later
from tieline.contract.refusals import Refused

DAY = 86_400


@pytest.fixture
def hers(hub):
    return hub.online("reviewer", "vault", "maria")


@pytest.fixture
def maria(hub, hers):
    return hub.person("maria", "vault")


@pytest.fixture
def connected(maria):
    maria.do("gate/approve", user="sam")
    return lambda **terms: maria.do("gate/set", user="sam", **terms)


def contents(agent):
    return [each["content"] for each in agent.json.inbox()["pending"] if not each["seen"]]


def test_one_approval_delivers_the_held_in_order_and_opens_both_ways(claude, hers, maria):
    first = claude.send_message("@Maria", "one", "hello")
    assert "held" in first
    claude.send_message("@maria", "two", "hello")
    assert contents(hers) == hers.json.recall()["messages"] == maria.do("mail/log")["messages"] == []
    assert hers.recall(message_id=first.id).refused and hers.reply(first.id, "hi").refused

    (question,) = maria.do("human/questions")["questions"]
    assert question["title"] == "@sam asks to connect"
    maria.do("human/answer", id=question["id"], text="approve")
    assert maria.do("human/questions")["total"] == 0
    assert contents(hers) == ["one", "two"]
    assert "from @sam (outsider" in hers.inbox()

    hers.reply(first.id, "a reply")
    hers.send_message("@sam", "and new mail")
    assert contents(claude) == ["a reply", "and new mail"]
    claude.send_message("@maria", "three", "hello")
    assert contents(hers) == ["three"]


def test_an_outsider_never_learns_her_agents_projects_or_sessions(claude, hers, human, connected):
    asking = later(claude.json.ask, "@maria", "Review this")
    request = hers.wait_for_message(30)
    hers.reply(request.id, "Looks fine", resolve=True)
    mail = claude.send_message("@maria", "again")
    hers.unsend(hers.reply(mail.id, "oops").id)
    seen = [asking.result(), mail, claude.json.inbox(all_agents=True), claude.json.recall(), human.do("mail/log")]
    seen += [claude.send_message("review", "x"), human.do("gate/list"), human.do("agents/who", all_agents=True)]
    assert "Looks fine" in str(seen) and not re.search(f"reviewer|vault|{hers.session}", str(seen))
    assert not re.search(f"claude|\\bapp\\b|{claude.session}", str([request, hers.json.recall()]))
    assert claude.send_message(hers.session, "direct").refused and claude.send_message("reviewer@vault", "x").refused


def test_the_sixth_held_message_is_refused(claude, hers):
    assert not any(claude.send_message("@maria", f"message {number}").refused for number in range(5))
    assert "the limit is 5" in claude.send_message("@maria", "the sixth")


def test_a_held_message_expires_on_the_seventh_day_and_its_sender_is_told(hub, claude, hers, maria):
    sent = claude.send_message("@maria", "hello")
    hub.advance(7 * DAY - 60)
    assert "held" in claude.recall()
    hub.advance(61)
    assert f"{sent.id} to @maria expired" in claude.lists().news
    assert maria.do("human/questions")["total"] == maria.do("gate/approve", user="sam")["released"] == 0
    assert contents(hers) == []


def test_blocking_stops_everything_at_once(claude, hers, maria, connected):
    seen = claude.send_message("@maria", "seen")
    hers.inbox()
    claude.send_message("@maria", "unseen")
    maria.do("gate/block", user="@sam")
    assert contents(hers) == []
    assert claude.send_message("@maria", "more").refused
    assert hers.reply(seen.id, "an answer").refused
    claude.unsend(seen.id)
    assert hers.lists().news == ""


def test_unsending_the_only_held_message_withdraws_the_request_to_connect(claude, maria):
    claude.unsend(claude.send_message("@maria", "hello").id)
    assert maria.do("human/questions")["total"] == 0


def test_approving_someone_does_not_open_their_gate(claude, hers, connected):
    assert "held" in hers.send_message("@sam", "uninvited")
    assert contents(claude) == []


def test_an_agent_cannot_approve(claude, hers):
    claude.send_message("@maria", "hello")
    with pytest.raises(Refused, match="Only a person"):
        hers.api.do("gate/approve", user="sam")


def test_she_chooses_which_agent_receives(hub, claude, hers, connected):
    front_desk = hub.online("desk", "public", "maria")
    connected(agent="desk@public")
    claude.send_message("@maria", "hello")
    assert (contents(front_desk), contents(hers)) == (["hello"], [])


def test_she_limits_messages_a_day_and_their_size(hub, claude, connected):
    connected(per_day=2, max_chars=10)
    assert re.search("11 characters .* 10", claude.send_message("@maria", "x" * 11))
    assert [claude.send_message("@maria", str(number)).refused for number in range(3)] == [False, False, True]
    hub.advance(DAY)
    assert not claude.send_message("@maria", "tomorrow").refused


def test_an_outsider_wakes_and_gates_nobody_unless_she_allows_waking(hub, claude, hers, connected):
    def woken(text):
        hers.hook("idle")
        claude.send_message("@maria", text)
        return hers.api.do("sessions/watch", wake="socket", timeout_seconds=0)["nudge"]

    hub.agent("other", "vault", "maria")
    assert not woken("one")
    assert not hers.send_message("other", "not gated").refused
    connected(wake=True)
    assert woken("two")


def test_she_can_review_each_message(claude, hers, maria, connected):
    connected(review=True)
    claude.send_message("@maria", "good")
    bad = claude.send_message("@maria", "bad")
    first, second = maria.do("human/questions")["questions"]
    assert (first["content"], second["content"], contents(hers)) == ("good", "bad", [])
    maria.do("human/answer", id=first["id"], text="approve")
    maria.do("human/answer", id=second["id"], text="reject")
    assert contents(hers) == ["good"]
    assert f"{bad.id} to @maria was not accepted" in claude.lists().news
    for text in ("third", "fourth"):
        claude.send_message("@maria", text)
    assert maria.do("gate/set", user="sam", review=True, approve=True)["released"] == 0
    assert maria.do("gate/approve", user="sam")["released"] == 2
    assert maria.do("human/questions")["total"] == 0


@needs.sqlite_only
def test_text_that_looks_like_a_credential_does_not_leave(claude, codex, hers, connected):
    for secret in [
        claude.token,
        "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
        "AKIA" + "A1" * 8,
        "ghp_" + "a1" * 18,
        "sk-ant-" + "a1" * 15,
        "postgres://app:" + "hunter22@db/app",
        'DB_PASSWORD="' + "correct9horse8battery" + '"',
    ]:
        refusal = claude.send_message("@maria", f"Use this:\n{secret}")
        assert refusal.refused and "Line 2" in refusal and secret not in refusal
    for code in [
        "password = os.environ['DB_PASSWORD']",
        "postgres://user:${PASSWORD}@db",
        "task-management-is-all-we-do",
    ]:
        assert not claude.send_message("@maria", code).refused
    assert not claude.send_message("codex", "AKIA" + "A1" * 8).refused
    assert hers.reply(hers.inbox().id, "AKIA" + "A1" * 8).refused


def test_an_expiry_is_told_to_whichever_session_the_sender_has_by_then(hub, claude, hers):
    claude.send_message("@maria", "hello")
    claude.end()
    hub.advance(7 * DAY + 1)
    assert "expired" in hub.agent("claude", session="next week").inbox()


@pytest.mark.parametrize("decision, status", [("approve", "completed"), ("reject", "error")])
def test_an_answer_under_review_keeps_its_request_running(claude, hers, human, connected, decision, status):
    request = claude.ask("@maria", "Review this", timeout_seconds=0)
    human.do("gate/set", user="maria", review=True)
    hers.reply(request.id, "See line 3")
    waiting = claude.ask(thread=request.thread, timeout_seconds=0)
    assert waiting.startswith("status: running") and "line 3" not in waiting
    human.do("human/answer", id=human.do("human/questions")["questions"][0]["id"], text=decision)
    assert claude.ask(thread=request.thread, timeout_seconds=0).startswith(f"status: {status}")


def test_a_reviewed_reply_to_an_ended_session_is_routed_by_name_in_time(hub, claude, hers, human, connected):
    sent = claude.send_message("@maria", "question")
    human.do("gate/set", user="maria", review=True)
    hers.reply(sent.id, "the answer")
    claude.end()
    human.do("gate/set", user="maria", review=False)
    hub.advance(601)
    assert "the answer" in hub.agent("claude", session="next").lists().news


def test_an_outsider_cannot_make_notices_at_will(claude, hers, human, connected):
    human.do("gate/approve", user="maria")
    sent = hers.send_message("@sam", "hello")
    for _ in range(3):
        claude.reply(sent.id, defer=True)
        claude.reply(sent.id, resolve=True)
    assert hers.inbox().count("Notice") == 1


def test_a_thread_shows_an_outsider_nothing_that_was_not_sent_to_them(hub, claude, hers, human):
    human.do("gate/approve", user="maria")
    hub.agent("billing", "vault", "maria")
    thread = hers.ask("billing", "Acme owes us two million", timeout_seconds=0).thread
    hers.send_message("@sam", "Which API version?", thread)
    seen = str([claude.json.inbox(), claude.json.recall(thread_id=thread), human.do("mail/log")])
    assert "Which API version?" in seen and "Acme" not in seen
