import html
import re

import pytest

from tests.server.console.scenes import ask, window
from tests.server.console.visitors import Visitor

HOUR = 3_600


@pytest.fixture
def sam(hub):
    return Visitor(hub.url, hub.owner)


def shown(visitor, query):
    return re.findall(r'<article[^>]* id="(m\d+)"', visitor.get(f"/conversations?{query}").text)


def rows(visitor, query=""):
    found = re.findall(r'(?s)<a id="thread-t\d+"[^>]*>(.*?)</a>', visitor.get(f"/conversations?{query}").text)
    return [" ".join(html.unescape(re.sub("<[^>]*>", " ", each)).split()) for each in found]


def test_filters_find_what_is_open_failed_or_timed_out_and_rows_say_so(hub, sam):
    claude, codex, api = window(hub, "claude"), window(hub, "codex"), window(hub, "codex", project="api")
    late, in_the_end = (ask(claude, "codex@api", name, thread=name)["request_id"] for name in ("late", "in-the-end"))
    hub.advance(2 * HOUR)
    api.do("mail/reply", message_id=in_the_end, content="Here")
    for agent in (claude, codex):
        agent.do("mail/inbox")
    broken, ignored = (ask(claude, "codex@app", name, thread=name)["request_id"] for name in ("broken", "ignored"))
    why = codex.do("mail/reply", message_id=broken, content="No disk", status="error")["sent"]["id"]
    codex.do("mail/reply", message_id=ignored, resolve=True)
    claude.do("mail/inbox")
    mail, loose = (claude.do("mail/send", to="codex@app", content=each)["id"] for each in ("Build", "Look"))
    why_mail = codex.do("mail/reply", message_id=mail, content="No compiler", status="error")["sent"]["id"]

    assert shown(sam, "state=open") == [late, loose] and shown(sam, "state=timed_out") == [late]
    assert shown(sam, "state=failed") == [broken, ignored, why, mail, why_mail]
    assert shown(sam, "state=open&project=api") == shown(sam, "state=open&agent=codex@api") == [late]
    assert "Nothing has failed" in sam.reads("/conversations?state=failed&project=api")
    every = {row.split()[0]: row for row in rows(sam)}
    assert re.fullmatch(r"late \w+ claude, codex@api m\d+ is .* Timed out app", every["late"])
    assert every["broken"] == "broken now claude, codex No disk Failed app"
    assert every["in-the-end"].endswith("Here Nothing open app")
    assert rows(sam, "state=failed") == [every["broken"], every["ignored"]]
    assert rows(sam, "state=timed_out") == rows(sam, "state=open") == [every["late"]]


def test_a_question_shows_its_options_and_the_one_that_was_chosen(hub, sam):
    question = window(hub, "claude").do("human/notify", title="Workers?", options=["Four", "<b>Eight"])["id"]
    assert "Workers? Four <b>Eight" in sam.reads("/conversations")
    hub.owner.do("human/answer", id=question, text="Four")
    assert "Workers? Chosen: Four <b>Eight" in sam.reads("/conversations")


def test_a_page_that_is_kept_grows_to_a_limit_and_then_leads_on(hub, sam, monkeypatch):
    for name, size in {"PAGE": 2, "KEPT": 4}.items():
        monkeypatch.setattr(f"tieline.core.console.history.{name}", size)
    claude, _ = window(hub, "claude"), window(hub, "codex")
    sent = [claude.do("mail/send", to="codex", content=f"note {n}", fyi=True)["id"] for n in range(6)]
    assert shown(sam, "keep=4") == sent[3:] and "Newer" not in sam.reads("/conversations?keep=4")
    assert shown(sam, "keep=2") == sent[1:5] and "Newer" in sam.reads("/conversations?keep=2")
    assert shown(sam, "at=3") == sent[1:3]
    assert "m99 is not here" in sam.reads("/conversations?at=99")
