"""Sending one entry of a human's queue through Apprise, which is imported only when a URL is set."""

import logging
import re
from typing import Any

from tieline.contract.humans import Question
from tieline.contract.text import for_terminal, one_line

BODY_CHARS = 1_000

# These write a URL, or the part of it that is a secret, into their warnings and their debug lines.
_TALKATIVE = ("apprise", "urllib3", "requests_oauthlib", "oauthlib")


def _service(url: str) -> Any:
    for name in _TALKATIVE:
        logger = logging.getLogger(name)
        logger.propagate = False
        logger.setLevel(logging.CRITICAL + 1)
    import apprise

    service = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Tieline", app_desc="Tieline", async_mode=False))
    service.add(url)
    return service


def accepts(url: str) -> bool:
    """`ImportError` without the `notify` extra. Nothing is sent."""
    # Apprise would split this into two, and a second user's entry would go unnoticed.
    return len(_service(url)) == 1 and not re.search(r"[,\s]\s*[\w.-]+=\w+://", url)


def send(url: str, entry: Question, hub_url: str) -> bool:
    """Blocks until the service has taken the entry, or has not."""
    sender = entry.from_agent + (f" in {entry.project}" if entry.project else "")
    text = entry.content if len(entry.content) <= BODY_CHARS else entry.content[:BODY_CHARS] + "…"
    how = f"Answer with: tieline answer {entry.id} TEXT" if entry.needs_answer else f"{entry.id} in: tieline questions"
    parts = [
        for_terminal(text),
        "\n".join(f"{number}. {option}" for number, option in enumerate(entry.options, 1)),
        "The console shows the call:" if entry.kind == "approval" else how,
        f"{hub_url}/for-you?entry={entry.id}",
    ]
    body, title = "\n\n".join(filter(None, parts)), one_line(f"{sender}: {entry.title}")
    kind = "warning" if entry.needs_answer else "info"
    return bool(_service(url).notify(body, title, notify_type=kind, body_format="text"))
