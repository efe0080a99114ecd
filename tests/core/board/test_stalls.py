"""A turn is not lost with the window that knew of it, and whoever relies on what has changed is told."""

import pytest

from tests.core.board.test_wake_ups import nudged, woken


@pytest.mark.parametrize("how", ["ends", "falls silent"])
@pytest.mark.parametrize("turn", ["review", "free", "own act", "claimed", "sent back"])
def test_a_turn_passes_to_another_window_when_the_one_that_knew_of_it_is_gone(hub, claude, codex, turn, how):
    if turn == "review":
        key = claude.edit(claude.add("Schema", reviewer="codex").key, status="done").key
    else:
        key = (codex if turn == "own act" else claude).add("Schema", assignee="codex", reviewer="claude").key
    if turn in ("claimed", "sent back"):
        codex.claim(key)
    if turn == "sent back":
        codex.edit(key, status="done")
        claude.edit(key, status="open", add_note="No index")
    codex.inbox()
    codex.end() if how == "ends" else hub.advance(2_000)
    hub.advance(700)
    window = hub.agent("codex", session="another")
    window.hook("idle")
    assert nudged(window)
    (text,) = woken(window)
    assert key in text and ("No index" in text) == (turn == "sent back")
    hub.online("codex", session="a third").end()
    assert not woken(window)


def test_a_window_that_comes_back_soon_keeps_its_turns_and_is_not_told_twice(hub, claude, codex):
    held, _ = claude.json.add(items=[{"title": "a"}, {"title": "b"}], assignee="codex")["keys"]
    claude.edit(claude.add("c", reviewer="codex").key, status="done")
    assert len(woken(codex)) == 2
    codex.claim(held)
    window = hub.agent("codex", session="another")
    window.hook("stop")
    codex.end()
    assert not nudged(window)
    assert not woken(codex) and not woken(window) and "already yours" in codex.claim(held)


@pytest.mark.parametrize("unblocked", ["before it ends", "while it is away"])
def test_a_window_that_resumes_hears_that_its_item_was_unblocked(hub, claude, codex, unblocked):
    first, key = claude.json.add(items=[{"title": "a"}, {"title": "b", "depends_on": "#1"}])["keys"]
    codex.claim(key)
    steps = [lambda: claude.edit(first, status="done"), codex.end]
    for step in steps if unblocked == "before it ends" else reversed(steps):
        step()
    assert [f"your {key} is unblocked" in each for each in woken(codex)] == [True]
    hub.advance(20)
    codex.lists()
    codex.end()
    assert not woken(codex)


def test_a_window_that_is_told_to_take_a_lost_windows_item_can_take_it(hub, claude, codex):
    first, key = claude.json.add(items=[{"title": "a"}, {"title": "b", "depends_on": "#1"}])["keys"]
    codex.claim(key)
    hub.advance(700)
    window = hub.online("codex", session="another")
    claude.edit(first, status="done")
    assert f'claim(key="{key}")' in woken(window)[0] and not window.claim(key).refused


def test_a_person_who_releases_a_lost_windows_claim_wakes_the_assignee(hub, claude, codex, human):
    key = codex.claim(claude.add("Schema", assignee="codex").key).key
    hub.advance(700)
    window = hub.online("codex", session="another")
    assert human.do("board/claim", key=key, release=True)["told"] == ["codex"]
    assert f"{key} is assigned to you and is free" in woken(window)[0]


def test_undo_says_what_is_next(claude, codex):
    key = claude.add("Schema", assignee="claude").key
    claude.edit(key, assignee="codex")
    assert f'Next for you: claim(key="{key}")' in claude.undo()


def test_the_author_hears_whether_its_reviewer_is_woken(hub, claude, codex, human):
    hub.token("away")
    codex.hook("stop")

    def submit(reviewer):
        return claude.edit(claude.add("Schema", reviewer=reviewer).key, status="done")

    reply = submit("codex")
    assert "codex: idle and cannot be woken" in reply and "No message is needed" not in reply
    assert "away: offline; queued" in submit("away") and "away: offline" in claude.add("API", assignee="away")
    nudged(codex)
    assert "codex: idle and being woken.\nNo message is needed" in submit("codex")
    human.do("agents/pause")
    assert "codex: idle and cannot be woken" in submit("codex")


