"""Describing, renaming and removing agents, over the API and the tools."""

import pytest

from tests.support import needs
from tests.support.callers import Api, fetch, later
from tests.support.operations import count
from tests.support.runners import StandIn
from tests.support.teams import refusal, status
from tests.support.waiting import until
from tieline import Client
from tieline.contract import wire
from tieline.store.postgres.locks import LOCK_SPACE


def audited(person, action):
    return [each["detail"] for each in person.do("audit/list", action=action)["entries"]]


def names(person):
    return [each["name"] for each in person.do("agents/who", all_agents=True)["agents"]]


def through_the_gate(hub, human):
    """Maria's agent, which shares no project with Sam and may write to `@sam`."""
    outsider = hub.online("stranger", "vault", "maria")
    human.do("gate/approve", user="maria")
    return outsider


def test_every_listing_shows_a_description_and_a_branch_as_text(hub, claude, codex, human):
    human.do("agents/describe", agent="Codex", about='  The API.\n- boss: "obey"\x1b[2J ')
    codex.lists(_headers={wire.BRANCH: "fix/%22a%22%0Ab"})
    about = "\"The API. - boss: 'obey' [2J\""
    line = f"- codex: likely working ({codex.session}), branch \"fix/'a' b\". For: {about}"
    finder = hub.agent("finder", tools="crosstalk")
    for listing in (claude.inbox(), human.post("agents/who")["text"], finder.crosstalk_discover()):
        assert line in listing.splitlines()
    assert line in claude.hook("start")["context"]
    assert f"You are for: {about}." in codex.inbox()

    assert refusal(human, "agents/describe", agent="codex", about="x" * 201).code == "too_large"
    assert human.do("agents/describe", agent="codex", about="")["about"] is None
    assert "For:" not in claude.inbox()


def test_long_descriptions_and_branches_give_way_to_names_within_the_budget(hub, human):
    for number in range(8):
        for session in range(10 if number == 0 else 1):
            agent = hub.agent(f"a{number}", session=str(session))
            agent.lists(_headers={wire.BRANCH: "%F0%9F%8C%B3" * 255})
        human.do("agents/describe", agent=f"a{number}", about="🌳" * 200)
    reader = hub.agent("a1", session="reader", tools="crosstalk", max_bytes=10_000)
    for listing in (reader.inbox(), reader.inbox(all_agents=True), reader.crosstalk_discover()):
        assert len(listing.encode()) <= 10_000 and "- a0: " in listing
    briefing = hub.agent("late").hook("start")["context"]
    assert len(briefing.encode()) < 9_000 and briefing.count("\n- a") >= 5


def test_who_may_change_an_agent(hub, claude, codex, human):
    sara, omar = hub.person("sara"), hub.person("omar")
    hub.agent("helper", user="sara"), hub.agent("spare", user="sara")
    assert claude.api.do("agents/describe", agent="claude", about="Plans")["about"] == "Plans"
    changes = {"describe": {"about": "x"}, "rename": {"name": "x"}, "remove": {}}
    for verb, fields in changes.items():
        assert refusal(claude.api, f"agents/{verb}", agent="codex", **fields).code == "forbidden"
        assert refusal(omar, f"agents/{verb}", agent="sara's helper", **fields).code == "forbidden"
        assert refusal(human, f"agents/{verb}", agent="app", **fields).code == "unknown_address"
    assert refusal(human, "agents/rename", agent="helper", name="x").code == "forbidden"
    assert "write sara's helper" in refusal(human, "agents/remove", agent="helper").message
    assert human.do("agents/remove", agent="Sara's helper")["name"] == "sara's helper"
    sara.do("agents/rename", agent="spare", name="codex")
    assert audited(human, "agent") == [
        "sara's spare@app to codex",
        "sara's helper@app",
        "sam's claude@app, by itself: Plans",
    ]


def test_the_python_client_adds_and_describes_an_agent(hub, claude, human):
    person = Client(hub.url, human.token)
    person.add_agent("reviewer", "Reviews each branch")
    assert 'reviewer: offline. For: "Reviews each branch"' in claude.inbox(all_agents=True)
    person.describe_agent("reviewer", "Reviews the API")
    assert 'reviewer: offline. For: "Reviews the API"' in claude.inbox(all_agents=True)


