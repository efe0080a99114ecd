"""Bearer tokens at the door."""

from tieline.contract.refusals import Refused
from tieline.core.identity import Grant, not_signed_in
from tieline.server.exchange import Exchange
from tieline.service.hub import Hub


async def authenticate(hub: Hub, exchange: Exchange) -> Grant:
    """What the request's token stands for, or a refusal."""
    scheme, _, token = exchange.headers.get("authorization", "").partition(" ")
    grant = await hub.authenticate(token.strip()) if scheme.lower() == "bearer" and token.strip() else None
    if grant is None:
        raise not_signed_in()
    return grant


def refusal_headers(hub: Hub, exchange: Exchange, refusal: Refused) -> dict[str, str]:
    return {"WWW-Authenticate": 'Bearer realm="tieline"'} if refusal.code == "unauthorized" else {}
