"""A person who reads: Conversations and Now."""

from playwright.sync_api import expect

from tests.server.console.scenes import TECHNICAL, ask, window


def talk(agent, numbers):
    return [agent.do("mail/send", to="codex", content=f"Step{n}.", thread="long", fyi=True) for n in numbers]


def test_text_stays_put_while_the_reader_is_further_up(hub, page):
    claude, _ = window(hub, "claude"), window(hub, "codex")
    sent = talk(claude, range(45))
    page.goto(f"/conversations?thread={sent[0]['thread_id']}")
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    read = page.locator(f"#{sent[7]['id']}")
    read.evaluate("each => each.scrollIntoView()")
    place = read.bounding_box()["y"]

    talk(claude, range(45, 53))
    claude.do("mail/unsend", message_id=sent[6]["id"])
    expect(page.locator(f"#{sent[6]['id']}")).to_have_count(0)
    expect(page.locator(".message")).to_have_count(47)
    assert abs(read.bounding_box()["y"] - place) < 2

    page.locator("#scroll").evaluate("each => each.scrollTop = 0")
    expect(page.locator(f"#{talk(claude, [53])[0]['id']}")).to_be_in_viewport()
    expect(page.locator(".message")).to_have_count(40)


def test_a_search_hit_opens_in_its_place_and_stays_there(hub, page):
    claude, _ = window(hub, "claude"), window(hub, "codex")
    loose = claude.do("mail/send", to="codex", content="In no thread", fyi=True)
    sent = talk(claude, range(50))
    for words, hit, beside in (
        ("thread", loose, sent[0]),
        ("step4 ", sent[4], sent[3]),
        ("step49", sent[49], sent[48]),
    ):
        page.goto(f"/conversations?q={words}")
        page.locator(f"#{hit['id']}").get_by_role("link", name="Show in place").click()
        expect(page.locator(".message.found")).to_have_id(hit["id"])
        for each in (hit, beside):
            expect(page.locator(f"#{each['id']}")).to_be_in_viewport()
    expect(page.locator(f"#{talk(claude, range(50, 65))[-1]['id']}")).to_be_attached()
    expect(page.locator(".message.found")).to_be_in_viewport()


def test_technical_text_is_shown_as_written(hub, page):
    claude, _ = window(hub, "claude"), window(hub, "codex")
    for text in TECHNICAL:
        claude.do("mail/send", to="codex", content=text, fyi=True)
    page.goto("/conversations")
    assert page.locator(".prose").all_inner_texts() == TECHNICAL


def test_who_waits_on_whom_is_readable_at_both_widths(hub, page):
    names = ["claude", "codex", *(f"an-agent-with-a-long-name-{n}" for n in range(5))]
    for project in ("app", "api"):
        agents = [window(hub, name, project=project) for name in names]
        for agent, on in reversed(list(zip(agents, names[1:], strict=False))):
            ask(agent, f"{on}@{project}")
        agents[-1].do("human/notify", title="Which?", options=["a", "b"])
    window(hub, "solo", project="web").do("human/notify", title="And?", options=["a", "b"])
    page.goto("/")
    panel = page.locator("#waits .drawings")
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        panel.scroll_into_view_if_needed()
        expect(panel.get_by_text("On you:")).to_be_in_viewport(ratio=1)
        assert all(f"claude@{project}" in panel.inner_text() for project in ("app", "api"))
        assert panel.evaluate("each => each.scrollWidth <= each.clientWidth")

    page.goto("/?project=web")
    expect(panel.locator(".party.person")).to_be_visible()
