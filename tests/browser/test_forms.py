"""Every form, with a double click, from a stale tab, and after Back."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.forms import ROWS
from tests.browser.test_working import forgive
from tests.server.oauth.test_oauth import Chat, register
from tieline.server import console
from tieline.server.console import actions
from tieline.service import operations
from tieline.service.operation import Effect

NO_EVENTS = "window.EventSource = class { close() {} }"
STORED = "JSON.stringify([sessionStorage, localStorage])"
WATCH = """() => {
    const real = fetch;
    Object.assign(window, { sent: [], failures: [] });
    window.fetch = (url, options) => (options.method === "POST" && sent.push(url), real(url, options));
    onerror = onunhandledrejection = (event) => failures.push(String(event.reason ?? event));
}"""
SENT_BY_THE_BROWSER = ("{{ root }}/sign-in", "{{ action }}", "{{ root }}/sign-out")
"""They come before or end a sign-in, so they are no commands. The last test here tries them."""
REFRESH = "import(document.querySelector('script').src.replace('repeats.js', 'live.js')).then(live => live.refresh())"


def test_every_form_has_a_row_and_a_command_that_is_done_once():
    text = "".join(each.read_text() for each in (Path(console.__file__).parent / "templates").glob("*.html"))
    forms = re.findall(r"""call (?:ui\.)?action\(\s*"([^"]+)",\s*"([^"]+)\"""", text)
    assert len(forms) == len(re.findall(r"call (?:ui\.)?action\(", text)), "Begin a form's route and id with plain text"
    assert set(forms) <= set(ROWS)
    assert set(re.findall(r'formaction="[^"]*/console/do/([^"]+)"', text)) <= {route for route, _ in ROWS}
    by_hand = set(re.findall(r'<form[^>]* method="post"[^>]* action="([^"]+)"', text))
    assert by_hand == {"{{ root }}/console/do/{{ route }}", *SENT_BY_THE_BROWSER}, "Write a form with ui.action"
    for command in actions.COMMANDS:
        operation = operations.OPERATIONS[command]
        assert operation.driver or operation.effect is Effect.WRITES_ONCE, command


@pytest.fixture(scope="module")
def shared_tab(browser):
    """One for all rows, since a new one costs more than a row does. It changes only after its own actions."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.add_init_script(NO_EVENTS)
    context.on("dialog", lambda dialog: dialog.accept())
    yield context.new_page()
    context.close()


class Form:
    def __init__(self, page, form_id, use):
        self.page = page
        named = page.get_by_role("button", name=use.button, include_hidden=True)
        named = named.or_(page.get_by_role("switch", name=use.button, include_hidden=True))
        form = page.locator(f'form[id{"^" * form_id.endswith("-")}="{form_id}"]').filter(has=named)
        form = (form.and_(page.locator(":not([id$='-all'])")) if form_id.endswith("-") else form).first
        self.button = form.locator(named).first
        self.form, self.typed, self.fields = form, use.typed, []

    def unfold(self):
        self.button.evaluate("each => { while (each = each.parentElement.closest('details')) each.open = true }")

    def type(self):
        self.unfold()
        # By its id, since the button may be gone once the form has caught up.
        form = self.page.locator(f'form[id="{self.form.get_attribute("id")}"]')
        self.fields = [(form.locator(f"[name={name}]").last, value) for name, value in self.typed.items()]
        for field, value in self.fields:
            (field.select_option if field.evaluate("each => Boolean(each.options)") else field.fill)(value)

    def check_kept(self):
        for field, value in self.fields:
            if field.get_attribute("type") == "password":
                assert value not in self.page.evaluate(STORED)
                field.fill(value)
            expect(field).to_have_value(value)

    def send(self):
        """Returns what the hub said, once the page has told it and caught up."""
        self.unfold()
        with self.page.expect_response("**/console/do/**") as answer:
            self.button.click()
        report = answer.value.json()
        told = "dialog[open]" if report["secret"] else ".toast.bad" if report["code"] else ".toast"
        expect(self.page.locator(told)).to_contain_text(report["message"])
        self.page.evaluate(REFRESH)
        return report


@pytest.mark.parametrize(("route", "form_id"), ROWS)
def test_a_form_acts_once_and_keeps_what_was_typed(route, form_id, hub, claude, shared_tab):
    page, use = shared_tab, ROWS[route, form_id](hub, claude)
    form = Form(page, form_id, use)
    page.request.get(hub.owner.do("console/link")["url"], max_redirects=0)
    page.goto(hub.url + use.page)
    as_loaded = page.inner_html("#app")
    page.evaluate("sessionStorage.clear()")

    form.type()
    page.goto(f"{hub.url}/console/signed-in")
    page.go_back()
    form.check_kept()

    # The worst double click: its second half comes when the page has already changed under the pointer.
    page.evaluate(WATCH)
    report = form.send()
    assert not report["code"], report
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("sent") == [f"/console/do/{route}"]
    assert use.done()
    assert page.evaluate(STORED) == "[{},{}]"

    # A tab that has heard of none of this.
    page.evaluate("html => { app.innerHTML = html; secret.close(); toasts.replaceChildren() }", as_loaded)
    form.type()
    report = form.send()
    assert ("refused" if report["code"] else "accepted") == use.stale, report
    if report["code"]:
        form.check_kept()
    assert page.evaluate("failures") == []


def test_signing_in_consenting_and_signing_out_are_sent_once(hub, claude, tab, errors):
    def double_click_then_send(name):
        button = tab.get_by_role("button", name=name, exact=True)
        tab.evaluate("sent = 0; onsubmit = () => (sent++, false); 0")
        button.dblclick()
        assert tab.evaluate("onsubmit = null; sent") == 1
        with tab.expect_response(lambda each: each.request.method == "POST") as answer:
            button.click()
        return answer.value

    link = hub.owner.do("console/link")["url"]
    tab.goto("/sign-in")
    tab.get_by_label("Sign-in link").fill(link)
    double_click_then_send("Sign in")
    expect(tab.locator("#app")).to_be_visible()

    chat = Chat(hub, client_id=register(hub, redirect_uris=[f"{hub.url}/console/signed-in"])["client_id"])
    tab.goto(chat.link(redirect_uri=f"{hub.url}/console/signed-in"))
    tab.get_by_label("Agent's name").fill("chat")
    assert "code=" in double_click_then_send("Allow").headers["location"]
    tab.wait_for_url("**/console/signed-in?*")

    tab.goto("/settings")
    double_click_then_send("Sign out")
    tab.get_by_label("Sign-in link").fill(link)
    double_click_then_send("Sign in")
    expect(tab.get_by_role("alert")).to_contain_text("has been used")
    forgive(errors, "401")
