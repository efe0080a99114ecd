"""Answering permission prompts in For you."""

import json

from playwright.sync_api import expect

from tests.browser.test_looks import faults
from tests.server.console.scenes import LONG_WORD, MARKUP
from tests.support import approvals

COMMAND = f"echo '{MARKUP}' **bold**  \\\n" + f"  && {LONG_WORD}\n" * 30 + "; rm -rf ~"


def test_the_call_is_shown_whole_and_the_passphrase_is_kept_only_in_the_page(hub, claude, page, errors):
    def card(nonce, command="ls"):
        call = {"tool": "Bash", "arguments": json.dumps({"command": command}), "key": approvals.key()}
        return page.locator(f"#entry-{claude.api.do('approvals/report', nonce=nonce, **call)['id']}")

    def decision(nonce):
        return claude.api.do("approvals/wait", nonce=nonce, timeout_seconds=0)["decision"]

    first = card("first", COMMAND + "\u202e")
    assert faults(page, ["/for-you"]) == []
    assert first.locator("dd").inner_text() == COMMAND + "U+202E"
    assert first.locator("dd").evaluate("each => each.scrollHeight <= each.clientHeight")

    decision("first")  # as its hook would, which keeps it on offer
    first.get_by_label("Passphrase for").fill(approvals.PASSPHRASE)
    first.get_by_label("Remember").check()
    first.get_by_label("Passphrase for").press("Enter")
    first.get_by_role("button", name="Deny").click()
    expect(first).to_be_hidden()
    assert decision("first") == "deny"
    assert "thistle" not in page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")

    # One click is now enough, but not on a card that has only just come.
    page.evaluate("window.now = performance.now(); performance.now = () => now")
    second = card("second")
    second.get_by_role("button", name="Allow once").click()
    expect(page.locator(".toast.bad")).to_contain_text("just moved")
    assert decision("second") is None
    page.keyboard.press("Escape")
    page.evaluate("now += 2000")
    second.get_by_role("button", name="Allow once").click()
    expect(second).to_be_hidden()
    assert decision("second") == "allow"

    third = card("third")
    third.get_by_role("button", name="Forget").click()
    third.get_by_role("button", name="Allow once").click()
    expect(page.locator(".toast.bad")).to_contain_text("Type your passphrase")
    assert decision("third") is None and "422" in errors.pop()
