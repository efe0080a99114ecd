import html
import re
from collections import Counter

import pytest

from tests.server.console import night
from tests.server.console.scenes import ask, window
from tests.server.console.visitors import Visitor
from tests.support import needs
from tests.support.runners import StandIn
from tieline.store.transaction import Transaction

HOUR = 3_600


@pytest.fixture
def sam(hub):
    return Visitor(hub.url, hub.owner)


def links(page):
    """The digest's lines on a page: for each section, where each id leads."""
    sections = re.findall(r'(?s)<section id="(\w+)" aria-labelledby.*?<ul(.*?)</ul>', page.text)
    lines = r'href="([^"]+)">\s*<span[^>]*><span class="key">([\w-]+)'
    return {name: {key: html.unescape(to) for to, key in re.findall(lines, body)} for name, body in sections}


def listed(view, section):
    return [each["id"] for each in view[section]["lines"]]


def test_after_a_night_everything_that_matters_is_one_click_from_now(hub, sam, database_kind):
    due = night.play(hub, night.MESSAGES if database_kind == "sqlite" else 50)
    now = sam.get("/")
    found = links(now)
    for target, name in re.findall(r'href="(/digest[^"#]*)#(\w+)"', now.text):
        found[name] = links(sam.get(target))[name]
    view = hub.owner.do("human/digest", limit=100)
    for name, ids in due.items():
        assert set(found[name]) == set(filter(None, listed(view, name)))
        assert set(ids) <= set(found[name]) and (name == "for_you" or len(ids) == len(found[name])), name
        for each in ids:
            page, shown = sam.get(found[name][each]), f'found" id="{each}"'
            assert page.status == 200 and re.search(shown if "at=" in found[name][each] else rf"\b{each}\b", page.text)

    words = sam.reads("/digest")
    for fact in (
        "no space left on device",
        "Staging refuses the password.",
        "4 runs cost $3.00",
        "1 unassigned task",
    ):
        assert fact in words
    assert sam.reads("/?stuck=1").count("1 request overdue") == 4 and "Has not taken up" in sam.reads("/?stuck=1")
    assert (
        "0 Stuck" not in sam.reads("/")
        and due["overdue"][0] + " " not in sam.reads("/conversations").split("Reading here")[1]
    )
    for path in ("/", "/digest", "/conversations?state=open", "/conversations?state=failed"):
        assert not re.search(night.HIDDEN, sam.get(path).text), path
    window(hub, "shell").do("approvals/report", nonce="1", tool="Bash", arguments="{}")
    narrowed = hub.owner.do("human/digest", project="mobile")
    assert listed(narrowed, "review") == due["review"][1:]
    elsewhere = [each["id"] for each in view["for_you"]["lines"] if each["project"] == "app"]
    assert listed(narrowed, "for_you") == [each for each in listed(view, "for_you") if each not in elsewhere]
    assert elsewhere == due["for_you"][:1] and narrowed["for_you"]["total"] == view["for_you"]["total"] - 1


def test_only_catching_up_empties_it_and_only_of_what_was_seen(hub, sam):
    claude, codex = window(hub, "claude"), window(hub, "codex")

    def fail(why):
        claude.do("mail/inbox")
        request = ask(claude, "codex", why)["request_id"]
        codex.do("mail/reply", message_id=request, content=why, status="error")
        return request

    key = claude.do("board/add", title="Badge")["item"]["key"]
    claude.do("board/edit", key=key, status="done")
    first, still_open = fail("No disk"), codex.do("mail/send", to="claude", content="Well?", fyi=False)
    assert "No disk" in sam.reads("/")
    hub.advance(9 * HOUR)
    until = re.search(r'name="until" value="([^"]+)"', sam.get("/").text)[1]
    assert "No disk" in sam.reads("/") and "No disk" not in sam.reads("/?since=8h")

    second = fail("No memory")
    claude.do("board/edit", key=key, add_note="Shipped")
    assert not sam.do("human/catch-up", until=until)["code"]
    hub.owner.do("human/catch-up", until=0)
    view = hub.owner.do("human/digest")
    assert view["caught_up"] and [listed(view, each) for each in ("failed", "finished")] == [[second], []]
    assert listed(view, "open") == [still_open["id"]]
    view = hub.owner.do("human/digest", since_seconds=24 * HOUR)
    assert (listed(view, "failed"), listed(view, "finished")) == ([second, first], [key])
    assert listed(hub.person("sara").do("human/digest"), "failed") == [second, first]
    assert sam.get("/?since=soon").status == 422


