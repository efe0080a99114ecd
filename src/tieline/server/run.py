"""Running the hub as a process."""

import asyncio
import errno
import gc
import getpass
import json
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from tieline import disk
from tieline.contract import wire
from tieline.contract.limits import DAY
from tieline.contract.refusals import Refused
from tieline.contract.version import __version__
from tieline.core import identity, ids
from tieline.core.accounts import tokens
from tieline.edge import home
from tieline.server import configuration, logs
from tieline.server.app import App
from tieline.server.http.connection import GuardedConnection
from tieline.service.hub import Hub
from tieline.service.settings import BadSetting, Settings, misspelt
from tieline.service.settings.logs import Logs
from tieline.service.settings.network import Network
from tieline.service.settings.storage import Storage
from tieline.service.startup import open_hub

log = logging.getLogger(__name__)

DRAIN_SECONDS = 10
_TICKS_PER_CHECK = 5  # uvicorn ticks ten times a second
_ANNOUNCED = (wire.HUB_ADDRESS, wire.OWNER_TOKEN)


class HubServer(uvicorn.Server):
    """Serves a hub on an open socket, and says where in TIELINE_HOME while it does."""

    def __init__(
        self,
        hub: Hub,
        listening: socket.socket,
        ready: Callable[[str], None] = lambda url: None,
        *,
        background: bool = False,
        lock: os.stat_result | None = None,
    ) -> None:
        """`lock` is the lock file that this process holds. A `background` hub is restarted by bridges if it dies."""
        network = hub.settings[Network]
        config = uvicorn.Config(
            App(hub),
            interface="asgi3",
            lifespan="on",
            http=GuardedConnection,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            backlog=4096,
            timeout_keep_alive=300,
            timeout_graceful_shutdown=DRAIN_SECONDS,
            proxy_headers=bool(network.trusted_proxies),
            forwarded_allow_ips=network.trusted_proxies,
            ssl_certfile=network.tls_cert,
            ssl_keyfile=network.tls_key,
        )
        try:
            config.load()
        except OSError as error:
            raise BadSetting(f"Cannot serve https: {_tls_fault(network, error)}") from None
        super().__init__(config)
        self.hub, self.listening, self._ready = hub, listening, ready
        self._background, self._lock = background, lock
        self._was_missing = False
        self._owner_token: str | None = None
        self.lost: str | None = None
        """Why it stopped by itself."""
        address, port = listening.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        self.url = f"{'https' if network.tls_cert else 'http'}://{f'[{address}]' if ':' in address else address}:{port}"
        hub.url = network.public_url or self.url

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([self.listening])
        if not self.started:
            return
        try:
            await self._announce()
        except BaseException:
            await self.shutdown()
            raise
        log.info("running", extra={"url": self.url, "version": __version__, "database": self.hub.database.name})
        self._ready(self.url)

    async def _announce(self) -> None:
        """Make sure of the administrator's token, and record the hub's address."""
        folder = self.hub.settings.home
        await self._ensure_owner_token()
        if self.should_exit:
            return
        if self._background:
            home.replace(str(folder / wire.HUB_STARTED), json.dumps({"instance": self.hub.instance}).encode(), 0o600)
        address = {
            "url": self.url,
            "pid": os.getpid(),
            "version": __version__,
            "instance": self.hub.instance,
        }
        home.replace(str(folder / wire.HUB_ADDRESS), json.dumps(address).encode(), 0o600)

    async def _ensure_owner_token(self) -> None:
        token_file = self.hub.settings.home / wire.OWNER_TOKEN
        stored = token_file.read_text(errors="replace").strip() if token_file.exists() else None
        name = self.hub.settings[Storage].owner or _system_user()
        known = stored or self._owner_token  # A file that cannot be written must not cost a new token at each attempt.
        token = self._owner_token = await self.hub.database.write(lambda tx: tokens.ensure_owner(tx, name, known))
        if token != stored:
            home.replace(str(token_file), f"{token}\n".encode(), 0o600)

    async def main_loop(self) -> None:
        replacing = asyncio.create_task(self._replace_revoked_token())
        try:
            await super().main_loop()
        finally:
            replacing.cancel()

    async def _replace_revoked_token(self) -> None:
        """Whoever can read the hub's folder stays its administrator, even after revoking the token that is there."""
        with self.hub.signals.listen([identity.ACCESS]) as subscription:
            while True:
                if identity.ACCESS in await subscription.wait(DAY):
                    with suppress(Refused, OSError):
                        await self._ensure_owner_token()

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_CHECK == 0 and not self.should_exit:
            await self._check_files()
        return await super().on_tick(counter)

    async def _check_files(self) -> None:
        """Stop if the data or the lock is gone, since another hub may then start. Write again what can be."""
        folder = self.hub.settings.home
        self.lost = self.hub.database.lost()
        if not self.lost and self._lock and not disk.is_at(folder / wire.HUB_LOCK, self._lock):
            self.lost = f"{folder / wire.HUB_LOCK} was deleted, moved or replaced"
        if self.lost:
            log.error("stopping, because %s", self.lost)
            # Someone is moving data about, and may not be done. The next call starts a hub, but no idle bridge does.
            self._remove_own(wire.HUB_STARTED)
            self.should_exit = True
            return
        # Only at the second look: while the whole folder is being deleted, a new file would make that fail.
        missing = self._lock is not None and not all(os.path.exists(folder / name) for name in _ANNOUNCED)
        if missing and self._was_missing:
            with suppress(Refused, OSError):
                await self._announce()
        self._was_missing = missing

    def _remove_own(self, name: str) -> None:
        """The folder may be another hub's by now."""
        path = self.hub.settings.home / name
        with suppress(OSError):
            if self.hub.instance.encode() in disk.read(path):
                disk.remove(path)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._remove_own(wire.HUB_ADDRESS)
        log.info("stopping")
        self.hub.drain()
        await super().shutdown([self.listening])


