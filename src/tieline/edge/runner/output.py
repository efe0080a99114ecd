"""A run's output on its way to the hub. Writing never waits for the hub."""

import threading
from contextlib import suppress

from tieline.client.cancel import Cancel, Cancelled
from tieline.contract.refusals import Refused
from tieline.contract.runs import REPORT_CHARS, ReportRun, Usage
from tieline.edge.runner.link import Link
from tieline.edge.runner.redaction import Redactor, Stream

BACKLOG_CHARS = 4 * REPORT_CHARS
_PAUSE_SECONDS = 0.5


class Output:
    """Sent twice a second. Of a longer backlog the oldest part is dropped, and the hub marks the gap."""

    def __init__(self, link: Link, run_id: int, redactor: Redactor) -> None:
        self.usage: Usage | None = None
        self._link, self._run_id = link, run_id
        self._streams = {name: Stream(redactor) for name in ("text", "stdout", "stderr")}
        self._unsent, self._offset = "", 0
        self._sent_usage: Usage | None = None
        self._lock = threading.Lock()
        self._closing = Cancel()
        self._sender = threading.Thread(target=self._keep_sending, daemon=True)
        self._sender.start()

    def write(self, text: str) -> None:
        with self._lock:
            self._append(self._streams["text"].add(text))

    def listen(self, name: str, piece: bytes) -> None:
        with self._lock:
            stream = self._streams[name]
            self._append(stream.add(stream.decoded(piece)))

    def count(self, usage: Usage) -> None:
        self.usage = usage

    def close(self) -> list[ReportRun]:
        """Stop sending, and return what is left to send."""
        self._closing.request()
        with self._lock:
            self._append("".join(each.rest() for each in self._streams.values()))
            return [self._report(start) for start in range(0, len(self._unsent), REPORT_CHARS)]

    def _append(self, text: str) -> None:
        self._unsent += text
        self._drop(len(self._unsent) - BACKLOG_CHARS)

    def _drop(self, count: int) -> None:
        if count > 0:
            self._unsent, self._offset = self._unsent[count:], self._offset + count

    def _report(self, start: int) -> ReportRun:
        piece = self._unsent[start : start + REPORT_CHARS]
        return ReportRun(self._run_id, self._offset + start, piece, usage=self.usage)

    def _keep_sending(self) -> None:
        with suppress(Cancelled):
            while not self._closing.requested:
                self._closing.sleep(_PAUSE_SECONDS)
                with self._lock:
                    report = self._report(0)
                if report.output or report.usage != self._sent_usage:
                    # A piece that the hub refuses is left out. The lease finds out whether the run may go on.
                    with suppress(Refused):
                        self._link.call(report, self._closing)
                    with self._lock:
                        self._drop(report.offset + len(report.output) - self._offset)
                    self._sent_usage = report.usage
