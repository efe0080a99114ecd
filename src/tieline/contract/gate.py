"""The Gate: on what terms a user hears from another user's agents."""

from dataclasses import dataclass, field
from typing import Literal

from tieline.contract.command import Command


@dataclass
class Held:
    id: str
    age: str
    preview: str


@dataclass
class Connection:
    user: str
    state: Literal["pending", "approved", "blocked"]
    agent: str | None
    """Which of my agents receives, as `name@project`. With none, messages come to me."""
    per_day: int | None
    max_chars: int | None
    files: bool
    wake: bool
    review: bool
    held: list[Held] = field(default_factory=list)
    released: int = 0
    shared_projects: list[str] = field(default_factory=list)
    """Those that we are both members of. Messages there do not pass the Gate, so neither a block nor terms hold."""
    rejected: int = 0
    """Held messages that the guardrails turned away."""


@dataclass
class Connections:
    connections: list[Connection]


@dataclass
class ListGate(Command[Connections]):
    """Who has asked to reach me, who may, and on what terms."""

    route = "gate/list"


@dataclass
class ApproveGate(Command[Connection]):
    """Let a user's agents reach me, and deliver what is held."""

    route = "gate/approve"
    user: str


@dataclass
class BlockGate(Command[Connection]):
    """Stop all messages to and from a user, but for those in a project that we share.

    What is held or still unseen is rejected.
    """

    route = "gate/block"
    user: str


@dataclass
class SetGate(Command[Connection]):
    """Change a connection's guardrails. 0 lifts `per_day` or `max_chars`."""

    route = "gate/set"
    user: str
    agent: str | None = None
    per_day: int | None = None
    max_chars: int | None = None
    files: bool | None = None
    wake: bool | None = None
    review: bool | None = None
    approve: bool = False
    """Approve the connection too, on these terms."""
