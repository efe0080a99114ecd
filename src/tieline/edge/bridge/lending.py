"""The socket on which a bridge lends its connection to its window's command hooks. See `edge/borrowed.py`."""

from __future__ import annotations

import json
import os
import sys
import threading
from contextlib import suppress

from tieline.contract.refusals import Refused
from tieline.edge import borrowed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from socket import socket

    from tieline.client.transport import Transport
    from tieline.edge.adapters.base import Adapter, Json
    from tieline.edge.bridge.link import Link

_ROUTES = ("sessions/hook", "sessions/confirm", "approvals/close")
_MOST_BYTES = 16 * 1024 * 1024
_SILENT_SECONDS = 10


class Lender:
    def __init__(self, adapter: Adapter, link: Link) -> None:
        self._adapter = adapter
        self._link = link
        self._address: str | None = None
        self._listener: socket | None = None

    def listen_beside(self, state_file: str | None) -> None:
        """With None, nowhere. A socket that has gone is made again: a bridge that this one replaced removes it."""
        address = borrowed.socket_beside(state_file) if state_file else None
        if address and address == self._address and os.path.exists(address):
            return
        self._close()
        self._address = address
        if address:
            self._open(address)

    def _open(self, address: str) -> None:
        if sys.platform == "win32":
            return
        import socket

        try:
            with suppress(FileNotFoundError):
                os.remove(address)  # An earlier window may have had the same key.
            self._listener = socket.create_server(address, family=socket.AF_UNIX)
        except OSError:
            return  # As when the path is too long for a socket. The hooks then connect by themselves.
        threading.Thread(target=self._accept, args=(self._listener,), daemon=True).start()

    def _close(self) -> None:
        listener, self._listener = self._listener, None
        if listener and self._address:
            from socket import SHUT_RDWR

            with suppress(OSError):
                os.remove(self._address)
            with suppress(OSError), listener:
                listener.shutdown(SHUT_RDWR)  # On Linux, closing alone would not end `accept`.

    def _accept(self, listener: socket) -> None:
        with suppress(OSError), listener:
            while True:
                threading.Thread(target=self._serve, args=(listener.accept()[0],), daemon=True).start()

    def _serve(self, connection: socket) -> None:
        agent, transport = self._link.agent_and_transport()
        with suppress(OSError, ValueError, RecursionError, Refused), connection, connection.makefile("rb") as lines:
            if transport is None:
                return
            connection.settimeout(_SILENT_SECONDS)
            greeting = {"url": transport.url, "acting_as": borrowed.acting_as(self._adapter, agent)}
            connection.sendall(borrowed.line(greeting))
            while request := lines.readline(_MOST_BYTES):
                connection.sendall(borrowed.line(_passed_on(transport, json.loads(request))))


def _passed_on(transport: Transport, request: object) -> Json:
    match request:
        case {"route": route, "body": dict(body), "headers": dict(headers)} if route in _ROUTES:
            headers, timeout = {name: str(value) for name, value in headers.items()}, borrowed.HUB_SECONDS
            try:
                return vars(transport.call(route, body, headers=headers, patience=0, timeout=timeout, start=False))
            except Refused as refusal:
                return {"refused": [refusal.code, refusal.message]}
    return {"refused": ["forbidden", "A bridge passes on only what a hook sends. Use its tools for anything else."]}
