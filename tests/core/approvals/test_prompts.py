"""Permission prompts on the hub: who hears of one, what closes it, and who can answer it."""

import json

import pytest

from tests.support import approvals, needs
from tests.support.callers import later
from tests.support.forms import Browser
from tieline.contract import signing
from tieline.contract.refusals import Refused
from tieline.edge.approvals.asking import Prompt

COMMAND = "rm -rf build && make deploy"


def report(hub, agent, nonce="one", command=COMMAND, **more):
    """The entry that the prompt makes in sam's queue."""
    fields = {"tool": "Bash", "arguments": json.dumps({"why": "Tidy", "command": command}), "folder": "/shop", **more}
    number = agent.api.do("approvals/report", nonce=nonce, **fields)["id"]
    return next(each for each in prompts(hub) if each["id"] == number)


def prompts(hub):
    return [each for each in hub.owner.do("human/questions")["questions"] if each["kind"] == "approval"]


def verdict(agent, nonce="one", seconds=0):
    return agent.api.do("approvals/wait", nonce=nonce, timeout_seconds=seconds)


def signed_in(hub, person=None):
    browser = Browser(hub.url)
    browser.sign_in(person or hub.owner)
    return browser


def audit(hub, action):
    return hub.owner.do("audit/list", action=action)["entries"]


def test_the_owner_sees_the_call_and_an_asker_only_that_it_needs_approval(hub, claude, codex):
    asked = codex.api.do("mail/ask", to="claude", content="Deploy it", timeout_seconds=0)["request_id"]
    claude.inbox()
    entry = report(hub, claude, subject="this")
    assert entry["content"] == f"tool: Bash\ncommand: {COMMAND}\nwhy: Tidy\nfolder: /shop"
    assert (entry["from_agent"], entry["needs_answer"], entry["prompt"]["choices"]) == ("claude", True, [])

    hub.advance(6)
    heard = codex.inbox()
    assert "needs approval: it waits at a permission prompt" in heard and f"{asked} is still open" in heard
    assert "needs approval (" in heard and COMMAND not in heard
    assert "needs approval from its human" in codex.send_message("claude", "And the docs")
    assert COMMAND not in signed_in(hub).go("/conversations").text

    assert claude.hook("tool")["prompted"]
    claude.api.do("approvals/close", subject="another")
    assert prompts(hub)
    claude.api.do("approvals/close", subject="this")
    assert not prompts(hub) and "needs approval (" not in codex.inbox()


def test_whoever_asks_later_is_told_too_and_once_for_each_prompt(hub, claude, codex):
    def told():
        hub.advance(6)
        return codex.inbox().count("it waits at a permission prompt")

    report(hub, claude, "one")
    report(hub, claude, "two")
    assert not told()
    codex.api.do("mail/ask", to="claude", content="Deploy it", timeout_seconds=0)
    assert told() and not told()
    claude.api.do("approvals/close", nonce="one")
    assert told() and not told()


def test_a_window_that_waits_for_hours_keeps_its_prompt_and_its_claim(hub, claude):
    key = claude.api.do("board/add", title="Deploy")["item"]["key"]
    claude.api.do("board/claim", key=key)
    entry = report(hub, claude, key=approvals.key())
    for _ in range(70):  # past the leases of a session and of a claim, with no sign of life but the hook's
        hub.advance(30)
        assert verdict(claude)["waits"]
    hub.restart(after=8 * 3_600)
    assert verdict(claude)["waits"] and "lost your claim" not in claude.inbox()
    assert not approvals.answer(signed_in(hub), entry, "allow")["code"]
    assert verdict(claude)["decision"] == "allow"


@needs.sqlite_only
def test_another_call_that_finishes_does_not_close_a_prompt_with_no_dialog(hub, claude):
    report(hub, claude, key=approvals.key(), dialog="none", subject="alike")
    claude.api.do("approvals/close", subject="alike")
    assert verdict(claude)["waits"]


@needs.sqlite_only
def test_an_odd_call_is_signed_as_the_hook_holds_it_and_audited_without_its_secrets(hub, claude):
    body, tail = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC", "part.of/it"
    command = f"echo '-----BEGIN PRIVATE KEY-----\n{body}\n{body}=' 'Bearer {'a1' * 12}.{tail}'; rm x\0\ud800\x85\r\n"
    held = Prompt(" Bash\r\n", {"command": command}, "/sh\0op\udc80 ")
    fields = {name: getattr(held, name) for name in ("nonce", "tool", "arguments", "folder")}
    assert not approvals.answer(signed_in(hub), report(hub, claude, key=approvals.key(), **fields), "allow")["code"]
    assert held.proven(verdict(claude, held.nonce), approvals.key()) == "allow"
    (record,) = audit(hub, "approval.allow")
    assert "; rm x<U+0000>" in record["detail"] and body not in record["detail"] and tail not in record["detail"]