def test_a_run_under_way_at_catching_up_still_has_its_cost_counted(hub):
    runner = StandIn(hub)
    runner.take()
    ask(window(hub, "claude"), "backend")
    run = runner.take()
    runner.report(run, "Working", usage={"cost": 1})
    view = hub.owner.do("human/digest")
    assert view["spending"] == {"runs": 1, "cost": 1, "unpriced": 0}
    hub.owner.do("human/catch-up", until=view["until"])
    runner.api.do("runs/end", run=run["id"], output="Done.", usage={"cost": 9})
    view = hub.owner.do("human/digest")
    assert view["spending"] == {"runs": 1, "cost": 9, "unpriced": 0}
    hub.owner.do("human/catch-up", until=view["until"])
    assert hub.owner.do("human/digest")["spending"]["runs"] == 0


def test_a_failed_run_hides_no_later_failure_of_its_request(hub):
    runner = StandIn(hub)
    runner.take()
    request = ask(window(hub, "claude"), "backend")["request_id"]
    first = runner.take()
    runner.end(first, error="it crashed")
    assert listed(hub.owner.do("human/digest"), "failed") == [f"r{first['id']}"]
    hub.owner.do("runs/retry", run=f"r{first['id']}")
    runner.inside(runner.take()).api.do("mail/reply", message_id=request, content="No such table", status="error")
    lines = hub.owner.do("human/digest")["failed"]["lines"]
    assert [each["reason"] for each in lines] == ["it crashed", "No such table"]


def test_a_request_that_a_gate_turns_away_has_failed(hub):
    claude, maria = window(hub, "claude"), hub.person("maria", "vault")
    window(hub, "hush", project="vault", user="maria")
    refused = ask(claude, "@maria", "May I?")["request_id"]
    maria.do("gate/block", user="sam")
    hub.person("nora", "attic")
    expired = ask(claude, "@nora", "And you?")["request_id"]
    assert listed(hub.owner.do("human/digest"), "open") == [expired]
    hub.advance(31 * 24 * HOUR)
    view = hub.owner.do("human/digest")
    assert listed(view, "open") == [] and listed(view, "failed") == [expired]
    lines = hub.owner.do("human/digest", since_seconds=99 * 24 * HOUR)["failed"]["lines"]
    assert [(each["id"], each["reason"]) for each in lines] == [
        (expired, "It expired at the Gate, unapproved."),
        (refused, "It was not accepted at the Gate."),
    ]
    assert listed(maria.do("human/digest", since_seconds=99 * 24 * HOUR), "failed") == []


def test_what_is_another_users_stays_out(hub, sam):
    window(hub, "claude")
    hers, secret = window(hub, "claude", user="sara"), window(hub, "hush", project="vault", user="sara")
    ask(hers, "hush@vault", "From the shared project")
    hub.person("sara", "vault").do("mail/send", to="hush", content="hush")
    secret.do("human/notify", title="hush", options=["hush"])
    window(hub, "hush", project="other", user="maria").do("mail/send", to="@sara", content="hush")
    view = hub.owner.do("human/digest")
    assert [each["who"] for each in view["open"]["lines"]] == ["sara's claude to @sara"]
    assert not re.search(night.HIDDEN, str(view) + sam.get("/").text + sam.get("/digest").text)
    assert hers.post("human/digest")["error"]["code"] == "forbidden"
    assert hub.owner.post("human/digest", project="vault")["error"]["code"] == "not_found"


def test_working_counts_only_what_a_client_reported(hub, sam):
    window(hub, "claude").do("sessions/hook", event="tool")
    window(hub, "codex"), window(hub, "gemini")
    assert "1 +2 likely Working" in sam.reads("/")


