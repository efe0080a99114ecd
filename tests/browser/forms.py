"""A row for each of the console's forms. test_forms.py tries them all, and fails for a form that has none.

A row sets its scene and returns a `Use`. It is named by the form's route and by its id, up to the part that varies.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.server.console.visitors import Visitor
from tests.support import approvals
from tests.support.runners import StandIn, ask, listed

ROWS = {}
AGENTS = "/settings?tab=agents"


@dataclass
class Use:
    page: str
    button: str
    """Its accessible name, or the start of that."""
    done: Callable[[], bool]
    """Whether the hub is as it should be after the form has been sent exactly once. It may be asked again."""
    typed: dict[str, str] = field(default_factory=dict)
    """By the fields' names. For a list, the option's value."""
    stale: str = "refused"
    """Or `accepted`, for a form whose act stands whatever has happened since its page was loaded."""


def row(route, form_id):
    return lambda scene: ROWS.setdefault((route, form_id), scene)


def mail(agent):
    """All that it has got so far, though its inbox shows some messages only once."""
    got = vars(agent).setdefault("got", {})
    got |= {each["id"]: each["content"] for each in agent.json.inbox()["pending"]}
    return list(got.values())


def detail(agent, key):
    return agent.json.lists(key=key)["detail"]


def item(agent, key):
    return detail(agent, key)["item"]


def at_gate(hub):
    hub.online("codex", "other", "maria").send_message("@sam", "May I?")
    return lambda: hub.owner.do("gate/list")["connections"][0]


# Now


@row("human/catch-up", "catch-up")
def catching_up(hub, claude):
    claude.edit(claude.add("Badge").key, status="done")
    return Use("/", "Caught up", lambda: hub.owner.do("human/digest")["finished"]["total"] == 0, stale="accepted")


# For you


@row("human/answer", "answer-")
def answering(hub, claude):
    for title in ("Drop the table?", "And the index?"):
        claude.notify_human(title, options=["Yes", "No"])
    return Use("/for-you", "No", lambda: mail(claude) == ["No\n\nNot yet"], {"text": "Not yet"})


@row("human/answer", "correct-")
def correcting(hub, claude):
    asked = claude.notify_human("Drop the table?", options=["Yes", "No"]).id
    hub.owner.do("human/answer", id=asked, text="Yes")
    return Use(f"/for-you?entry={asked}", "Send correction", lambda: len(mail(claude)) == 2, {"text": "Wait"})


@row("human/answer", "decide-")
def deciding_at_the_gate(hub, claude):
    terms = at_gate(hub)
    return Use("/for-you", "Approve", lambda: terms()["state"] == "approved")


@row("human/answer", "dismiss-")
def dismissing(hub, claude):
    for title in ("Built", "Deployed"):
        claude.notify_human(title)
    return Use("/for-you", "Dismiss", lambda: hub.owner.do("human/questions")["total"] == 1, stale="accepted")


@row("human/answer", "dismiss-all")
def dismissing_all(hub, claude):
    for title in ("Built", "Deployed"):
        claude.notify_human(title)
    return Use("/for-you", "Dismiss these", lambda: not hub.owner.do("human/questions")["total"], stale="accepted")


@row("approvals/answer", "decide-")
def allowing(hub, claude):
    for nonce in ("first", "second"):
        claude.api.do("approvals/report", nonce=nonce, tool="Bash", key=approvals.key())

    def done():
        verdicts = [claude.api.do("approvals/wait", nonce=each, timeout_seconds=0) for each in ("first", "second")]
        return [each["decision"] for each in verdicts] == ["allow", None]

    return Use("/for-you", "Allow once", done, {"passphrase": approvals.PASSPHRASE})


@row("approvals/away", "away")
def going_away(hub, claude):
    hub.owner.do("approvals/announce", key=approvals.key(), change="on")
    return Use("/for-you", "Away", lambda: hub.owner.do("approvals/away")["away"], stale="accepted")


# Conversations


@row("mail/send", "compose")
def writing(hub, claude):
    typed = {"to": "claude", "content": "Stop"}
    return Use("/conversations", "Send", lambda: mail(claude) == ["Stop"], typed, stale="accepted")


@row("mail/unsend", "unsend-")
def unsending(hub, claude):
    hub.person().do("mail/send", to="claude", content="Stop")
    claude.inbox()
    read = []

    def told_once():
        read.append(claude.inbox())
        return "".join(read).count("cancelled m1") == 1

    return Use("/conversations", "Unsend", told_once)


# Runs


def running(hub, claude):
    runner = StandIn(hub)
    ask(claude, "Count the orders", wait=0)
    return runner, runner.take()


@row("runs/stop", "stop-")
def stopping_a_run(hub, claude):
    running(hub, claude)
    return Use("/runs", "Stop r1", lambda: listed(hub)[0]["state"] == "stopping")


@row("runs/retry", "retry-")
def retrying(hub, claude):
    runner, run = running(hub, claude)
    runner.end(run, error="It broke.")
    return Use("/runs", "Retry r1", lambda: listed(hub)[0]["retried"])


@row("runs/retry", "resume-")
def resuming_a_runner(hub, claude):
    runner, run = running(hub, claude)
    runner.api.do("runs/end", run=run["id"], deferred="Usage limit", retry_after_seconds=3_000)
    return Use("/runs", "Resume rn1", lambda: listed(hub, "runners")[0]["state"] == "idle")


@row("runs/end_runner", "end-")
def ending_a_runner(hub, claude):
    running(hub, claude)
    return Use("/runs", "End rn1", lambda: listed(hub, "runners")[0]["state"] == "ending")


# Board


@row("board/add", "add")
def adding(hub, claude):
    typed = {"title": "Badge", "body": "Gold"}
    return Use("/board?add=1", "Add item", lambda: len(claude.json.lists()["items"]) == 1, typed, stale="accepted")


@row("board/undo", "undo")
def undoing(hub, claude):
    key = claude.add("First").key
    for title in ("Second", "Third"):
        hub.person().do("board/edit", key=key, title=title)
    return Use("/board", "Undo", lambda: item(claude, key)["title"] == "Second")


@row("board/edit", "verdict-")
def sending_back(hub, claude):
    hub.online("codex")
    key = claude.add("Schema", reviewer="codex").key
    claude.edit(key, status="done")
    typed = {"add_note": "No index"}
    return Use("/board", "Send back", lambda: item(claude, key)["review"] == "sent_back", typed)


@row("board/edit", "answer")
def answering_on_the_board(hub, claude):
    key = claude.add("How many?", kind="request", options=["4", "8"]).key
    return Use(f"/board?item={key}", "8", lambda: item(claude, key)["answer"] == "8\n\nToday", {"add_note": "Today"})


@row("board/edit", "roles")
def assigning(hub, claude):
    key = claude.add("Schema").key
    typed = {"assignee": "claude", "priority": "low"}
    return Use(f"/board?item={key}", "Apply", lambda: item(claude, key).items() >= typed.items(), typed)


@row("board/edit", "status")
def finishing(hub, claude):
    key = claude.add("Schema").key
    return Use(f"/board?item={key}", "Mark done", lambda: item(claude, key)["status"] == "done")


@row("board/claim", "release")
def releasing(hub, claude):
    key = claude.claim(claude.add("Schema").key).key
    return Use(f"/board?item={key}", "Release claim", lambda: item(claude, key)["holder"] is None)


@row("board/edit", "edit")
def editing(hub, claude):
    key = claude.add("Schema").key
    return Use(f"/board?item={key}", "Save", lambda: detail(claude, key)["body"] == "Two", {"body": "Two"})


@row("board/edit", "note")
def noting(hub, claude):
    key = claude.add("Schema").key
    typed = {"add_note": "Gold"}
    return Use(f"/board?item={key}", "Add note", lambda: item(claude, key)["notes"] == 1, typed, stale="accepted")


# Settings


@row("agents/pause", "pause")
def pausing(hub, claude):
    return Use("/settings", "Pause all", lambda: hub.owner.do("accounts/me")["paused"], stale="accepted")


@row("agents/pause", "paused")
def resuming(hub, claude):
    hub.owner.do("agents/pause", paused=True)
    return Use("/", "Resume", lambda: not hub.owner.do("accounts/me")["paused"], stale="accepted")


@row("agents/set", "wake-")
def switching_waking_off(hub, claude):
    def off():
        return '"false" aria-label="Wake and start claude' in Visitor(hub.url, hub.owner).get(AGENTS).text

    return Use(AGENTS, "Wake and start claude", off, stale="accepted")


def agents(hub):
    return {each["name"]: each["about"] for each in hub.person().do("agents/who", all_agents=True)["agents"]}


@row("agents/describe", "describe")
def describing(hub, claude):
    return Use(f"{AGENTS}&agent=2", "Save", lambda: agents(hub) == {"claude": "Plans"}, {"about": "Plans"})


@row("agents/rename", "rename")
def renaming(hub, claude):
    return Use(f"{AGENTS}&agent=2", "Rename", lambda: agents(hub) == {"ana": None}, {"name": "ana"})


@row("agents/remove", "remove-agent")
def removing_an_agent(hub, claude):
    hub.online("codex")
    return Use(f"{AGENTS}&agent=2", "Remove agent", lambda: agents(hub) == {"codex": None})


@row("users/remove", "remove-user-")
def removing_a_user(hub, claude):
    for user in ("sara", "tom"):
        hub.person(user)
    return Use("/settings?tab=team", "Remove from hub sara", lambda: members(hub) == ["sam", "tom"])


@row("projects/set", "set-")
def setting_a_project(hub, claude):
    def strict():
        return hub.owner.do("accounts/me")["projects"][0]["send_gate"] == "strict"

    return Use("/settings", "Save", strict, {"send_gate": "strict"})


@row("tokens/create", "create-token")
def making_a_token(hub, claude):
    def one():
        return [each["agent"] for each in hub.owner.do("tokens/list")["tokens"]].count("bot") == 1

    return Use("/settings?tab=tokens", "Create token", one, {"agent": "bot"}, stale="accepted")


@row("tokens/revoke", "revoke-")
def revoking(hub, claude):
    made = [hub.owner.do("tokens/create", agent="bot", project="app")["info"]["id"] for _ in range(3)]

    def only_that():
        return {each["id"] for each in hub.owner.do("tokens/list")["tokens"] if each["revoked"]} == {made[1]}

    return Use("/settings?tab=tokens", f"Revoke {made[1]}", only_that, stale="accepted")


def invited(hub):
    return [each["user"] for each in hub.owner.do("invitations/list")["invitations"] if each["state"] == "open"]


@row("invitations/create", "invite")
def inviting(hub, claude):
    return Use("/settings?tab=team", "Invite", lambda: invited(hub) == ["maria"], {"user": "maria"}, stale="accepted")


@row("invitations/create", "invite-myself")
def inviting_oneself(hub, claude):
    return Use("/settings?tab=team", "Get the command", lambda: invited(hub) == ["sam"], stale="accepted")


@row("invitations/cancel", "cancel-")
def cancelling(hub, claude):
    for user in ("ada", "bob", "cy"):
        hub.owner.do("invitations/create", user=user)
    button = "Cancel the invitation for bob"
    return Use("/settings?tab=team", button, lambda: sorted(invited(hub)) == ["ada", "cy"], stale="accepted")


def members(hub):
    return sorted(each["user"] for each in hub.owner.do("members/list", project="app")["members"])


@row("members/add", "add-")
def adding_a_member(hub, claude):
    hub.person("sara", None)
    return Use("/settings?tab=team", "Add", lambda: members(hub) == ["sam", "sara"], {"user": "sara"}, "accepted")


@row("members/remove", "remove-")
def removing_a_member(hub, claude):
    for user in ("sara", "tom"):
        hub.person(user)
    return Use("/settings?tab=team", "Remove sara", lambda: members(hub) == ["sam", "tom"])


@row("gate/block", "block-")
def blocking(hub, claude):
    terms = at_gate(hub)
    return Use("/settings?tab=gate", "Block", lambda: terms()["state"] == "blocked", stale="accepted")


@row("gate/set", "terms-")
def setting_guardrails(hub, claude):
    """The held message is one character too long."""
    terms = at_gate(hub)

    def approved_so():
        return (terms()["state"], terms()["max_chars"], terms()["held"], mail(claude)) == ("approved", 5, [], [])

    return Use("/settings?tab=gate", "Approve on these terms", approved_so, {"max_chars": "5"})
