"""What a person asks about the runners and runs of their own agents."""

from dataclasses import dataclass, field
from typing import Literal

from tieline.contract.command import Command
from tieline.contract.runs import Usage

RunState = Literal["running", "stopping", "finished", "failed", "stopped", "deferred", "lost", "ended"]
"""`lost` means that its runner stopped answering, and `ended` that release 0.1.0 recorded no outcome."""
RunnerState = Literal["idle", "working", "backing off", "paused", "ending", "stopped", "gone"]


@dataclass
class RunnerSummary:
    id: str
    agent: str
    project: str
    state: RunnerState
    machine: str
    label: str
    background: bool
    parallel: int
    running: int
    started_at: str
    last_seen: str
    """How long ago."""
    reason: str | None = None
    """Why it starts nothing."""
    retry_in: str | None = None
    """When it tries again by itself."""
    daily_cost: float | None = None
    spent: float | None = None
    """What counts towards `daily_cost`."""
    held_up: str | None = None
    """What keeps waiting work from it, although it has room."""


@dataclass
class RunSummary:
    id: str
    agent: str
    project: str
    state: RunState
    cause: str
    """The id of the message or item that started it."""
    title: str
    """The start of that message, or the item's title."""
    started_at: str
    age: str
    seconds: float
    """How long it ran, or has run."""
    usage: Usage
    sender: str | None = None
    thread_id: str | None = None
    runner: str | None = None
    branch: str | None = None
    reason: str | None = None
    """Why it did not finish."""
    refused: list[str] = field(default_factory=list)
    retried: bool = False
    """Its job has been queued or run again."""
    needs_approval: bool = False
    """It is running, and waits at a permission prompt."""


@dataclass
class Runs:
    runners: list[RunnerSummary]
    runs: list[RunSummary]
    """The newest first."""
    more: bool = False


@dataclass
class ListRuns(Command[Runs]):
    """Your agents' runners, and their runs. `before` is a run's id."""

    route = "runs/list"
    agent: str | None = None
    before: str | None = None
    limit: int = 20


@dataclass
class RunOutput:
    run: RunSummary
    text: str
    cursor: int
    """The next call's `after`."""
    more: bool
    """More is stored already."""


@dataclass
class ReadOutput(Command[RunOutput]):
    """A run and a page of its output. With `timeout_seconds`, it waits for more or for the run's end."""

    route = "runs/output"
    run: str
    after: int = 0
    timeout_seconds: float = 0


@dataclass
class StopRun(Command[RunSummary]):
    """Have a run's processes ended, or drop a deferred run's job. Whoever asked gets an error."""

    route = "runs/stop"
    run: str


@dataclass
class Retried:
    queued: str | None = None
    """The message or item that is to be run again."""
    resumed: list[str] = field(default_factory=list)
    """The runners whose back-off or pause has ended."""
    waits_for: str | None = None
    """Why it cannot start yet."""


@dataclass
class RetryRun(Command[Retried]):
    """Queue a run's job again, and end any back-off or pause. A runner's id does only the second."""

    route = "runs/retry"
    run: str


@dataclass
class EndRunner(Command[RunnerSummary]):
    """Stop a runner's runs and tell it to exit for good. One that has gone is forgotten."""

    route = "runs/end_runner"
    runner: str
