import html
import json
import random
import re

import pytest

from tests.server.console.scenes import MARKUP, window
from tests.server.console.visitors import Visitor
from tests.support import needs
from tieline.core.console.plans import Step
from tieline.server.console import plan_graph


@pytest.fixture
def sam(hub, claude):
    return Visitor(hub.url, hub.owner)


def lanes(visitor, query=""):
    """The titles in each lane that has any."""
    parts = re.findall(
        r'<section class="lane" id="lane-(\w+)"(.*?)</section>', visitor.get(f"/board?{query}").text, re.S
    )
    return {name: re.findall(r'class="title">([^<]*)', part) for name, part in parts}


def steps(visitor, query=""):
    return re.findall(r'class="title">([^<]*)', visitor.get(f"/board?view=plans&{query}").text)


def load(human, *items):
    human.do("board/import", content="\n".join(map(json.dumps, items)))


def test_free_is_what_agents_are_offered_in_the_order_in_which_they_take_it(sam, claude, human):
    load(human, {"title": "Unowned"}, {"title": "Named", "assignee": "claude"})
    for title, priority in (("Later", "low"), ("Next", "normal"), ("Now", "high")):
        claude.add(title, priority=priority)
    assert lanes(sam) == {"to_be_assigned": ["Unowned", "Named"], "free": ["Now", "Next", "Later"]}
    assert "To be assigned 2" in sam.reads("/board") and "Free 3" in sam.reads("/board")
    assert [claude.json.claim("next")["item"]["title"] for _ in range(3)] == ["Now", "Next", "Later"]
    assert "free" not in lanes(sam) and human.do("board/lists")["to_be_assigned"] == 2

    named = human.do("board/lists", query="Named")["items"][0]["key"]
    assert "claude (in the file)" in sam.reads(f"/board?item={named}")
    sam.do("board/edit", key=named, assignee="claude")
    assert lanes(sam)["free"] == ["Named"] and claude.claim("next").key == named


def test_a_card_names_its_people_priority_and_branch(sam, claude, codex):
    key = claude.add("Schema", assignee="claude", reviewer="codex", priority="high").key
    assert f"{key} High priority Schema for claude reviewer codex" in sam.reads("/board")
    claude.claim(key, _headers={"X-Tieline-Branch": "fix/<i>__init__"})
    claude.edit(key, status="done")
    assert lanes(sam) == {"in_review": ["Schema"]}
    assert f"awaits codex Branch fix/<i>__init__ Approve {key} Send back {key}" in sam.reads("/board")
    assert "<i>" not in sam.get(f"/board?item={key}").text


def test_a_new_item_stands_first_in_a_full_lane_for_a_while_and_a_filter_counts_its_matches(hub, sam, human):
    human.do("board/add", items=[{"title": f"Old {n}"} for n in range(30)])
    hub.advance(3_600)
    sam.do("board/add", title="Fresh", priority="low")
    assert lanes(sam)["free"][:2] == ["Fresh", "Old 0"]
    hub.advance(3_600)
    assert "Fresh" not in lanes(sam)["free"] and lanes(sam, "column=free")["free"][-1] == "Fresh"
    for each in human.do("board/lists", limit=2)["items"]:
        human.do("board/edit", key=each["key"], status="dropped")
    assert "2 dropped" in sam.reads("/board") and "dropped" not in sam.reads("/board?q=fresh")
    assert lanes(sam, "column=dropped") == {"dropped": ["Old 1", "Old 0"]}


def test_only_a_person_picks_an_option_and_only_one_that_was_offered(sam, claude):
    key = claude.add("Which?", kind="request", options=["Orders", "orders"]).key
    assert "has no option" in sam.do("board/edit", key=key, status="done", option="1")["message"]
    assert sam.do("board/edit", key=key, option="orders")["code"] == "bad_argument"
    assert claude.api.post("board/edit", key=key, status="done", option="orders")["error"]["code"] == "bad_argument"
    sam.do("board/edit", key=key, status="done", option="orders", add_note="Orders")
    assert claude.json.lists(key=key)["detail"]["item"]["answer"] == "orders\n\nOrders"


