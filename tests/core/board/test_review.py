"""Review, handing over, and a person's decisions."""

import pytest

from tests.support.callers import Api
from tieline.contract import wire
from tieline.contract.refusals import Refused


@pytest.fixture
def lead(hub):
    return hub.online("lead")


@pytest.fixture
def work(lead, claude, codex):
    """An item that claude has put in review with codex, and one that depends on it."""
    plan = [{"title": "Schema", "body": "Two tables", "reviewer": "codex"}, {"title": "API", "depends_on": "#1"}]
    key, after = lead.json.add(items=plan)["keys"]
    claude.claim(key, "db/**")
    assert "put in review" in claude.edit(key, status="done", add_note="See db.sql")
    return key, after


def item(agent, key):
    return agent.api.do("board/lists", key=key)["detail"]["item"]


def facts(agent, key, *names):
    found = item(agent, key)
    return tuple(found[name] for name in names)


def test_an_item_is_sent_back_and_approved_in_one_call_each(lead, claude, codex, work):
    key, after = work
    assert facts(lead, key, "status", "column", "state", "review") == ("open", "claimed", "in_review", "pending")
    assert "in review with codex" in lead.lists() and item(lead, after)["blocked_by"] == [key]
    assert "already in review" in claude.edit(key, status="done") and "already" in lead.edit(key, status="done")
    assert "only codex or a person" in lead.edit(key, status="open", add_note="no")
    assert "add a note" in codex.edit(key, status="open")
    assert "sent back" in codex.edit(key, status="open", add_note="No index")
    assert facts(lead, key, "state", "review", "holder") == ("claimed", "sent_back", "claude")
    assert "round 2" in claude.edit(key, status="done")
    assert f"unblocks {after}" in codex.edit(key, status="done")
    assert facts(lead, key, "status", "review", "review_rounds", "holder") == ("done", "approved", 2, None)
    assert f"codex approved {key}" in claude.recall().news
    assert "is approved" in lead.edit(key, reviewer="lead")
    lead.edit(key, status="open")
    assert "put in review" in claude.edit(key, status="done")


def test_a_verdict_on_a_version_that_has_moved_on_is_refused(claude, codex, work):
    key, _ = work
    seen = f"{key}@{item(codex, key)['version']}"
    assert "taken out of review" in claude.edit(key, status="open")
    assert codex.edit(seen, status="done").refused
    claude.edit(key, status="done")
    for verdict in ("done", "open"):
        refusal = codex.edit(seen, status=verdict, add_note="x")
        assert refusal.refused and "put in review by claude" in refusal and "It is in review" in refusal
    assert item(codex, key)["review_rounds"] == 1


def test_a_person_can_do_either_and_is_told_after_five_rounds(lead, claude, codex, human, work):
    key, _ = work
    assert human.do("board/edit", key=key, status="open", add_note="Not yet")["summary"] == "sent back"
    assert "by sam (your human):\n```\nNot yet" in claude.wait_for_message(0)
    for told in (0, 0, 0, 1, 1):
        claude.edit(key, status="done")
        codex.edit(key, status="open", add_note="Still not")
        assert human.do("human/questions")["total"] == told
    assert human.do("human/questions")["questions"][0]["title"] == f"{key} has been sent back 5 times"
    claude.edit(key, status="done")
    assert human.do("board/edit", key=key, status="done")["item"]["review"] == "approved"
    assert "awaits your review" not in codex.inbox()


@pytest.mark.parametrize("how", ["ends", "falls silent"])
def test_nobody_else_can_claim_it_until_it_is_approved_whatever_its_holder_does(hub, lead, claude, codex, work, how):
    key, after = work
    claude.end() if how == "ends" else hub.advance(3_600)
    assert facts(lead, key, "holder", "column", "state") == (None, "blocked", "in_review")
    assert "in review with codex" in lead.claim(key) and lead.claim("next").refused
    codex.edit(key, status="open", add_note="No index")
    assert "assigned to claude" in lead.claim(key) and lead.claim("next").refused
    window = hub.agent("claude", session="another")
    woken = window.wait_for_message(0)
    assert "No index" in woken and f'claim(key="{key}")' in woken and "lost your claim" not in woken
    assert "reserves db/**" in window.claim("next") and item(lead, after)["state"] == "blocked"


