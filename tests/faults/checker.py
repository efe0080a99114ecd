"""What senders were told, what recipients got, and whether the two agree. It knows nothing of the hub."""

import math
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

CLOCK_ERROR = 2
"""Seconds by which the hub's time may differ from the test's. Replicas take clocks that differ by less to agree."""


@dataclass(frozen=True)
class Accepted:
    """A send that the hub said yes to. No two have the same text."""

    id: str
    sender: str
    readers: tuple[str, ...]
    text: str


@dataclass(frozen=True)
class Shown:
    """A message that reached its reader as unseen."""

    id: str
    sender: str
    reader: str
    text: str
    repeat: bool = False


@dataclass(frozen=True)
class Held:
    """From the answer that granted a claim until just before its release was sent."""

    item: str
    holder: str
    start: float
    end: float
    still_mine: bool = True
    """The release confirmed that the claim had lasted."""


@dataclass(frozen=True)
class Heard:
    """What ended a wait of one of the team."""

    id: str
    reader: str
    text: str
    at: float
    reply_to: str | None = None


@dataclass(frozen=True)
class Turn:
    """An item became an agent's to work on or to review. No earlier wake-up has its `words`."""

    agent: str
    item: str
    words: str
    until: float = math.inf
    """When the team stopped waiting for it. What came later came by accident."""

    def is_told_by(self, heard):
        return heard.reader == self.agent and self.item in heard.text and self.words in heard.text


@dataclass(frozen=True)
class Delayed:
    """It falls due between two times, since the hub read its clock at some moment of the send."""

    reader: str
    text: str
    earliest: float
    latest: float


@dataclass(frozen=True)
class Job:
    """A request or an item for the runners: how often its command started, and whether its output came back."""

    id: str
    starts: int
    answered: bool
    is_item: bool = False
    deaths: int = 0
    """How often runners were killed while it was unfinished. Each time may have cost it a run."""
    killed: bool = False
    """One time is known to have."""
    reported_lost: int = 0
    """The failures in an item's history, or errors to a request, that say that its runner had gone."""
    outlived: bool = False
    """Its command went on after its runner was killed."""


@dataclass
class Ledger:
    """`accepted` is in each sender's order, and `shown` in each reader's."""

    accepted: list[Accepted] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)
    """Refusals of calls that were in order."""
    heard: list[Heard] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    delayed: list[Delayed] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    runners_killed: int = 0
    approvals: list[tuple[str, str]] = field(default_factory=list)
    """Each item, with who was told that their edit had finished it."""
    finishes: dict[str, int] = field(default_factory=dict)
    """How often each item's history says that it was finished."""
    skipped: float = 0
    """By how much the hub's time was put forward."""
    ended: float = 0

    def now(self):
        return time.monotonic() + self.skipped

    def overdue(self):
        got = {(each.reader, each.text) for each in self.heard}
        return [each for each in self.delayed if each.latest <= self.ended and (each.reader, each.text) not in got]

    def missing(self):
        got = {(each.reader, each.text) for each in self.shown}
        return [(sent, reader) for sent in self.accepted for reader in sent.readers if (reader, sent.text) not in got]


def check(ledger):
    """The broken promises, by kind. Empty if there are none."""
    found = defaultdict(list, {"refused": ledger.surprises} if ledger.surprises else {})
    for sent, reader in ledger.missing():
        found["lost"].append(f"{sent.id} from {sent.sender} never reached {reader}")

    by_text = {sent.text: (place, sent) for place, sent in enumerate(ledger.accepted)}
    firsts, unlabelled = defaultdict(dict), Counter()
    for shown in ledger.shown:
        place, sent = by_text.get(shown.text, (None, None))
        if sent is None or (shown.id, shown.sender) != (sent.id, sent.sender) or shown.reader not in sent.readers:
            found["never sent"].append(f"{shown.reader} got {shown.id} from {shown.sender}: {shown.text[:40]!r}")
            continue
        firsts[sent.sender, shown.reader].setdefault(place, sent.id)
        unlabelled[sent, shown.reader] += not shown.repeat
    for (sender, reader), order in firsts.items():
        for earlier, later in pairwise(order):
            if earlier > later:
                found["out of order"].append(f"{reader} got {order[earlier]} before {order[later]}, from {sender}")
    for (sent, reader), count in unlabelled.items():
        if count > 1:
            found["unlabelled repeat"].append(f"{reader} got {sent.id} {count} times")

    for first, second in pairwise(sorted(ledger.held, key=lambda each: (each.item, each.start))):
        if first.item == second.item and second.start < first.end:
            found["two holders"].append(f"{first.holder} and {second.holder} both held {first.item}")
    for each in ledger.held:
        if not each.still_mine:
            found["claim lost"].append(f"{each.holder} lost {each.item} without a word")

    for kind, what in (*_of_the_board(ledger), *_of_delays(ledger), *_of_jobs(ledger)):
        found[kind].append(what)
    return dict(found)


def _of_the_board(ledger):
    approvals = Counter(item for item, _ in ledger.approvals)
    for item, count in ledger.finishes.items():
        if max(count, approvals[item]) > 1:
            yield "finished twice", f"{item}: {count} times in its history, {approvals[item]} in answers"
        elif not count:
            yield "never finished", item
    for turn in ledger.turns:
        if not any(turn.is_told_by(each) and each.at <= turn.until for each in ledger.heard):
            yield "wake-up missed", f"{turn.agent} was not woken for {turn.words!r} of {turn.item}"


def _of_delays(ledger):
    for each in ledger.overdue():
        yield "delayed message lost", each.text
    for each in ledger.delayed:
        copies = [heard for heard in ledger.heard if (heard.reader, heard.text) == (each.reader, each.text)]
        if copies and (early := each.earliest - copies[0].at) > CLOCK_ERROR:
            yield "delayed message early", f"{each.text!r} by {early:.1f} s"
        if len({heard.id for heard in copies}) > 1:
            yield "delayed message sent twice", each.text


def _of_jobs(ledger):
    """When its runner dies, a request gets an error, and an item has one failure and is run again."""
    for job in ledger.jobs:
        gave_up = job.reported_lost and not job.is_item
        if not (gave_up or (job.starts and job.answered)):
            yield "job lost", f"{job.id}, after {job.starts} starts"
        if job.starts > 1 + job.is_item * job.reported_lost:
            yield "job run twice", f"{job.id} started {job.starts} times"
        if job.killed and not job.reported_lost:
            yield "lost run not reported", job.id
        if job.reported_lost > job.deaths:
            yield "live run given up", job.id
        if job.outlived:
            yield "run outlived its runner", job.id
