"""An entry takes one answer, which arrives as it was given and shows the same everywhere."""

import pytest

from tests.support.callers import later
from tieline.contract.refusals import Refused


def queue(human):
    return human.do("human/questions")["questions"]


def heard(agent):
    return [each["content"] for each in agent.json.inbox()["pending"] if each["speaker"] == "human"]


def item(agent, key):
    return agent.json.lists(key=key)["detail"]["item"]


def needs_human(asker, asked):
    request = asker.api.do("mail/ask", to="claude", content="Migrate?", timeout_seconds=0)
    asked.inbox()
    asked.api.do("mail/reply", message_id=request["request_id"], content="It drops a table", status="needs_human")
    return request["thread_id"]


@pytest.mark.parametrize("kind", ["question", "needs_human", "item"])
def test_a_second_answer_is_refused_and_a_correction_says_what_it_is(kind, claude, codex, human):
    if kind == "question":
        claude.notify_human("Drop it?", options=["Yes", "No"])
    elif kind == "item":
        claude.add("Drop it?", kind="request", options=["Yes", "No"])
    else:
        needs_human(codex, claude)
    (entry,) = queue(human)
    with pytest.raises(Refused, match="no answer to correct"):
        human.do("human/answer", id=entry["id"], text="No", correct=True)
    human.do("human/answer", id=entry["id"], text="No")
    seconds = [("human/answer", {"id": entry["id"], "text": "Yes"}), ("human/answer", {"id": entry["id"]})]
    seconds += [("mail/reply", {"message_id": entry["id"], "content": "Yes"})] * bool(entry["options"])
    seconds += [("board/edit", {"key": entry["about"], "status": "done", "add_note": "Yes"})] * (kind == "item")
    for route, fields in seconds:
        with pytest.raises(Refused, match='already answered: "No"'):
            human.do(route, **fields)
    assert heard(claude) == ["No"]

    assert "Corrected" in human.do("human/answer", id=entry["id"], text="Yes", correct=True)["summary"]
    if kind == "item":
        assert item(claude, entry["about"])["answer"] == "Yes"
    else:
        assert heard(claude)[-1] == f"Correction. This replaces what I said to {entry['id']}:\n\nYes"


def test_a_colleague_corrects_an_answer_on_the_board_only_by_saying_so(hub, claude, human):
    key, sara = claude.add("Drop it?", kind="request", options=["Yes", "No"]).key, hub.person("sara")
    with pytest.raises(Refused, match="no answer to correct"):
        sara.do("board/edit", key=key, add_note="Yes", correct=True)
    human.do("human/answer", id=key, text="No")
    with pytest.raises(Refused, match=f'already answered: "No".*board edit {key} --correct'):
        sara.do("board/edit", key=key, status="done", add_note="Yes")
    with pytest.raises(Refused, match="Only a person"):
        claude.api.do("board/edit", key=key, add_note="Yes", correct=True)
    with pytest.raises(Refused, match="needs the new answer"):
        sara.do("board/edit", key=key, status="open", add_note="Yes", correct=True)
    assert item(claude, key)["answer"] == "No"
    sara.do("board/edit", key=key, add_note="1", correct=True)
    assert (item(claude, key)["answer"], item(claude, key)["answered_by"]) == ("Yes", "sara")


def test_of_two_answers_at_once_one_arrives(claude, human):
    asked = claude.notify_human("Drop it?", options=["Yes", "No"]).id
    tries = [later(human.post, "human/answer", id=asked, text=text) for text in ("Yes", "No")]
    for each in tries:
        each.result(60)
    assert len(heard(claude)) == 1


def test_an_option_is_taken_letter_for_letter_and_a_remark_goes_with_it(claude, human):
    key = claude.add("Table?", kind="request", options=["Orders", "orders"]).key
    other = claude.notify_human("And?", options=["Orders", "orders"]).id
    with pytest.raises(Refused, match="cannot be answered with"):
        human.do("human/answer", id=key, option="ORDERS")
    human.do("human/answer", id=key, option="Orders", text="Quote it")
    human.do("human/answer", id=other, text="Orders")
    assert heard(claude) == ["Orders\n\nQuote it", "Orders"]
    assert item(claude, key)["answer"] == "Orders\n\nQuote it"
    with pytest.raises(Refused, match=r'"Orders\. Quote it"'):
        human.do("human/answer", id=key, text="orders")