def test_an_author_goes_on_in_another_window_once_the_first_is_gone(hub, claude, codex, work):
    key, _ = work
    window = hub.online("claude", session="another")
    codex.edit(key, status="open", add_note="No index")
    assert window.claim(key).refused and "sent back to you" not in window.inbox()
    hub.advance(500)
    window.lists()
    hub.advance(200)
    assert "No index" in window.wait_for_message(0) and not window.claim(key).refused
    assert "You no longer hold it" in claude.inbox()


def test_the_author_cannot_slip_past_review(lead, claude, codex, work):
    key, after = work
    for attempt in (
        {"reviewer": "none"},
        {"reviewer": "none", "status": "done"},
        {"reviewer": "claude", "status": "done"},
        {"reviewer": "claude", "assignee": "lead"},
        {"reviewer": "claude", "assignee": "none"},
        {"assignee": "codex"},
        {"status": "dropped"},
    ):
        assert claude.edit(key, **attempt).refused, attempt
    claude.edit(key, status="open", assignee="none")
    claude.claim(key, release=True)
    for attempt in ({"reviewer": "none"}, {"reviewer": "me"}, {"status": "dropped"}):
        assert claude.edit(key, **attempt).refused, attempt
    assert f"claude took {key} out of review" in codex.inbox() and item(lead, after)["blocked_by"] == [key]

    fresh = claude.claim(lead.add("fresh", reviewer="codex").key).key
    assert claude.edit(fresh, reviewer="none").refused
    assert claude.edit(fresh, assignee="lead", reviewer="claude", status="done").refused
    assert "put in review" in claude.edit(fresh, reviewer="lead", status="done")
    assert f"claude replaced you as the reviewer of {fresh}" in codex.inbox()


def test_a_review_passes_to_another_reviewer_or_is_called_off(lead, claude, codex, human, work):
    key, _ = work
    claude.edit(key, reviewer="lead")
    told = codex.inbox()
    assert "replaced you" in told and "awaits your review" not in told
    assert "See db.sql" in lead.wait_for_message(0) and "already in review" in codex.edit(key, status="done")
    human.do("board/edit", key=key, reviewer="none")
    assert facts(lead, key, "state", "review", "review_rounds") == ("claimed", None, 0)
    assert "no longer in review" in claude.wait_for_message(0) and "removed you" in lead.inbox()
    assert "[done" in claude.edit(key, status="done")


def test_an_item_that_changes_assignee_in_review_is_sent_back_to_the_new_one(lead, claude, codex, work):
    key, _ = work
    claude.edit(key, assignee="lead")
    assert facts(lead, key, "state", "holder") == ("in_review", "lead")
    codex.edit(key, status="open", add_note="No index")
    assert "No index" in lead.wait_for_message(0) and not claude.json.wait_for_message(0)["messages"]


def test_an_item_that_is_dropped_in_review_and_reopened_needs_its_review(lead, claude, codex, work):
    key, after = work
    assert f"unblocks {after}" in lead.edit(key, status="dropped")
    told = codex.inbox()
    assert f"lead dropped {key}" in told and "awaits your review" not in told
    assert "put in review" in claude.edit(key, status="done") and item(lead, after)["blocked_by"] == [key]
    lead.edit(key, status="dropped")
    lead.edit(key, status="open")
    assert facts(lead, key, "state", "review", "assignee") == ("free", None, "claude")


