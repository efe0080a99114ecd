"""The runner's side of being below a watchdog."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tieline.contract.refusals import Refused
from tieline.edge.runner.background import records, starting, watchdog
from tieline.edge.runner.background.records import Background
from tieline.edge.runner.link import TRANSIENT


class Watched:
    def __init__(self, record: Background, is_detached: bool) -> None:
        self._record, self._is_detached = record, is_detached

    def available(self, runner: str) -> None:
        self._record.runner, self._record.pid = runner, os.getpid()
        with suppress(Refused):
            self._record.save()

    def obey(self) -> None:
        if os.read(0, 1):
            signal.raise_signal(signal.SIGTERM)
            return
        # With the watchdog went the log, and the means to end this process. A new pair takes over, as after a crash.
        try:
            if self._is_detached:
                starting.spawn(self._record)
        finally:
            os._exit(1)


@contextmanager
def watchdog_above() -> Iterator[Watched | None]:
    """None for a runner in a terminal. The variables are taken away, so that no run inherits them."""
    name = os.environ.pop(watchdog.WATCHED, None)
    if name is None:
        yield None
        return
    record = records.named(name)
    if record is None:
        sys.exit("The watchdog has gone.")
    watched = Watched(record, os.environ.pop(starting.DETACHED, None) is not None)
    threading.Thread(target=watched.obey, daemon=True).start()
    try:
        yield watched
    except Refused as refusal:
        if refusal.code in TRANSIENT:
            raise
        print(f"Refused: {refusal.message}", file=sys.stderr)
        sys.exit(watchdog.FINAL)
