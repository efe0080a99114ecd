"""The form that answers a permission prompt. It has no command behind it, so nothing but a browser can send it."""

from typing import Any

from tieline.contract.codec import coerce
from tieline.contract.refusals import Refused
from tieline.server.console.access import Visitor
from tieline.server.console.reports import Report
from tieline.service import approving
from tieline.service.hub import Hub

ROUTE = "approvals/answer"


async def answer(hub: Hub, who: Visitor, fields: dict[str, str]) -> Report:
    entry, digest = (coerce(name, str, fields.get(name, "")[:100]) for name in ("id", "digest"))
    decision: Any = fields.get("decision")
    if decision not in ("allow", "deny"):
        raise Refused("bad_argument", "Choose Allow once or Deny.")
    return Report(await approving.answer(hub, who.call(), entry, digest, decision, fields.get("passphrase", "")))
