"""One run's process, as the runner sees it through its supervisor."""

import json
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from tieline.edge.runner.process_tree import ProcessTree

_OUT_OF_REACH_OF_CTRL_C = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)

Listener = Callable[[str, bytes], None]
"""Hears `stdout` or `stderr`, and a piece of what came there."""


@dataclass
class Exit:
    ended: Literal["exited", "timeout", "stopped", "unstarted"]
    code: int | None = None
    stdout: str = ""
    stderr: str = ""

    def fault(self, program: str, seconds: float) -> str | None:
        """What went wrong, if anything did."""
        if self.ended == "unstarted":
            return f"{program} could not be started"
        if self.ended == "timeout":
            return f"{program} reached the runner's time limit of {seconds:g} s, and was ended"
        if self.ended == "stopped":
            return f"{program} was stopped"
        if self.code and self.code < 0:
            return f"{program} was killed by signal {-self.code} ({signal.strsignal(-self.code)})"
        return f"{program} exited with code {self.code}" if self.code else None


class Launcher:
    """Starts processes for one run, one after another. Any thread may `stop` them."""

    def __init__(self, environment: Mapping[str, str], seconds: float) -> None:
        self.seconds = seconds
        self.folder: str | None = None
        """Where they start, if not where the runner did."""
        self.stopped_for: str | None = None
        self._environment = environment
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def run(
        self,
        argv: list[str],
        prompt: str,
        variables: Mapping[str, str] | None = None,
        listen: Listener | None = None,
        cancellable: bool = False,
    ) -> Exit:
        """Return once every process of the command is gone.

        A `cancellable` one keeps its input after the prompt. The end of that tells it to stop, ahead of any signal.
        """
        order = {"argv": argv, "prompt": prompt, "seconds": self.seconds, "live": listen is not None}
        order["cancellable"] = cancellable
        with self._lock:
            if self.stopped_for:
                return Exit("stopped")
            try:
                supervisor = self._supervisor = subprocess.Popen(
                    [sys.executable, "-P", "-m", "tieline.edge.runner.supervisor"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env={**self._environment, **(variables or {})},
                    cwd=self.folder,
                    start_new_session=True,
                    creationflags=_OUT_OF_REACH_OF_CTRL_C,
                )
            except OSError as error:
                return Exit("unstarted", stderr=error.strerror or str(error))
            assert supervisor.stdin and supervisor.stdout
            with suppress(OSError):
                supervisor.stdin.write(json.dumps(order).encode() + b"\n")
                supervisor.stdin.flush()
        report, tree, leader = b"", ProcessTree(), None
        try:
            with supervisor.stdout:
                for line in supervisor.stdout:
                    if line.startswith(b"{"):
                        report = line
                    elif listen and line.endswith(b"\n"):
                        match json.loads(line):
                            case ["pids", pids]:
                                leader = leader or pids[0]
                                tree.add(pids)
                            case [stream, piece]:
                                listen(stream, piece.encode("latin-1"))
        finally:
            self._close_input()
            code = supervisor.wait()
        try:
            return Exit(**json.loads(report))
        except ValueError:
            tree.end(leader)
            return Exit("stopped", stderr=f"The process that watched over it ended with code {code}.")

    def stop(self, reason: str) -> None:
        self.stopped_for = self.stopped_for or reason
        self._close_input()

    def _close_input(self) -> None:
        with self._lock, suppress(OSError):
            if self._supervisor and self._supervisor.stdin:
                self._supervisor.stdin.close()
