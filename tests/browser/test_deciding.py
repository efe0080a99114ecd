"""What a person types and taps reaches the agent as it was, or stays with them."""

import re

from playwright.sync_api import expect

from tests.browser.test_working import forgive, press
from tests.core.humans.test_answers import heard, needs_human
from tests.server.console.scenes import ask, window


def test_the_agent_gets_what_was_typed_and_tapped(claude, page):
    key = claude.add("Workers?", kind="request", options=["4", "8", "16"]).key
    claude.notify_human("Table?", options=["Orders", "orders"])
    claude.add("Sign it", kind="request")
    page.goto("/for-you")
    entries = page.locator(".entry")
    for left, (text, button) in enumerate([("2", "Send"), ("", "Orders"), ("Too costly", "Decline")]):
        expect(entries).to_have_count(3 - left)
        entries.first.get_by_role("textbox").fill(text)
        entries.first.get_by_role("button", name=button, exact=True).click()
    expect(entries).to_have_count(0)
    assert heard(claude) == ["2", "Orders", "Declined, for this reason:\n\nToo costly"]
    assert claude.json.lists(key=key)["detail"]["item"]["answer"] == "2"


def test_a_draft_outlasts_a_lost_answer_an_ended_sign_in_and_its_card(hub, claude, page, errors):
    asked = claude.notify_human("Drop it?", options=["Yes", "No"]).id
    page.goto("/for-you")
    box = page.get_by_role("textbox")
    box.fill("Only if")
    page.context.clear_cookies()
    press(page, "Send")
    page.get_by_label("Sign-in link").fill(hub.owner.do("console/link")["url"])
    press(page, "Sign in")
    expect(box).to_have_value("Only if")

    hub.owner.do("human/answer", id=asked, text="No")
    expect(page.locator(".left-over")).to_be_visible()
    press(page, "Yes")
    expect(page.get_by_role("status")).to_contain_text('already answered: "No"')
    page.reload()
    expect(page.locator("#unsent")).to_contain_text(re.compile("not sent.*Only if"))
    press(page, "Discard")
    expect(page.locator("#unsent")).to_be_hidden()

    page.goto("/conversations?agent=claude")
    page.get_by_role("textbox", name="Message").fill("Once")
    page.route("**/console/do/**", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Send")
    expect(page.get_by_role("status")).to_contain_text("may or may not")
    page.reload()
    press(page, "Send")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("")
    assert heard(claude) == ["No", "Once"]
    forgive(errors, "40[19]|net::ERR_")


def test_a_password_is_never_stored(claude, page):
    claude.notify_human("Drop it?", options=["Yes", "No"])
    page.goto("/for-you")
    page.locator(".entry form").evaluate(
        "form => form.append(Object.assign(document.createElement('input'), {type: 'password', name: 'phrase'}))"
    )
    page.get_by_label("Answer").fill("Only if")
    page.locator("[name=phrase]").fill("hunter2")
    page.route("**/console/do/**", lambda route: route.fulfill(json={}))
    press(page, "Send")
    expect(page.get_by_role("status")).to_contain_text("did not answer")
    stored = page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert "Only if" in stored and "hunter2" not in stored


def test_a_message_goes_where_the_form_showed(hub, page, errors):
    claude, codex = window(hub, "claude"), window(hub, "codex")
    asked = ask(claude, "codex")
    page.goto(f"/conversations?thread={asked['thread_id']}")
    to, box = page.get_by_role("combobox", name="To"), page.get_by_role("textbox", name="Message")
    box.click()
    codex.do("mail/reply", message_id=asked["request_id"], content="Fine")
    expect(page.locator(".message")).to_have_count(2)
    expect(to).to_have_value("claude")

    window(hub, "bot", project="other")
    page.goto(f"/conversations?message={asked['request_id']}")
    box.fill("Thanks")
    press(page, "Send")
    expect(box).to_have_value("")
    assert [each["thread_id"] for each in claude.do("mail/inbox")["pending"] if each["content"] == "Thanks"] == [
        asked["thread_id"]
    ]
    page.goto("/conversations")
    to.fill("all")
    box.fill("Freeze")
    press(page, "Send")
    expect(page.get_by_role("status")).to_contain_text("Choose one of your projects in the form")
    forgive(errors, "404")


def test_a_decision_is_answered_from_its_thread_and_the_gate_shows_its_terms(hub, claude, codex, page):
    page.goto(f"/conversations?thread={needs_human(codex, claude)}")
    page.get_by_role("textbox", name="Message").fill("Drop it")
    press(page, "Send")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("")
    assert heard(claude) == ["Drop it"]

    hub.online("codex", "other", "maria").send_message("@sam", "May I?")
    hub.owner.do("gate/set", user="maria", max_chars=5, files=False)
    page.goto("/for-you")
    expect(page.locator(".entry")).to_contain_text(["up to 5 characters each · without files"])
    expect(page.locator(".entry")).to_have_count(1)
    press(page, "Approve")
    expect(page.get_by_role("status")).to_contain_text("1 rejected by your guardrails")


def test_a_second_tap_on_one_spot_presses_nothing(claude, page):
    claude.notify_human("Drop it?", options=["Yes", "No"])
    page.goto("/for-you")
    taps = """(button, places) => {
        let sent = 0;
        button.form.addEventListener("submit", (event) => (sent++, event.preventDefault(), event.stopPropagation()));
        return places.map((clientX) => {
            button.dispatchEvent(new PointerEvent("pointerdown", { pointerType: "touch", clientX }));
            button.dispatchEvent(new MouseEvent("click", { detail: 1, cancelable: true }));
            return sent;
        });
    }"""
    assert page.get_by_role("button", name="Yes").evaluate(taps, [0, 5, 200]) == [1, 1, 2]


def test_dismissing_takes_the_notices_of_every_page(hub, page):
    for name in ("claude", "codex", "bot"):
        agent = window(hub, name)
        for n in range(11):
            agent.do("human/notify", title=f"Step {n}")
    page.goto("/for-you")
    press(page, "Dismiss these 33")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()


def test_a_notifications_link_leads_a_phone_to_its_entry(hub, claude, tab, errors):
    claude.notify_human("Another", options=["a", "b"])
    asked = claude.notify_human("Drop it?", options=["Yes", "No"]).id
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(f"/for-you?entry={asked}")
    tab.get_by_label("Sign-in link").fill(hub.owner.do("console/link")["url"])
    press(tab, "Sign in")
    expect(tab.locator(".entry h3")).to_have_text("Drop it?")
    press(tab, "No")
    expect(tab.locator("#outcome")).to_have_text('This is already answered: "No".')
    tab.get_by_text("Correct your answer").click()
    press(tab, "Yes")
    expect(tab.get_by_role("status")).to_contain_text("Corrected")
    assert [each.split(".")[0] for each in heard(claude)] == ["No", "Correction"]
    forgive(errors, "401")
