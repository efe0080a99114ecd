"""MCP over streamable HTTP, in both protocol eras, through the official SDK with no state of its own."""

import json
import re
import secrets
from collections import OrderedDict
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, cast

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Message

from tieline.contract import tools as catalogue
from tieline.contract.refusals import Refused
from tieline.contract.sessions import CallTool, ToolSet
from tieline.contract.version import __version__
from tieline.contract.wire import REPLY_BYTES
from tieline.core.identity import Grant, digest
from tieline.server import mcp_clients, tools
from tieline.server.exchange import Exchange, parse, seconds
from tieline.service.call import Call
from tieline.service.hub import Hub

PATHS: dict[str, ToolSet] = {
    "/mcp": "default",
    "/mcp/mail": "mail",
    "/mcp/board": "board",
    "/mcp/crosstalk": "crosstalk",
}

_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
Context = ServerRequestContext[Any, Any]


@dataclass(slots=True)
class Visit:
    """What the door knows of a request, for the handler that the SDK calls."""

    exchange: Exchange
    call: Call
    arguments: dict[str, Any] | None = None
    answered: bool = False


class McpDoor:
    def __init__(self, hub: Hub, tool_set: ToolSet, largest_body: int, ties: OrderedDict[str, mcp_clients.Tie]) -> None:
        self._hub, self._tool_set, self._ties = hub, tool_set, ties
        server = Server(
            "tieline",
            version=__version__,
            instructions=catalogue.instructions(tool_set),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            get_tool_input_schema=lambda name: None,
            # There are none of these, but clients ask without checking, and an empty list is kinder than an error.
            on_list_prompts=_always(types.ListPromptsResult(prompts=[])),
            on_list_resources=_always(types.ListResourcesResult(resources=[])),
            on_list_resource_templates=_always(types.ListResourceTemplatesResult(resource_templates=[])),
        )
        server.middleware = []
        self._manager = StreamableHTTPSessionManager(
            server,
            stateless=True,
            # `Guard` has checked Host and Origin for every route by now, by rules that the SDK's lists cannot express.
            security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
            max_request_body_size=largest_body,
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._manager.run()

    async def serve(self, exchange: Exchange, grant: Grant, body: bytes) -> None:
        visit = Visit(exchange, exchange.call(grant))
        body, connection = await self._look_inside(visit, body)
        unread, gone, finished = True, False, False

        async def receive() -> Message:
            nonlocal unread, gone
            if unread:
                unread = False
                return {"type": "http.request", "body": body}
            message = await exchange.receive()
            gone = gone or (message["type"] == "http.disconnect" and not finished)
            return message

        async def send(message: Message) -> None:
            nonlocal finished
            if message["type"] == "http.response.start" and connection:
                message["headers"] = [*message["headers"], (b"mcp-session-id", connection.encode())]
            elif visit.answered and not gone and b'"result"' in message.get("body", b"")[:200]:
                await exchange.send(message)
                finished = True
                self._hub.handed_over(visit.call, reached=True)
                return
            await exchange.send(message)

        try:
            await self._manager.handle_request({**exchange.scope, "tieline": visit}, receive, send)
        finally:
            if not finished:
                self._hub.handed_over(visit.call, reached=False)

    async def _look_inside(self, visit: Visit, body: bytes) -> tuple[bytes, str | None]:
        """Handle what the stateless SDK cannot. Returns the body to pass on, and an `Mcp-Session-Id` to give out."""
        if not (b'"initialize"' in body or b"cancelled" in body or _SURROGATE.search(body)):
            return body, None
        try:
            message = parse(body)
        except Refused:
            return body, None
        params = message.get("params") if isinstance(message, dict) else None
        if not isinstance(params, dict):
            return body, None
        if message.get("method") == "initialize":
            return body, f"{mcp_clients.name_in(params.get('clientInfo')) or 'mcp'}.{secrets.token_hex(8)}"
        if message.get("method") == "notifications/cancelled":
            topic = _cancel_topic(visit, params.get("requestId"))
            await self._hub.database.write(lambda tx: tx.signal(topic))
        elif isinstance(params.get("arguments"), dict):
            # The SDK cannot parse a lone surrogate, and the caller is owed a refusal that gives its position.
            visit.arguments = params.pop("arguments")
            body = json.dumps(message).encode()
        return body, None

    async def _list_tools(self, context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        definitions = catalogue.definitions(self._tool_set, _max_bytes(_visit(context).exchange))
        return types.ListToolsResult(tools=[types.Tool.model_validate(each) for each in definitions])

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Any:
        visit, meta = _visit(context), cast(dict[str, Any], (context.params or {}).get("_meta") or {})
        call, query = visit.call, visit.exchange.query
        arguments = visit.arguments or params.arguments or {}
        client = mcp_clients.recognise(call, visit.exchange, meta, self._ties)
        if params.name == mcp_clients.HOOK_TOOL:
            reply = await mcp_clients.hook(self._hub, call, arguments, self._tool_set, self._ties)
        else:
            if params.name in catalogue.WAITING_TOOLS:
                call.cancel_topic = _cancel_topic(visit, context.request_id)
                call.progress = _reporter(context) if "progressToken" in meta else None
            request = CallTool(
                params.name,
                arguments,
                self._tool_set,
                "json" if query.get("format") == "json" else "text",
                _max_bytes(visit.exchange),
                seconds(query.get("max_wait")) or mcp_clients.longest_wait(client, params.name),
            )
            reply, _ = await tools.call_tool(self._hub, call, request)
        visit.answered = True
        return types.CallToolResult.model_validate(vars(reply))


def _always(result: Any) -> Any:
    async def handler(context: Context, params: object) -> Any:
        return result

    return handler


def _visit(context: Context) -> Visit:
    assert context.request is not None
    visit: Visit = context.request.scope["tieline"]
    return visit


def _max_bytes(exchange: Exchange) -> int:
    return int(seconds(exchange.query.get("max_bytes")) or REPLY_BYTES)


def _reporter(context: Context) -> Callable[[float], Any]:
    return lambda waited: context.session.report_progress(round(waited, 1), message="Waiting")


def _cancel_topic(visit: Visit, request_id: object) -> str:
    """Request ids are the client's own, so they mean something only with its token and its connection."""
    connection = visit.exchange.headers.get("mcp-session-id") or visit.exchange.headers.get("x-tieline-session")
    return "c" + digest(f"{visit.call.grant.token_id} {connection} {request_id}")[:16]
