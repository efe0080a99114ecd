"""What a hook shows of its window, and the file through which a command hook tells the window's bridge.

The bridge makes the file and removes it. A hook only writes over one that exists, so it leaves nothing behind.
It holds the state and the conversation's id, each at a fixed size, and then the ids of subagents' calls.
"""

from __future__ import annotations

import os
import time

from tieline.edge import home
from tieline.edge.adapters.base import window_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tieline.edge.adapters.base import Identity, Json

_FOLDER = "windows"
_BYTES = 64
_SESSION_BYTES = 200
_CALLS_BYTES = 16_384
_KEPT_SECONDS = 30 * 86_400
_STATES = {"prompt": "working", "before_edit": "working", "tool": "working", "stop": "idle", "idle": "idle"}


class Observed:
    """The window's state at a time on the monotonic clock, which all of a machine's processes share."""

    __slots__ = ("at", "reported", "state")

    def __init__(self, state: str, at: float, reported: bool) -> None:
        self.state = state
        self.at = at
        self.reported = reported


def of_hook(who: Identity, event: str, began: float, result: Json) -> Observed | None:
    """`result` is the hub's, or empty if it gave none. A stop that the hub blocked ends no turn."""
    if who.subagent or event not in _STATES:
        return None
    return Observed("working" if result.get("block") else _STATES[event], began, bool(result))


def path_of(who: Identity) -> str:
    return home.path(os.path.join(_FOLDER, window_key(who.window or who.session)))


def write(who: Identity, observed: Observed) -> None:
    """In one write of a fixed size, so that the file need not be replaced while the bridge has it open."""
    try:
        with open(path_of(who), "r+b", buffering=0) as file:
            file.write(f"{observed.state} {observed.at!r} {observed.reported:d}".ljust(_BYTES).encode())
    except OSError:
        return  # This window has no bridge.


def write_note(who: Identity, session: str, subagent_calls: list[str]) -> None:
    """The calls are appended, since the hooks of several subagents may run at once."""
    try:
        with open(path_of(who), "r+b", buffering=0) as file:
            file.seek(_BYTES)
            file.write(ascii(session)[1:-1].ljust(_SESSION_BYTES)[:_SESSION_BYTES].encode())
        for call in subagent_calls:
            with open(path_of(who), "ab", buffering=0) as file:
                file.write(ascii(call)[1:-1].encode() + b"\n")
    except OSError:
        return  # This window has no bridge.


def read_note(who: Identity) -> tuple[str, list[str]]:
    """The conversation that a hook last saw, if any, and the latest calls of subagents."""
    try:
        with open(path_of(who), "rb") as file:
            file.seek(_BYTES)
            session = file.read(_SESSION_BYTES)
            file.seek(max(file.tell(), os.fstat(file.fileno()).st_size - _CALLS_BYTES))
            return session.decode("ascii", "replace").strip(), file.read().decode("ascii", "replace").split()
    except OSError:
        return "", []


def create(path: str) -> None:
    """Empty, since an earlier window may have had the same key."""
    try:
        if not os.path.isdir(os.path.dirname(path)):
            os.mkdir(os.path.dirname(path), 0o700)
        open(path, "wb").close()
    except OSError:
        return  # TIELINE_HOME is gone for now.


def sweep() -> None:
    """Remove the files and sockets that killed bridges left. A bridge that is still open makes its own again."""
    from contextlib import suppress

    with suppress(OSError), os.scandir(home.path(_FOLDER)) as entries:
        for entry in entries:
            with suppress(OSError):  # Another window was quicker.
                is_ours = len(entry.name.removesuffix(".sock")) == len(window_key())
                if is_ours and entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.remove(entry.path)


def read(path: str) -> Observed | None:
    """What a hook last wrote. A file that has gone is made again."""
    try:
        with open(path, "rb") as file:
            state, at, reported = file.read(_BYTES).decode().split()
        observed = Observed(state, float(at), reported == "1")
    except FileNotFoundError:
        create(path)
        return None
    except (OSError, ValueError):
        return None
    return observed if state in _STATES.values() and 0 <= observed.at <= time.monotonic() else None
