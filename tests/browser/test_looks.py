"""What holds for every page."""

from tests.server.console import scenes
from tests.server.console.visitors import PAGES, TABS
from tests.support import needs

SERIOUS = """async () => (await axe.run({ preload: false, resultTypes: ["violations"] })).violations
    .filter((each) => ["serious", "critical"].includes(each.impact))
    .map((each) => `${each.id}: ${each.nodes[0].html.slice(0, 200)} ${each.nodes[0].failureSummary}`)"""
SPILLS = """() => [document.documentElement, ...document.querySelectorAll("#scroll, #drawer")]
    .some((each) => each.scrollWidth > each.clientWidth)"""


def faults(page, paths):
    """At desktop width in light, and at phone width in dark."""
    axe = needs.TOOLS / "browser/node_modules/axe-core/axe.min.js"
    if not axe.exists():
        needs.missing("axe-core (.ci/install-browser installs it)")
    found = []
    for path in paths:
        page.goto(path)
        page.evaluate(axe.read_text(encoding="utf-8"))
        for width, scheme in ((1280, "light"), (360, "dark")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            found += [(path, scheme, each) for each in page.evaluate(SERIOUS)]
            found += [(path, width, "scrolls sideways")] * page.evaluate(SPILLS)
    return found


def test_full_pages_are_accessible_and_fit_their_screen(hub, page):
    key, thread = scenes.crowd(hub, 14)
    hub.owner.do("agents/pause")
    paths = [*PAGES, *TABS, f"/board?project=app&item={key}", f"/conversations?thread={thread}&list=1"]
    assert faults(page, paths) == []


def test_empty_pages_are_accessible_and_the_check_can_fail(page):
    assert faults(page, ["/", "/conversations"]) == []
    page.evaluate("document.getElementById('toasts').append(document.createElement('button'))")
    assert "button-name" in page.evaluate(SERIOUS)[0]
    page.context.clear_cookies()
    assert faults(page, ["/sign-in"]) == []


def test_markup_in_every_field_of_an_agents_is_shown_as_text(hub, page):
    for path, times in scenes.markup_everywhere(hub).items():
        page.goto(path)
        assert page.locator("#planted, [onerror], body script, img:not(.brand img)").count() == 0, path
        assert page.locator("main").text_content().count("<img src=x onerror=alert(1)><script>") >= times, path