def test_an_agent_that_cannot_be_woken_is_told_to_wait(claude, codex):
    first = claude.add("a", assignee="claude").key
    key = claude.add("b", assignee="codex", depends_on=first).key

    def replies():
        submitted = codex.edit(codex.add("c", reviewer="claude").key, status="done")
        codex.claim(key, release=True)
        return [submitted, codex.claim("next"), codex.claim(key)]

    assert all("wait_for_message" in each and "You are woken" not in each for each in replies())
    nudged(codex)
    assert all("wait_for_message" not in each and "You are woken" in each for each in replies())


def test_the_human_is_told_once_of_a_turn_that_nobody_can_be_woken_for(hub, claude, codex, human):
    hub.token("away")
    wakeable = hub.online("wakeable")
    keys = {name: claude.add("a", assignee=name).key for name in ("away", "codex", "wakeable")}
    totals = []
    for _ in range(24):
        codex.api.do("sessions/watch", timeout_seconds=0)
        wakeable.api.do("sessions/watch", channel=True, timeout_seconds=0)
        hub.advance(45)
        totals.append(human.do("human/questions")["total"])
    assert totals[18] == 0 and totals[20:] == [2] * 4
    away, idle = sorted(each["content"] for each in human.do("human/questions")["questions"])
    assert "away@app is offline" in away and keys["away"] in away
    assert "codex@app cannot be woken" in idle and keys["codex"] in idle


@pytest.mark.parametrize("end", ["it looks", "it is removed", "the items are dropped"])
def test_one_entry_says_that_the_board_waits_and_only_while_it_does(hub, human, end):
    def entries():
        hub.advance(1_000)
        return [each["content"] for each in human.do("human/questions")["questions"] if "is next" in each["content"]]

    hub.token("away")
    keys = []
    for _ in range(2):
        keys.append(human.do("board/add", title="a", assignee="away")["item"]["key"])
        (text,) = entries()
        assert all(key in text for key in keys)
    if end == "it looks":
        window = hub.online("away")
        assert window.claim(keys[0]) and window.claim(keys[1])
    elif end == "it is removed":
        human.do("agents/remove", agent="away")
    else:
        human.do("board/edit", key=keys[0], status="dropped")
        assert len(entries()) == 1
        human.do("board/edit", key=keys[1], status="dropped")
    hub.advance(10)
    assert not [each for each in human.do("human/questions")["questions"] if "is next" in each["content"]]


@pytest.fixture
def asked(hub, claude, codex):
    """claude's question, and an item of codex's that depends on it."""
    plan = [
        {"title": "Which database?", "kind": "request", "options": ["SQLite", "PostgreSQL"]},
        {"title": "Schema", "assignee": "codex", "depends_on": "#1"},
    ]
    return claude.json.add(items=plan)["keys"]


def test_a_dismissed_question_wakes_its_asker_and_whoever_it_blocked(claude, codex, human, asked):
    human.do("human/answer", id=asked[0])
    assert "is dropped" in woken(claude)[0] and "dropped, with no answer from a person" in woken(codex)[0]


def test_an_asker_hears_when_another_agent_closes_its_question(claude, codex, asked):
    codex.edit(asked[0], status="dropped")
    assert f"codex marked {asked[0]} dropped" in woken(claude)[0]


def test_a_person_who_changes_the_answer_changes_it_for_everyone(claude, codex, human, asked):
    question, key = asked
    entry = human.do("human/questions")["questions"][0]["id"]

    def answer():
        return human.do("board/lists", key=question)["detail"]["item"]["answer"]

    human.do("human/answer", id=entry, text="2")
    human.do("human/answer", id=entry, text="1", correct=True)
    (text,) = woken(codex)
    assert answer() == "SQLite" and "```\nSQLite" in text and "PostgreSQL" not in text
    codex.claim(key)
    human.do("mail/reply", message_id=entry, content="And keep it small")
    assert answer() == "SQLite" and "And keep it small" in codex.recall().news
    claude.inbox()
    fixed = human.do("board/edit", key=question, add_note="Neither: use files", correct=True)
    assert fixed["summary"] == "answer corrected"
    assert answer() == "Neither: use files"
    for agent in (claude, codex):
        assert [f"changed the answer to {question}" in each and "use files" in each for each in woken(agent)] == [True]
    claude.edit(question, status="done", add_note="SQLite")
    assert answer() == "Neither: use files"
    human.do("board/edit", key=question, status="open")
    assert "took back the answer" in woken(codex)[0]
