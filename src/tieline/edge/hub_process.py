"""The local hub as a process: starting it apart from its starter, and telling which process it is."""

from __future__ import annotations

import os
import struct
import sys
from contextlib import suppress

from tieline.contract import wire
from tieline.edge import home
from tieline.edge.detached import Spawned

LOG = "hub.log"
_LOG_BYTES = 5 * 1024 * 1024
_CALLERS_OWN = ("TIELINE_URL", "TIELINE_TOKEN", "TIELINE_SESSION", "TIELINE_AGENT")


def spawn() -> Spawned:
    """Start a hub in the background. Raises `OSError` if it cannot be run."""
    log_path = home.path(LOG)
    if os.path.exists(log_path) and os.path.getsize(log_path) > _LOG_BYTES:
        # On Windows, not while someone follows the log. It then grows until the next start.
        with suppress(PermissionError):
            os.replace(log_path, log_path + ".1")
    environment = {name: value for name, value in os.environ.items() if name not in _CALLERS_OWN}
    environment["TIELINE_HOME"] = home.folder()
    return Spawned(["serve", "--any-port", "--background"], home.folder(), environment, log_path)


def register() -> None:
    """Let `identify` find this process. Unlike the hub's own lock, a record lock tells who holds it."""
    if sys.platform != "win32":
        import fcntl

        # Left open for the life of the process. Where there are no record locks, `identify` has its other ways.
        with suppress(OSError):
            fcntl.lockf(
                os.open(home.path(wire.HUB_PROCESS), os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB
            )


def identify(recorded: int | None, answers: bool) -> int | None:
    """The process of the hub that holds the lock, if there is evidence for one.

    The `recorded` pid is not enough: it may be a crashed hub's, or that of a hub in a container which shares
    TIELINE_HOME, and so mean another process here.
    """
    if sys.platform == "win32":
        return recorded if recorded and (answers or _is_older_than_the_record(recorded)) else None
    if (registered := _registered()) is not None:
        return registered if registered > 0 else None
    # Hubs of release 0.1.0 do not register.
    if recorded and os.path.isdir("/proc/self/fd"):
        return recorded if _has_lock_open(recorded) else None
    return recorded if answers else None


def _registered() -> int | None:
    """The holder's pid as this process would name it; 0 or less if it is out of sight, and None if there is none."""
    if sys.platform == "win32":
        return None
    import fcntl

    linux = sys.platform == "linux"
    layout = struct.Struct("hhqqi4x" if linux else "qqihh8x")  # struct flock
    question = layout.pack(fcntl.F_WRLCK, 0, 0, 0, 0) if linux else layout.pack(0, 0, 0, fcntl.F_WRLCK, 0)
    try:
        with open(home.path(wire.HUB_PROCESS), "rb") as file:
            answer = layout.unpack(fcntl.fcntl(file, fcntl.F_GETLK, question))
    except OSError:
        return None
    kind, pid = (answer[0], answer[4]) if linux else (answer[3], answer[2])
    return None if kind == fcntl.F_UNLCK else int(pid)


def _has_lock_open(pid: int) -> bool:
    lock = os.path.realpath(home.path(wire.HUB_LOCK))
    try:
        return any(os.path.realpath(entry) == lock for entry in list(os.scandir(f"/proc/{pid}/fd")))
    except OSError:
        return False


def _is_older_than_the_record(pid: int) -> bool:
    """A process that took over the pid began after the hub had written its address."""
    import psutil

    try:
        return psutil.Process(pid).create_time() <= os.path.getmtime(home.path(wire.HUB_ADDRESS))
    except (psutil.Error, OSError):
        return False
