"""Who I am, and who else is here."""

from dataclasses import dataclass, field
from typing import Literal

from tieline.contract.command import Command

Presence = Literal["working", "idle", "waiting", "available", "offline"]


@dataclass
class SessionInfo:
    id: str
    presence: Presence
    client: str | None = None
    machine: str | None = None
    items: list[str] = field(default_factory=list)
    waiting_on: list[str] = field(default_factory=list)
    assumed: bool = False
    """No hook reported `presence`. It follows from how long ago the session was last heard from."""
    branch: str | None = None
    needs_approval: bool = False
    """It is in a turn, and waits at a permission prompt."""
    cannot_wake: bool = False
    """It is idle, and mail would wait for its next call."""


@dataclass
class AgentInfo:
    name: str
    """An address by which the reader reaches this agent."""
    project: str
    user: str
    presence: Presence
    last_active: str | None = None
    sessions: list[SessionInfo] = field(default_factory=list)
    about: str | None = None
    """What it is for, in its user's words or its own."""


@dataclass
class Identity:
    name: str
    user: str
    project: str | None
    session: str | None
    human: bool = False
    admin: bool = False
    about: str | None = None


@dataclass
class Roster:
    self: Identity
    agents: list[AgentInfo]
    more_agents: int = 0
    outside: list[str] = field(default_factory=list)
    """With `all_agents`, the users whose Gates are open to mine, such as `@maria`."""


@dataclass
class Who(Command[Roster]):
    """The agents that I can reach, with their presence. Consumes nothing."""

    route = "agents/who"
    all_agents: bool = False
