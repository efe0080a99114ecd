"""Who is calling."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tieline.contract.mail import Identity
from tieline.contract.refusals import Refused
from tieline.core.budget import Budget
from tieline.store.rows import AgentRow, ProjectRow, SessionRow
from tieline.store.scopes import LockScope
from tieline.store.transaction import Transaction

Precondition = Callable[[Transaction, "Caller"], None]
"""Refuses a write if what its caller saw no longer holds."""


@dataclass(slots=True)
class Origin:
    """What a request says of where it comes from. See `contract.wire`."""

    token_id: int
    scope: LockScope
    session_key: str | None = None
    window: str | None = None
    project: str | None = None
    client: str | None = None
    machine: str | None = None
    subagent: bool = False
    credential: str = field(default="", repr=False)
    """The bearer token or the cookie's secret, as presented."""
    branch: str | None = None


class SignedInAgent(AgentRow):
    """An agent with the token that it presented."""

    token_id: int
    audience: str | None
    expires_at: float | None
    used_at: float | None

    @classmethod
    def without_token(cls, agent: AgentRow) -> "SignedInAgent":
        """For what the hub does later on an agent's earlier word."""
        return tuple.__new__(cls, (*agent, 0, None, None, None))


@dataclass(slots=True)
class Caller:
    """An agent, or a person acting through their own mailbox, for one run of one job."""

    token_id: int
    agent: SignedInAgent
    project: ProjectRow | None
    """The agent's project; for a person, the one they act in, or None."""
    budget: Budget
    offer: str
    """Marks the deliveries that this call shows."""
    session: SessionRow | None = None
    subagent: bool = False
    credential: str = field(default="", repr=False)
    key: str = ""
    keyed: bool = False
    """`key` is an idempotency key, so an equal earlier send is not taken for a retry."""
    pushed: bool = False
    """It answers what a channel pushed, which is unseen as far as the hub knows."""
    shown: set[int] = field(default_factory=set)
    offered: bool = False
    read_mail: bool = False
    """The result is itself the unseen mail, so the news adds none."""
    verbatim: bool = False
    """An answer is taken as written, so a number in it picks no option."""
    precondition: Precondition | None = None

    @property
    def human(self) -> bool:
        return self.agent.project_id is None

    @property
    def session_id(self) -> str | None:
        return self.session.id if self.session else None

    def identity(self) -> Identity:
        return Identity(
            name=self.agent.name,
            user=self.agent.user,
            project=self.project.name if self.project else None,
            session=None if self.human else self.session_id,
            human=self.human,
            admin=self.human and self.agent.admin,
            about=self.agent.about,
        )

    def need_session(self) -> SessionRow:
        """For rules whose operation always has a session."""
        if self.session is None:
            raise LookupError("This rule needs a session, and its operation attached none.")
        return self.session

    def need_project(self) -> ProjectRow:
        if self.project is None:
            raise Refused(
                "not_found",
                "This needs one of your projects. Run it in a repository where `tieline setup` has run, or name the "
                "project with --project.",
            )
        return self.project