def test_a_reason_goes_with_declining(claude, human):
    key = claude.add("Sign it", kind="request").key
    human.do("human/answer", id=key, text="Too costly", dismiss=True)
    assert heard(claude) == ["Declined, for this reason:\n\nToo costly"]
    assert (item(claude, key)["status"], queue(human)) == ("dropped", [])


def test_dismissing_a_question_ends_the_wait_for_it(hub, claude, human):
    asked = claude.notify_human("Drop it?", options=["Yes", "No"]).id
    wait = later(claude.wait_for_message, 100)
    hub.parked()
    human.do("human/answer", id=asked)
    assert f"dismissed {asked}" in wait.result(60)


def test_older_notices_go_together_and_questions_and_newer_ones_stay(claude, human):
    asked = claude.notify_human("Drop it?", options=["Yes", "No"]).id
    notices = [claude.notify_human(f"Step {n}").id for n in range(4)]
    assert human.do("human/answer", id=notices[2], older=True)["summary"] == "Dismissed 3 notices."
    assert [each["id"] for each in queue(human)] == [asked, notices[3]]


@pytest.mark.parametrize("seen", [False, True])
def test_unsending_the_answer_to_an_item_opens_it_everywhere(seen, claude, human):
    key = claude.add("Which?", kind="request", options=["a", "b"]).key
    answer = human.do("human/answer", id=key, text="a")["sent"]["id"]
    if seen:
        claude.inbox()
    human.do("mail/unsend", message_id=answer)
    assert [each["about"] for each in queue(human)] == [key]
    assert (item(claude, key)["status"], item(claude, key)["answer"]) == ("open", None)
    human.do("human/answer", id=key, text="b")
    assert (item(claude, key)["answer"], queue(human)) == ("b", [])


def test_mail_in_its_thread_answers_a_decision_and_a_note_does_not(claude, codex, human):
    thread = needs_human(codex, claude)
    human.do("mail/send", to="claude", content="Looking", thread=thread, fyi=True)
    human.do("mail/send", to="codex", content="Hold on", thread=thread)
    (entry,) = queue(human)
    human.do("mail/send", to="claude", content="Drop it", thread=thread)
    assert entry["id"] not in [each["id"] for each in queue(human)] and "Drop it" in heard(claude)


def test_undoing_a_release_says_so_if_nobody_can_hold_the_item(claude, codex, human):
    key = claude.claim(claude.add("Schema").key).key
    human.do("board/claim", key=key, release=True)
    claude.api.do("sessions/end")
    undone = human.do("board/undo")
    assert (undone["item"]["holder"], undone["summary"]) == (
        None,
        "still free, since the session that held it has ended",
    )


@pytest.mark.parametrize(
    ("terms", "delivered", "to_review"),
    [({"max_chars": 5}, ["One", "Three"], 0), ({"per_day": 1}, ["One"], 0), ({"review": True}, [], 3)],
)
def test_held_mail_passes_only_on_the_terms_that_are_approved(terms, delivered, to_review, hub, claude, human):
    outsider = hub.online("codex", "other", "maria")
    for text in ("One", "The second", "Three"):
        outsider.send_message("@sam", text)
    approved = human.do("gate/set", user="maria", approve=True, **terms)
    assert (approved["state"], approved["rejected"]) == ("approved", 3 - len(delivered) - to_review)
    assert [each["content"] for each in claude.json.inbox()["pending"]] == delivered
    assert [each["options"] for each in queue(human)] == [["approve", "reject"]] * to_review


def test_held_mail_with_a_file_is_rejected_if_files_may_not_pass(hub, claude, human):
    outsider = hub.online("codex", "other", "maria")
    path = outsider.api.do("files/store", filename="a.txt", file_data="aGk=")["path"]
    outsider.send_message("@sam", f"See {path}")
    assert human.do("gate/set", user="maria", approve=True, files=False)["rejected"] == 1
    assert "was not accepted" in outsider.inbox()
