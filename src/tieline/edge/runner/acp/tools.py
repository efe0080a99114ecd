"""Tieline's tools in an agent's hands: passing them in, and telling a call to one of them from any other."""

import os
from typing import Any

from acp import schema

from tieline.contract import wire
from tieline.contract.tools import SETS
from tieline.edge import connections, home
from tieline.edge.adapters.base import SERVER_GIVEN, Adapter
from tieline.edge.client_config import SERVER
from tieline.edge.runner.acp.orders import Order

_OF_THE_RUN = ("TIELINE_URL", "TIELINE_TOKEN", "TIELINE_SESSION", "TIELINE_CA_FILE", SERVER_GIVEN)


def server(order: Order) -> schema.McpServerStdio | schema.HttpMcpServer:
    """It has the name that setup uses, so it takes the place of a server in the agent's own config."""
    if order.http_path:
        url = os.environ["TIELINE_URL"]
        own = {"Authorization": f"Bearer {os.environ['TIELINE_TOKEN']}", wire.SESSION: os.environ["TIELINE_SESSION"]}
        headers = connections.kept(url).get("headers", {}) | own
        listed = [schema.HttpHeader(name=name, value=value) for name, value in headers.items()]
        return schema.HttpMcpServer(type="http", name=SERVER, url=url + order.http_path, headers=listed)
    # Agents pass on only part of their environment.
    variables = {name: os.environ[name] for name in _OF_THE_RUN if name in os.environ} | {"TIELINE_HOME": home.folder()}
    env = [schema.EnvVariable(name=name, value=value) for name, value in variables.items()]
    return schema.McpServerStdio(name=SERVER, command=order.bridge[0], args=order.bridge[1:], env=env)


def is_ours(agent: Adapter, call: dict[str, Any]) -> bool:
    return agent.mcp_tool_of(call) in {(SERVER, tool) for tools in SETS.values() for tool in tools}