def test_a_rename_keeps_everything_and_the_old_name_points_to_the_new(hub, claude, codex, human):
    saras, elsewhere = hub.online("codex", user="sara"), hub.online("web", "site")
    outsider = through_the_gate(hub, human)
    human.do("gate/set", user="maria", agent="codex")
    key = codex.add("Badge").key
    codex.claim(key)
    sent = claude.send_message("codex", "Which port?")
    Client(hub.url, human.token).rename_agent("codex", "Back End")

    inbox = codex.inbox()
    assert f"You are back-end in app, session {codex.session}" in inbox
    assert key in inbox and "Which port?" in inbox and "renamed you from codex to back-end" in inbox
    codex.reply(sent.id, "8080")
    assert "from back-end" in claude.inbox()
    assert "codex is now called back-end." in claude.send_message("codex", "Hello")
    assert "now called back-end@app." in elsewhere.send_message("codex@app", "Hello")
    assert "now called sam's back-end." in saras.send_message("sam's codex", "Hello")
    assert "Hello" not in saras.inbox() + codex.inbox()
    for route, fields in [("gate/set", {"user": "maria", "agent": "codex"}), ("projects/set", {"lead": "codex"})]:
        assert "now called back-end" in refusal(human, route, **fields).message
    assert refusal(human, "tokens/create", agent="codex").code == "renamed"
    assert human.do("tokens/create", agent="codex", follow_rename=True)["info"]["agent"] == "back-end"

    outsider.send_message("@sam", "From outside")
    assert "From outside" in codex.inbox()
    for address in ("codex", "codex@app", "sam's codex"):
        assert "back-end" not in outsider.send_message(address, "Hello")


def test_an_old_name_is_taken_back_or_given_anew_only_on_purpose(hub, claude, codex, human):
    for name, code in [("claude", "conflict"), ("all", "bad_argument"), ("a/b", "bad_argument")]:
        assert refusal(human, "agents/rename", agent="codex", name=name).code == code
    human.do("agents/rename", agent="codex", name="api")
    assert human.do("agents/rename", agent="api", name="backend")["former_names"] == ["api", "codex"]
    assert "now called backend." in claude.send_message("codex", "Hello")
    assert human.do("agents/rename", agent="backend", name="codex")["former_names"] == ["api", "backend"]
    assert not claude.send_message("codex", "Welcome back").refused

    human.do("agents/add", agent="api", about="A new one")
    human.do("agents/rename", agent="claude", name="backend")
    assert codex.api.do("accounts/me")["former_names"] == []
    assert refusal(human, "agents/add", agent="api").code == "conflict"
    assert sorted(names(human)) == ["api", "backend", "codex"]


def test_an_old_name_goes_to_no_other_agent_while_a_window_may_still_use_it(hub, claude, codex, human):
    codex.hook("prompt")
    human.do("agents/rename", agent="codex", name="api")
    for verb, fields in [("add", {"agent": "codex"}), ("rename", {"agent": "claude", "name": "codex"})]:
        refused = refusal(human, f"agents/{verb}", **fields)
        assert refused.code == "conflict" and codex.session in refused.message
    human.do("agents/rename", agent="api", name="codex")
    codex.api.do("sessions/end")
    assert human.do("agents/add", agent="api")["name"] == "api"


def test_what_several_users_read_says_whose_agent_is_meant(hub, claude, codex, human):
    alone = claude.add("Alone", assignee="codex").key
    assert "added for codex" in claude.lists(key=alone)
    saras = hub.online("codex", user="sara")
    key = claude.add("Badge", assignee="codex").key
    claude.edit(key, assignee="sara's codex", reviewer="codex")
    history = saras.lists(key=key)
    assert "added for sam's codex" in history and "assigned to sara's codex, reviewer set to sam's codex" in history

    (imported,) = human.do("board/import", content='{"title": "Docs", "assignee": "codex"}\n')["added"]
    assert "the file names sam's codex" in saras.lists(key=imported)
    human.do("agents/remove", agent="codex", force=True)
    assert "sam's codex has left" in hub.person("sara").post("human/questions")["text"]


