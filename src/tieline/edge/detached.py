"""Starting a process that outlives its starter and the terminal: the local hub, or a runner in the background."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from contextlib import suppress

from tieline import disk

# Some clients end every descendant when they close. This starts the command and exits, which leaves it no one's child.
_LAUNCHER = (
    "import os, subprocess, sys; "
    "child = subprocess.Popen(sys.argv[2:], stdin=0, stdout=1, stderr=2, start_new_session=True, "
    "creationflags=int(sys.argv[1])); os._exit(0)"
)


class Spawned:
    """A `tieline` command that is starting in the background. Raises `OSError` if it cannot be run."""

    def __init__(self, arguments: list[str], folder: str, environment: dict[str, str], log_path: str) -> None:
        self.ended = threading.Event()
        self._log_path = log_path
        # Only a parent can wait for a process. So the command holds one end of a pipe, which closes when it ends.
        ours, theirs = os.pipe()
        threading.Thread(target=self._await_end, args=(ours,), daemon=True).start()
        try:
            with open(log_path, "ab") as log:
                self._log_start = log.tell()
                _launch(tieline(arguments), folder, environment, theirs, log.fileno())
        finally:
            os.close(theirs)

    def _await_end(self, pipe: int) -> None:
        with open(pipe, "rb", buffering=0) as reader:
            reader.read()
        self.ended.set()

    def said(self) -> list[str]:
        """The lines that it has added to the log."""
        with suppress(FileNotFoundError):
            return disk.read(self._log_path)[self._log_start :].decode(errors="replace").strip().splitlines()
        return []

    def last_words(self) -> str:
        lines = self.said()
        return lines[-1][:600].removeprefix("Refused: ").removeprefix("Error: ") if lines else "it said nothing."


def tieline(arguments: list[str]) -> list[str]:
    """The command line that runs this install, whatever is on PATH or in the folder."""
    return [sys.executable, "-P", "-m", "tieline", *arguments]


def _launch(command: list[str], folder: str, environment: dict[str, str], stdin: int, log: int) -> None:
    def run(flags: int, launchers_own: int = 0) -> None:
        subprocess.run(
            [sys.executable, "-I", "-S", "-c", _LAUNCHER, str(flags), *command],
            stdin=stdin,
            stdout=log,
            stderr=log,
            cwd=folder,
            env=environment,
            start_new_session=True,
            creationflags=flags | launchers_own,
        )

    if sys.platform == "win32":
        detached = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            run(detached, subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:
            # The client's job lets nothing leave. A hub ends with it, and another window's bridge starts the next.
            run(detached)
    else:
        run(0)
