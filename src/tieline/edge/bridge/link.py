"""The bridge's way to its hub, which may not exist yet when the client starts talking."""

from __future__ import annotations

import threading
from _socket import gethostname
from contextlib import suppress

from tieline.client.stderr import warn
from tieline.client.transport import Transport
from tieline.contract import wire
from tieline.contract.refusals import Refused
from tieline.edge import credentials, local_hub

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tieline.edge.naming.records import Name

_NEEDED_IN_THE_BACKGROUND = (
    "tieline.client.http",
    "tieline.edge.adapters.local_socket",
    "tieline.edge.hub_process",
    "tieline.edge.paths.shell_edits",
)


class Link:
    def __init__(self, name: Name, client: str) -> None:
        self._name = name
        self._client = client
        self._lock = threading.Lock()
        self._naming = threading.Lock()
        """Unlike the other lock, it is never held while connecting."""
        self._first_attempt = threading.Event()
        self._rejected: str | None = None
        self.current: Transport | None = None
        self.first_token: str | None = None
        threading.Thread(target=self._warm_up, args=(self._first_attempt,), daemon=True).start()

    def transport(self) -> Transport:
        """Connect if need be, starting the local hub. A failure is not remembered: the next call tries afresh."""
        with self._lock:
            while (transport := self.current) is None:
                name = self._name
                transport = credentials.connect(
                    name.agent,
                    client=name.usual_for(self._client),
                    rejected=self._rejected,
                    opening=not self.first_token,
                )
                transport.headers = {wire.CLIENT: self._client, wire.MACHINE: gethostname()}
                with self._naming:
                    if name is self._name:
                        self.current, self.first_token = transport, self.first_token or transport.token
            return transport

    def become(self, name: Name) -> Transport | None:
        """Act as another agent from now on. Returns the transport of the one before."""
        with self._naming:
            before, self._name = self.current, name
            self.current = self.first_token = self._rejected = None
            self._first_attempt = attempt = threading.Event()
        threading.Thread(target=self._attempt, args=(attempt,), daemon=True).start()
        return before

    def agent_and_transport(self) -> tuple[str | None, Transport | None]:
        """As they are just now, and never one agent's name with another's token."""
        with self._naming:
            return self._name.agent, self.current

    def without_starting(self) -> Transport | None:
        """For background work, which must not undo a `tieline stop`."""
        self._first_attempt.wait()
        return self.transport() if self.current or credentials.hub_url() or local_hub.find() else None

    def within(self, seconds: float) -> Transport | None:
        """For work that must not hold the client up. Waits only for the attempt that the bridge makes as it starts."""
        self._first_attempt.wait(seconds)
        return self.current

    def renewed(self, rejected: Transport) -> Transport | None:
        """After the hub has refused a token: a transport with another, after a new setup or a restore."""
        with self._lock:
            if self.current is rejected:
                self.current, self._rejected = None, rejected.token
        rejected.close()
        fresh = self.transport()
        return fresh if fresh.token != rejected.token else None

    def _attempt(self, done: threading.Event) -> None:
        try:
            self.transport()
        except Refused as refusal:
            warn(refusal.message)
        finally:
            done.set()

    def _warm_up(self, done: threading.Event) -> None:
        self._attempt(done)
        with suppress(Refused):
            # After an upgrade no more modules can be loaded, and these have no caller to tell so.
            for name in _NEEDED_IN_THE_BACKGROUND:
                __import__(name)
            if not credentials.hub_url():
                local_hub.keep_running()