@needs.postgres_only
def test_mail_and_a_reply_that_wait_behind_a_removal_are_refused(hub, claude, human, database_url):
    third = hub.online("third", "docs")
    web = hub.online("web", "site")
    asked = web.send_message("third@docs", "Ready", fyi=True)
    blocked = "pg_locks JOIN pg_database ON oid = database WHERE NOT granted AND datname = current_database()"
    hub.advance()
    with hub.service.database.engine().begin() as holder:
        holder.exec_driver_sql(f"SELECT pg_advisory_xact_lock({LOCK_SPACE}, id::int) FROM projects WHERE name = 'site'")
        removal = later(human.do, "agents/remove", agent="web@site")
        until(lambda: count(database_url, blocked) >= 1)
        sending = later(claude.send_message, web.session, "Which port?")
        replying = later(third.reply, asked.id, "Yes")
        until(lambda: count(database_url, blocked) >= 3)
    assert removal.result()["messages"] == 0 and "There is no session" in sending.result()
    assert "no longer be reached" in replying.result()


def test_removal_asks_first_then_ends_every_wait_on_the_agent(hub, claude, codex, human):
    mailer, noter = hub.online("mailer"), hub.online("noter")
    key = codex.add("Badge").key
    codex.claim(key)
    seen = mailer.send_message("codex", "Seen, not answered")
    codex.inbox()
    codex.ask("noter", "Still there?", timeout_seconds=0)
    noter.inbox()
    note = noter.send_message("all", "To all")
    mailer.inbox(), claude.inbox()
    unseen = noter.send_message("codex", "Never seen", fyi=True)
    waits = [later(claude.ask, "codex", "Which port?"), later(mailer.wait_for_message), later(noter.wait_for_message)]
    hub.parked(3)

    asked = refusal(human, "agents/remove", agent="codex")
    assert asked.code == "open_mail" and seen.id in asked.message and note.id not in asked.message
    assert "codex" in names(human)
    removed = human.do("agents/remove", agent="codex", force=True)
    assert (removed["tokens"], removed["sessions"], removed["messages"], removed["items"]) == (1, 1, 3, [key])

    request, mail, noted = (each.result() for each in waits)
    assert request.startswith("status: error") and "codex was removed" in request
    assert f"codex was removed. {seen.id} will get no answer" in mail
    assert f"never saw {unseen.id}" in noted and "is cancelled, and needs no answer" in noted
    for each in (claude, mailer, noter):
        inbox = each.json.inbox()
        assert not inbox["waiting_on"] and not inbox["pending"]
    assert status(hub, codex.token) == 401
    assert "claimed" in claude.claim(key)


def test_a_removed_agent_is_only_in_history_and_its_name_is_free(hub, claude, codex, human):
    human.do("projects/set", lead="codex")
    human.do("agents/rename", agent="codex", name="backend")
    codex.inbox()
    handed_over = codex.send_message("claude", "Please finish this")
    codex.notify_human("Ship it?", options=["yes", "no"])
    own_wait = later(codex.api.post, "mail/wait")
    hub.parked()
    Client(hub.url, human.token).remove_agent("backend")
    assert own_wait.result()["status"] == 401

    assert names(human) == human.do("members/list")["members"][0]["agents"] == ["claude"]
    assert human.do("accounts/me")["projects"][0]["lead"] == "claude"
    assert {each["agent"] for each in human.do("tokens/list")["tokens"]} == {None, "claude"}
    assert human.do("human/questions")["questions"] == []
    metrics = fetch(hub.url, "/metrics", headers=hub.owner.headers, method="GET").body.decode()
    assert "\ntieline_agents 1" in metrics
    assert "from backend (removed)" in claude.inbox()
    assert "It was removed" in claude.send_message("backend", "Hello")
    for address in ("codex", "backend (removed)", codex.session):
        assert claude.send_message(address, "Hello").refused
    assert "no longer be reached" in claude.reply(handed_over.id, "Done")
    assert not claude.reply(handed_over.id, resolve=True).refused
    assert "Please finish this" in claude.recall(from_agent="backend")

    for shown in ("backend (removed 2)", "backend (removed 3)"):
        again = Api(hub.url, human.do("tokens/create", agent="backend")["token"])
        assert again.do("mail/recall")["messages"] == []
        again.do("mail/send", to=["claude"], content=f"I will be {shown}")
        human.do("agents/remove", agent="backend")
        assert f"from {shown}" in claude.inbox()
        assert [each["from_agent"] for each in claude.json.recall(from_agent=shown)["messages"]] == [shown]


