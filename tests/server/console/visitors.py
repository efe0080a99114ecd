"""A browser's part, over plain HTTP."""

import html
import json
import re
from urllib.parse import urlencode, urlsplit

from tests.support.callers import fetch, send

PAGES = ["/", "/digest", "/for-you", "/conversations", "/board", "/runs", "/settings"]
TABS = [f"/settings?tab={name}" for name in ("agents", "connect", "tokens", "team", "gate")]


def link_for(person):
    link = urlsplit(person.do("console/link")["url"])
    return f"{link.path}?{link.query}"


class Visitor:
    def __init__(self, url, person=None):
        self.url, self.cookies = url, {}
        if person:
            assert self.get(link_for(person)).status == 303
            self.csrf = re.search(r'data-csrf="(\w+)"', self.get("/").text)[1]

    @property
    def headers(self):
        return {"Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}

    def get(self, path, headers=None):
        return self._kept(fetch(self.url, path, None, self.headers | (headers or {}), "GET"))

    def post(self, path, headers=None, /, **fields):
        form = {"Content-Type": "application/x-www-form-urlencoded", **self.headers, **(headers or {})}
        return self._kept(fetch(self.url, path, urlencode(fields).encode(), form))

    def do(self, route, headers=None, /, **fields):
        """What the page is told after one of its forms."""
        headers = {"Accept": "application/json", **(headers or {})}
        return json.loads(self.post(f"/console/do/{route}", headers, csrf=self.csrf, **fields).body)

    def reads(self, path):
        """A page's words."""
        response = self.get(path)
        assert response.status == 200, response.text
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())

    def events(self):
        """Each status that the live stream sends, until it ends."""
        connection = send(self.url, "/console/events", None, self.headers, "GET")
        try:
            yield from (json.loads(line[5:]) for line in connection.getresponse() if line.startswith(b"data:"))
        finally:
            connection.close()

    def _kept(self, response):
        for cookie in response.headers.get_all("Set-Cookie", []):
            name, _, value = cookie.partition(";")[0].partition("=")
            self.cookies[name] = value
        response.text = response.body.decode()
        return response
