"""The ASGI app. Commands and MCP are served straight from here, since they are the hot path; FastAPI has the rest."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import cast

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from tieline import install
from tieline.contract import wire
from tieline.contract.limits import IMPORT_BYTES
from tieline.contract.refusals import Refused
from tieline.contract.sessions import ToolSet
from tieline.contract.tracker import Import
from tieline.server import api, routes
from tieline.server.console import pages
from tieline.server.http import auth, envelope
from tieline.server.http.cors import CrossOrigin
from tieline.server.http.exchange import SMALL_BODY, Exchange, Gone, exchange_of
from tieline.server.http.guard import Guard
from tieline.server.http.prefix import Prefix
from tieline.server.mcp import clients, endpoint
from tieline.service.hub import Hub
from tieline.service.settings.network import Network

LARGE_BODIES_AT_ONCE = 2
_UNGUARDED = ("/healthz", "/readyz")  # A load balancer's probe may use any name.
_CARRY_FILES = (*wire.MCP_PATHS, f"{wire.API}tools/call", f"{wire.API}files/")
_IMPORT = wire.API + Import.route


class App:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        limits = hub.settings.limits
        # JSON may spend 12 bytes on a character, and base64 with line breaks a little over 4 on every 3 bytes.
        self._text_body = max(SMALL_BODY, 24 * limits.mail_chars)
        self._file_body = self._text_body + limits.file_bytes * 7 // 5
        self._large_bodies = asyncio.Semaphore(LARGE_BODIES_AT_ONCE)
        self._guard = Guard(hub.settings[Network])
        self._public_url = hub.settings[Network].public_url
        self._prefix = Prefix(hub.settings[Network].prefix)
        self._cross_origin = CrossOrigin(self._route, hub.settings[Network], self._guard.answers_to)
        self._commands = api.commands()
        announced: OrderedDict[str, clients.AnnouncedCall] = OrderedDict()
        self._mcp = {
            path: endpoint.McpEndpoint(hub, cast(ToolSet, each), self._file_body, announced)
            for path, each in wire.MCP_PATHS.items()
        }
        self.pages = FastAPI(lifespan=self._lifespan, openapi_url=None, redirect_slashes=False)
        for kind in (Refused, RequestValidationError, HTTPException):
            self.pages.add_exception_handler(kind, self._refused)
        self.pages.add_exception_handler(Exception, self._failed)
        routes.install(self.pages, hub)

    @asynccontextmanager
    async def _lifespan(self, app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.hub.running())
            for each in self._mcp.values():
                await stack.enter_async_context(each.running())
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.pages(scope, receive, send)
        self._prefix.strip(scope)
        return await self._cross_origin.app_for(scope)(scope, receive, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = scope["tieline.exchange"] = Exchange(scope, receive, send, self._public_url)
        path = scope["path"].removesuffix("/")
        try:
            if path not in _UNGUARDED:
                self._guard.check(exchange)
            if path in self._mcp or path in self._commands:
                await self._serve(exchange, path)
            else:
                await self.pages(scope, receive, send)
        except Refused as refusal:
            # The body may be unread, so a large or slow one ends the connection.
            closing = {"Connection": "close"} if refusal.code in ("too_large", "too_slow") else {}
            headers = closing | auth.refusal_headers(self.hub, exchange, refusal)
            await exchange.respond(envelope.refused(refusal, headers))
        except Gone:
            pass

    async def _serve(self, exchange: Exchange, path: str) -> None:
        grant = await auth.authenticate(self.hub, exchange)
        if exchange.scope["method"] != "POST":
            refusal = Refused("not_found", "This route takes only POST. Send the call as a JSON body.")
            return await exchange.respond(envelope.refused(refusal, {"Allow": "POST"}, status=405))
        limit = self._file_body if path.startswith(_CARRY_FILES) else self._text_body
        if path == _IMPORT:
            limit = 3 * IMPORT_BYTES + SMALL_BODY  # Escaped as ASCII, text takes up to three times its bytes.
        async with AsyncExitStack() as held:
            body = await exchange.body(limit, lambda: held.enter_async_context(self._large_bodies))
            if path in self._mcp:
                return await self._mcp[path].serve(exchange, grant, body)
            return await api.serve(self.hub, exchange, grant, body, self._commands[path])

    async def _failed(self, request: Request, error: Exception) -> Response:
        """Starlette raises the error again once this is sent, so it is logged."""
        if changed := install.refusal():
            return envelope.refused(changed, {})
        return PlainTextResponse("Internal Server Error", 500)

    async def _refused(self, request: Request, error: Exception) -> Response:
        exchange, status, headers = exchange_of(request), None, {}
        if isinstance(error, RequestValidationError):
            problem = error.errors()[0]
            error = Refused(
                "bad_argument", f"`{problem['loc'][-1]}`: {problem['msg']}. Call again with that corrected."
            )
        elif isinstance(error, HTTPException):
            status, headers = error.status_code, dict(error.headers or {})
            error = Refused(
                "not_found", f"{error.detail}. Check the hub's URL. The routes are listed at {wire.API}openapi.json."
            )
            if request.url.path.startswith((wire.API, "/mcp")):
                try:
                    await auth.authenticate(self.hub, exchange)
                except Refused as refusal:
                    error, status = refusal, None
            elif status == 404 and "text/html" in request.headers.get("accept", ""):
                return pages.notice(request, "There is no such page", "Check the address.", status)
        assert isinstance(error, Refused)
        return envelope.refused(error, headers | auth.refusal_headers(self.hub, exchange, error), status=status)
