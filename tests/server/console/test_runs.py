"""The Runs page, over plain HTTP."""

import html
import re

from tests.server.console import scenes
from tests.server.console.visitors import Visitor
from tests.support import needs
from tests.support.runners import ask
from tieline.contract.runs import REPORT_CHARS


def test_the_page_shows_its_owner_each_runner_and_run_with_their_words_as_text(hub):
    sam = Visitor(hub.url, hub.owner)
    assert "No runs yet" in sam.reads("/runs")
    scenes.runs_of_every_kind(hub, scenes.MARKUP)
    page = sam.reads("/runs")
    for words in ("Paused rn1 docs", "3 runs in a row failed", "Backing off rn2", "Running r7 builder", "$1.23"):
        assert words in page
    assert "r5 a-very" not in sam.reads("/runs?before=r5") and "r4 docs" in sam.reads("/runs?before=r5")
    assert "1,204,311 in, 18,220 out" in sam.reads("/runs?run=r6")
    for path, times in {"/runs": 20, "/runs?run=r2": 4, "/runs?run=r6": 4}.items():
        assert "<img src=x" not in sam.get(path).text and sam.reads(path).count("<img src=x") >= times

    sara = Visitor(hub.url, hub.person("sara"))
    assert "No runs yet" in sara.reads("/runs") and sara.get("/runs?run=r7").status == 404
    assert sara.do("runs/stop", run="r7")["code"]
    assert [sam.get(f"/runs?{query}").status for query in ("run=x", "before=x", "run=r7&from=x")] == [422] * 3


@needs.sqlite_only
def test_all_that_is_kept_of_a_long_output_can_be_paged_through_both_ways(hub, codex, runner):
    ask(codex, "Build", wait=0)
    run, text = runner.take(), "".join(f"line {n:06} {'.' * 87}\n" for n in range(6_000))
    for at in range(0, len(text), REPORT_CHARS):
        runner.report(run, text[at : at + REPORT_CHARS], at)
    sam = Visitor(hub.url, hub.owner)

    def walk(path, button):
        lines = set()
        for _ in range(20):
            page = sam.get(path).text
            lines |= set(map(int, re.findall(r"line (\d{6})", page)))
            if not (link := re.search(f'href="([^"]+)">{button}<', page)):
                return path, lines
            path = html.unescape(link[1])
        raise AssertionError("The pages have no end.")

    start, backwards = walk("/runs?run=r1", "Earlier")
    assert not backwards ^ walk(start, "Later")[1]
    assert not {*range(500), *range(1_600, 6_000)} - backwards and 1_000 not in backwards


def test_a_retried_run_says_so_and_leads_to_the_next_try(hub, codex, runner):
    ask(codex, "Build", wait=0)
    runner.end(runner.take(), error="It broke.")
    sam = Visitor(hub.url, hub.owner)
    assert 'id="next-try"' not in sam.get("/runs?run=r1").text
    hub.owner.do("runs/retry", run="r1")
    assert "It was retried, and no new run has started." in sam.reads("/runs?run=r1")
    runner.take()
    assert 'run again as <a href="/runs?run=r2">' in sam.get("/runs?run=r1").text
