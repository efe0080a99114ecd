"""Whether the hub is up."""

import secrets

from fastapi import FastAPI
from fastapi.responses import JSONResponse

from tieline.contract.version import __version__
from tieline.service.hub import Hub


def instance(hub: Hub) -> str:
    """New at each start, so that a client can tell this hub from whatever holds its address later."""
    return secrets.token_hex(16)


def install(app: FastAPI, hub: Hub) -> None:
    @app.get("/healthz")
    async def alive() -> JSONResponse:
        return JSONResponse({"status": "ok", "name": "tieline", "version": __version__, "instance": hub.part(instance)})
