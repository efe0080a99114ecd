"""Busy agents, each on the transport that the bridge uses, who write down all that they are told."""

import itertools
import random
import threading
import time
from collections import deque

from tests.faults.checker import Accepted, Held, Ledger, Shown
from tests.support.callers import later
from tieline.client.transport import Transport
from tieline.contract import wire

PATIENCE_SECONDS = 300


class Crowd:
    """All agents send, and the first `readers` are written to. They send only as many as `allow` says."""

    def __init__(self, url, tokens, readers, items, seed):
        self.ledger, self.items, self.readers = Ledger(), items, list(tokens)[:readers]
        self.members = [Member(self, name, url, token, f"{seed} {name}") for name, token in tokens.items()]
        self.stopping = False
        self._tickets, self._allowed = threading.Semaphore(0), 0

    def __enter__(self):
        self._listeners = {each: later(each.listen) for each in self.members if each.name in self.readers}
        self._work = [*self._listeners.values(), *(later(each.work) for each in self.members)]
        return self

    def __exit__(self, kind, *details):
        self.stopping = True
        if kind:
            for member in self.members:
                member.transport.patience = 0
            return
        while waiting := [member for member, listening in self._listeners.items() if not listening.done()]:
            for member in waiting:
                member.wait(0.01)  # A newer wait ends the older one.
        for work in self._work:
            work.result(PATIENCE_SECONDS)

    def allow(self, total):
        if total > self._allowed:
            self._tickets.release(total - self._allowed)
            self._allowed = total

    def take_ticket(self):
        return self._tickets.acquire(timeout=0.1)

    def reach(self, count):
        """Block until that many sends were accepted, however slowly."""
        accepted, deadline = None, 0
        while len(self.ledger.accepted) < count:
            if accepted != len(self.ledger.accepted):
                accepted, deadline = len(self.ledger.accepted), time.monotonic() + PATIENCE_SECONDS
            assert time.monotonic() < deadline, f"stuck after {accepted} messages"
            for work in self._work:
                if work.done():
                    work.result()
            time.sleep(0.005 if count - accepted < 100 else 0.05)

    def read_everything(self):
        for member in self.members:
            while member.read_inbox():
                pass
            member.transport.close()


class Member:
    """One session with two calls in flight: one waits for mail while the other sends, answers and claims."""

    def __init__(self, crowd, name, url, token, seed):
        self.crowd, self.ledger, self.name, self.random = crowd, crowd.ledger, name, random.Random(seed)
        self.transport = Transport(url, token, headers={wire.SESSION: "main"}, patience=PATIENCE_SECONDS, timeout=120)
        self._serials, self._unanswered = itertools.count(1), deque()

    def work(self):
        holding = None
        while not self.crowd.stopping:
            if self.crowd.take_ticket():
                self._write()
                if self.random.random() < (0.3 if holding else 0.1):
                    holding = self._release(*holding) if holding else self._claim()
        if holding:
            self._release(*holding)

    def listen(self):
        while not self.crowd.stopping:
            self.wait(60)
            time.sleep(0.1)  # So that some mail piles up, and some comes as news under a send.

    def wait(self, seconds):
        self.transport.confirm(self._call("mail/wait", {"timeout_seconds": seconds}, "messages").offer)

    def read_inbox(self):
        """True if there was anything unseen."""
        before = len(self.ledger.shown)
        self._call("mail/inbox", {}, "pending")
        return len(self.ledger.shown) > before

    def _write(self):
        """Get one message accepted."""
        while not self.crowd.stopping:
            long = self.random.random() < 0.01  # Too long for news, so it holds up its sender's later messages.
            text = f"{self.name} #{next(self._serials)}: " + "línea ✓ " * (1_200 if long else 10)
            if self._unanswered and self.random.random() < 0.5:
                mail = self._unanswered.popleft()
                route, readers, body = "mail/reply", [mail["from_agent"]], {"message_id": mail["id"]}
            else:
                others = [each for each in self.crowd.readers if each != self.name] or [self.crowd.members[-1].name]
                readers = self.random.sample(others, min(len(others), self.random.choice([1] * 9 + [3])))
                route, body = "mail/send", {"to": readers, "fyi": not long and self.random.random() < 0.5}
            answer = self._call(route, body | {"content": text}, refusal="unseen_mail")
            if not answer.error:
                sent = answer.result.get("sent") or answer.result
                self.ledger.accepted.append(Accepted(sent["id"], self.name, tuple(readers), text))
                return

    def _claim(self):
        item = self.random.choice(self.crowd.items)
        answer = self._call("board/claim", {"key": item}, refusal="claimed")
        return None if answer.error else (item, time.monotonic())

    def _release(self, item, since):
        until = time.monotonic()
        answer = self._call("board/claim", {"key": item, "release": True}, refusal="claimed")
        released = not answer.error and answer.result["summary"] == "released"
        self.ledger.held.append(Held(item, self.name, since, until, still_mine=released))

    def _call(self, route, body, listed_in=None, refusal=None):
        """Make a call, write down the messages in its answer, and only then count them as handed over."""
        answer = self.transport.call(route, body)
        if answer.error and answer.error["code"] != refusal:
            self.ledger.surprises.append(f"{self.name} on {route}: {answer.error['message']}")
        listed = answer.result[listed_in] if listed_in and not answer.error else []
        for each in [*listed, *(answer.news["messages"] if answer.news else [])]:
            if not each["seen"] and each["kind"] != "notice":
                self.ledger.shown.append(
                    Shown(each["id"], each["from_agent"], self.name, each["content"], each["repeat"])
                )
                if each["kind"] == "mail" and not each["repeat"]:
                    self._unanswered.append(each)
        if answer.offer:
            self.transport.handed_over(answer.offer)
        return answer
