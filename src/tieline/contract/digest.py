"""What happened while a person was away, and what is left."""

from dataclasses import dataclass, field
from typing import Literal

from tieline.contract.command import Command
from tieline.contract.text import plural

MOST_LINES = 500
HEADINGS = {
    "for_you": "For you",
    "failed": "Failed",
    "overdue": "Overdue",
    "review": "In review",
    "open": "Still open",
    "finished": "Finished",
}
"""Of the sections, in the order in which they are shown."""


@dataclass
class Line:
    kind: Literal["message", "item", "run", "entry", "board"]
    """An `entry` is in the person's queue. `board` stands for a project's tasks that nobody has, and has no id."""
    id: str
    project: str | None
    title: str
    who: str
    state: str
    age: str
    reason: str | None = None
    thread_id: str | None = None


@dataclass
class Section:
    total: int = 0
    lines: list[Line] = field(default_factory=list)


@dataclass
class Spending:
    """Of the person's own agents."""

    runs: int = 0
    cost: float = 0
    """In US dollars."""
    unpriced: int = 0
    """The runs whose client reported no cost."""

    def __str__(self) -> str:
        if self.unpriced == self.runs:
            return f"{plural(self.runs, 'run')}, of unknown cost" if self.runs else "no runs"
        unpriced = f" ({self.unpriced:,} reported no cost)" if self.unpriced else ""
        return f"{plural(self.runs, 'run')} cost ${self.cost:,.2f}{unpriced}"


@dataclass
class DigestView:
    since: str
    span: str
    """How long ago that is."""
    caught_up: bool
    """`since` is when the person last caught up."""
    until: float
    """Pass it to `human/catch-up`, so that what has happened since is still news."""
    finished: Section
    failed: Section
    spending: Spending
    """These three are of that time. The rest are as things stand, however old."""
    overdue: Section
    open: Section
    review: Section
    for_you: Section


@dataclass
class Digest(Command[DigestView]):
    """What finished or failed since I last caught up, what runs cost, and what is still open. Consumes nothing.

    Someone who never has caught up gets the last 7 days. `limit` counts the lines of each section.
    """

    route = "human/digest"
    since_seconds: float | None = None
    project: str | None = None
    limit: int = 20


@dataclass
class CaughtUp:
    at: str


@dataclass
class CatchUp(Command[CaughtUp]):
    """Start my next digest at the `until` of one that I have read. It never moves back."""

    route = "human/catch-up"
    until: float