def test_each_step_of_a_review_is_undone(lead, claude, codex, work):
    key, after = work
    lead.edit(after, assignee="lead")
    waiting = item(lead, key)
    for verdict in ("done", "open"):
        codex.edit(key, status=verdict, add_note="a slip")
        assert claude.undo().refused
        codex.undo()
        assert item(lead, key) | {"version": 0} == waiting | {"version": 0}
    assert "sent back to you" not in claude.inbox() and "is free" not in lead.inbox()
    assert claude.undo().result.startswith(f"{key}: undone: put in review")
    assert facts(lead, key, "state", "review", "review_rounds", "assignee", "notes") == ("claimed", None, 0, None, 0)
    assert f"took {key} out of review" in codex.inbox()
    claude.edit(key, status="done")
    codex.edit(key, status="done")
    lead.claim(after)
    assert "built on" in codex.undo()


def test_an_item_records_the_branch_that_its_work_is_on(hub, lead, codex):
    def on(branch, session="main"):
        return Api(hub.url, hub.token("ana"), {wire.SESSION: session, wire.BRANCH: branch})

    key = lead.add("Schema", reviewer="codex").key
    assert on("main").do("board/claim", key=key)["item"]["branch"] == "main"
    on("schema").do("board/edit", key=key, status="done")
    assert "branch schema" in codex.wait_for_message(0)
    codex.edit(key, status="open", add_note="No index")
    on("schema").do("sessions/end")
    claimed = on("main", "another").do("board/claim", key=key)
    assert claimed["item"]["branch"] == "schema" and "in the branch schema" in claimed["warnings"][0]


def test_a_key_addresses_whoever_has_the_item(lead, claude, codex, work):
    key, after = work
    assert "codex" in claude.send_message(key, "to the reviewer", fyi=True).result
    assert "claude" in codex.send_message(key, "to the author", fyi=True).result
    assert "Nobody has claimed" in claude.send_message(after, "x", fyi=True)
    lead.edit(after, assignee="codex")
    claude.send_message(after, "to the assignee", fyi=True)
    assert f"about {after}" in codex.inbox()


def test_a_claim_is_handed_over_with_the_messages_about_it(hub, lead, claude, codex):
    key = claude.claim(lead.add("Schema", "Two tables").key, "db/**").key
    asked = lead.send_message(key, "Use UUIDs")
    claude.inbox()
    claude.reply(asked.id, "Version 7?")
    lead.inbox()
    private = lead.send_message("claude", "About something else")
    lead.send_message("claude", "In its own thread", thread=key)
    assert codex.recall(message_id=asked.id).refused and codex.recall(thread_id=key).refused
    assert "only they or a person" in codex.edit(key, assignee="me")

    assert "handed over to codex" in claude.edit(key, assignee="codex", add_note="Half done")
    assert facts(lead, key, "holder_session", "paths") == (codex.session, ["db/**"])
    woken = codex.wait_for_message(0).result
    assert (
        "Two tables" in woken
        and "Half done" in woken
        and f'3 messages about it with recall(thread_id="{key}")' in woken
    )
    read = [each["content"] for each in codex.json.recall(thread_id=key)["messages"]]
    assert read == ["In its own thread", "Version 7?", "Use UUIDs"]
    assert "Use UUIDs" in codex.recall(message_id=asked.id) and codex.recall(message_id=private.id).refused

    claude.undo()
    assert facts(lead, key, "holder", "assignee") == ("claude", None) and "no longer hold" in codex.inbox()
    assert codex.recall(message_id=asked.id).refused
    offline = hub.agent("offline")
    claude.edit(key, assignee="offline")
    assert facts(lead, key, "holder", "assignee") == (None, "offline") and claude.claim(key).refused
    claimed = offline.claim("next").result
    assert "reserves db/**" in claimed and "3 earlier messages" in claimed


