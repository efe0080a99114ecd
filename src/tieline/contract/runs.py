"""What a runner says to the hub. Nothing here names a program, a flag or a client's conversation."""

from dataclasses import dataclass, field
from typing import Literal

from tieline.contract.board import Dependency, Item, ItemEvent
from tieline.contract.command import Command
from tieline.contract.mail import Message
from tieline.contract.sessions import Done

REPORT_CHARS = 64_000
"""The most output that one `ReportRun` may carry."""

RUNNER_STOPPED = "its runner was stopped"
"""An `error` that starts so is not counted as a failure."""

_LEFT_OUT = "\n[… the middle is left out: it was too long …]\n"

Duty = Literal["work", "review"]


@dataclass
class RunItem:
    """The board item that a run is to do, or to review. A run that does the work holds the claim."""

    duty: Duty
    item: Item
    """Its `branch` is where the work so far is, and so the branch to review. Its `review` may be `sent_back`."""
    body: str
    notes: list[ItemEvent] = field(default_factory=list)
    """The latest, oldest first. They say why it was sent back, or why the last run failed."""
    dependencies: list[Dependency] = field(default_factory=list)
    """Each with its `branch`, a person's `answer`, and its latest notes."""
    exchange: list[Message] = field(default_factory=list)
    """What earlier runs in this conversation asked, and the answers, oldest first. The last may be new to it."""
    cut: bool = False
    """The body, or the list of dependencies, is only the start. `lists` has the rest."""


@dataclass
class Run:
    id: int
    session_key: str
    """The run's `X-Tieline-Session`. A follow-up has the key of the run that it follows."""
    message: Message
    """What started the run."""
    answers: str
    """The message that the run should answer. For a follow-up, that is the request which is still open."""
    max_chars: int
    """The longest answer that the hub takes."""
    context: list[Message] = field(default_factory=list)
    """The exchange so far, oldest first, for a program that does not remember it."""
    item: RunItem | None = None
    """With this, `message` is only the hub's notice of the item. No notice is ever answered."""
    work_key: str = ""
    """The same for every run of one thread or item, such as `t7-9c1e`, `m42-9c1e`, `B-k3f9` or `review-B-k3f9`."""


@dataclass
class Taken:
    run: Run | None = None
    held_up: str | None = None
    """Why a message that is waiting starts nothing."""
    end: str | None = None
    """Its owner has ended this runner. It should say so, leave, exit with code 0, and not be started again."""


@dataclass
class TakeRun(Command[Taken]):
    """A runner's long poll for work. It makes the agent `available`.

    `runner` is new for each runner process. Until `runs/keep` confirms a run, every take by that runner gives it again.
    `place` is the same for runners that share their conversations, and gives them a head start on follow-ups.
    """

    route = "runs/take"
    runner: str
    place: str = ""
    timeout_seconds: float = 50
    parallel: int = 1
    """How many runs it carries out at once."""
    starts_per_hour: int | None = None
    """By default, the hub's limit for each of `parallel`."""
    items: bool = False
    """It can work on the agent's board items and reviews."""
    board: bool = False
    """It also takes free tasks that are assigned to nobody."""
    daily_cost: float | None = None
    """It is paused while the agent's runs of the last 24 hours have cost this many US dollars."""
    background: bool = False
    label: str = ""
    """The name of what it starts, without arguments. A runner that gives one must obey `Taken.end`."""


@dataclass
class Kept:
    stop: str | None = None
    """Why the run should be ended now."""


@dataclass
class KeepRun(Command[Kept]):
    """Renew a run's lease, and wait for a reason to stop it. Call it once before starting anything."""

    route = "runs/keep"
    run: int
    timeout_seconds: float = 10


@dataclass
class Usage:
    """A run's totals so far. What its client does not report is None."""

    input_tokens: int | None = None
    """With those that were read from a cache or written to one."""
    output_tokens: int | None = None
    cost: float | None = None
    """In US dollars."""


@dataclass
class ReportRun(Command[Done]):
    """Add to a run's output, for its owner to read, and say how the run stands. It is safe to repeat.

    `offset` counts the characters of output before this piece. The hub skips what it has had, and marks a gap.
    Send the last piece before `runs/end`.
    """

    route = "runs/report"
    run: int
    offset: int = 0
    output: str = ""
    branch: str | None = None
    usage: Usage | None = None


@dataclass
class EndRun(Command[Done]):
    """Report a run's end. Unless it has replied, `output` is its answer, or `error` the cause of its failure."""

    route = "runs/end"
    run: int
    output: str = ""
    error: str | None = None
    branch: str | None = None
    usage: Usage | None = None
    refused: list[str] = field(default_factory=list)
    """The tool calls that its client did not allow, each on one line."""
    deferred: str | None = None
    """In place of `error`, a cause that is not the job's, such as a usage limit. The job stays queued."""
    retry_after_seconds: float | None = None
    """With `deferred`: how long the cause will last, if that is known."""


@dataclass
class StopRunner(Command[Done]):
    """The runner is going away. A run that it took and never confirmed goes back to the queue."""

    route = "runs/leave"
    runner: str


def shortened(text: str, most: int) -> str:
    """At most `most` characters: the start and the end, and a line that says so."""
    if len(text) <= most:
        return text
    half = (most - len(_LEFT_OUT)) // 2
    return text[:half] + _LEFT_OUT + text[-half:] if half > 0 else text[:most]
