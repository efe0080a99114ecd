"""The part of a surface that no document describes. Each route is used as its callers use it, and its answer noted."""

import json
import re

from tests.compatibility import oauth
from tests.support.callers import Api, fetch, send
from tests.support.files import get, visit
from tests.support.forms import Browser, csrf_in

_JSON_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}
_HEADERS = ("Content-Disposition", "X-Tieline-Sha256", "Location")


class Tour:
    def __init__(self, person, agent, tool_sets):
        self.url, self.person, self.agent, self.surface = person.url, person, agent, {}
        self.browser = Browser(self.url)
        self.operations()
        self.files()
        self.joining()
        self.console()
        self.oauth(tool_sets)
        self.note("POST /sign-out", self.browser.go("/sign-out", {"csrf": self.csrf}))

    def note(self, route, response):
        """Returns the JSON of the answer, if it has any."""
        assert response.status < 400, f"{route} answers {response.status}: {response.body[:500]}"
        kind = response.getheader("Content-Type", "").partition(";")[0]
        data = json.loads(response.body) if kind == "application/json" else {}
        members = {"(status)": str(response.status)} | ({"(type)": kind} if kind else {})
        members |= {f"header {name}": "string" for name in _HEADERS if response.getheader(name)}
        self.surface[f"response from {route}"] = members | dict(_fields(data))
        return data

    def get(self, path, caller=None):
        response = fetch(self.url, path, None, caller.headers if caller else {}, "GET")
        self.note(f"GET {path}", response)
        return response

    def operations(self):
        self.get("/healthz")
        self.get("/readyz")
        self.get("/api/v1/backup", self.person)
        metrics = self.get("/metrics", self.person).body.decode()
        for name, kind in re.findall(r"^# TYPE (tieline_\w+) (\w+)", metrics, re.MULTILINE):
            labels = " ".join(re.findall(rf"^{name}(?:_bucket)?{{(.*)}}", metrics, re.MULTILINE))
            self.surface[f"metric {name}"] = {"(type)": kind} | dict.fromkeys(re.findall(r'(\w+)="', labels), "label")

    def files(self):
        upload = self.agent.do("files/upload-url", filename="notes.txt")
        self.note("PUT /files/{secret}", visit(upload["url"], "PUT", b"notes", at=self.url))
        link = self.agent.do("files/link", path=upload["path"])["url"]
        for method in ("GET", "HEAD"):
            self.note(f"{method} /files/{{secret}}/{{name}}", visit(link, method, at=self.url))
        self.note("GET /api/v1/files/content", get(self.agent, upload["path"]))
        stored = fetch(self.url, "/api/v1/files/content?filename=more.txt", b"more", self.agent.headers, "PUT")
        self.file = self.note("PUT /api/v1/files/content", stored)["result"]["path"]

    def joining(self):
        self.get("/join")
        guest = Api(self.url, self.person.do("invitations/create", user="sara")["code"])
        accepted = fetch(self.url, "/api/v1/invitations/accept", {"user": "sara"}, guest.headers)
        self.note("POST /api/v1/invitations/accept", accepted)

    def console(self):
        browser = self.browser
        self.note("GET /sign-in", browser.sign_in(self.person))
        self.note("POST /sign-in", Browser(self.url).go("/sign-in", {"code": self.person.do("console/link")["url"]}))
        for path in ("/", "/for-you", "/conversations", "/board", "/settings", "/console/signed-in"):
            self.note(f"GET {path}", browser.go(path))
        self.note("GET /console/file", browser.go(f"/console/file?path={self.file}"))
        page = browser.go("/board?add=1")
        self.csrf, style = csrf_in(page), re.search(r'href="([^"]+\.css)"', page.text)[1]
        self.note(f"GET {style.rsplit('/', 2)[0]}/{{version}}/{{name}}", browser.go(style))
        form = {"csrf": self.csrf, "in_project": "app", "title": "From a form"}
        self.note("POST /console/do/{route:path}", browser.go("/console/do/board/add", form))
        connection = send(self.url, "/console/events", None, browser.headers, "GET")
        stream = connection.getresponse()
        stream.body = b""  # It never ends.
        self.note("GET /console/events", stream)
        connection.close()

    def oauth(self, tool_sets):
        self.get("/.well-known/oauth-authorization-server")
        for path in ("", *("/mcp" if name == "default" else f"/mcp/{name}" for name in tool_sets)):
            self.get(f"/.well-known/oauth-protected-resource{path}")
        client = self.note("POST /oauth/register", fetch(self.url, "/oauth/register", oauth.REGISTRATION))
        page = self.browser.go(oauth.authorize_link(client))
        self.note("GET /oauth/authorize", page)
        allowed = oauth.allow(self.browser, page)
        self.note("POST /oauth/authorize", allowed)
        answer = oauth.sent_back(allowed)
        self.surface["response from POST /oauth/authorize"] |= dict(_fields(answer, "query "))
        tokens = self.note("POST /oauth/token", oauth.trade(self.url, client, answer["code"]))
        tokens = self.note("POST /oauth/token, to refresh", oauth.refresh(self.url, client, tokens))
        self.note("POST /oauth/revoke", oauth.post(self.url, "/oauth/revoke", client, token=tokens["access_token"]))


def _fields(data, prefix=""):
    for name, value in data.items():
        yield prefix + name, _JSON_TYPES.get(type(value), "null")
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
