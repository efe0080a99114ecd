"""The hub that belongs to TIELINE_HOME: finding it, starting it, bringing it back, and stopping it.

Its address file outlives a crash, and any program may then take the port or the pid. So the file counts only while the
hub's lock is held and the program at that address gives the instance named in the file.
"""

from __future__ import annotations

import os
import sys
import time

from tieline import disk, install
from tieline.client import sandbox
from tieline.client.address import Address
from tieline.client.answers import health_of
from tieline.client.stderr import warn
from tieline.contract import wire
from tieline.contract.refusals import Refused
from tieline.contract.version import __version__
from tieline.edge import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tieline.client.http import Connection
    from tieline.edge.detached import Spawned

_START_LOCK = "start.lock"
_START_SECONDS = 90
_STOP_SECONDS = 30
_KILL_AFTER_SECONDS = {True: 15, False: 2}
"""By whether the hub answers. One that does takes up to 10 s to finish its calls."""

_SECOND_LOOK_SECONDS = 0.25
_REVIVE_SECONDS = (0.5, 60)


class LocalHub:
    def __init__(self, url: str, pid: int, version: str, instance: str) -> None:
        self.url = url
        self.pid = pid
        self.version = version
        self.instance = instance


def find(timeout: float = 5) -> LocalHub | None:
    """The running local hub, if one answers. One that runs out of this process's reach is a refusal."""
    try:
        hub, connection = _reach(timeout)
    except OSError:
        return None
    connection.close()
    return hub


def dial(may_start: bool, timeout: float = 10) -> Connection:
    """A connection on which the local hub has just shown who it is, and which is therefore fit for a token."""
    try:
        hub, connection = _reach(timeout)
    except OSError:
        if not may_start:
            raise
    else:
        if not (may_start and _is_ours_to_replace(hub)):
            _mention_version(hub)
            return connection
        connection.close()
    start()
    return dial(False, timeout)


def start() -> LocalHub:
    """The local hub, started if none runs. Of several processes that come at once, one starts it and the rest wait."""
    # Before the lock, which a sandbox may not let this process write.
    if (hub := find()) and not _is_ours_to_replace(hub):
        return hub
    if not hub:
        _require_network()
    with home.Lock(_START_LOCK):
        return _start()


def _require_network() -> None:
    if sandbox.is_declared() or sandbox.blocks_loopback():
        raise Refused(
            "unavailable", f"This process has no network, so a hub that it started could serve nobody. {sandbox.ADVICE}"
        )


def keep_running() -> None:
    """Never returns. Restarts a background hub whenever it dies, and tries less often while that fails.

    A hub that starts and soon dies again counts as failing too.
    """
    pause, longest = _REVIVE_SECONDS
    restarts: list[float] = []
    while True:
        time.sleep(pause)
        try:
            if _has_died():
                _require_network()
                with home.Lock(_START_LOCK):
                    if _has_died():
                        _start()
                        restarts.append(time.monotonic())
            restarts = [each for each in restarts if time.monotonic() - each < 5 * longest]
            # Not while another process is still trying, or those whose attempts fail would keep each other at it.
            if _recorded():
                pause = min(_REVIVE_SECONDS[0] * 4 ** max(len(restarts) - 2, 0), longest)
        except (Refused, OSError, ImportError) as error:
            warn(f"cannot restart the local hub. {error}")
            pause = min(pause * 4, longest)


def _has_died() -> bool:
    """Not after `tieline stop`, nor once its data is gone, nor if a person started it, with flags unknown here."""
    return os.path.exists(home.path(wire.HUB_STARTED)) and not home.is_locked(wire.HUB_LOCK)


def _start() -> LocalHub:
    from tieline.edge import hub_process

    hub = find()
    if hub and _is_ours_to_replace(hub):
        _stop()
        hub = None
    deadline = time.monotonic() + _START_SECONDS
    spawned, log = None, home.path(hub_process.LOG)
    while hub is None:
        if not home.is_locked(wire.HUB_LOCK):
            if spawned is None:
                spawned = _spawn()
            elif spawned.ended.is_set():
                raise Refused("unavailable", f"The local hub could not start: {spawned.last_words()} ({log})")
        if time.monotonic() > deadline:
            raise Refused(
                "unavailable",
                f"The local hub has not answered for {_START_SECONDS} s. Read {log}, then run `tieline stop` and try "
                "again.",
            )
        time.sleep(0.03)
        hub = find()
    return hub


def stop() -> LocalHub | None:
    """Stop the local hub and wait until it has gone. None if none was running. No idle bridge brings it back."""
    if not home.is_locked(wire.HUB_LOCK):
        disk.remove(home.path(wire.HUB_STARTED))
    # A bridge may be starting one just now.
    while home.is_locked(_START_LOCK) and not home.is_locked(wire.HUB_LOCK):
        time.sleep(0.03)
    return _stop()


