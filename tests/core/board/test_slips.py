"""A likely slip is named, and replies and news say how things stand."""

import pytest

from tests.core.board.test_wake_ups import woken
from tieline.contract.refusals import Refused


def test_a_number_that_is_no_option_is_refused_however_it_is_given(claude, human):
    key = claude.add("Which?", kind="request", options=["SQLite", "PostgreSQL"]).key
    entry = human.do("human/questions")["questions"][0]["id"]
    for route, fields in {
        "human/answer": {"id": key, "text": "3"},
        "mail/reply": {"message_id": entry, "content": "0"},
        "board/edit": {"key": key, "status": "done", "add_note": "3"},
    }.items():
        with pytest.raises(Refused, match="1 for SQLite, 2 for PostgreSQL"):
            human.do(route, **fields)
    assert not woken(claude)
    assert '"PostgreSQL"' in human.do("human/answer", id=key, text="2")["summary"]
    with pytest.raises(Refused, match=f'{key} is already answered: "PostgreSQL".* --correct'):
        human.do("human/answer", id=key, text="1")


def test_any_number_answers_a_question_about_numbers_or_one_that_is_not_on_the_board(claude, human):
    key = claude.add("Workers?", kind="request", options=["4", "8"]).key
    for entry in (key, claude.notify_human("Retries?", options=["none", "many"]).id):
        human.do("human/answer", id=entry, text="6")
        assert woken(claude) == ["6"]


def test_finishing_what_is_anothers_or_blocked_is_allowed_with_a_warning(hub, claude, codex):
    held, assigned = codex.claim(claude.add("a").key).key, claude.add("b", assignee="codex").key
    for key, words in ((held, "was claimed by codex"), (assigned, "was assigned to codex")):
        reply = claude.edit(key, status="done")
        assert f"{key}: done" in reply and words in reply and "undo" in reply
        assert not claude.undo().refused
    key = claude.add("c", assignee="claude", reviewer="codex", depends_on=held).key
    blocked = f"depends on {held}, still open"
    assert blocked in claude.edit(key, status="done") and blocked in woken(codex)[-1]
    (warning,) = codex.json.edit(key, status="done")["warnings"]
    assert blocked in warning and "claude" not in warning
    assert not codex.json.edit(held, status="done")["warnings"]


def test_news_ends_on_the_last_step(claude, human):
    key = claude.add("Which?", kind="request", options=["a", "b"]).key
    human.do("human/answer", id=key, text="1")
    human.do("board/edit", key=key, status="open")
    human.do("human/answer", id=key, text="2")
    assert "reopened by sam (human); answered by sam (human): Which?" in claude.lists().news


def test_news_names_nobody_for_a_step_of_the_hub(claude, codex, human):
    claude.add("Schema", assignee="codex")
    human.do("agents/remove", agent="codex", force=True)
    assert "unassigned as its agent left: Schema" in claude.lists().news


def test_edit_says_what_to_give_in_place_of_several_keys_or_a_status_for_review(claude):
    keys = claude.json.add(items=[{"title": "a"}, {"title": "b"}])["keys"]
    assert "take one key" in claude.edit(",".join(keys), priority="high")
    for status in ("in_review", "Review"):
        assert "the status done puts" in claude.edit(keys[0], status=status)


def test_an_import_gives_titles_and_its_items_are_not_counted_as_free(claude, human):
    claude.add("Mine")
    text = human.post("board/import", content="".join(f"- [ ] Task {n}\n" for n in range(22)))["text"]
    key = claude.json.lists(query="Task 19")["items"][-1]["key"]
    assert '"Task 0"' in text and '"Task 19"\n- and 2 more' in text
    assert "1 free, 22 to be assigned." in claude.lists()
    claude.edit(key, assignee="claude")
    assert "2 free, 21 to be assigned." in claude.lists()
