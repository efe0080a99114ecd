"""Nobody outside a project reads it, changes it, or learns what is in it, through any endpoint."""

import re
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlencode

from tests.server.endpoints import COMMANDS, ROUTES, TOOLS, Tells
from tests.server.vault import Vault
from tests.support import needs
from tests.support.callers import Agent, send
from tests.support.forms import FORM, Browser, csrf_in
from tieline.contract import wire
from tieline.contract.hooks import HOOK_TOOL
from tieline.contract.wire import MCP_PATHS
from tieline.server import api

MALFORMED = "Unknown argument|` is missing|` must be|The token is missing|is not signed in"


@dataclass
class Caller:
    headers: dict = field(default_factory=dict)
    csrf: str = ""


@dataclass
class Knock:
    """One request, with `{name}` still in it."""

    needs: str
    method: str
    url: str
    body: dict | None = None
    headers: dict = field(default_factory=dict)
    tells: bool = False

    def __str__(self):
        return f"{self.method} {self.url} {self.body.get('params', self.body) if self.body else ''}"

    def by(self, hub, caller, things, news="on"):
        """The status and text of the answer."""
        url, body = filled(self.url, things), self.body and filled(self.body, things)
        headers = filled(caller.headers | self.headers, things) | {wire.NEWS: news}
        data = urlencode(body | {"csrf": caller.csrf}).encode() if self.headers == FORM else body
        connection = send(hub.url, quote(url, safe="/?=&%@"), data, headers, self.method)
        try:
            response = connection.getresponse()
            text = response.readline() if url == "/console/events" and response.status == 200 else response.read()
        finally:
            connection.close()
        return response.status, f"{text.decode()} {response.getheader('Location')}"


def filled(value, things):
    if isinstance(value, dict):
        return {name: filled(each, things) for name, each in value.items()}
    return value.format_map(things) if isinstance(value, str) else value


def tools_of(hub):
    """Each tool of each set, as the hub lists them."""
    listed = {name: hub.owner.do("tools/list", tools=name)["tools"] for name in MCP_PATHS.values()}
    return [(name, tool["name"]) for name, tools in listed.items() for tool in tools]


def knocks(hub):
    for route, rows in COMMANDS.items():
        for row in rows:
            tells = isinstance(row, Tells)
            yield Knock("token", "POST", f"{wire.API}{route}?text=shell", row, tells=tells)
            yield Knock("cookie", "POST", f"/console/do/{route}", row, FORM, tells)
    every = [*tools_of(hub), ("default", HOOK_TOOL)]
    for tools, name in every:
        for row in TOOLS[name]:
            url, body, headers = Agent(hub.url, None, None, tools, max_wait=0.01).request(name, row)
            del headers["Authorization"]
            yield Knock("token", "POST", url, body, headers)
    for name, tools in {name: tools for tools, name in every}.items():
        for row in TOOLS[name]:
            call = {"name": name, "arguments": row, "tools": tools, "format": "json", "max_wait": 0.01}
            yield Knock("token", "POST", f"{wire.API}tools/call", call)
    for name, route in ROUTES.items():
        method, path = name.split()
        for url in route.urls or [path]:
            yield Knock(route.needs, method, url, *(() if method == "GET" else (route.form, FORM)))


def outsiders(hub):
    """Mallory has a project of her own, and uses the same session key as Vera's agents."""
    agent, person = hub.online("snoop", "den", "mallory"), hub.person("mallory", "den")
    hub.online("partner", "den", "mallory")
    browser = Browser(hub.url)
    browser.sign_in(person)
    return {
        "her agent": ("token", Caller(agent.api.headers | {wire.PROJECT: "{project}"})),
        "she": ("token", Caller(person.headers)),
        "she, naming the project": ("token", Caller(person.headers | {wire.PROJECT: "{project}"})),
        "her browser": ("cookie", Caller(browser.headers, csrf_in(browser.go("/settings")))),
    }


