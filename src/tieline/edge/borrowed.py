"""A command hook borrows its bridge's connection to the hub, through a Unix socket. `bridge/lending.py` lends it.

Connecting is half of a hook's time: it must load `http.client`, look up its token, and perhaps shake hands for TLS.
The bridge has done all that. It greets the hook with its hub and whom it acts as, and then answers each line of JSON.
"""

from __future__ import annotations

import _socket
import json
import sys

from tieline.client.answers import Answer
from tieline.client.transport import Transport, Unreachable
from tieline.contract.refusals import Refused
from tieline.contract.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from tieline.edge.adapters.base import Adapter, Json

HUB_SECONDS = 2
"""How long a hook waits for the hub, whichever way it calls."""
_GREETING_SECONDS = 0.5


def socket_beside(state_file: str) -> str:
    return f"{state_file}.sock"


def acting_as(adapter: Adapter, agent: str | None) -> list[str | None]:
    """What a hook and a bridge must agree on. They differ for a moment when a window resumes another's conversation."""
    return [__version__, adapter.name, adapter.workplace.repository.root, agent]


def connect(address: str, wanted: list[str | None]) -> Transport | None:
    """None if no such bridge answers, as before it has connected. Nothing has been sent to the hub then."""
    if sys.platform == "win32":
        return None
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(_GREETING_SECONDS)
        connection.connect(address)
        greeting = _receive(connection)
        if greeting.get("acting_as") == wanted:
            return _Borrowed(greeting["url"], connection)
    except (OSError, ValueError):
        pass
    connection.close()
    return None


def line(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"


class _Borrowed(Transport):
    def __init__(self, url: str, connection: _socket.socket) -> None:
        super().__init__(url, None)
        self._connection = connection
        connection.settimeout(2 * HUB_SECONDS)  # The bridge may have to connect again first.

    def call(
        self, route: str, body: Json | None = None, *, headers: Mapping[str, str] | None = None, **_options: Any
    ) -> Answer:
        """Made once, and starts no hub."""
        try:
            self._connection.sendall(line({"route": route, "body": body, "headers": headers}))
            reply = _receive(self._connection)
        except (OSError, ValueError) as error:
            self._connection.close()  # A late reply must not pass for that to the next call.
            raise Unreachable("This window's bridge did not answer.", sent=True) from error
        if "refused" in reply:
            raise Refused(*reply["refused"])
        return Answer(reply)


def _receive(connection: _socket.socket) -> Json:
    data = b""
    while not data.endswith(b"\n") and (more := connection.recv(65_536)):
        data += more
    message: Json = json.loads(data)
    return message
