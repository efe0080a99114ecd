"""What senders were told, what recipients got, and whether the two agree. It knows nothing of the hub."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise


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


@dataclass
class Ledger:
    """`accepted` is in each sender's order, and `shown` in each reader's."""

    accepted: list[Accepted] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)
    """Refusals of calls that were in order."""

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
    return dict(found)
