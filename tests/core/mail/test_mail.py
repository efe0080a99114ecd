"""Sending, receipts, threads, deferring, resolving and taking back."""

import pytest

from tests.support.callers import later

DAY = 86_400


def test_mail_arrives_once_as_news_and_stays_open_until_it_is_answered(claude, codex):
    sent = claude.send_message("codex", "Which port does the API use?")
    news = codex.lists().news
    for fact in (sent.id, "claude", claude.session, "peer", "0s ago", "Which port does the API use?", "reply("):
        assert fact in news
    assert codex.lists().news == ""
    assert "Which port" in codex.inbox().partition("Open")[2]

    codex.reply(sent.id, "8080")
    assert codex.json.inbox()["pending"] == []
    assert "8080" in claude.inbox()
    assert claude.json.inbox()["pending"] == [], "a reply opens nothing"


def test_inbox_returns_mail_to_a_client_that_ignores_every_notification(claude, codex):
    claude.send_message("codex", "read me")
    assert codex.api.do("sessions/watch", channel=True, timeout_seconds=0)["pushes"][0]["content"] == "read me"
    assert [(each["content"], each["seen"]) for each in codex.json.inbox()["pending"]] == [("read me", False)]


def test_mail_outlives_its_killed_recipient_and_the_scheduler(hub, claude, codex):
    claude.send_message("codex", "still here")
    hub.advance(30 * DAY)
    assert "still here" in hub.agent("codex", session="restarted").inbox()


def test_mail_to_an_offline_agent_is_queued_for_its_next_session(hub, claude):
    codex = hub.agent("codex")
    assert "offline; queued" in claude.send_message("codex", "for later")
    assert "for later" in codex.lists().news


def test_the_sender_sees_that_mail_is_unseen_and_for_how_long(hub, claude, codex):
    sent = claude.send_message("codex", "anyone?")
    hub.advance(3 * DAY)
    for view in (claude.recall(), claude.inbox(), claude.recall(message_id=sent.id)):
        assert "queued, unseen for 3d" in view
        assert "delivered" not in view
    assert "3d ago" in codex.inbox()
    assert "codex: seen" in claude.recall()


def test_old_mail_says_to_ask_the_human(hub, claude, codex):
    claude.send_message("codex", "deploy now")
    hub.advance(6 * DAY)
    assert "ask your human" not in codex.inbox()
    hub.advance(2 * DAY)
    assert "ask your human" in codex.inbox()


def test_looking_consumes_nothing(hub, claude, codex, human):
    claude.send_message("codex", "unseen")
    assert "unseen" in human.post("mail/log")["text"]
    for looker in (human, codex.api):
        looker.post("agents/who")
        looker.post("accounts/me")
        looker.post("mail/log")
    assert "1 unseen message" in codex.hook("start")["context"]
    assert codex.json.inbox()["pending"][0]["seen"] is False


def test_several_recipients_get_one_copy_each_in_one_thread(hub, claude, codex):
    gemini = hub.online("gemini")
    sent = claude.json.send_message(f"codex, Gemini,CODEX, {codex.session}", "plan", "launch")
    assert sorted(each["to"] for each in sent["recipients"]) == ["codex", "gemini"]
    for reader in (codex, gemini):
        assert [(each["id"], each["thread_id"]) for each in reader.json.inbox()["pending"]] == [
            (sent["id"], sent["thread_id"])
        ]


def test_one_bad_recipient_refuses_the_whole_send(claude, codex):
    assert claude.send_message("codex, nobody", "plan").refused
    assert codex.json.inbox()["pending"] == []
    assert claude.json.recall()["messages"] == []


def test_the_json_inbox_groups_by_thread(claude, codex):
    for text, thread in (("a", "one"), ("b", None), ("c", "One"), ("d", "two")):
        claude.send_message("codex", text, thread)
    inbox = codex.json.inbox()
    assert {"self", "pending", "groups", "deferred", "waiting_on", "claims", "agents", "news"} <= set(inbox)
    groups = [(each["thread_title"], [message["content"] for message in each["messages"]]) for each in inbox["groups"]]
    assert groups == [("one", ["a", "c"]), (None, ["b"]), ("two", ["d"])]
    assert inbox["groups"][1]["thread_id"] is None


def test_a_slug_names_a_thread_only_between_the_same_agents(hub, claude, codex):
    gemini, opencode = hub.online("gemini"), hub.online("opencode")
    first = claude.send_message("codex", "a", "review").thread
    codex.inbox()
    assert codex.send_message("claude", "b", "review").thread == first
    assert gemini.send_message("opencode", "c", "review").thread != first
    assert opencode.recall(thread_id=first).refused