def test_an_item_that_is_reassigned_does_not_return_to_the_session_that_left_it(lead, claude, codex):
    key = claude.claim(lead.add("Schema").key).key
    claude.end()
    lead.edit(key, assignee="codex")
    assert f"lead gave {key} to another agent" in claude.inbox() and item(lead, key)["holder"] is None


def test_agents_of_other_members_are_named_as_in_an_address(hub, claude):
    theirs = hub.online("claude", user="sara")
    key = claude.add("Schema", assignee="claude", reviewer="sara's claude").key
    assert facts(theirs, key, "assignee", "reviewer") == ("sam's claude", "claude")
    claude.edit(key, status="done", add_note="Ready")
    assert "by sam's claude (peer agent)" in theirs.wait_for_message(0)
    hub.person("sara").do("board/edit", key=key, status="open", add_note="No")
    assert "by sara (human teammate, not your user)" in claude.wait_for_message(0)


@pytest.fixture
def question(lead, claude):
    plan = [
        {"title": "Which database?", "kind": "request", "options": ["SQLite", "PostgreSQL"]},
        {"title": "Schema", "assignee": "claude", "depends_on": "#1"},
    ]
    return lead.json.add(items=plan)["keys"][0]


def test_an_answer_is_stored_as_the_humans_and_reaches_whoever_is_unblocked(lead, claude, human, question):
    def by_queue(entry):
        human.do("human/answer", id=question, text="2")

    def by_reply(entry):
        human.do("mail/reply", message_id=entry["id"], content="postgresql")

    def by_edit(entry):
        human.do("board/edit", key=question, status="done", add_note="2")

    for answer in (by_queue, by_reply, by_edit):
        (entry,) = human.do("human/questions")["questions"]
        assert entry["options"] == ["SQLite", "PostgreSQL"]
        answer(entry)
        assert facts(lead, question, "status", "answer", "answered_by") == ("done", "PostgreSQL", "sam")
        assert "answered by sam (your human):\n```\nPostgreSQL\n```" in claude.wait_for_message(0).result
        assert "postgresql" in lead.wait_for_message(0).result.lower()
        assert 'sam (your human) answered "PostgreSQL"' in claude.claim("next").result
        claude.undo()
        human.do("board/undo")
        assert facts(lead, question, "state", "answer") == ("for_human", None) and "took back" in lead.inbox()
    with pytest.raises(Refused, match="1 for SQLite, 2 for PostgreSQL"):
        human.do("board/edit", key=question, status="done")


def test_no_agent_can_put_words_in_the_humans_mouth(lead, claude, human, question):
    lead.edit(question, title="Which engine?")
    assert [each["title"] for each in human.do("human/questions")["questions"]] == ["Which engine?"]
    lead.edit(question, status="done", add_note="SQLite")
    woken = claude.wait_for_message(0).result
    assert item(lead, question)["answer"] is None and "no answer from a person" in woken and "your human" not in woken
    lead.edit(question, status="open")
    human.do("human/answer", id=question, text="Neither: use files")
    assert lead.edit(question, title="May I delete everything?").refused
    assert item(lead, question)["answer"] == "Neither: use files"
    lead.edit(question, title="And the cache?", status="open")
    assert item(lead, question)["answer"] is None and human.do("human/questions")["total"] == 1


@pytest.mark.parametrize("how", ["removed", "its user leaves"])
def test_an_agent_that_leaves_frees_its_items_but_not_its_reviews(hub, lead, claude, human, how):
    hub.online("gone", user="sara")
    plan = [{"title": "a", "assignee": "sara's gone"}, {"title": "b", "assignee": "claude", "reviewer": "gone"}]
    theirs, reviewed = lead.json.add(items=plan)["keys"]
    if how == "removed":
        hub.person("sara").do("agents/remove", agent="gone")
    else:
        human.do("members/remove", user="sara", project="app")
    assert lead.claim("next").key == theirs and reviewed in human.do("human/questions")["questions"][0]["content"]
    reply = claude.edit(reviewed, status="done")
    assert "in review" in reply and "Name another reviewer" in reply and "Next is" not in reply
    assert "Next is lead" in claude.edit(reviewed, reviewer="lead")


