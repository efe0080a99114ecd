"""What a person is looking at, and which copies of messages in it are open, have timed out or have failed.

Now, the digest and Conversations all count by these conditions, so their numbers agree.
"""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, bindparam, func, or_, select, union

from tieline.core import directory
from tieline.core.caller import Caller
from tieline.core.delivery import routing
from tieline.store.rows import AgentRow, ProjectRow
from tieline.store.schema.accounts import agents
from tieline.store.schema.mail import archive, deliveries, messages
from tieline.store.scopes import LockScope
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

State = Literal["open", "timed_out", "failed"]

_AGENTS = directory.AGENTS.where(one_of(agents.c.project_id, "projects"))


@dataclass
class Sight:
    caller: Caller
    projects: dict[int, str]
    scopes: list[LockScope]
    agents: dict[int | None, AgentRow]
    """Those of the projects, removed ones too; and the person's mailbox, unless one project was chosen."""
    allowed: list[LockScope]
    """All that the person may look at."""
    chosen: int | None
    """The one project that they have chosen, if any."""

    @property
    def values(self) -> dict[str, Any]:
        """For the statements here."""
        return {"mine": list(self.agents), "scopes": self.scopes, "projects": list(self.projects), "since": 0}

    def with_others(self, tx: Transaction, agent_ids: set[int]) -> dict[int | None, AgentRow]:
        return self.agents | directory.by_id(tx, agent_ids - self.agents.keys())

    def name(self, of: AgentRow, within: str | None, *, outsider: bool = False) -> str:
        """An agent or a person in a line about the project `within`. Of a hidden agent, only its user."""
        if of.id == self.caller.agent.id:
            return "you"
        if of.project_id is None and not outsider:
            return of.user
        if directory.scope_of(of) not in self.allowed or (outsider and of.id not in self.agents):
            return f"@{of.user}"
        name = of.name if of.user_id == self.caller.agent.user_id else f"{of.user}'s {of.name}"
        return name if of.project == within else f"{name}@{of.project}"

    def project_of(self, *parties: AgentRow) -> str | None:
        return next((each.project for each in parties if each.project_id in self.projects), None)


def of(tx: Transaction, caller: Caller, project: str | None = None) -> Sight:
    mine: list[ProjectRow] = directory.projects_of(tx, caller.agent.user_id)
    allowed = [*(LockScope.project(each.id) for each in mine), directory.scope_of(caller.agent)]
    shown = [directory.own_project(tx, caller, project)] if project else mine
    rows = [*tx.all(_AGENTS, projects=[each.id for each in shown]), *([] if project else [caller.agent])]
    scopes = [LockScope.project(shown[0].id)] if project else allowed
    names, chosen = {each.id: each.name for each in shown}, shown[0].id if project else None
    return Sight(caller, names, scopes, {row.id: row for row in rows}, allowed, chosen)


def is_filed(message_id: ColumnElement[int]) -> ColumnElement[bool]:
    """A count, which is looked up row by row. PostgreSQL would turn EXISTS into a join with the whole archive."""
    filed = archive.alias()
    where = (filed.c.message_id == message_id, one_of(unindexed(filed.c.realm), "scopes"))
    return select(func.count()).where(*where).scalar_subquery() > 0


_DELIVERED = deliveries.c.state.not_in(["held", "expired", "rejected"])
_TO_HERE = one_of(unindexed(deliveries.c.agent_id), "mine")
IN_SIGHT = or_(_TO_HERE & _DELIVERED, one_of(unindexed(deliveries.c.sender_id), "mine"))

_OWED = deliveries.c.owed.in_(routing.OWING)
OPEN = _OWED & deliveries.c.state.not_in(["expired", "rejected"])
TIMED_OUT = (deliveries.c.status == "timeout") & OPEN

_ended, _why = deliveries.alias("ended"), messages.alias("why")
FAILED = deliveries.c.id.in_(
    union(
        select(_ended.c.id).where(_ended.c.status == "error", _ended.c.changed_at >= bindparam("since")),
        # Only a request's copy has a status. Mail has failed if the last that happened to it was an error in reply.
        select(_ended.c.id)
        .join_from(_why, _ended, _ended.c.message_id == unindexed(_why.c.reply_to))
        .where(_why.c.status == "error", _why.c.created_at >= bindparam("since"), _ended.c.kind == "mail")
        .where(unindexed(_ended.c.agent_id) == unindexed(_why.c.sender_id), _ended.c.changed_at <= _why.c.created_at),
    )
)


def copies(state: State, *columns: ColumnElement[Any]) -> list[Select[Any]]:
    """Selects that share no row, and together find the copies in that state. Each can use an index."""
    found = select(*columns)
    if state != "open":
        return [found.where(FAILED if state == "failed" else TIMED_OUT, IN_SIGHT)]
    return [
        found.where(one_of(deliveries.c.agent_id, "mine"), _OWED, _DELIVERED),
        found.where(one_of(deliveries.c.sender_id, "mine"), or_(~_TO_HERE, deliveries.c.state == "held"), OPEN),
    ]
