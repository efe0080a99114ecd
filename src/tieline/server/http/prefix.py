"""Serving under the path of the public URL, whether or not a proxy has taken that path off."""

import re

from starlette.types import Scope

LATER_PAGES = ("/digest", "/runs")
"""A hub could be given these as its path before they were pages, so the setting still takes them."""


class Prefix:
    """No other route begins with the path, which the setting sees to. So a request that does still carries it."""

    def __init__(self, path: str) -> None:
        # RFC 8414 and RFC 9728 put a well-known name between the host and the path.
        self._pattern = re.compile(rf"(/\.well-known/[a-z-]+)?{re.escape(path)}(/.*)?", re.DOTALL) if path else None

    def strip(self, scope: Scope) -> None:
        if self._pattern and scope["path"] not in LATER_PAGES and (found := self._pattern.fullmatch(scope["path"])):
            scope["path"] = "".join(found.groups("")) or "/"
