"""What becomes of the items of an agent that is removed, or whose user leaves the project."""

from sqlalchemy import bindparam

from tieline.core import directory, human_queue
from tieline.core.board import claims, items, turns
from tieline.core.delivery import posting
from tieline.core.delivery.posting import Letter
from tieline.store.query import not_null
from tieline.store.rows import AgentRow, ItemSummary
from tieline.store.schema.board import items as table
from tieline.store.transaction import Transaction

_NAMED = 20

_OPEN = items.WITHOUT_BODY.where(table.c.status == "open").order_by(table.c.id)
_ASSIGNED = _OPEN.where(table.c.assignee_id == bindparam("agent"))
_REVIEWED = _OPEN.where(table.c.reviewer_id == bindparam("agent"))


def involving(tx: Transaction, agent: AgentRow) -> list[str]:
    """The keys of the open items that it holds, is assigned or is to review."""
    roles = [*_held(tx, agent), *tx.all(_ASSIGNED, agent=agent.id), *tx.all(_REVIEWED, agent=agent.id)]
    return list(dict.fromkeys(item.key for item in roles))


def _held(tx: Transaction, agent: AgentRow) -> list[ItemSummary]:
    return [item for item in claims.in_project(tx, not_null(agent.project_id)) if item.holder_id == agent.id]


def leave(tx: Transaction, agent: AgentRow) -> list[str]:
    """Free a removed agent's items. Returns their keys, and those of the items that it was to review."""
    keys = involving(tx, agent)
    for item in _held(tx, agent):
        items.record(tx, items.change(tx, item, **items.UNHELD), None, "released as its agent was removed")
    give_up_roles(tx, agent)
    return keys


def give_up_roles(tx: Transaction, agent: AgentRow) -> None:
    """Unassign its items. What it was to review still needs review, so people are told."""
    assigned, reviewed = tx.all(_ASSIGNED, agent=agent.id), tx.all(_REVIEWED, agent=agent.id)
    if len(assigned) > _NAMED:
        tx.expect_slow()
    turns.withdraw(tx, [item for item in assigned if item.review != "pending"])
    for item in assigned:
        item = items.change(tx, item, **items.UNHELD, assignee_id=None, version=item.version + 1)
        items.record(tx, item, None, "unassigned as its agent left")
    workers = directory.reachable(tx, {each for item in reviewed if (each := item.assignee_id or item.holder_id)})
    for user_id in sorted({each.user_id for each in workers if each.id != agent.id}):
        who = directory.label_for(directory.mailbox(tx, user_id), agent)
        title = f"{who} has left {agent.project}, and was to review {len(reviewed):,} of the board's items"
        keys = " ".join(item.key for item in reviewed[:_NAMED])
        text = f"{title}: {keys}. Name another reviewer with `tieline board edit KEY --reviewer AGENT`, or review them."
        human_queue.add(tx, user_id, Letter("notice", text, title=title))
    for worker in workers:
        awaited = [each for each in reviewed if each.review == "pending" and each.assignee_id == worker.id]
        if awaited and worker.id != agent.id:
            keys, who = " ".join(item.key for item in awaited[:_NAMED]), directory.label_for(worker, agent)
            text = f"{who} has left, and will not review {keys}. Name another reviewer with edit, or ask your human."
            posting.notice(tx, worker.id, awaited[0].holder_session, text, wakes=True)
