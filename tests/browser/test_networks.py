"""Chromium as an MCP client on another origin, and at a console that is under a path and behind a busy proxy."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.fronts import Front
from tests.support.scripted_hub import ScriptedHub, response

DISCOVER = """async (url) => {
  const json = async (...request) => (await fetch(...request)).json();
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  const challenge = (await fetch(url, { ...post, body: "{}" })).headers.get("WWW-Authenticate");
  const asking = { headers: { "MCP-Protocol-Version": "2025-11-25" } };
  const resource = await json(challenge.match(/resource_metadata="(.*?)"/)[1], asking);
  const server = await json(`${resource.authorization_servers[0]}/.well-known/openid-configuration`, asking);
  const about = { client_name: "Page", redirect_uris: [location.href], token_endpoint_auth_method: "none" };
  const { client_id } = await json(server.registration_endpoint, { ...post, body: JSON.stringify(about) });
  const verifier = "v".repeat(50);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier)));
  const code_challenge = btoa(String.fromCharCode(...digest)).replaceAll("+", "-").replaceAll("/", "_").slice(0, -1);
  const common = { client_id, redirect_uri: location.href, resource: url };
  sessionStorage.state = JSON.stringify({ server, form: { ...common, code_verifier: verifier } });
  const query = { ...common, response_type: "code", code_challenge, code_challenge_method: "S256" };
  return `${server.authorization_endpoint}?${new URLSearchParams(query)}`;
}"""

CALL = """async (code) => {
  const { server, form } = JSON.parse(sessionStorage.state);
  const body = new URLSearchParams({ ...form, code, grant_type: "authorization_code" });
  const { access_token } = await (await fetch(server.token_endpoint, { method: "POST", body })).json();
  const headers = {
    Authorization: `Bearer ${access_token}`,
    Accept: "application/json, text/event-stream",
    "Content-Type": "application/json",
    "MCP-Protocol-Version": "2025-11-25",
  };
  const ask = (method, params) =>
    fetch(form.resource, { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) });
  const hello = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "page", version: "1" } };
  headers["Mcp-Session-Id"] = (await ask("initialize", hello)).headers.get("Mcp-Session-Id");
  const mail = { to_agent: "claude", content: "From a page" };
  const sent = await ask("tools/call", { name: "send_message", arguments: mail });
  return [headers["Mcp-Session-Id"], await sent.text()];
}"""

READS = "(url) => fetch(url, { credentials: 'include' }).then(() => true, () => false)"


@pytest.fixture
def site():
    with ScriptedHub(lambda seen: response(b"<title>A client</title>", 200, "Content-Type: text/html\r\n")) as site:
        yield site


@pytest.fixture
def front():
    with Front(prefix="/tieline", strips=True) as front:
        front.public = f"{front.url}/tieline"
        yield front


@pytest.fixture
def hub(start_hub, front, site):
    front.hub = start_hub(public_url=front.public, allowed_origins=site.url)
    return front.hub


@pytest.fixture
def signed_in(browser, hub):
    context = browser.new_context()
    context.set_default_timeout(60_000)
    page = context.new_page()
    page.goto(hub.owner.do("console/link")["url"])
    yield page
    context.close()


def test_a_page_on_a_listed_origin_signs_in_and_calls_a_tool(front, site, human, claude, signed_in):
    page = signed_in
    page.goto(f"{site.url}/client")
    page.goto(page.evaluate(DISCOVER, f"{front.public}/mcp"))
    page.get_by_role("button", name="Allow").click()
    page.wait_for_url(re.compile(r"/client\?code="))
    session, reply = page.evaluate(CALL, parse_qs(urlsplit(page.url).query)["code"][0])
    assert session.startswith("page.") and "Sent" in reply and "From a page" in claude.inbox()
    for path in ("/", "/console/signed-in", "/api/v1/accounts/me"):
        assert not page.evaluate(READS, front.public + path), path


def test_the_console_works_under_a_path_while_the_proxy_is_busy(front, claude, codex, signed_in):
    page, slow_down = signed_in, response(b"", 429, "Retry-After: 1\r\n")
    page.wait_for_url(f"{front.public}/")
    front.before = front.once("/console/events", slow_down, response(b"", 524))
    page.get_by_role("navigation", name="Console").get_by_role("link", name="Conversations").click()
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    claude.send_message("codex", "It arrives live")
    expect(page.get_by_text("It arrives live").first).to_be_visible()

    box = page.locator("textarea[name=content]")
    page.get_by_role("combobox", name="To").fill("claude")
    box.fill("Ship it")
    front.before = front.once("/console/do/", response({"message": "Forbidden"}, 403))
    box.press("Control+Enter")
    expect(page.get_by_text("may or may not be done")).to_be_visible()
    expect(box).to_have_value("Ship it")
    front.after = front.once("/console/do/", response(b"", 524), slow_down)
    box.press("Control+Enter")
    expect(box).to_have_value("")
    assert [each["content"] for each in claude.json.inbox()["pending"]] == ["Ship it"]
    assert {seen.path for seen in front.seen if not seen.path.startswith("/tieline/")} <= {"/favicon.ico"}
