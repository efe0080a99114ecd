"""Calls to a hub as plain dicts: kept connections, idempotency keys, retries and confirmations."""

from __future__ import annotations

import _thread
import json
import os
import time

from tieline.client import fronts, sandbox
from tieline.client.address import Address
from tieline.client.answers import Answer, answer_of, health_of
from tieline.client.cancel import Cancel, Cancelled
from tieline.client.stderr import warn
from tieline.contract import wire
from tieline.contract.refusals import Refused
from tieline.contract.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import IO, Any, TypeVar

    from tieline.client.http import Connection, Response

    Json = dict[str, Any]
    Headers = Mapping[str, str]
    T = TypeVar("T")

_FIRST_CONTACT_SECONDS = 1.0
_RESTART_GRACE_SECONDS = 3.0
_CONNECT_SECONDS = 10.0
_HEALTH_SECONDS = 5.0
_MOST_IDLE = 8
_USER_AGENT = f"tieline/{__version__}"
_LONGEST_HOLD_SECONDS = 300.0


class Unreachable(Refused):
    """The hub did not answer. `sent` says whether the call may have been carried out all the same."""

    def __init__(self, message: str, sent: bool = False) -> None:
        super().__init__("unavailable", message)
        self.sent = sent


class Transport:
    """One token at one hub. Threads may share it.

    `patience` is how long a hub that has answered before may stay away until calls fail, and `timeout` how long it may
    take to answer. `dial` opens connections in place of `url`; it is told whether it may start a hub, and the timeout.
    `front_headers` go with every request, for what stands in front of the hub. `proxy` is for when the environment
    names none.
    """

    def __init__(
        self,
        url: str,
        token: str | None,
        *,
        headers: Headers | None = None,
        ca_file: str | None = None,
        patience: float = 30,
        timeout: float = 30,
        dial: Callable[[bool, float], Connection] | None = None,
        front_headers: Headers | None = None,
        proxy: str | None = None,
    ) -> None:
        self.address = Address(url)
        self.token = token.strip() if token else None
        self.headers = dict(headers or {})
        self.ca_file = ca_file or os.environ.get("TIELINE_CA_FILE") or None
        self.patience = patience
        self.timeout = timeout
        self.dial = dial
        self.front_headers = fronts.checked(front_headers or {})
        self.proxy = proxy
        self._idle: list[Connection] = []
        self._handed_over: dict[str, tuple[str | None, str | None]] = {}
        self._lock = _thread.allocate_lock()
        self._has_answered = False
        self._away_since: float | None = None
        self._held_for = ""
        self._held_until = 0.0
        """When a front that asked for a pause may be called again, by any call."""
        if self.token and not (self.token.isascii() and self.token.isprintable() and " " not in self.token):
            raise Refused("unauthorized", "The token holds spaces or other stray characters. Copy it again.")
        if self.token and not (dial or self.address.secure or self.address.loopback):
            warn(f"the token travels unencrypted to {self.url}. Use https unless you trust the whole network.")

    @property
    def url(self) -> str:
        return self.address.url

    def result(self, route: str, body: Json | None = None, **options: Any) -> Any:
        """The result of a command, or its refusal raised. News is left with the hub."""
        headers = {wire.NEWS: "off", **options.pop("headers", {})}
        return self.call(route, body, headers=headers, **options).unwrap()

    def call(
        self,
        route: str,
        body: Json | None = None,
        *,
        headers: Headers | None = None,
        text: bool = False,
        wait: float | None = None,
        key: str | None = None,
        cancel: Cancel | None = None,
        patience: float | None = None,
        timeout: float | None = None,
        start: bool = True,
    ) -> Answer:
        """Run a command. Once its answer has been shown, pass the answer's `offer` to `confirm`.

        `wait` is how long the hub may hold the call open, by default the body's `timeout_seconds`.
        """
        body = body or {}
        fields = self._fields(headers, key)
        session = fields.get(wire.SESSION), fields.get(wire.WINDOW)
        with self._lock:
            confirming = [offer for offer, owner in self._handed_over.items() if owner == session]
        fields[wire.CONFIRM] = ",".join(confirming) or "-"
        fields["Content-Type"] = "application/json"
        path = wire.API + route + ("?text=shell" if text else "")
        data = json.dumps(body, separators=(",", ":")).encode()
        wait = body.get("timeout_seconds") or 0 if wait is None else wait
        answer = self._with_retries("POST", path, fields, data, self._answer, wait, cancel, patience, timeout, start)
        if confirming and not answer.error:
            with self._lock:
                for offer in confirming:
                    self._handed_over.pop(offer, None)
        return answer

    def handed_over(self, offer: str, headers: Headers | None = None) -> None:
        """Note that an offer was shown. Every later call of its session says so, until one gets through."""
        fields = {**self.headers, **(headers or {})}
        with self._lock:
            self._handed_over[offer] = fields.get(wire.SESSION), fields.get(wire.WINDOW)

    def confirm(self, offer: str | None, headers: Headers | None = None, *, failed: bool = False) -> None:
        """Tell the hub now that an offer was shown, or that it was not. If that fails, the offer lapses by itself."""
        if not offer:
            return
        if not failed:
            self.handed_over(offer, headers)
        try:
            self.result(
                "sessions/confirm", {"failed" if failed else "offers": [offer]}, headers=headers or {}, start=False
            )
        except Refused:
            return

    def upload(self, method: str, path: str, file: IO[bytes], headers: Headers | None = None) -> Answer:
        """Stream a seekable file as the body of a request that is answered like a command. News is left out."""
        return self._with_retries(method, path, self._fields({wire.NEWS: "off", **(headers or {})}), file, self._answer)

    def download(self, path: str, file: IO[bytes], headers: Headers | None = None) -> dict[str, str]:
        """Stream the body of a GET into an empty, seekable file, and return the response's headers."""

        def save(response: Response) -> dict[str, str]:
            if response.status != 200:
                self._answer(response).unwrap()
                raise ConnectionError(f"HTTP {response.status} in place of the file")
            file.seek(0)
            for chunk in response.chunks():
                try:
                    file.write(chunk)
                except OSError as error:
                    raise Refused("disk_full", f"Cannot save the file: {error.strerror}. Free some space.") from error
            file.truncate()
            return response.headers

        return self._with_retries("GET", path, self._fields(headers), b"", save)

    def health(self) -> Json:
        """The hub's `/healthz`. No token is sent."""

        def read(response: Response) -> Json:
            if response.status != 200:
                self._answer(response).unwrap()
            return health_of(response)

        fields, patience = {"User-Agent": _USER_AGENT}, min(self.patience, _HEALTH_SECONDS)
        return self._with_retries("GET", "/healthz", fields, b"", read, patience=patience, start=False)

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _fields(self, headers: Headers | None, key: str | None = None) -> dict[str, str]:
        fields = {"User-Agent": _USER_AGENT, wire.IDEMPOTENCY: key or new_key(), **self.headers}
        fields.update(headers or {})
        if self.token:
            fields["Authorization"] = "Bearer " + self.token
        return fields

    def _answer(self, response: Response) -> Answer:
        return answer_of(response, self.url)

    def _with_retries(
        self,
        method: str,
        path: str,
        fields: dict[str, str],
        body: bytes | IO[bytes],
        read: Callable[[Response], T],
        wait: float = 0,
        cancel: Cancel | None = None,
        patience: float | None = None,
        timeout: float | None = None,
        start: bool = True,
    ) -> T:
        """Repeat one request under one key until it is answered, or the hub has been away for too long."""
        cancel = cancel or Cancel()
        patience = self.patience if patience is None else patience
        timeout = timeout or self.timeout
        wait = min(wait, 10**6)
        began = time.monotonic()
        broke_at: float | None = None
        pause, throttled = 0.02, 0
        fields.update(self.front_headers)
        while True:
            # With no patience, the caller tries again by itself.
            if self._sit_out(began + (wait + patience if patience else 0), cancel, broke_at is not None) or broke_at:
                fields[wire.WAITED] = f"{time.monotonic() - began:.3f}"
            attempt = time.monotonic()
            connection = self._take_idle()
            kept, advised, refused = connection is not None, False, False
            try:
                # A hub that went away under this call may be on its way back, with flags that a new one would lack.
                connection = connection or self._connect(
                    start and (broke_at is None or attempt - broke_at > _RESTART_GRACE_SECONDS),
                    min(timeout, _CONNECT_SECONDS),
                )
                cancel.guard(connection)
                value = read(connection.request(method, path, fields, body, wait + timeout))
                self._has_answered, self._away_since = True, None
                return value
            except fronts.Busy as busy:
                self._has_answered, cause, kept = True, str(busy), False
                refused = isinstance(busy, fronts.HubBusy)
                if busy.status == 429:
                    self._hold(busy.seconds or min(2**throttled, 8), cause)
                    throttled += 1
                    continue  # It was not passed on, and says nothing of the hub.
                if busy.seconds:
                    self._hold(busy.seconds, cause)
                    broke_at = time.monotonic() if connection else broke_at
                    continue
            except OSError as fault:
                cause, advised = fault.strerror or str(fault), isinstance(fault, fronts.BadProxy)
                kept = kept and not isinstance(fault, TimeoutError)
                self.close()
            finally:
                cancel.guard(None)
                if connection:
                    self._put_back(connection, cancel)
            if cancel.requested:
                raise Cancelled
            now = time.monotonic()
            if connection:
                broke_at = now
            if wait and connection and now - attempt > _FIRST_CONTACT_SECONDS and now < began + wait:
                self._has_answered, self._away_since = True, now
            away_since = self._away_since = self._away_since or attempt
            deadline = began + min(patience, _FIRST_CONTACT_SECONDS)
            if self._has_answered or broke_at or (self.dial and start):
                deadline = max(deadline, min(away_since, began + wait) + patience)
            # A kept connection may have closed just as it was used, so a new one always gets its turn.
            if not kept:
                if now >= deadline and refused:
                    doubt = "An earlier try may have been carried out; look before repeating it."
                    raise Unreachable(f"The hub at {self.url} refused the last try: {cause} {doubt}", sent=True)
                if now >= deadline:
                    raise self._unreachable(cause, broke_at is not None, advised)
                cancel.sleep(pause)
                pause = min(pause * 2, 0.5)

    def _hold(self, seconds: float, cause: str) -> None:
        """A longer pause is cut short, so that one page of maintenance does not cost an open window its day."""
        self._held_for = cause
        self._held_until = time.monotonic() + min(max(seconds, 0.1), _LONGEST_HOLD_SECONDS)

    def _sit_out(self, deadline: float, cancel: Cancel, sent: bool) -> bool:
        """Sleep through the pause that a front has asked for, if there is one and the call can afford it."""
        seconds = self._held_until - time.monotonic()
        if seconds <= 0:
            return False
        if self._held_until > deadline:
            raise self._unreachable(f"{self._held_for.rstrip('.')}; it may be called again in {seconds:.0f} s", sent)
        cancel.sleep(seconds)
        if cancel.requested:
            raise Cancelled
        return True

    def _take_idle(self) -> Connection | None:
        with self._lock:
            while self._idle:
                connection = self._idle.pop()
                if connection.still_open():
                    return connection
                connection.close()
        return None

    def _connect(self, start: bool, timeout: float) -> Connection:
        if not self.dial:
            from tieline.client.http import Connection

            return Connection(self.address, timeout, self.ca_file, proxy=self.proxy)
        connection = self.dial(start, timeout)
        self.address = connection.address
        return connection

    def _put_back(self, connection: Connection, cancel: Cancel) -> None:
        with self._lock:
            if connection.reusable and not cancel.requested and len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
                return
        connection.close()

    def _unreachable(self, cause: str, sent: bool, advised: bool = False) -> Unreachable:
        doubt = "The call may have been carried out; look before repeating it. " if sent else ""
        advice = "" if advised else "Try again shortly; if it lasts, `tieline doctor` names the fix."
        if not (sent or self._has_answered or self.dial) and (sandbox.is_declared() or sandbox.blocks_loopback()):
            advice = sandbox.ADVICE
        return Unreachable(f"Cannot reach the hub at {self.url}: {cause.rstrip('.')}. {doubt}{advice}".rstrip(), sent)


def new_key() -> str:
    return os.urandom(12).hex()
