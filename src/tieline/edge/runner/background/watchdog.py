"""The process above a background runner. It keeps the runner's log, and starts it again after a crash.

It holds the runner's standard input. A byte there tells the runner to stop, and the end of it that the watchdog died.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from typing import IO

from tieline import disk
from tieline.contract.refusals import Refused
from tieline.edge import detached, home
from tieline.edge.runner.background import records
from tieline.edge.runner.background.records import Background

WATCHED = "TIELINE_WATCHED"
"""The record's name, for the runner below a watchdog."""

FINAL = 78
"""The runner's exit code after a refusal that starting it again would not help."""

LOG_BYTES = 2 * 1024 * 1024
_USAGE_ERROR = 2
_DELIBERATE = (0, -signal.SIGINT, -signal.SIGTERM)
_PAUSE_SECONDS = (0.5, 60)
_STEADY_SECONDS = 300
_STOP_SECONDS = 20
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class Log:
    """A file and its predecessor, each of about `LOG_BYTES` at most. A full disk loses lines, and nothing else."""

    def __init__(self, path: str) -> None:
        self._path = path

    def write(self, data: bytes) -> None:
        with suppress(OSError), open(self._path, "ab") as file:
            # Copied, not renamed: this process's own standard error has the file open.
            if file.tell() > LOG_BYTES:
                with suppress(OSError):
                    shutil.copyfile(self._path, self._path + ".1")
                file.truncate(0)
            file.write(data)

    def say(self, text: str) -> None:
        self.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n".encode(errors="replace"))

    def copy(self, pipe: IO[bytes]) -> None:
        with pipe:
            while data := pipe.read(65_536):
                self.write(data)


class Watchdog:
    def __init__(self, record: Background) -> None:
        self._record, self._log = record, Log(record.log)
        self._signalled = False

    def serve(self) -> int:
        """The exit code, once the runner is not to be started again."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        records.make_folder()
        with ExitStack() as held:
            try:
                held.enter_context(home.Lock(self._record.file("lock"), timeout=2))
            except Refused:
                if not self._record.is_running:
                    raise
                print(f"{self._record.agent} has a runner in the background here already.", file=sys.stderr)
                return 0
            disk.remove(home.path(self._record.file("end")))
            held.callback(disk.remove, home.path(self._record.file("json")))
            return self._keep_up()

    def _on_signal(self, *_: object) -> None:
        self._signalled = True

    @property
    def _is_ending(self) -> bool:
        """Also once its files are gone, since nothing could list or end it then."""
        return self._signalled or self._record.is_asked_to_end or not self._record.is_running

    def _keep_up(self) -> int:
        pause, longest = _PAUSE_SECONDS
        self._record.save()
        while not self._is_ending:
            started, code = time.monotonic(), self._run()
            if code in _DELIBERATE or self._is_ending:
                break
            if code in (FINAL, _USAGE_ERROR):
                self._log.say("The runner will not be started again.")
                return code
            if time.monotonic() - started > _STEADY_SECONDS:
                pause = _PAUSE_SECONDS[0]
            cause = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            self._log.say(f"The runner {cause}. It starts again in {pause:g} s.")
            self._record.crashes += 1
            with suppress(Refused):
                self._record.save()
            again, pause = time.monotonic() + pause, min(pause * 2, longest)
            while time.monotonic() < again and not self._is_ending:
                time.sleep(0.1)
        return 0

    def _run(self) -> int:
        try:
            runner = subprocess.Popen(
                detached.tieline(["runner", *self._record.arguments]),
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={**os.environ, WATCHED: self._record.name},
                start_new_session=True,
                creationflags=_NO_WINDOW,
            )
        except OSError as error:
            self._log.say(f"The runner could not be started: {error}")
            return 1
        assert runner.stdin and runner.stdout
        copying = threading.Thread(target=self._log.copy, args=(runner.stdout,), daemon=True)
        copying.start()
        while runner.poll() is None and not self._is_ending:
            time.sleep(0.2)
        with suppress(OSError):
            runner.stdin.write(b".")
        try:
            runner.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            runner.kill()
        # The supervisors of its runs share the pipe, so its end also means that their processes are gone.
        copying.join(_STOP_SECONDS / 2)
        runner.stdin.close()
        return runner.wait()