def _tls_fault(network: Network, error: OSError) -> str:
    """OpenSSL's own words name neither the file nor the fix."""
    for setting, path in (("tls_cert", network.tls_cert), ("tls_key", network.tls_key)):
        if path and not (os.path.isfile(path) and os.access(path, os.R_OK)):
            return f"{path} is not a file that this user can read. Check {setting}."
    key = network.tls_key or network.tls_cert
    if getattr(error, "reason", None) == "KEY_VALUES_MISMATCH":
        return f"{key} holds the key of another certificate. Check tls_cert and tls_key."
    return (
        f"{error}. tls_cert ({network.tls_cert}) must hold a PEM certificate, "
        f"and tls_key ({network.tls_key or 'not set'}) its PEM key, with no password."
    )


def listen(network: Network, *, any_port: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in network.host else socket.AF_INET
    try:
        return socket.create_server((network.host, network.port), family=family, backlog=4096)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise BadSetting(
                f"Cannot listen on {network.host}:{network.port}: {error}. Check --host and --port."
            ) from None
        if not any_port:
            raise BadSetting(
                f"Another program is using port {network.port}. Stop it, or choose another with --port or TIELINE_PORT."
            ) from None
    return socket.create_server((network.host, 0), family=family, backlog=4096)


def serve(settings: Settings, *, any_port: bool, background: bool, ready: Callable[[str], None]) -> None:
    """Run until SIGINT or SIGTERM, or until its files are gone. The caller holds TIELINE_HOME's lock."""
    logs.configure(settings[Logs])
    for typed, right in misspelt(os.environ).items():
        log.warning("%s is no setting and has no effect. Did you mean %s?", typed, right)
    _allow_many_connections()
    lock = os.stat(settings.home / wire.HUB_LOCK)
    database = configuration.database_of(settings)
    database.prepare()
    listening = listen(settings[Network], any_port=any_port and "port" not in settings.given)
    hub = open_hub(database, settings)
    logs.log_calls(hub)
    server = None
    with listening, suppress(KeyboardInterrupt, asyncio.CancelledError):
        # Once it has drained, uvicorn raises the signal again. This makes that an exit with 0.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        server = HubServer(hub, listening, ready, background=background, lock=lock)
        _collect_less()
        # While a thread computes, the loop waits this long to get the interpreter back after each statement or write.
        sys.setswitchinterval(0.0005)
        server.run()
    if database.lost() or (server and server.lost):
        # An orderly exit would close SQLite's connections, which writes the old log into the file that is there now.
        logging.shutdown()
        os._exit(1)


def _collect_less() -> None:
    """A full collection takes most of a second with 5,000 open waits, whose timers alone would keep causing one."""
    gc.freeze()
    gc.set_threshold(5_000)


def _system_user() -> str:
    try:
        return ids.new_name("a user", getpass.getuser())
    except (Refused, KeyError, OSError, ImportError):
        return "owner"


def _allow_many_connections() -> None:
    """Each wait holds a socket, and macOS starts a process with room for 256."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in (10_240, 65_536):
            if soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
