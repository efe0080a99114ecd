"""As much of HTTP/1.1 as a hub's client needs.

Importing `http.client` takes longer than a whole hook may, and `socket` a sixth of that: hence its C core, `_socket`.
"""

from __future__ import annotations

import _socket

from tieline.client.address import Address, quote
from tieline.contract.refusals import Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import IO

CHUNK = 64 * 1024
_MOST_HEADERS = 200
_MOST_BYTES = 256 * 1024 * 1024


class NotHttp(OSError):
    """The peer's bytes are not an HTTP response."""


class Connection:
    """One socket, for one exchange at a time. Any fault of the network is an `OSError`.

    `own` is for a caller that checks the peer's identity itself. The certificate then goes unchecked, provided that
    the connection does not leave this machine: a hub's certificate names its public host, not its local address.
    """

    def __init__(self, address: Address, timeout: float, ca_file: str | None = None, own: bool = False) -> None:
        self.address = address
        self.reusable = True
        try:
            # Bytes, because a str makes the resolver import the IDNA tables.
            host = address.host.encode("ascii" if address.host.isascii() else "idna")
        except UnicodeError as error:
            raise Refused("bad_argument", f"{address.host!a} is not a host name. Correct the hub's URL.") from error
        self._socket = _connected(host, address.port, timeout)
        self._socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        if not address.loopback:
            _notice_silent_loss(self._socket)
        if address.secure:
            here = self._socket.getsockname()[0] == self._socket.getpeername()[0]
            self._socket = _secured(self._socket, address, ca_file, verify=not (own and here))
        self._unread = b""
        self._host = address.authority.replace(address.host, host.decode())

    def request(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes | IO[bytes], timeout: float
    ) -> Response:
        """Send a request and read the head of its response. A file is sent whole, from its start."""
        self.reusable = False
        self._socket.settimeout(timeout)
        length = len(body) if isinstance(body, bytes) else body.seek(0, 2)
        lines = [f"{method} {self.address.prefix}{path} HTTP/1.1", f"Host: {self._host}", f"Content-Length: {length}"]
        for name, value in headers.items():
            lines.append(f"{name}: {value if value.isascii() and value.isprintable() else quote(value)}")
        head = "\r\n".join([*lines, "", ""]).encode()
        try:
            if isinstance(body, bytes):
                self._socket.sendall(head + body)
            else:
                self._socket.sendall(head)
                self._send_file(body, length)
        except ConnectionError:
            # A hub that refuses a large body answers and hangs up before the body has left.
            return Response(self, keep=False)
        return Response(self, keep=True)

    def _send_file(self, file: IO[bytes], length: int) -> None:
        file.seek(0)
        while length:
            chunk = file.read(min(length, CHUNK))
            if not chunk:
                raise Refused("conflict", "The file shrank while it was being sent. Send it again once it is written.")
            self._socket.sendall(chunk)
            length -= len(chunk)

    def receive(self, most: int) -> bytes:
        """Up to `most` bytes as soon as there are any, and none once the peer has closed."""
        data = self._unread or self._socket.recv(CHUNK)
        self._unread = data[most:]
        return data[:most]

    def receive_line(self) -> str:
        while b"\n" not in self._unread:
            if len(self._unread) > CHUNK:
                raise NotHttp("the answer is not valid HTTP")
            if not (data := self._socket.recv(CHUNK)):
                raise ConnectionError("the connection closed before the answer")
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode("latin-1").strip()

    def still_open(self) -> bool:
        """For a connection that has been idle: a hub closes those, and has nothing else to say on them."""
        try:
            self._socket.settimeout(0)
            _socket.socket.recv(self._socket, 1, _socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def interrupt(self) -> None:
        """End the exchange from another thread."""
        try:  # noqa: SIM105
            _socket.socket.shutdown(self._socket, _socket.SHUT_RDWR)
        except OSError:
            pass

    def close(self) -> None:
        self.reusable = False
        self._socket.close()


class Response:
    """A status, headers under lower-case names, and a body that can be read once."""

    def __init__(self, connection: Connection, keep: bool) -> None:
        self.connection = connection
        self._line = connection.receive_line
        self.status = 100
        while self.status < 200:
            version, _, rest = self._line().partition(" ")
            if not version.startswith("HTTP/1."):
                raise NotHttp("the program at that address does not speak HTTP")
            self.status = _number(rest[:3], 10)
            self.headers = self._fields()
        self._keep = keep and version == "HTTP/1.1" and "close" not in self.headers.get("connection", "").lower()

    def chunks(self) -> Iterator[bytes]:
        """The body, piece by piece. One that breaks off raises `ConnectionError`."""
        if "chunked" in self.headers.get("transfer-encoding", "").lower():
            while size := _number(self._line().partition(";")[0], 16):
                yield from self._exactly(size)
                self._line()
            self._fields()
        elif "content-length" in self.headers:
            yield from self._exactly(_number(self.headers["content-length"], 10))
        elif self.status not in (204, 304):
            self._keep = False
            yield from iter(lambda: self.connection.receive(CHUNK), b"")
        self.connection.reusable = self._keep

    def read(self, most: int = _MOST_BYTES) -> bytes:
        pieces = []
        for piece in self.chunks():
            pieces.append(piece)
            most -= len(piece)
            if most < 0:
                raise NotHttp("the answer is too large to be a hub's")
        return b"".join(pieces)

    def _exactly(self, size: int) -> Iterator[bytes]:
        while size:
            piece = self.connection.receive(size)
            if not piece:
                raise ConnectionError("the connection closed in the middle of the answer")
            size -= len(piece)
            yield piece

    def _fields(self) -> dict[str, str]:
        fields: dict[str, str] = {}
        for _ in range(_MOST_HEADERS):
            name, colon, value = self._line().partition(":")
            if not colon:
                return fields
            fields[name.lower()] = value.strip()
        raise NotHttp("the answer has too many headers")


def _number(text: str, base: int) -> int:
    try:
        number = int(text, base)
    except ValueError:
        number = -1
    if number < 0:
        raise NotHttp("the answer is not valid HTTP")
    return number


def _connected(host: bytes, port: int, timeout: float) -> _socket.socket:
    fault = OSError("the host has no address")
    for family, kind, protocol, _, target in _socket.getaddrinfo(host, port, 0, _socket.SOCK_STREAM):
        plain = None
        try:
            plain = _socket.socket(family, kind, protocol)
            plain.settimeout(timeout)
            plain.connect(target)
            return plain
        except OSError as error:
            fault = error
            if plain:
                plain.close()
    raise fault


def _notice_silent_loss(plain: _socket.socket) -> None:
    """A wait is silent for up to an hour, so only keep-alive probes can tell that the network has changed under it."""
    plain.setsockopt(_socket.SOL_SOCKET, _socket.SO_KEEPALIVE, 1)
    for name, value in (("TCP_KEEPIDLE", 20), ("TCP_KEEPALIVE", 20), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 4)):
        try:
            plain.setsockopt(_socket.IPPROTO_TCP, getattr(_socket, name), value)
        except (AttributeError, OSError):
            continue


def _secured(plain: _socket.socket, address: Address, ca_file: str | None, verify: bool) -> _socket.socket:
    import socket
    import ssl

    context = ssl.create_default_context() if verify else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        plain.close()
        raise Refused(
            "bad_argument", f"Cannot read certificates from {ca_file}: {error}. Point TIELINE_CA_FILE at a PEM file."
        ) from error
    timeout, whole = plain.gettimeout(), socket.socket(fileno=plain.detach())
    whole.settimeout(timeout)
    try:
        return context.wrap_socket(whole, server_hostname=address.host)
    except ssl.SSLCertVerificationError as error:
        raise Refused(
            "forbidden",
            f"The certificate of {address.url} is not trusted ({error.verify_message}), so nothing was sent. "
            "If a private authority signed it, set TIELINE_CA_FILE to that authority's PEM file.",
        ) from error
    except ssl.SSLError as error:
        if error.reason not in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            raise
        raise Refused(
            "bad_argument",
            f"{address.url} does not speak TLS, so nothing was sent. Check the port, or write http:// if the hub has "
            "no certificate.",
        ) from error
