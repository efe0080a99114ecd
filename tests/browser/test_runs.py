"""The Runs page, as a run goes on."""

from playwright.sync_api import expect

from tests.browser.test_looks import faults
from tests.server.console import scenes

FROM_THE_END = "each => each.firstChild.getBoundingClientRect().bottom - each.getBoundingClientRect().bottom"
TOP = "each => Math.round(each.getBoundingClientRect().top - each.closest('div').getBoundingClientRect().top)"


def test_output_comes_live_as_text_and_stays_put_for_a_reader_who_scrolled_up(hub, page):
    runner, run = scenes.runs_of_every_kind(hub)
    assert faults(page, ["/runs", "/runs?run=r6", "/runs?run=r7"]) == []
    box, sent = page.locator("#output-text"), [f"Reading orders.py\n{scenes.LONG_WORD}\n"]

    def print_more(last):
        runner.keep(run)
        text = "A line of the output\n" * 1_500 + f"{last}\n"
        runner.report(run, text, len("".join(sent)))
        sent.append(text)
        expect(box).to_contain_text(last)

    print_more(scenes.MARKUP)
    assert page.locator("#planted, [onerror]").count() == 0 and box.evaluate(FROM_THE_END) <= 0
    box.evaluate("each => each.scrollBy(0, -600)")
    read = page.locator("#lines-14")
    top = read.evaluate(TOP)
    print_more("Nearly there")
    assert read.evaluate(TOP) == top and "Reading orders.py" not in box.text_content()

    runner.end(run, "Done")
    expect(page.locator("#heading .tag")).to_have_text("Finished")
    assert page.get_by_role("button", name="Stop r7").count() == 0