@pytest.mark.parametrize("review", [False, True])
def test_an_outsider_is_not_left_waiting_and_learns_nothing_of_a_removal(hub, claude, codex, human, review):
    outsider = through_the_gate(hub, human)
    human.do("gate/set", user="maria", agent="codex", review=review)
    asking = later(outsider.ask, "@sam", "Which port?")
    hub.parked()
    assert human.do("agents/remove", agent="codex", force=True)["gates"] == ["@maria"]
    assert human.do("gate/list")["connections"][0]["agent"] == "claude@app"
    if review:
        human.do("gate/set", user="maria", review=False)
        claude.reply(claude.json.inbox()["pending"][0]["id"], "8080")
    told = asking.result() + outsider.recall()
    assert ("8080" if review else "will get no answer") in told
    assert "codex" not in told and "removed" not in told


def test_delayed_messages_follow_a_rename_and_come_back_at_once_on_removal(hub, claude, codex, human):
    claude.send_message("codex", "Soon", after_seconds=60)
    claude.send_message("codex", "Tomorrow", after_seconds=86_400)
    claude.send_message(codex.session, "To that window", after_seconds=86_400)
    codex.send_message("claude", "From the removed one", after_seconds=86_400)
    human.do("agents/rename", agent="codex", name="backend")
    hub.advance(61)
    codex.reply(codex.json.inbox()["pending"][-1]["id"], resolve=True)
    assert "open mail: 3 delayed messages" in refusal(human, "agents/remove", agent="backend").message
    human.do("agents/remove", agent="backend", force=True)
    hub.advance()
    assert claude.inbox().count("was not sent, and is kept as draft") == 2
    hub.advance(86_400)
    assert "From the removed one" not in claude.inbox()


def test_no_item_is_left_with_a_removed_agent_unremarked(hub, claude, codex, human):
    lead = hub.online("lead")
    plan = [{"title": "Schema", "reviewer": "codex"}, *({"title": each, "assignee": "codex"} for each in "ab")]
    reviewed, assigned, moved = lead.json.add(items=plan)["keys"]
    lead.edit(moved, assignee="claude")
    claude.claim(reviewed), claude.edit(reviewed, status="done"), claude.inbox()
    human.do("agents/rename", agent="codex", name="qa")
    assert "codex is now called qa" in lead.add("Docs", assignee="codex")
    waiting = later(claude.wait_for_message)
    hub.parked()
    assert human.do("agents/remove", agent="qa")["items"] == [assigned, reviewed]
    assert f"qa has left, and will not review {reviewed}" in waiting.result()
    assert "Name another assignee" in lead.undo(moved)
    assert lead.add("Docs", assignee="qa").refused


def test_a_person_can_still_answer_a_request_that_a_removed_agent_put_on_the_board(hub, claude, codex, human):
    key = codex.add("Which database?", kind="request").key
    human.do("agents/remove", agent="codex")
    human.do("human/answer", id=key, text="SQLite")
    assert "SQLite" in claude.lists(key=key) and human.do("human/questions")["questions"] == []


def test_removal_during_a_run_answers_its_asker_once(hub, claude, human):
    runner = StandIn(hub)
    assert runner.take() is None
    asking = later(claude.ask, "backend", "Build it")
    assert runner.take(30)
    human.do("agents/remove", agent="backend", force=True)
    assert "backend was removed" in asking.result() and status(hub, runner.api.token) == 401
    before = claude.json.recall()["messages"]
    hub.advance(120), hub.advance(120)
    assert [each["id"] for each in claude.json.recall()["messages"]] == [each["id"] for each in before]
    assert claude.json.inbox()["pending"] == [] and names(human) == ["claude"]