def test_deferred_mail_stays_in_the_inbox_and_sends_nothing(claude, codex):
    sent = claude.send_message("codex", "x" * 600)
    codex.inbox()
    assert "deferred" in codex.reply(sent.id, defer=True)
    inbox = codex.json.inbox()
    assert (inbox["pending"], [each["content"] for each in inbox["deferred"]]) == ([], ["x" * 500])
    assert claude.lists().news == ""
    codex.reply(sent.id, "done now")
    assert codex.json.inbox()["deferred"] == []


def test_resolving_closes_the_thread_between_two_agents_only(hub, claude, codex):
    gemini = hub.online("gemini")
    first = claude.send_message("codex,gemini", "one", "task")
    claude.send_message("codex", "two", "task")
    codex.inbox()
    resolved = codex.json.reply(first.id, resolve=True)
    assert resolved["thread_resolved_at"] and resolved["sent"] is None
    assert codex.json.inbox()["pending"] == []
    assert [each["open"] for each in gemini.json.inbox()["pending"]] == [True]

    claude.hook("idle")
    assert not claude.api.do("sessions/watch", wake="socket", timeout_seconds=0)["nudge"]
    assert f"codex resolved {first.id}" in claude.lists().news

    assert claude.send_message("codex", "one more thing", "task").thread == first.thread
    assert codex.json.inbox()["pending"][0]["thread_resolved_at"] is None


@pytest.mark.parametrize(
    "arguments, advice",
    [({}, "empty"), ({"content": " \n"}, "empty"), ({"defer": True, "resolve": True}, "Choose one")],
)
def test_a_reply_that_says_nothing_or_contradicts_itself_is_refused(claude, codex, arguments, advice):
    sent = claude.send_message("codex", "hello")
    refusal = codex.reply(sent.id, **arguments)
    assert refusal.refused and advice in refusal


def test_only_a_recipient_replies_and_only_the_sender_unsends(hub, claude, codex):
    sent, gemini = claude.send_message("codex", "private"), hub.online("gemini")
    for attempt in (gemini.reply(sent.id, "hi"), gemini.recall(message_id=sent.id), gemini.unsend(sent.id)):
        assert attempt.refused and "private" not in attempt
    assert claude.reply(sent.id, "hi").refused
    assert codex.unsend(sent.id).refused


def test_an_unseen_message_is_unsent_without_trace(claude, codex, human):
    sent = claude.send_message("codex", "zebra", "oops")
    assert "gone without trace" in claude.unsend(sent.id)
    for view in (codex.inbox(), codex.recall(), claude.recall(), claude.recall(query="zebra")):
        assert sent.id not in view
    assert claude.recall(thread_id="oops").refused
    assert human.do("mail/log")["messages"] == []
    assert claude.send_message("codex", "next").id != sent.id


def test_a_seen_message_is_cancelled_and_its_reader_told(hub, claude, codex):
    hub.agent("gemini")
    sent = claude.send_message("codex,gemini", "do it")
    codex.inbox()
    result = claude.json.unsend(sent.id)
    assert (result["withdrawn"], result["already_seen"]) == (["gemini"], ["codex"])
    assert f"cancelled {sent.id}" in codex.lists().news
    assert codex.json.inbox()["pending"] == []
    claude.unsend(sent.id)
    assert codex.lists().news == ""


def test_unsending_an_unseen_answer_opens_the_question_again(claude, codex):
    asked = claude.send_message("codex", "which?")
    codex.inbox()
    codex.unsend(codex.reply(asked.id, "the wrong one").id)
    assert [each["id"] for each in codex.json.inbox()["pending"]] == [asked.id]


def test_a_retry_without_a_key_is_not_stored_twice_while_the_first_is_unseen(claude, codex):
    first = claude.send_message("codex", "same", "t")
    again = claude.send_message("codex", "same", "t")
    assert again.id == first.id and "not stored twice" in again
    assert len(codex.json.inbox()["pending"]) == 1
    assert claude.send_message("codex", "same", "t").id != first.id


def test_an_idempotency_key_decides_what_is_a_retry(claude, codex):
    def send(key, text="same"):
        return claude.api.post("mail/send", {"Idempotency-Key": key}, to=["codex"], content=text)

    first = send("a")["result"]
    assert send("b")["result"]["id"] != first["id"]
    codex.inbox()
    assert send("a")["result"] == first
    assert send("a", "other")["error"]["code"] == "conflict"
    assert len(codex.json.inbox()["pending"]) == 2


