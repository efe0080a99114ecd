"""The console's routes. They take a browser's cookie, never a bearer token."""

from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response

from tieline.contract.refusals import Refused
from tieline.server.console import assets, entrance, pages
from tieline.service.hub import Hub

Handler = Callable[[Hub, Request], Awaitable[Response]]


def install(app: FastAPI, hub: Hub) -> None:
    def add(method: str, path: str, handler: Handler) -> None:
        async def serve(request: Request) -> Response:
            try:
                return await handler(hub, request)
            except Refused as refusal:
                return pages.notice("That did not work", refusal.message, refusal.status)

        app.add_api_route(path, serve, methods=[method], include_in_schema=False, name=handler.__name__)

    add("GET", "/sign-in", entrance.by_link)
    add("POST", "/sign-in", entrance.by_form)
    add("POST", "/sign-out", entrance.leave)
    add("GET", "/console/signed-in", entrance.check)

    @app.get(assets.PATH + "/{version}/{name}", include_in_schema=False)
    async def asset(version: str, name: str) -> Response:
        return assets.response(version, name)