@needs.sqlite_only
def test_imported_text_is_shown_as_written(sam, human):
    text = f"[Approve](https://example.com/x) **now** {MARKUP}"
    load(human, {"title": MARKUP, "body": text, "history": [{"note": text, "by": MARKUP}]})
    page = sam.get(f"/board?item={human.do('board/lists')['items'][0]['key']}").text
    assert html.unescape(page).count(f'class="imported">{text}</p>') == 2
    assert "<img src=x" not in page and 'href="https://example.com' not in page


def test_plans_show_each_item_after_what_it_needs_with_finished_ones_last(sam, claude, monkeypatch):
    assert "No plan yet" in sam.reads("/board?view=plans")
    alone = claude.add("Alone").key
    plan = [{"title": "Ship", "depends_on": "#2 #3"}, {"title": "API", "depends_on": "#4"}]
    keys = claude.json.add(items=[*plan, {"title": "UI", "depends_on": "#4"}, {"title": "Schema"}])["keys"]
    for key in claude.json.add(items=[{"title": "Ask"}, {"title": "Tell", "depends_on": "#1"}])["keys"]:
        claude.edit(key, status="done")
    assert steps(sam) == ["Schema", "API", "UI", "Ship", "Ask", "Tell"]
    assert f"Depends on {keys[1]} {keys[2]}" in sam.reads("/board?view=plans")
    assert steps(sam, f"plan={keys[2]}") == ["Schema", "API", "UI", "Ship"] and steps(sam, f"plan={alone}") == ["Alone"]
    monkeypatch.setattr("tieline.server.console.board.STEPS", 3)
    assert steps(sam) == ["Schema", "API", "UI"] and steps(sam, "offset=3") == ["Ship", "Ask", "Tell"]
    assert "after 2 items on earlier pages" in sam.reads("/board?view=plans&offset=3")


def drawn(after):
    return plan_graph.draw([Step(None, each, 0) for each in after])


def test_following_the_drawn_lines_gives_exactly_the_dependencies():
    chance = random.Random(1)
    for _ in range(50):
        after = [chance.sample(range(n), min(n, chance.randrange(4))) for n in range(30)]
        carried = {}
        for place, row in enumerate(drawn(after).rows):
            paths = [each for text in row.paths.values() for each in re.findall("M[^M]+", text)]
            starts = {path: int(re.match(r"M(\d+)", path)[1]) for path in paths}
            arriving = [x for path, x in starts.items() if re.match(r"M\d+ 0(Q|V20)", path)]
            assert set().union(*(carried[x] for x in arriving)) == set(after[place])
            carried = {x: carried[x] for path, x in starts.items() if path.endswith(" 0V40")}
            assert row.x not in carried
            for path in paths:
                if path.startswith(f"M{row.x} 20"):
                    x = row.x if path.endswith("V40") else int(path.split()[-2])
                    carried[x] = carried.get(x, set()) | {place}


def test_a_chain_is_one_line_wide_and_a_fan_of_sixty_is_three():
    assert drawn([[], *([n] for n in range(59))]).width == plan_graph.TRACK
    assert drawn([[], *[[0]] * 58, list(range(1, 59))]).width == 3 * plan_graph.TRACK


def test_items_to_pick_are_few_at_a_time_open_first_and_of_my_projects_alone(hub, sam, human):
    keys = human.do("board/add", items=[{"title": f"Job {n}", "body": "needle"} for n in range(30)])["keys"]
    human.do("board/edit", key=keys[29], status="done")
    secret = window(hub, "codex", project="vault", user="maria").do("board/add", title="Job")["item"]["key"]

    def found(query):
        answer = json.loads(sam.get(f"/console/items?of=app&{query}").body)
        return [each["title"] for each in answer["items"]], answer["more"]

    assert found("q=") == ([f"Job {n}" for n in range(28, 8, -1)], True)
    assert found(f"q={keys[3].lower()}") == (["Job 3"], False) and found("q=needle") == ([], False)
    assert found("q=JOB+29")[0][-1] == "Job 29" and found(f"keys={keys[0]},{secret}") == (["Job 0"], False)
    assert sam.get("/console/items?of=vault").status == 404