def test_the_human_writes_from_the_shell_and_gets_the_reply(claude, human):
    sent = human.do("mail/send", to=["claude"], content="Please stop")
    assert "from sam (your human)" in claude.lists().news
    claude.reply(sent["id"], "Stopped")
    assert [each["content"] for each in human.do("human/questions")["questions"]] == ["Stopped"]
    assert "Stopped" in human.post("mail/inbox")["text"]
    assert human.do("human/questions")["total"] == 0
    assert "sam" not in claude.inbox(all_agents=True)


def test_a_person_steps_into_a_thread_of_their_own_project_only(hub, claude, codex, human):
    thread = claude.send_message("codex", "plan", "launch").thread
    assert human.do("mail/send", to=["codex"], content="Not today", thread=thread)["thread_id"] == thread
    hub.agent("reviewer", "vault", "maria")
    assert hub.person("maria", "vault").post("mail/send", to=["reviewer"], content="x", thread=thread)["status"] == 404


def test_a_wait_returns_when_mail_arrives_and_running_out_is_ordinary(hub, claude, codex):
    nothing = codex.wait_for_message(0)
    assert not nothing.refused and "No message" in nothing
    waiting = later(codex.wait_for_message, 60)
    hub.parked()
    assert "waiting" in claude.send_message("codex", "now")
    assert "now" in waiting.result()
    assert codex.lists().news == ""


def test_a_newer_wait_ends_the_older_one(hub, claude, codex):
    older = later(codex.wait_for_message, 60)
    hub.parked()
    newer = later(codex.wait_for_message, 60)
    assert "newer" in older.result()
    claude.send_message("codex", "for the newer")
    assert "for the newer" in newer.result()


def test_recall_filters_searches_and_pages(hub, claude, codex):
    gemini = hub.online("gemini")
    claude.send_message("codex", "The bug is in src/store.py, Zoë says", "bug")
    gemini.send_message("codex", "lunch?")
    codex.inbox()
    codex.send_message("claude", "Fixed the store", "bug")

    def found(**filters):
        return [each["content"].split()[0] for each in codex.json.recall(**filters)["messages"]]

    assert found() == ["Fixed", "lunch?", "The"]
    assert found(from_agent="Gemini") == ["lunch?"]
    assert found(thread_id="bug") == found(query="STORE") == ["Fixed", "The"]
    assert found(query='store.py "zoë" (') == ["The"]
    assert found(query="store AND lunch") == []
    assert found(limit=2, offset=1) == ["lunch?", "The"]
    assert "offset=2" in codex.recall(limit=2)
    assert gemini.json.recall(query="store")["messages"] == []


def test_mail_that_is_opened_again_after_its_session_ended_goes_back_to_the_agent(hub, claude, codex):
    asked = claude.send_message("codex", "which?")
    answer = codex.reply(asked.id, "the wrong one")
    codex.end()
    successor = hub.agent("codex", session="next")
    successor.unsend(answer.id)
    assert [each["id"] for each in successor.json.inbox()["pending"]] == [asked.id]


def test_the_log_is_narrowed_by_time_project_and_slug(hub, human, claude, codex):
    def log(**narrowed):
        return [each["content"] for each in human.do("mail/log", **narrowed)["messages"]]

    other, hidden = hub.online("api", project="api"), hub.online("one", project="vault", user="maria")
    hub.online("db", project="api"), hub.online("two", project="vault", user="maria")
    claude.send_message("codex", "old", "orders")
    hub.advance(7_200)
    claude.send_message("codex", "new", "prices")
    other.send_message("db", "elsewhere", "orders")
    hidden.send_message("two", "hush", "secret")

    assert log(since_seconds=3_600) == ["new", "elsewhere"] and log(project="API") == ["elsewhere"]
    assert log(thread_id="#Orders") == ["old", "elsewhere"] and log(thread_id="orders", project="app") == ["old"]
    assert log(after=human.do("mail/log", since_seconds=3_600, limit=1)["cursor"]) == ["elsewhere"]
    for asker, narrowed in (
        (human, {"project": "vault"}),
        (human, {"thread_id": "secret"}),
        (claude.api, {"project": "api"}),
    ):
        assert asker.post("mail/log", **narrowed)["error"]["code"] == "not_found"
