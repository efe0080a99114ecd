"""What templates may call."""

import re
import zlib
from typing import Any
from urllib.parse import urlsplit

from markupsafe import Markup, escape

from tieline.contract.gate import Connection
from tieline.contract.text import hidden_runs, one_line, plural
from tieline.core import ids
from tieline.server.console import markdown, seen

_TONES = ("teal", "info", "plum", "warn", "good")


def ticks(text: str) -> Markup:
    """One of the hub's sentences, with its `commands` set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def ago(age: str) -> str:
    return "just now" if age.endswith("s") else f"{age} ago"


def preview(text: str) -> str:
    """The start of a Markdown text, without its loudest marks."""
    return one_line(markdown.without_marks(text[:2_000]))


def tone(name: str) -> str:
    """An agent's colour, the same on every page."""
    return _TONES[zlib.crc32(_bare(name).encode()) % len(_TONES)]


def initials(name: str) -> str:
    words = ids.words_in(_bare(name)) or ["?"]
    return (words[0][0] + words[-1][0] if len(words) > 1 else words[0][:2]).capitalize()


def setup_command(hub_url: str) -> str:
    """What connects a repository's coding clients to this hub."""
    is_local = urlsplit(hub_url).hostname in ("127.0.0.1", "localhost", "::1")
    return "tieline setup" if is_local else f"tieline setup --url {hub_url}"


def subject(fixed: dict[str, Any], route: str, form_id: str) -> str:
    """What a form is about, under which its draft is kept. An item is the same at each of its versions."""
    return " ".join([route, form_id, *(re.sub(r"@\d+$", "", str(value or "")) for value in fixed.values())])


def gate_terms(connection: Connection) -> dict[str, Any]:
    """What a person approves at their Gate, as a form's `seen`."""
    names = ("state", "agent", "per_day", "max_chars", "files", "wake", "review")
    return {name: getattr(connection, name) for name in names} | {"held": [each.id for each in connection.held]}


def guardrails(connection: Connection) -> str:
    """The terms that approving would put in force, in words."""
    terms = [
        f"Messages go to {connection.agent or 'you'}",
        connection.per_day and f"at most {connection.per_day:,} a day",
        connection.max_chars and f"up to {plural(connection.max_chars, 'character')} each",
        "with files" if connection.files else "without files",
        "may wake or start an agent" if connection.wake else "wake nobody",
        connection.review and "each after your review",
    ]
    return " · ".join(each for each in terms if each)


def _bare(name: str) -> str:
    """`claude` for `sara's claude@api`."""
    return name.lstrip("@").partition("@")[0].rpartition(" ")[2]


FILTERS: dict[str, Any] = {
    "ago": ago,
    "gate_terms": gate_terms,
    "guardrails": guardrails,
    "hidden_runs": hidden_runs,
    "initials": initials,
    "markdown": markdown.render,
    "one_line": one_line,
    "plural": plural,
    "preview": preview,
    "seen": seen.field,
    "setup_command": setup_command,
    "subject": subject,
    "ticks": ticks,
    "tone": tone,
}