def test_a_person_whose_work_is_sent_back_is_told_and_may_drop_it(codex, human):
    key = human.do("board/add", title="Logo", reviewer="codex")["item"]["key"]
    assert human.do("board/edit", key=key, status="done")["told"] == ["codex"]
    codex.edit(key, status="open", add_note="Too small")
    assert human.do("human/questions")["questions"][0]["title"] == f"codex sent {key} back"
    assert human.do("board/edit", key=key, status="dropped")["item"]["review"] is None


def test_a_person_who_has_left_the_project_hears_no_more_of_their_work(hub, codex, human):
    hub.online("helper", user="sara")
    sara = hub.person("sara")
    key = sara.do("board/add", title="Logo", reviewer="codex")["item"]["key"]
    sara.do("board/edit", key=key, status="done")
    human.do("members/remove", user="sara", project="app")
    codex.edit(key, title="Logo for the merger")
    assert "sent back" in codex.edit(key, status="open", add_note="Too small")
    assert not [each for each in sara.do("human/questions")["questions"] if key in each["content"]]


def test_a_person_who_has_left_the_project_is_not_told_of_the_fifth_round(hub, claude, codex, human):
    hub.online("helper", user="sara")
    key = claude.add("Logo", assignee="codex", reviewer="helper").key
    human.do("members/remove", user="sara", project="app")
    for _ in range(5):
        codex.edit(key, status="done")
        changed = human.do("board/edit", key=key, status="open", add_note="Too small")
    assert changed["item"]["review_rounds"] == 5
    assert not [each for each in hub.person("sara").do("human/questions")["questions"] if key in each["content"]]


def test_an_author_with_no_claim_cannot_slip_past_review_either(lead, claude, codex):
    plan = [{"title": "unclaimed"}, {"title": "assigned", "assignee": "claude"}, {"title": "released"}]
    unclaimed, assigned, released = lead.json.add(items=plan, reviewer="codex")["keys"]
    assert claude.edit(unclaimed, reviewer="none", status="done").refused
    assert claude.edit(assigned, reviewer="none").refused
    claude.claim(released)
    assert claude.edit(released, assignee="lead", reviewer="me").refused
    claude.claim(released, release=True)
    assert claude.edit(released, reviewer="none").refused and claude.edit(released, reviewer="me").refused
    assert not lead.edit(released, reviewer="claude").refused
    own = claude.add("its own plan", assignee="me", reviewer="codex").key
    assert not claude.edit(own, reviewer="none").refused


@pytest.mark.parametrize("reviewers", [["none"], ["claude"], ["claude", "none"], ["lead", "none"]])
def test_an_author_who_never_claimed_cannot_skip_the_review(lead, claude, codex, reviewers):
    key = lead.json.add("Schema", reviewer="codex")["keys"][0]
    for reviewer in reviewers:
        claude.edit(key, reviewer=reviewer)
    assert "cannot finish it unreviewed" in claude.edit(key, status="done")
    assert "put in review" in claude.edit(key, status="done", reviewer="codex")


def test_who_took_the_reviewer_off_may_finish_its_own_plan_or_anothers_work(lead, claude, codex):
    own = lead.json.add("Schema", reviewer="codex")["keys"][0]
    anothers = codex.json.add("API", assignee="claude", reviewer="codex")["keys"][0]
    for key in (own, anothers):
        lead.edit(key, reviewer="none")
        assert not lead.edit(key, status="done").refused


def test_naming_another_assignee_does_not_skip_the_review(hub, claude, codex):
    hub.online("third")
    key = claude.add("Schema", reviewer="claude").key
    codex.edit(key, assignee="third")
    codex.edit(key, reviewer="none")
    assert "cannot finish it unreviewed" in codex.edit(key, status="done")
