"""A hub whose public URL has a path, behind a proxy that passes on nothing outside it."""

import asyncio
import html
import io
import json
import re
from urllib.parse import urlsplit

import mcp
import pytest
from mcp.client.oauth import BrowserAuth

from tests.server.console.visitors import PAGES, TABS
from tests.support import needs
from tests.support.callers import fetch
from tests.support.forms import Browser
from tests.support.fronts import Front
from tieline import Client
from tieline.contract import wire
from tieline.server.app import App
from tieline.server.http.prefix import LATER_PAGES
from tieline.service.settings.network import Network

pytestmark = needs.sqlite_only
PATH = "/tools/Tieline"


@pytest.fixture(params=[True, False], ids=["stripped", "kept"])
def front(request, start_hub):
    with Front(prefix=PATH, strips=request.param) as front:
        front.hub, front.public = start_hub(public_url=f"{front.url}{PATH}/"), front.url + PATH
        yield front


def get(url, method="GET", body=None):
    return fetch(url, urlsplit(url)._replace(scheme="", netloc="").geturl(), body, method=method)


def test_calls_files_and_invitations(front):
    hub, codex = front.hub, front.hub.online("codex")
    with Client(front.public, hub.token("claude")) as claude:
        stored = claude.upload(io.BytesIO(b"notes"), name="notes.txt")
        claude.send("codex", stored.path)
        link = claude.transport.result("files/link", {"path": stored.path})["url"]
    assert stored.path in codex.inbox()
    assert link.startswith(f"{front.public}/files/") and get(link).body == b"notes"
    invitation = hub.owner.do("invitations/create")["link"]
    assert invitation.startswith(f"{front.public}/join#") and get(invitation.partition("#")[0]).status == 200
    described = fetch(front.url, f"{PATH}{wire.API}openapi.json", None, hub.owner.headers, "GET")
    assert json.loads(described.body)["servers"] == [{"url": PATH}]


def test_everything_that_the_console_points_to_is_under_the_path(front):
    hub, browser = front.hub, Browser(front.url)
    claude = hub.online("claude")
    claude.notify_human("Deploy?")
    item = claude.add("Streak badge").key
    pages = [browser.go(f"{front.public}/board?item={item}")]
    entered = browser.sign_in(hub.person())
    assert entered.location == f"{PATH}/board?item={item}"
    assert all(f"Path={PATH};" in each for each in entered.headers.get_all("Set-Cookie"))
    pages += [browser.go(front.public + path) for path in ("", f"/board?item={item}", *PAGES, *TABS, "/join")]
    assert [page.status for page in pages] == [401] + [200] * (len(pages) - 1)
    targets = {each for page in pages for each in re.findall(r'(?:href|src|action)="([^"#]+)', page.text)}
    assert len(targets) > 25 and not [each for each in targets if not each.startswith(f"{PATH}/")]
    for asset in (each for each in targets if "/static/" in each):
        assert browser.go(html.unescape(asset)).status == 200
    assert f"{front.public}/mcp" in pages[-5].text
    csrf = re.search(r'data-csrf="(\w+)"', pages[1].text)[1]
    assert browser.go(f"{front.public}/sign-out", {"csrf": csrf}).location == f"{PATH}/sign-in"


def test_the_sdk_finds_its_way_through_oauth(front):
    hub, human, claude = front.hub, front.hub.person(), front.hub.online("claude")

    def person(url):
        browser = Browser(front.url)
        assert browser.go(get(url).getheader("Location")).status == 401
        page = browser.go(browser.sign_in(human).location)
        get(browser.submit(page, decision="allow", project="app", agent="web").location)

    async def scene():
        async def open_url(url):
            tasks.create_task(asyncio.to_thread(person, url))

        auth = BrowserAuth("SDK", open_url=open_url)
        async with asyncio.TaskGroup() as tasks, mcp.Client(f"{front.public}/mcp", auth=auth) as client:
            await client.call_tool("send_message", {"to_agent": "claude", "content": "Under a path"})

    asyncio.run(scene())
    assert "Under a path" in claude.inbox()
    server = get(f"{hub.url}/.well-known/oauth-authorization-server{PATH}")
    resource = get(f"{hub.url}/.well-known/oauth-protected-resource{PATH}/mcp")
    assert json.loads(server.body)["issuer"] + "/mcp" == json.loads(resource.body)["resource"] == f"{front.public}/mcp"


def test_over_https_the_cookie_is_secure_and_stays_under_the_path(start_hub):
    hub = start_hub(public_url="HTTPS://Hub.Example:443/hub")
    link = hub.owner.do("console/link")["url"]
    assert link.startswith("https://hub.example/hub/sign-in?")
    headers = {"Host": "hub.example", "Origin": "https://hub.example"}
    entered = fetch(hub.url, link.removeprefix("https://hub.example"), None, headers, "GET")
    cookie = entered.headers.get_all("Set-Cookie")[-1]
    assert cookie.startswith("__Secure-tieline-hub=") and "Path=/hub;" in cookie and "; Secure" in cookie


def test_no_path_that_begins_a_route_can_be_the_hubs(hub):
    routes = {*wire.MCP_PATHS, f"{wire.API}mail/send", *(each.path for each in App(hub.service).pages.routes)}
    beginnings = {"/".join(route.split("/")[:length]) for route in routes for length in range(2, 6)}
    for path in (*(beginnings - {"/", *LATER_PAGES}), "/tieline/mcp", "/a b", "/a//b", "/a/../b", "/a?b", "/é"):
        with pytest.raises(ValueError, match="path"):
            Network(public_url=f"https://hub.example{path}")
    for path in ("/mcp/tieline", "/api/tieline", "/boards"):
        assert Network(public_url=f"https://hub.example{path}").prefix == path


@pytest.mark.parametrize("strips", [True, False])
@pytest.mark.parametrize("path", LATER_PAGES)
def test_a_hub_under_the_name_of_a_later_page_has_that_page_too(start_hub, path, strips):
    with Front(prefix=path, strips=strips) as front:
        front.hub, browser = start_hub(public_url=front.url + path), Browser(front.url)
        browser.sign_in(front.hub.person())
        titles = {page: re.search("<title>(.*?)<", browser.go(path + page).text)[1] for page in ("/", *LATER_PAGES)}
    assert "Now" in titles["/"] and "Runs" in titles["/runs"] and "Since you were away" in titles["/digest"]