def _stop() -> LocalHub | None:
    import signal

    from tieline.edge import hub_process

    deadline = time.monotonic() + _STOP_SECONDS
    while home.is_locked(wire.HUB_LOCK):
        try:
            answers, settled = find(timeout=2) is not None, False
        except Refused:
            answers, settled = False, True
        hub = _recorded()
        if pid := hub_process.identify(hub.pid if hub else None, answers):
            break
        if answers or settled or time.monotonic() > deadline:
            raise Refused(
                "conflict",
                f"A hub is using {home.folder()}, but its process cannot be identified from here, so nothing was "
                "stopped. End it where it was started.",
            )
        time.sleep(0.1)
    else:
        return None
    hub = hub or LocalHub("", pid, "", "")
    disk.remove(home.path(wire.HUB_STARTED))
    _signal(pid, signal.SIGTERM)
    if not _ends_within(hub, _KILL_AFTER_SECONDS[answers]):
        # Whatever it has accepted is on disk.
        if sys.platform != "win32" and hub_process.identify(pid, answers) == pid:
            _signal(pid, signal.SIGKILL)
        if not _ends_within(hub, _STOP_SECONDS):
            raise Refused("conflict", f"The hub has not stopped after {_STOP_SECONDS} s. Kill process {pid}.")
    return hub


def _signal(pid: int, number: int) -> None:
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        return
    except OSError as error:
        raise Refused("forbidden", f"Cannot stop process {pid}: {error.strerror}. Stop it as its owner.") from error


def _ends_within(hub: LocalHub, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while home.is_locked(wire.HUB_LOCK) and home.read_json(wire.HUB_ADDRESS).get("instance") in (hub.instance, None):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def owner_token() -> str | None:
    try:
        return disk.read(home.path(wire.OWNER_TOKEN)).decode(errors="replace").strip() or None
    except OSError:
        return None


def _recorded() -> LocalHub | None:
    record = home.read_json(wire.HUB_ADDRESS)
    url, pid, version, instance = map(record.get, ("url", "pid", "version", "instance"))
    if isinstance(url, str) and isinstance(pid, int) and pid > 0 and instance:
        return LocalHub(url, pid, str(version), instance)
    return None


def _current() -> LocalHub:
    if not home.is_locked(wire.HUB_LOCK):
        raise ConnectionError("the local hub is not running")
    hub = _recorded()
    if hub is None:
        raise ConnectionError("the local hub is still starting")
    return hub


def _connect(hub: LocalHub, timeout: float) -> Connection:
    """A hub listens for as long as its address is on record. So if this one is refused, it is on another network."""
    from tieline.client.http import Connection

    address, ca_file = Address(hub.url), os.environ.get("TIELINE_CA_FILE")
    try:
        return Connection(address, timeout, ca_file, own=True)
    except OSError as error:
        if not sandbox.turned_away(error):
            raise
        cause = error.strerror
    # A hub that is dying closes its socket a moment before its lock.
    time.sleep(_SECOND_LOOK_SECONDS)
    if _current().instance != hub.instance:
        raise ConnectionError("the local hub has just restarted")
    raise Refused(
        "unavailable",
        f"The local hub is running at {hub.url}, but a sandbox or a container lies between it and this process "
        f"({cause}). {sandbox.ADVICE}",
    )


def _reach(timeout: float) -> tuple[LocalHub, Connection]:
    hub = _current()
    connection = _connect(hub, timeout)
    try:
        health = health_of(connection.request("GET", "/healthz", {}, b"", timeout))
        if health.get("instance") != hub.instance or not connection.reusable:
            raise ConnectionError("another program answers at the local hub's last address")
    except OSError:
        connection.close()
        raise
    return hub, connection


def _is_ours_to_replace(hub: LocalHub) -> bool:
    """Only an older hub, so that two installs never take turns; and never one that a person started."""
    is_older = _release(hub.version) < _release(__version__) and not install.has_changed()
    return is_older and home.read_json(wire.HUB_STARTED).get("instance") == hub.instance


def _release(version: str) -> list[int]:
    return [int(part) if part.isdecimal() else 0 for part in version.split(".")]


def _mention_version(hub: LocalHub) -> None:
    if advice := version_advice(hub.version):
        warn(advice)


def version_advice(hub_version: str) -> str | None:
    """What to do about a hub whose version is not this command's."""
    if hub_version == __version__:
        return None
    if changed := install.refusal():
        return changed.message
    older = _release(hub_version) < _release(__version__)
    fix = "Restart the hub from this install (`tieline stop` ends a local one)" if older else "Upgrade this install"
    return f"the hub is version {hub_version} and this command is {__version__}. {fix}."


def _spawn() -> Spawned:
    from tieline.edge import hub_process

    if install.is_gone():
        install.require_unchanged()
    try:
        # The new hub's lock would otherwise make the address that a crashed one left look current.
        disk.remove(home.path(wire.HUB_ADDRESS))
        return hub_process.spawn()
    except OSError as error:
        raise Refused("unavailable", f"The local hub could not start: {error}. Try `tieline serve`.") from error
