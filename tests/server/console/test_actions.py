import re

import pytest

from tests.server.console.scenes import ask, window
from tests.server.console.visitors import Visitor
from tests.support import needs
from tests.support.callers import Api, fetch

pytestmark = needs.sqlite_only


@pytest.fixture
def sam(hub, claude):
    return Visitor(hub.url, hub.owner)


def test_a_message_arrives_as_the_humans_and_once_however_often_it_is_retried(sam, claude):
    for _ in range(2):
        report = sam.do("mail/send", {"Idempotency-Key": "k"}, to="claude", content="Stop\r\nnow", thread="")
        assert report["message"] == "Sent. claude is likely working, and sees it on its next call."
    assert [(each["speaker"], each["content"]) for each in claude.json.inbox()["pending"]] == [("human", "Stop\nnow")]


def test_the_person_can_write_into_their_agents_thread(hub, sam, claude):
    thread = ask(window(hub, "codex"), "claude")["thread_id"]
    assert sam.do("mail/send", to="claude", content="Say yes", thread=thread)["code"] is None
    assert "Say yes" in sam.reads(f"/conversations?thread={thread}")


def test_the_longest_message_passes_and_a_longer_one_is_refused(sam):
    assert sam.do("mail/send", to="claude", content="😀" * 50_000)["code"] is None
    assert "50,001" in sam.do("mail/send", to="claude", content="a" * 50_001)["message"]


def test_a_long_text_is_decoded_whole_wherever_its_escapes_fall(sam, claude):
    for start in ("", "a", "ab"):
        body = start + "😀é" * 6_000 + "x" * 20_000 + " 1+1=2 & 100% %41"
        key = sam.do("board/add", title="Long", body=body)["undo"]
        assert claude.api.do("board/lists", key=key)["detail"]["body"] == body


def test_a_form_that_is_not_utf_8_or_has_too_many_fields_is_refused(sam):
    headers = sam.headers | {"Accept": "application/json"}
    for rest in (b"title=%FF", b"title=\xff", b"title=a" + b"&a=" * 99):
        response = fetch(sam.url, "/console/do/board/add", f"csrf={sam.csrf}&".encode() + rest, headers)
        assert b"The form could not be read" in response.body


def test_a_refusal_says_why_and_only_the_consoles_commands_run(sam):
    assert "Did you mean claude?" in sam.do("mail/send", to="clade", content="hi")["message"]
    assert sam.do("board/add", title="a\0")["code"] == "bad_argument"
    assert sam.do("console/link")["code"] == sam.do("mail/wait")["code"] == "not_found"


def test_an_emptied_field_clears_what_it_held(hub, sam, claude):
    key = claude.add("Second", "Body", depends_on=claude.add("First").key).key
    assert sam.do("board/edit", key=key, title="Second", body="", depends_on="")["undo"] == key
    detail = claude.json.lists(key=key)["detail"]
    assert (detail["body"], detail["depends_on"]) == ("", [])
    hub.person("maria", None)
    for given, kept in (("5", 5), ("", None)):
        sam.do("gate/set", user="maria", agent="", per_day=given, review="true")
        assert hub.owner.do("gate/list")["connections"][0]["per_day"] == kept


def test_tokens_are_shown_once_and_revoked(hub, sam):
    token = sam.do("tokens/create", agent="bot", project="app", expires_seconds="")["secret"]
    assert Api(hub.url, token).do("accounts/me")["self"]["name"] == "bot"
    page = sam.reads("/settings?tab=tokens")
    assert token not in page
    sam.do("tokens/revoke", id=re.search(r"bot in app (k\d+)", page)[1])
    assert Api(hub.url, token).post("accounts/me")["status"] == 401
    assert "bot in app" not in sam.reads("/settings?tab=tokens")


def test_members_are_invited_added_and_removed(hub, sam):
    command = sam.do("invitations/create", user="maria", projects="app")["secret"]
    assert command.startswith(f"tieline join '{hub.url}/join#") and "maria to app" in sam.reads("/settings?tab=team")
    sam.do("invitations/cancel", id="i1")
    assert "maria to app" not in sam.reads("/settings?tab=team")
    sara = Visitor(hub.url, hub.person("sara", None))
    assert sara.do("invitations/create", user="eve")["code"] == "forbidden"
    sam.do("members/add", user="sara", project="app")
    assert "sam's claude" in sara.reads("/")
    assert sam.do("members/remove", user="sara", project="app")["message"] == "Removed sara from app."
    assert "sam's claude" not in sara.reads("/")


def test_an_item_in_review_is_not_free_and_a_person_judges_the_version_that_they_saw(sam, claude, codex):
    key = claude.add("Schema", reviewer="codex").key
    claude.edit(key, status="done")
    page = sam.reads(f"/board?item={key}")
    assert "Free 0" in page and "Blocked 0" in page and "In review 1" in page and "Approve" in page
    assert f'name="key" value="{key}@2"' in sam.get(f"/board?item={key}").text
    assert sam.do("board/edit", key=f"{key}@2", status="open", add_note="No index")["message"] == f"{key}: sent back."
    assert sam.do("board/edit", key=f"{key}@2", status="done")["code"] == "stale_version"
    assert "Sent back" in sam.reads("/board") and "No index" in claude.wait_for_message(0)


def test_a_question_on_the_board_is_answered_with_one_of_its_options(sam, claude):
    key = claude.add("Which?", kind="request", options=["<b>this", "that"]).key
    assert "Free 0" in sam.reads("/board") and "For a person 1" in sam.reads("/board")
    assert 'name="option" value="&lt;b&gt;this"' in sam.get(f"/board?item={key}").text
    page = sam.get("/for-you").text
    assert 'name="option" value="that"' in page
    sam.do("human/answer", id=re.search(r'name="id" value="(m\d+)"', page)[1], option="that")
    assert "Answer that sam" in sam.reads(f"/board?item={key}")
