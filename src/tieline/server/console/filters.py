"""What templates may call."""

import re
from typing import Any

from markupsafe import Markup, escape


def ticks(text: str) -> Markup:
    """One of the hub's sentences, with its `commands` set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


FILTERS: dict[str, Any] = {"ticks": ticks}
GLOBALS: dict[str, Any] = {}