def findings(hub, vault, callers, only=""):
    """Whatever an answer shows of the project: its private words, or a difference from a project that is not there."""
    aimed = [(each, [name for name in vault.things if f"{{{name}}}" in str(each)]) for each in knocks(hub)]
    # The comparisons come first, before Mallory has items of her own that a hint could offer for a similar key.
    for knock, named in sorted(aimed, key=lambda each: not each[1]):
        if not re.match(only, knock.url):
            continue
        news = "off" if named else "on"  # News comes once, so it would make two answers differ.
        for who, (holds, caller) in callers.items():
            if knock.needs in ("token", "cookie") and knock.needs != holds:
                continue
            status, text = knock.by(hub, caller, vault.things | vault.links, news)
            text = neutral(text, vault.things, named)
            if shown := vault.shown_in(text):
                yield f"{who}: {knock}: shows {shown}"
            if status >= 500 or (knock.needs == holds and re.search(MALFORMED, text)):
                yield f"{who}: {knock}: never reached its rule: {status} {text[:200]}"
            if knock.tells:
                if status not in (403, 404):
                    yield f"{who}: {knock}: was not refused"
            elif named:
                other_status, other = knock.by(hub, caller, vault.missing | vault.links, news)
                # Suggestions are ordered by likeness to what was typed, so only the words are compared.
                one, two = words(f"{status} {text}"), words(f"{other_status} {neutral(other, vault.missing, named)}")
                if one != two:
                    yield f"{who}: {knock}: tells it from a missing one by {[*one - two, *two - one][:20]}"


def words(text):
    return Counter(re.findall(r"\w+", text))


def neutral(text, things, named):
    """An answer without the names that it merely repeats."""
    text = unquote(text)
    for name in sorted(named, key=lambda name: -len(things[name])):
        before = r"(?:(?<=un )|(?<=\br))" if name == "run" else r"\b"  # A run's id is a bare number.
        text = re.sub(rf"{before}{re.escape(things[name])}\b", f"<{name}>", text)
    return text


@needs.sqlite_only
def test_the_table_has_every_route_and_tool_of_the_app(hub):
    routes = hub._server.config.app.pages.routes
    served = {f"{method} {route.path}" for route in routes for method in route.methods if method != "HEAD"}
    assert served == set(ROUTES)
    assert {path.removeprefix(wire.API) for path in api.commands()} == set(COMMANDS)
    assert {name for _, name in tools_of(hub)} | {HOOK_TOOL} == set(TOOLS)
    assert all(COMMANDS.values()) and all(TOOLS.values())


def test_a_user_who_is_no_member_reads_changes_and_learns_nothing(hub):
    vault = Vault(hub)
    seen, rows = vault.as_she_sees_it(), vault.rows()
    found = list(findings(hub, vault, outsiders(hub)))
    assert not found, "\n".join(found[:40])
    assert rows - vault.rows() == set()
    assert vault.as_she_sees_it() == seen


@needs.sqlite_only
def test_the_same_checks_do_catch_a_member(hub):
    vault = Vault(hub)
    rows, callers = vault.rows(), outsiders(hub)
    hub.owner.do("members/add", user="mallory", project="vault")
    found = "\n".join(findings(hub, vault, {"she": callers["she, naming the project"]}, "/api/v1/(files|board)"))
    assert "files/read" in found and "shows ['hush'" in found and "tells it from a missing one" in found
    assert rows - vault.rows()


def test_no_token_and_a_revoked_one_get_nothing(start_hub):
    hub = start_hub(failed_sign_ins=0)
    vault = Vault(hub)
    callers = {
        "nobody": Caller(),
        "a revoked agent": Caller(vault.revoked_agent.headers),
        "a revoked person": Caller(vault.revoked_person.headers | vault.revoked_browser.headers, vault.revoked_csrf),
    }
    # A good token is no cookie, and a good cookie no token.
    browser = Browser(hub.url)
    browser.sign_in(vault.vera)
    crossed = {"token": Caller(browser.headers), "cookie": Caller(vault.vera.headers)}
    rows = vault.rows()
    for knock in {(each.url, each.headers.get("Mcp-Name"), each.method): each for each in knocks(hub)}.values():
        for who, caller in (*callers.items(), ("the other kind", crossed.get(knock.needs, Caller()))):
            status, text = knock.by(hub, caller, vault.things | vault.links)
            assert status in {"nothing": (200, 400), "secret": (400, 401)}.get(knock.needs, (401,)), f"{who}: {knock}"
            assert not vault.shown_in(text), f"{who}: {knock}"
    assert vault.rows() == rows
