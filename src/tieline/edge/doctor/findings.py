"""What a check reports, and what all of them come to."""

from dataclasses import dataclass
from typing import Literal

from tieline.contract.refusals import Refused
from tieline.contract.text import plural

NOT_CONNECTED = "Tieline is not in it"
OFF = "Tieline is off"
NO_CLIENT = "none that can be checked would have Tieline here"
UNTRIED = "; the editor itself was not run"


@dataclass
class Finding:
    check: str
    state: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None


def failed(check: str, refusal: Refused, otherwise: str) -> Finding:
    """A refusal gives its cause and then what to do. `otherwise` stands in where that is only to run the doctor."""
    cause, _, advice = refusal.message.partition(". ")
    return Finding(check, "fail", cause, advice if advice and "tieline doctor" not in advice else otherwise)


def verdict(findings: list[Finding]) -> str:
    if any(each.detail.startswith(OFF) for each in findings):
        return "A client that is opened here gets nothing of Tieline."
    if failures := sum(each.state == "fail" for each in findings):
        return f"{plural(failures, 'thing')} to fix."
    if any(each.detail == NO_CLIENT for each in findings):
        return "The hub works, but no client was checked."
    missing = [each.check.removesuffix(" config") for each in findings if each.detail == NOT_CONNECTED]
    works = "The connected clients work." if missing else "Everything works."
    if editors := [each.check.removesuffix(" round trip") for each in findings if each.detail.endswith(UNTRIED)]:
        works = f"Tieline's side works. To check {', '.join(editors)}, ask the agent there who else is on Tieline."
    return f"{works} Not connected here: {', '.join(missing)}." if missing else works
