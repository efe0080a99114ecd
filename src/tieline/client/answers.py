"""Reading a response, and telling the hub's own from that of something in front of it."""

from __future__ import annotations

import json

from tieline.client import fronts
from tieline.contract.refusals import STATUS, Refused
from tieline.contract.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tieline.client.http import Response

    Json = dict[str, Any]


class Answer:
    """What the hub said. A refusal is an answer too, because it can carry news."""

    def __init__(self, envelope: Json) -> None:
        self.result: Any = envelope.get("result")
        self.error: Json | None = envelope.get("error")
        self.news: Json | None = envelope.get("news")
        self.offer: str | None = envelope.get("offer")
        self.text: str = envelope.get("text") or ""

    def unwrap(self) -> Any:
        """The result, or the refusal raised."""
        if self.error:
            raise Refused(self.error["code"], self.error["message"])
        return self.result


def answer_of(response: Response, url: str) -> Answer:
    """Raises `fronts.Busy` for one that says to try again, and `Refused` for one that no hub wrote."""
    envelope, status = _object(response.read()), response.status
    refused = _is_refusal(envelope)
    # The hub's own 429 is a refusal like any other, which says what to do.
    if status in fronts.TRY_AGAIN and not (refused and status == 429):
        if refused:
            raise fronts.HubBusy(status, response.headers, envelope["error"]["message"])
        raise fronts.Busy(status, response.headers)
    if refused or (status == 200 and "result" in envelope and not envelope.get("error")):
        return Answer(envelope)
    raise fronts.not_the_hubs(url, status, response.headers, __version__)


def health_of(response: Response) -> Json:
    """The body of a response to `GET /healthz`, if a Tieline hub wrote it."""
    health = _object(response.read(most=65_536))
    if health.get("name") != "tieline":
        raise ConnectionError("the program at that address is not a Tieline hub")
    return health


def _is_refusal(envelope: Json) -> bool:
    """Whether the hub wrote it. A front's errors may be JSON of much the same shape."""
    error = envelope.get("error")
    if not (isinstance(error, dict) and isinstance(error.get("code"), str) and isinstance(error.get("message"), str)):
        return False
    return error["code"] in STATUS or "offer" in envelope


def _object(data: bytes) -> Json:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
