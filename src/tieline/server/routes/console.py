"""The console's routes. They take a browser's cookie, never a bearer token."""

from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response

from tieline.contract.refusals import Refused
from tieline.server.console import (
    actions,
    assets,
    board,
    for_you,
    live,
    now,
    pages,
    refusals,
    runs,
    screens,
    settings,
    sign_in,
)
from tieline.server.console.shell import page
from tieline.server.http import auth
from tieline.server.http.exchange import exchange_of
from tieline.service.hub import Hub

Handler = Callable[[Hub, Request], Awaitable[Response]]


def install(app: FastAPI, hub: Hub) -> None:
    def add(method: str, path: str, handler: Handler) -> None:
        async def serve(request: Request) -> Response:
            try:
                return await handler(hub, request)
            except Refused as refusal:
                response = pages.notice(request, "That did not work", refusals.for_person(refusal), refusal.status)
                if refusal.code == "rate_limited":
                    response.headers.update(auth.refusal_headers(hub, exchange_of(request), refusal))
                return response

        app.add_api_route(path, serve, methods=[method], include_in_schema=False, name=handler.__name__)

    add("GET", "/", page(now.now))
    add("GET", "/digest", page(now.whole_digest))
    add("GET", "/for-you", page(for_you.for_you))
    add("GET", "/conversations", page(screens.conversations))
    add("GET", "/runs", page(runs.runs))
    add("GET", "/board", page(board.board))
    add("GET", "/console/items", page(board.choices))
    add("GET", "/settings", page(settings.settings))
    add("GET", "/console/events", live.events)
    add("GET", "/console/file", screens.file)
    add("POST", "/console/do/{route:path}", actions.act)
    add("GET", "/sign-in", sign_in.by_link)
    add("POST", "/sign-in", sign_in.by_form)
    add("POST", "/sign-out", sign_in.leave)
    add("GET", "/console/signed-in", sign_in.check)

    @app.get(assets.PATH + "/{version}/{name}", include_in_schema=False)
    async def asset(version: str, name: str) -> Response:
        return assets.response(version, name)
