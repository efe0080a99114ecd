"""What stands in front of a hub, such as a proxy, a CDN or an access gateway: the headers it wants, and its answers."""

from __future__ import annotations

import re
import time

from tieline.contract.refusals import Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

TRY_AGAIN = (429, 502, 503, 504, *range(520, 531))
"""Those from 520 on are Cloudflare's for a server that it cannot reach, or that is too slow."""

_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}"
_TAKEN = r"(?i)authorization|connection|content-(length|type)|host|idempotency-key|transfer-encoding|x-tieline-.*"
_LONGEST_VALUE = 8_192


class BadProxy(OSError):
    """The proxy is down, or is none. The message says what to check."""


class Busy(OSError):
    """An answer that says to try again. `seconds` is its Retry-After."""

    def __init__(self, status: int, headers: Mapping[str, str], cause: str | None = None) -> None:
        super().__init__(cause or f"HTTP {status}" + (", too many requests" if status == 429 else ""))
        self.status = status
        self.seconds = _retry_after(headers)


class HubBusy(Busy):
    """The hub's own, whose message says what is wrong and what to do."""


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """A date is measured from the answer's own, so that the two clocks need not agree."""
    text = headers.get("retry-after")
    if not text:
        return None
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text):
        return float(text)
    then, now = _moment(text), _moment(headers.get("date", ""))
    return None if then is None else max(0, then - (now or time.time()))


def _moment(date: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    try:
        parts = parsedate_tz(date)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None


def checked(headers: Mapping[str, str]) -> dict[str, str]:
    """Headers that a user gave. They are secrets, so a refusal quotes no value, nor a name that may be one."""
    for name, value in headers.items():
        if not re.fullmatch(_NAME, name):
            raise Refused("bad_argument", "A header's name may hold no space or colon. Write it like 'X-Key: value'.")
        if re.fullmatch(_TAKEN, name):
            raise Refused("bad_argument", f"Tieline sets {name} itself. Have the proxy read another header.")
        if not (0 < len(value.strip()) <= _LONGEST_VALUE and value.isascii() and value.strip().isprintable()):
            raise Refused(
                "bad_argument", f"A header's value must be one line of ASCII, of 1 to {_LONGEST_VALUE:,} characters."
            )
    return {name: value.strip() for name, value in headers.items()}


def not_the_hubs(url: str, status: int, headers: Mapping[str, str], version: str) -> Refused:
    """For an answer that something else wrote."""
    # A sign-in page's query may repeat what was sent.
    moved = f" to {headers['location'].partition('?')[0]!a}" if "location" in headers else ""
    advice = "Check the hub's URL, its version and any proxy in front of it."
    if status in (302, 303, 307, 401, 403):
        advice += f" If that wants a header, keep one with `tieline connection {url} --header NAME`."
    return Refused(
        "too_large" if status == 413 else "not_found",
        f"{url} answered HTTP {status}{moved}, and not as a Tieline {version} hub does. {advice}",
    )
