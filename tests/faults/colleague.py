"""A member of the team, and a measure of waiting that slows down with the hub."""

import threading
import time
from contextlib import contextmanager, suppress

from tests.faults.checker import Heard
from tests.faults.crowd import PATIENCE_SECONDS
from tieline.client.cancel import Cancel, Cancelled
from tieline.client.transport import Transport
from tieline.contract import wire
from tieline.contract.limits import HOUR


class Colleague:
    """One who takes no news, and so hears only what ends a wait."""

    def __init__(self, name, url, token, headers, ledger):
        self.name, self.ledger, self._cancel = name, ledger, Cancel()
        headers = headers | {wire.NEWS: "off"}
        self.transport = Transport(url, token, headers=headers, patience=PATIENCE_SECONDS, timeout=120)

    def do(self, route, **body):
        """An ask that crosses an earlier one's answer is refused until the wait has brought that."""
        while (answer := self.transport.call(route, body)).error and answer.error["code"] == "unseen_mail":
            self._take(answer, [])
            time.sleep(0.1)
        result = answer.unwrap()
        self._take(answer, [result["answer"]] if result.get("answer") else [])
        return result

    def listen(self):
        with suppress(Cancelled):
            while not self._cancel.requested:
                answer = self.transport.call("mail/wait", {"timeout_seconds": HOUR}, cancel=self._cancel)
                self._take(answer, answer.unwrap()["messages"])

    def stop(self):
        self.transport.patience = 0
        self._cancel.request()

    def _take(self, answer, messages):
        for each in [*messages, *(answer.news["messages"] if answer.news else [])]:
            self.ledger.heard.append(Heard(each["id"], self.name, each["content"], self.ledger.now(), each["reply_to"]))
        self.transport.confirm(answer.offer)


class Patience:
    """It is counted in beats: a second, and then a short wait by a witness, which the hub must begin and end.

    So a slow hub or machine gets more time, and a hub that serves others while it leaves one agent waiting gets none.
    """

    def __init__(self, witness):
        self._witness, self._one_wait = witness, threading.Lock()
        self._striking = None

    @contextmanager
    def during_a_fault(self):
        """Only the thread that causes the fault counts beats meanwhile."""
        self._striking = threading.current_thread()
        try:
            yield
        finally:
            self._striking = None

    def wait(self, left, beats, pause=0.02):
        """Until nothing is `left()`, or that count has not fallen for so many beats. The verdict is the checker's."""
        least, passed, beat_at = left(), 0, time.monotonic() + 1
        while least and passed < beats:
            time.sleep(pause)
            if time.monotonic() >= beat_at:
                with self._one_wait:
                    self._witness.do("mail/wait", timeout_seconds=0.01)
                passed, beat_at = passed + 1, time.monotonic() + 1
            if (count := left()) < least or self._striking not in (None, threading.current_thread()):
                least, passed = count, 0
