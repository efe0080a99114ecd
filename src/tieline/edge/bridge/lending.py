"""The socket on which a bridge lends its connection to its window's command hooks. See `edge/borrowed.py`."""

from __future__ import annotations

import json
import os
import sys
import threading
from contextlib import suppress

from tieline.contract import wire
from tieline.contract.refusals import Refused
from tieline.edge import borrowed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from socket import socket

    from tieline.client.transport import Transport
    from tieline.edge.adapters.base import Adapter, Json
    from tieline.edge.bridge.link import Link

_ROUTES = ("sessions/hook", "sessions/confirm", "approvals/close")
_HEADERS = (wire.SESSION, wire.WINDOW, wire.SUBAGENT, wire.CLIENT, wire.BRANCH, wire.NEWS)
"""Others are dropped. With `Host`, say, a caller could have a proxy take the bridge's token to another server."""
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

        with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
            # This fails where the path is too long for a socket. The hooks then connect by themselves.
            with suppress(FileNotFoundError):
                os.remove(address)  # An earlier window may have had the same key.
            listener.bind(address)
            os.chmod(address, 0o600)  # Before anyone can connect, whatever the umask and the folder's mode.
            listener.listen()
            self._listener = listener.dup()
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
            headers = {name: str(headers[name]) for name in _HEADERS if name in headers}
            try:
                answer = transport.call(
                    route, body, headers=headers, wait=0, patience=0, timeout=borrowed.HUB_SECONDS, start=False
                )
            except Refused as refusal:
                return {"refused": [refusal.code, refusal.message]}
            return vars(answer)
    return {"refused": ["forbidden", "A bridge passes on only what a hook sends. Use its tools for anything else."]}