def test_work_is_stuck_when_its_runner_is_paused_or_gone(hub, sam):
    claude, runner, idle = window(hub, "claude"), StandIn(hub), StandIn(hub, "spare")
    hub.owner.do("projects/set", project="app", send_gate="off")
    runner.take(), idle.take()
    for n in range(3):
        claude.do("mail/send", to="backend", content=f"Job {n}")
        runner.end(runner.take(), error="it crashed")
    assert "0 Stuck" in sam.reads("/")
    claude.do("mail/send", to="backend", content="One more")
    assert "1 Stuck" in sam.reads("/") and "backend Work waits, and its runner is paused" in sam.reads("/")
    hub.advance(120)
    assert "1 Stuck" in sam.reads("/") and "backend Work waits, and its runner is gone" in sam.reads("/")
    assert "crashed" in sam.reads("/") and "3 runs" not in Visitor(hub.url, hub.person("sara")).reads("/")


def test_a_review_or_a_task_for_anyone_is_stuck_with_the_runner_that_would_take_it(hub, sam):
    claude, options = window(hub, "claude"), {"items": True, "label": "test"}
    reviewer, pool = StandIn(hub, "reviewer", options=options), StandIn(hub, "pool", options=options | {"board": True})
    reviewer.take(), pool.take(), StandIn(hub, "spare", options=options).take()
    key = claude.do("board/add", title="Schema", reviewer="reviewer")["item"]["key"]
    claude.do("board/claim", key=key)
    claude.do("board/edit", key=key, status="done")
    reviewer.end(reviewer.take(), error="it crashed")
    hub.advance(120)
    assert "1 Stuck" in sam.reads("/") and "reviewer Work waits, and its runner is gone" in sam.reads("/")
    claude.do("board/add", title="Anyone's")
    assert "2 Stuck" in sam.reads("/") and "pool Work waits, and its runner is gone" in sam.reads("/")


def test_a_run_that_failed_at_an_item_names_it_and_says_why(hub, sam):
    runner = StandIn(hub, options={"items": True, "label": "test"})
    runner.take()
    key = window(hub, "claude").do("board/add", title="Schema", assignee="backend")["item"]["key"]
    run = runner.take()
    runner.end(run, error="it crashed")
    view = hub.owner.do("human/digest")
    [line] = view["failed"]["lines"]
    assert "Schema" in line["title"] and "it crashed" in line["reason"] and listed(view, "open") == [key]
    assert key in sam.reads(links(sam.get("/"))["failed"][f"r{run['id']}"])


def test_a_permission_prompt_is_stuck_and_not_working(hub, sam):
    claude = window(hub, "claude")
    claude.do("sessions/hook", event="tool")
    claude.do("approvals/report", nonce="1", tool="Bash", arguments='{"command": "make deploy"}')
    now = sam.reads("/")
    assert "1 Stuck 0 Working 0 +1 at a prompt" in now and "Waits at a permission prompt Needs approval" in now
    [entry] = links(sam.get("/"))["for_you"].values()
    assert "make deploy" in sam.reads(entry)
    sara = Visitor(hub.url, hub.person("sara")).reads("/")
    assert "1 Stuck" in sara and "make deploy" not in sara


@needs.sqlite_only
def test_a_page_takes_no_more_queries_as_the_night_goes_on(hub, sam, monkeypatch):
    claude, codex = window(hub, "claude"), window(hub, "codex")
    hub.owner.do("projects/set", project="app", send_gate="off")
    asked, rows = [], Transaction._rows

    def counting(tx, source, values):
        asked.append(tx)
        return rows(tx, source, values)

    def work(n):
        runner = StandIn(hub, f"builder{n}")
        runner.take()
        ask(claude, f"builder{n}", thread=f"build{n}")
        runner.end(runner.take(), error="It crashed")
        codex.do("mail/reply", message_id=ask(claude, "codex")["request_id"], content="No", status="error")
        ask(window(hub, f"tests{n}"), "codex", thread=f"open{n}")
        claude.do("board/edit", key=claude.do("board/add", title=f"Task {n}")["item"]["key"], status="done")
        claude.do("human/notify", title=f"Ship {n}?", options=["Yes", "No"])

    def queries(path):
        asked.clear()
        assert sam.get(path).status == 200
        return max(Counter(asked).values())  # The page's own transaction, and not a periodic task's.

    monkeypatch.setattr(Transaction, "_rows", counting)
    paths = ["/", "/digest", "/conversations", "/conversations?state=open", "/conversations?state=failed"]
    work(0)
    before = {path: queries(path) for path in paths}
    for n in range(1, 4):
        work(n)
    assert {path: queries(path) for path in paths} == before
