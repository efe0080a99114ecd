"""Every form, with a double click, from a stale tab, and after Back."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.forms import ROWS
from tests.browser.test_working import forgive, press
from tests.server.oauth.test_oauth import Chat, register
from tieline.server import console
from tieline.server.console import actions
from tieline.service import operations
from tieline.service.operation import Effect

STORED = "JSON.stringify([sessionStorage, localStorage])"
SENT_BY_THE_BROWSER = ("{{ root }}/sign-in", "{{ action }}", "{{ root }}/sign-out")
"""They come before or end a sign-in, so they are no commands. The last tests here try them."""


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
    context.add_init_script(path=Path(__file__).with_name("forms.js"))
    context.on("dialog", lambda dialog: dialog.accept())
    yield context.new_page()
    context.close()


@pytest.fixture(scope="module")
def address():
    return {"port": 0}


@pytest.fixture
def hub(start_hub, address):
    """Each row's hub takes the last one's port, so that the tab has its scripts and styles already."""
    started = start_hub(**address)
    address["port"] = started.flags["port"]
    return started


class Form:
    def __init__(self, page, form_id, use):
        self.page, self.use = page, use
        self.id = self.probe("find", form_id, use.button)
        assert self.id, f"{use.page} has no form {form_id} with the button {use.button}"

    def probe(self, method, *given):
        return self.page.evaluate(f"given => probe.{method}(...given)", list(given))

    def enter(self, name, value):
        if self.probe("enter", self.id, name, value):
            self.page.keyboard.insert_text(value)

    def type(self):
        for name, value in self.use.typed.items():
            self.enter(name, value)

    def check_kept(self):
        read = "given => (({ type, value }) => [type, value])(probe.field(...given))"
        for name, value in self.use.typed.items():
            kind, shown = self.page.evaluate(read, [self.id, name])
            if kind == "password":
                assert value not in self.page.evaluate(STORED)
                self.enter(name, value)
            else:
                assert shown == value

    def send(self):
        """Returns what the hub said, once the page has told it and caught up."""
        self.page.mouse.click(*self.probe("aim", self.id, self.use.button))
        report = self.page.evaluate("probe.outcome")
        assert report["message"] in report["told"]
        return report


@pytest.mark.parametrize(("route", "form_id"), ROWS)
def test_a_form_acts_once_and_keeps_what_was_typed(route, form_id, hub, claude, shared_tab):
    page, use = shared_tab, ROWS[route, form_id](hub, claude)
    if page.url.startswith("http"):
        page.evaluate("sessionStorage.clear()")
    page.request.get(hub.owner.do("console/link")["url"], max_redirects=0)
    page.goto(hub.url + use.page)
    as_loaded = page.evaluate("app.innerHTML")
    form = Form(page, form_id, use)

    form.type()
    page.goto(f"{hub.url}/console/signed-in")
    page.go_back()
    form.check_kept()

    # The worst double click: its second half comes when the page has already changed under the pointer.
    report = form.send()
    assert not report["code"], report
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate(f"[probe.sent, {STORED}]") == [[f"/console/do/{route}"], "[{},{}]"]
    assert use.done()

    # A tab that has heard of none of this.
    page.evaluate("html => { app.innerHTML = html; secret.close(); toasts.replaceChildren() }", as_loaded)
    form.type()
    report = form.send()
    assert ("refused" if report["code"] else "accepted") == use.stale, report
    if report["code"]:
        form.check_kept()
        assert use.done()
    assert page.evaluate("probe.failures") == []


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


def sign_in(hub, tab):
    tab.get_by_label("Sign-in link").fill(hub.owner.do("console/link")["url"])
    press(tab, "Sign in")
    expect(tab.locator("#app")).to_be_visible()


def test_signing_in_and_out_from_a_stale_tab_and_after_back(hub, tab, errors):
    tab.context.add_init_script("window.EventSource = class { close() {} }; window.setInterval = () => {}")
    stale = tab.context.new_page()
    for each in (tab, stale):
        each.goto("/sign-in")
    link = hub.owner.do("console/link")["url"]
    for each in (tab, stale):
        each.get_by_label("Sign-in link").fill(link)
        press(each, "Sign in")
        expect(each.locator("#app")).to_be_visible()
    tab.go_back()
    expect(tab.locator("#app")).to_be_visible()

    for each in (tab, stale):
        each.goto("/settings")
    press(tab, "Sign out")
    tab.wait_for_url("**/sign-in")
    tab.go_back()
    expect(tab.get_by_label("Sign-in link")).to_be_visible()
    press(stale, "Sign out everywhere")
    expect(stale.get_by_role("alert")).to_contain_text("already signed out. To sign out your other browsers, sign in")

    sign_in(hub, stale)
    stale.goto("/settings")
    tab.goto(hub.owner.do("console/link")["url"])
    press(stale, "Sign out")
    expect(stale.get_by_role("heading")).to_have_text("You are still signed in")
    forgive(errors, "40[13]")


def test_consenting_from_a_stale_tab_and_after_back(hub, claude, tab, errors):
    def tokens():
        return [each["agent"] for each in hub.owner.do("tokens/list")["tokens"] if "OAuth" in (each["label"] or "")]

    callback = f"{hub.url}/console/signed-in"
    link = Chat(hub, client_id=register(hub, redirect_uris=[callback])["client_id"]).link(redirect_uri=callback)
    stale = tab.context.new_page()
    tab.goto(hub.owner.do("console/link")["url"])
    for each in (tab, stale):
        each.goto(link)
        each.get_by_label("Agent's name").fill("chat")
    tab.goto(callback)
    tab.go_back()
    expect(tab.get_by_label("Agent's name")).to_have_value("chat")

    # The sign-in ends, and `tieline open` makes another in a tab of its own.
    tab.context.clear_cookies()
    press(tab, "Allow")
    expect(tab.get_by_label("Sign-in link")).to_be_visible()
    tab.request.get(hub.owner.do("console/link")["url"], max_redirects=0)
    expect(tab.get_by_label("Agent's name")).to_be_visible()
    expect(tab.get_by_role("alert")).to_have_count(0)
    press(stale, "Allow")
    expect(stale.get_by_role("alert")).to_contain_text("from another sign-in")
    assert tokens() == []

    expect(stale.get_by_label("Agent's name")).to_have_value("chat")
    stale.goto(link)
    stale.get_by_label("Agent's name").fill("chat")
    press(stale, "Allow")
    stale.wait_for_url("**/signed-in?code=*")
    stale.go_back()
    expect(stale.locator("#allowed")).to_contain_text("already allowed")
    press(tab, "Deny")
    expect(tab.get_by_role("alert")).to_contain_text("has been answered since")
    assert tokens() == ["chat"]
    forgive(errors, "40[139]")
