"""The process that stands between a runner and one run, so that the run's processes end even if the runner is killed.

It reads a line of JSON (`argv`, `prompt`, `seconds`) and starts the command. When the command exits, its time is up or
this process's standard input closes, it ends all that is left of the run and prints a `process.Exit` as JSON.
With `live` in the order, it first prints each piece of output as it comes, as a line `["stdout", BYTES AS LATIN-1]`.
With `cancellable`, the command's input stays open until it is to end, and it has some seconds to do so by itself.
"""

import codecs
import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, Any

import psutil

from tieline.contract.text import decode_text
from tieline.edge import hub_process

GRACE_SECONDS = 3
_SCAN_SECONDS = 2
_LONGEST_STEP = 10
"""No more of a pause counts towards the time limit. On Windows the monotonic clock goes on through sleep."""
_HEAD_BYTES = 256 * 1024
_TAIL_BYTES = 2 * 1024 * 1024
_PR_SET_CHILD_SUBREAPER = 36
_printing = threading.Lock()


def _tell(value: object) -> None:
    """The runner may be gone."""
    with _printing, suppress(OSError):
        print(json.dumps(value), flush=True)


class Capture(threading.Thread):
    """Reads a pipe to its end, and keeps only the start and the end of what came."""

    def __init__(self, pipe: IO[bytes], live_as: str | None = None) -> None:
        super().__init__(daemon=True)
        self._pipe, self._live_as = pipe, live_as
        self._head, self._tail = bytearray(), bytearray()
        self._dropped = False
        self.start()

    def run(self) -> None:
        while chunk := self._pipe.read(65_536):
            if self._live_as:
                _tell([self._live_as, chunk.decode("latin-1")])
            room = _HEAD_BYTES - len(self._head)
            self._head += chunk[:room]
            self._tail += chunk[room:]
            if len(self._tail) > _TAIL_BYTES:
                del self._tail[:-_TAIL_BYTES]
                self._dropped = True

    def text(self) -> str:
        self.join(GRACE_SECONDS)
        gap = b"\n[the middle is left out]\n" if self._dropped else b""
        data = bytes(self._head) + gap + bytes(self._tail)
        try:
            return decode_text(data)
        except ValueError:
            return data.removeprefix(codecs.BOM_UTF8).decode(errors="replace")


class ProcessTree:
    """The run's processes.

    Linux hands orphans to this process, and on Windows they stay in its job. Elsewhere one that has left both its
    parent and the process group is known only if a scan saw it before.
    """

    def __init__(self) -> None:
        self._known: set[psutil.Process] = set()
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        elif sys.platform == "win32":
            from tieline.edge.runner import windows_job

            windows_job.enter()

    def scan(self) -> list[psutil.Process]:
        self._known = set(filter(_is_alive, self._known | set(psutil.Process().children(recursive=True))))
        return list(self._known)

    def end(self, leader: int) -> None:
        """Ask each to stop, then kill those that have not, and any that they start meanwhile.

        A local hub that one of them has started is left running, since it serves every window.
        """
        hub = hub_process.identify(None, answers=False)
        for force in (False, True):
            deadline, told = time.monotonic() + GRACE_SECONDS, set[psutil.Process]()
            while (living := [each for each in self.scan() if each.pid != hub]) and time.monotonic() < deadline:
                for process in set(living) - told:
                    with suppress(psutil.Error):
                        process.kill() if force else process.terminate()
                told.update(living)
                time.sleep(0.02)
        if sys.platform not in ("win32", "linux"):
            with suppress(OSError):
                os.killpg(leader, signal.SIGKILL)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def supervise(
    argv: list[str], prompt: str, seconds: float, live: bool = False, cancellable: bool = False
) -> dict[str, Any]:
    over, tree = threading.Event(), ProcessTree()
    signalled: list[int] = []
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: signalled.append(number))
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(argv, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
    except (OSError, ValueError) as error:
        return {"ended": "unstarted", "stderr": getattr(error, "strerror", None) or str(error)}
    assert child.stdin and child.stdout and child.stderr
    stdout, stderr = (
        Capture(child.stdout, "stdout" if live else None),
        Capture(child.stderr, "stderr" if live else None),
    )

    def end_after(wait: Any, *arguments: object) -> None:
        wait(*arguments)
        over.set()

    cancelled = threading.Event() if cancellable else None
    threading.Thread(target=_feed, args=(child.stdin, prompt.encode(errors="replace"), cancelled), daemon=True).start()
    reaping = threading.Thread(target=end_after, args=(_reap, child), daemon=True)
    reaping.start()
    threading.Thread(target=end_after, args=(os.read, 0, 1), daemon=True).start()
    now, scan_at = time.monotonic(), 0.0
    while seconds > 0 and not over.wait(0.1) and not signalled:
        before, now = now, time.monotonic()
        seconds -= min(now - before, _LONGEST_STEP)
        if now > scan_at:
            tree.scan()
            scan_at = time.monotonic() + _SCAN_SECONDS

    code = child.returncode
    ended = "exited" if code is not None else "stopped" if over.is_set() or signalled else "timeout"
    if cancelled:
        tree.scan()
        cancelled.set()
        reaping.join(GRACE_SECONDS)
    tree.end(child.pid)
    return {"ended": ended, "code": code, "stdout": stdout.text(), "stderr": stderr.text()}


def _reap(child: subprocess.Popen[bytes]) -> None:
    """Wait for the command. Orphans that came to this process are reaped too, or they would seem to live on."""
    if sys.platform == "linux":
        while (found := os.wait())[0] != child.pid:
            pass
        child.returncode = os.waitstatus_to_exitcode(found[1])
    child.wait()


def _feed(pipe: IO[bytes], data: bytes, close_when: threading.Event | None) -> None:
    """A command need not read its prompt."""
    with suppress(OSError), pipe:
        while data:
            data = data[pipe.write(data) :]
        if close_when:
            close_when.wait()


def main() -> None:
    with suppress(OSError):
        if (order := sys.stdin.buffer.readline()).endswith(b"\n"):
            _tell(supervise(**json.loads(order)))
    # Threads are still blocked in reads, which would break an orderly exit.
    os._exit(0)


if __name__ == "__main__":
    main()
