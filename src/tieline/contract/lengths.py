"""How long each argument may be. The hub checks this before it does anything else with a call.

These limits bound what a call can cost, so they are wide. A rule may have a narrower one, with advice of its own.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any

from tieline.contract.board import PLAN_ITEMS, NewItem
from tieline.contract.limits import IMPORT_BYTES, Limits
from tieline.contract.refusals import AS_A_FILE, Refused, too_long
from tieline.contract.runs import REPORT_CHARS
from tieline.contract.signing import CALL_CHARS


@dataclass(frozen=True, slots=True)
class Length:
    chars: int
    """For a list, in all of its entries."""
    advice: str = "Call again with less."
    entries: int = 1_000
    narrower: int | None = None
    """The limit that the rule has, which a refusal names in place of `chars`."""


USUAL = Length(4_096)
"""Of a name, an id, a path, a title and whatever else is not listed."""

USUAL_LIST = Length(50_000, "Call again with fewer or shorter entries.")
_REPORTED = 2_000_000
"""For what a program reports and cannot be asked to shorten. The rule keeps a part of it."""


@functools.cache
def _listed(limits: Limits) -> dict[str, Length]:
    """By an argument's name in any tool or route, or by `route name` for one route."""
    advice = f"Send it in several parts.{AS_A_FILE}"
    text = Length(max(100_000, limits.mail_chars), advice, narrower=limits.mail_chars)
    recipients = max(50, limits.recipients)
    base64 = (limits.file_bytes + 2) // 3 * 4
    lengths = {
        "content text body add_note summary full response question reason replyAsString what_to_decide": text,
        "to to_agent": Length(400 * recipients, "Name fewer recipients, or write to all.", 20 * recipients),
        "depends_on options paths projects": USUAL_LIST,
        "items": Length(500_000, "Add the plan in parts.", PLAN_ITEMS),
        "query q": Length(10_000, "Search for a few words."),
        "url path_or_url": Length(10_000),
        "after": Length(100_000, "Pass a cursor just as it came."),
        "offers failed": Length(500_000, "Confirm them in several calls.", 5_000),
        "output error": Length(max(_REPORTED, limits.mail_chars), "Send its start and its end."),
        "file_data": Length(_REPORTED + limits.file_bytes * 7 // 5, "Compress the file or split it.", narrower=base64),
    }
    by_name = {name: length for names, length in lengths.items() for name in names.split()}
    by_name["runs/report output"] = Length(REPORT_CHARS, "Send it in several pieces.")
    by_name["runs/end deferred"] = by_name["error"]
    by_name["runs/end refused"] = Length(_REPORTED, "Report fewer calls.", 5_000)
    reported_paths = Length(_REPORTED, "Report fewer paths.", 20_000)
    by_name["approvals/report arguments"] = Length(CALL_CHARS, "Send its start, with `cut`.")
    by_name["board/import content"] = Length(IMPORT_BYTES, "Split the file, and import the parts in order.")
    return by_name | {"sessions/hook paths": reported_paths, "sessions/hook changed": reported_paths}


def of(name: str, limits: Limits, route: str = "", *, is_list: bool = False) -> Length:
    listed = _listed(limits)
    return listed.get(f"{route} {name}") or listed.get(name) or (USUAL_LIST if is_list else USUAL)


def check(arguments: Mapping[str, Any], limits: Limits, route: str = "") -> None:
    """Refuse an argument that is too long, without reading it. Its name must be one that the call takes."""
    for name, value in arguments.items():
        if isinstance(value, str):
            length, chars = of(name, limits, route), len(value)
        elif isinstance(value, list):
            length = of(name, limits, route, is_list=True)
            if len(value) > length.entries:
                counts = f"{len(value):,} entries and the limit is {length.entries:,}"
                raise Refused("too_large", f"`{name}` has {counts}. {length.advice}")
            chars = sum(len(each) for each in value if isinstance(each, str))
            entries = enumerate(value if name == "items" else [], 1)
            chars += sum(_entry_chars(number, each, limits) for number, each in entries if isinstance(each, dict))
        else:
            continue
        if chars > length.chars:
            raise too_long(f"`{name}`", chars, length.narrower or length.chars, length.advice)
        if name == "file_data" and chars > _REPORTED and isinstance(value, str) and not value.isascii():
            raise Refused("bad_argument", "`file_data` is not base64: it is not ASCII. Encode the file's bytes.")


def _entry_chars(number: int, entry: dict[str, Any], limits: Limits) -> int:
    """Of one item of a plan, in which each field has the limit that it has in a call."""
    given = {each.name: entry.get(each.name) for each in fields(NewItem)}
    try:
        check(given, limits)
    except Refused as refusal:
        raise Refused(refusal.code, f"Entry #{number} of `items`: {refusal.message}") from None
    lists = [value for value in given.values() if isinstance(value, list)]
    texts = chain(given.values(), *lists)
    return sum(len(each) for each in texts if isinstance(each, str)) + 10 * sum(map(len, lists))
