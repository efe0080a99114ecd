"""The process that stands between a runner and one run, so that the run's processes end even if the runner is killed.

It reads a line of JSON (`argv`, `prompt`, `seconds`) and starts the command. When the command exits, its time is up or
this process's standard input closes, it ends all that is left of the run and prints a `process.Exit` as JSON.
With `live` in the order, it first prints each piece of output as it comes, as a line `["stdout", BYTES AS LATIN-1]`,
and the run's processes as `["pids", PIDS]`, so that the runner can end them if this process is killed.
With `cancellable`, the command's input stays open until it is to end, and it has some seconds to do so by itself.
"""

import codecs
import errno
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, Any

from tieline.contract.text import decode_text
from tieline.edge.runner.process_tree import GRACE_SECONDS, ProcessTree, end_with_parent

_SCAN_SECONDS = 2
_LONGEST_STEP = 10
"""No more of a pause counts towards the time limit. On Windows the monotonic clock goes on through sleep."""
_HEAD_BYTES = 256 * 1024
_TAIL_BYTES = 2 * 1024 * 1024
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


def supervise(
    argv: list[str], prompt: str, seconds: float, live: bool = False, cancellable: bool = False
) -> dict[str, Any]:
    over, tree = threading.Event(), ProcessTree.below_this_process()
    signalled: list[int] = []
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: signalled.append(number))
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            argv, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True, preexec_fn=end_with_parent()
        )
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or str(error)
        if getattr(error, "errno", None) in (errno.ENOEXEC, errno.ENOENT) and os.path.isfile(argv[0]):
            why += ". A script's first line must name an interpreter that is installed, such as #!/bin/sh"
        return {"ended": "unstarted", "stderr": why}
    assert child.stdin and child.stdout and child.stderr
    if live:
        _tell(["pids", [child.pid]])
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
    now, scan_at, told = time.monotonic(), 0.0, {child.pid}
    while seconds > 0 and not over.wait(0.1) and not signalled:
        before, now = now, time.monotonic()
        seconds -= min(now - before, _LONGEST_STEP)
        if now > scan_at:
            pids = {each.pid for each in tree.scan()}
            if live and pids - told:
                _tell(["pids", sorted(pids - told)])
            told, scan_at = pids, time.monotonic() + _SCAN_SECONDS

    code = child.returncode
    ended = "exited" if code is not None else "stopped" if over.is_set() or signalled else "timeout"
    if cancelled:
        tree.scan()
        cancelled.set()
        reaping.join(GRACE_SECONDS)
    tree.end(None if sys.platform == "linux" else child.pid)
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