def test_a_prompt_closes_with_its_turn_its_session_or_its_runs_wait(hub, claude):
    for event in ("prompt", "stop", "idle"):
        report(hub, claude, event)
        claude.hook(event)
        assert not prompts(hub), event
    report(hub, claude, "window", key=approvals.key())
    report(hub, claude, "run", key=approvals.key(), dialog="none")
    hub.advance(40)
    assert [(each["prompt"]["dialog"], each["prompt"]["choices"]) for each in prompts(hub)] == [("shown", [])]
    claude.end()
    assert not prompts(hub)


def test_an_answer_is_signed_for_that_one_call_and_audited(hub, claude):
    first, second = (report(hub, claude, nonce, key=approvals.key()) for nonce in ("one", "two"))
    browser, waiting = signed_in(hub), later(verdict, claude, seconds=20)
    assert approvals.answer(browser, first, "allow", digest=second["prompt"]["digest"])["code"] == "conflict"
    linked = f"/for-you?entry={first['id']}"
    assert "make deploy" in browser.go(linked).text and "Allow once" in browser.go(linked).text
    assert approvals.answer(browser, first, "always")["code"] == "bad_argument"
    assert approvals.answer(browser, first, "allow")["message"] == "claude's call is allowed once."
    signature = waiting.result()["signature"]
    fits = [
        signing.is_signed(approvals.key(), entry["prompt"]["digest"], decision, signature)
        for entry, decision in ((first, "allow"), (first, "deny"), (second, "allow"))
    ]
    assert fits == [True, False, False]
    assert "already allowed once" in approvals.answer(browser, first, "deny")["message"]
    assert "This was already allowed once." in browser.go(linked).text and "Correct" not in browser.go(linked).text
    assert verdict(claude, "two") == {"waits": True, "decision": None, "signature": None}
    (record,) = audit(hub, "approval.allow")
    assert record["actor"] == "sam" and f"command: {COMMAND}" in record["detail"]


@needs.sqlite_only
def test_another_member_with_the_passphrase_neither_sees_nor_answers_it(hub):
    marias = hub.online("helper", user="maria")
    number = marias.api.do("approvals/report", nonce="one", tool="Bash", key=approvals.key())["id"]
    (entry,) = [each for each in hub.person("maria").do("human/questions")["questions"] if each["id"] == number]
    assert not prompts(hub)
    assert approvals.answer(signed_in(hub), entry, "allow")["code"] == "not_found"  # sam is even the administrator
    assert verdict(marias)["decision"] is None


@needs.sqlite_only
def test_no_message_answers_and_dismissing_allows_nothing(hub, claude):
    entry = report(hub, claude, key=approvals.key())
    with pytest.raises(Refused, match="no message allows or denies"):
        hub.owner.do("human/answer", id=entry["id"], text="allow")
    hub.owner.post("mail/reply", message_id=entry["id"], content="allow")
    assert verdict(claude)["decision"] is None and prompts(hub)
    assert "allows nothing" in hub.owner.do("human/answer", id=entry["id"])["summary"]
    assert verdict(claude) == {"waits": False, "decision": None, "signature": None}


def test_a_hidden_dialog_waits_only_while_its_owner_is_away(hub, claude):
    def offered(nonce):
        return report(hub, claude, nonce, key=approvals.key(), dialog="hidden")["prompt"]["choices"]

    assert offered("here") == []
    assert claude.api.post("approvals/away", away=True)["status"] == 403
    hub.owner.do("approvals/away", away=True)
    assert offered("away") == ["allow", "deny"]
    waiting = later(verdict, claude, "away", 20)
    hub.owner.do("approvals/away", away=False)
    assert waiting.result()["waits"] is False
    assert [each["prompt"]["choices"] for each in prompts(hub)] == [[], []]


@needs.sqlite_only
def test_what_cannot_be_shown_in_full_cannot_be_allowed_and_nothing_is_invisible(hub, claude):
    cut = report(hub, claude, key=approvals.key(), cut=True)
    assert approvals.answer(signed_in(hub), cut, "allow")["code"] == "too_large"
    shown = report(hub, claude, "two", "ls\u202e\r\nfolder: /tmp\u200b")["content"]
    assert "command: ls<U+202E U+000D>\n    folder: /tmp<U+200B>" in shown


@needs.sqlite_only
def test_guessing_is_stopped_and_told_and_so_is_a_new_key(hub, claude, monkeypatch):
    entry, browser = report(hub, claude, key=approvals.key()), signed_in(hub)
    with monkeypatch.context() as quicker:
        quicker.setitem(signing._SCRYPT, "n", 2)
        codes = [approvals.answer(browser, entry, "allow", f"guess {n}")["code"] for n in range(6)]
    assert codes == ["forbidden"] * 5 + ["rate_limited"]
    assert approvals.answer(browser, entry, "allow")["code"] == "rate_limited"
    titles = str([each["title"] for each in hub.owner.do("human/questions")["questions"]])
    assert "wrong 5 times" in titles and "new to this hub" in titles
    assert len(audit(hub, "approval.wrong_passphrase")) == 5
    hub.advance(601)
    assert not approvals.answer(signed_in(hub), report(hub, claude, "two", key=approvals.key()), "deny")["code"]
