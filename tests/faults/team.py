"""A team beside the crowd: a planner, an author and a reviewer who wait to be woken, and a pool of real runners.

A wake-up that the hub fails to give must not come by accident. So nothing else is sent to the author and the reviewer,
their waits outlast the test's patience, and a fault, which would make them call again, first lets a wake-up arrive.
"""

import itertools
import random
import time
from dataclasses import replace

from tests.faults.checker import Delayed, Turn
from tests.faults.colleague import Colleague, Patience
from tests.faults.crowd import PATIENCE_SECONDS
from tests.faults.length import LONG
from tests.faults.pool import Pool
from tests.support.callers import later
from tests.support.waiting import until
from tieline.contract import wire
from tieline.contract.limits import HOUR

BEATS = 20
"""For a wake-up. That is enough for an offer to lapse and a replica to poll, though neither should be needed twice."""


class Team:
    """It begins a round whenever the crowd has sent `every` more messages and the last round is over."""

    def __init__(self, folder, beats=BEATS):
        self.folder, self.beats, self.stopping = folder, beats, False
        self._reviewed, self._awaited = [], None

    def joining(self, hub, url, ledger, every, seed):
        self.ledger, self.every, self.random = ledger, every, random.Random(seed)
        *self.agents, self.witness = [
            Colleague(name, url, hub.token(name), {wire.SESSION: "main"}, ledger)
            for name in ("planner", "author", "reviewer", "reader", "witness")
        ]
        self.planner, self.author, self.reviewer, _ = self.agents
        self.person = Colleague("sam", url, hub.owner_token, {wire.PROJECT: "app"}, ledger)
        self.patience = Patience(self.witness)
        self.pool = Pool(url, hub.token("backend"), self.folder, self.planner, self.person, self.patience)
        return self

    def __enter__(self):
        try:
            self.pool.fill()
        except BaseException:
            self.pool.machine.close()
            raise
        self._listeners = {each: later(each.listen) for each in self.agents}
        self._rounds = later(self._work)
        return self

    def __exit__(self, kind, *details):
        self.stopping = True
        try:
            if not kind:
                self._finish()
        finally:
            self.pool.machine.close()
            for each in (*self.agents, self.witness, self.person):
                each.stop()

    def let_a_wake_up_arrive(self):
        """Block until the one that is awaited now has come or is given up."""
        if turn := self._awaited:
            until(lambda: self._awaited is not turn or self._rounds.done(), "a wake-up", 2 * PATIENCE_SECONDS)
        for work in (self._rounds, *self._listeners.values()):
            if work.done():
                work.result()

    def kill_runners(self, hurry=None):
        """A fault."""
        return lambda ledger: self.pool.kill_runners(hurry)

    def _work(self):
        numbers, due = itertools.count(1), 0
        while not self.stopping:
            if len(self.ledger.accepted) < due:
                time.sleep(0.05)
                continue
            number, due = next(numbers), len(self.ledger.accepted) + self.every
            self.pool.give_jobs(number)
            self._send_later(f"Delayed {number}.", self.random.uniform(0.5, 10 if LONG else 3))
            if number % 10 == 1:
                self._send_later(f"Delayed {number}, for long.", HOUR)  # Only a night's sleep brings this one.
            self._review(number)

    def _send_later(self, text, seconds):
        earliest = self.ledger.now() + seconds
        self.planner.do("mail/send", to=["reader"], content=text, fyi=True, after_seconds=seconds)
        self.ledger.delayed.append(Delayed("reader", text, earliest, self.ledger.now() + seconds))

    def _review(self, number):
        """Each step waits for its wake-up. In the end, the reviewer and a person approve at the same moment."""
        title = f"Feature {number}."
        key = self.planner.do("board/add", title=title, assignee="author", reviewer="reviewer")["item"]["key"]
        self._await_turn(self.author, key, title)
        self.author.do("board/claim", key=key)
        submit, send_back = (self.author, "done", self.reviewer), (self.reviewer, "open", self.author)
        for step, (actor, status, woken) in enumerate([submit, send_back] * (number % 2) + [submit]):
            note = f"Step {step} of {key}."
            actor.do("board/edit", key=key, status=status, add_note=note)
            self._await_turn(woken, key, note)
        racing = {each: later(each.do, "board/edit", key=key, status="done") for each in (self.reviewer, self.person)}
        self.ledger.approvals += [(key, each.name) for each, edit in racing.items() if not edit.result()["unchanged"]]
        self._reviewed.append(key)

    def _await_turn(self, agent, key, words):
        self._awaited = turn = Turn(agent.name, key, words)
        self.patience.wait(lambda: not any(map(turn.is_told_by, reversed(self.ledger.heard))), self.beats)
        self.ledger.turns.append(replace(turn, until=self.ledger.now()))
        self._awaited = None

    def _finish(self):
        """Give what is under way time to end, and write down what became of it."""
        ledger = self.ledger
        self._rounds.result(2 * PATIENCE_SECONDS)
        ledger.ended = ledger.now()
        self.pool.finish()
        self.patience.wait(lambda: len(ledger.overdue()), BEATS)

        keys = self.pool.items + self._reviewed
        histories = {key: self.person.do("board/lists", key=key)["detail"]["history"] for key in keys}
        for key, history in histories.items():
            ledger.finishes[key] = sum(each["summary"].startswith(("done", "approved")) for each in history)
        ledger.jobs += self.pool.jobs(histories)

        for agent, listening in self._listeners.items():
            agent.stop()
            listening.result(PATIENCE_SECONDS)
