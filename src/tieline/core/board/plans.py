"""Waking the agent that added a plan, once its last item has ended."""

from sqlalchemy import bindparam, select

from tieline.core import directory, presence
from tieline.core.board import events, items, views
from tieline.core.caller import Caller
from tieline.core.delivery import posting
from tieline.core.delivery.posting import Letter, Recipient
from tieline.store.query import Query
from tieline.store.rows import ItemEventRow, ItemSummary
from tieline.store.schema.board import item_events
from tieline.store.schema.board import items as table
from tieline.store.sql import unindexed
from tieline.store.transaction import Transaction

_LISTED = 12

_ADDED = Query(
    ItemEventRow,
    select(item_events).where(item_events.c.item_id == bindparam("id")).order_by(item_events.c.id).limit(1),
)
_ENTRIES = (
    items.WITHOUT_BODY.join(item_events, item_events.c.item_id == table.c.id)
    .where(item_events.c.item_id >= bindparam("first"), unindexed(item_events.c.project_id) == bindparam("project"))
    .where(item_events.c.before == bindparam("before"))
    .order_by(item_events.c.item_id)
)
_STILL_OPEN = _ENTRIES.where(table.c.status == "open").limit(1)


def added(tx: Transaction, item: ItemSummary) -> ItemEventRow:
    return tx.get(_ADDED, id=item.id)


def tell_lead(tx: Transaction, caller: Caller, closed: ItemSummary) -> None:
    """Its own act never wakes an agent."""
    step = added(tx, closed)
    before = events.before(step)
    if "plan" not in before or closed.imported or step.agent_id in (None, caller.agent.id):
        return
    plan = {"first": before["plan"], "project": closed.project_id, "before": step.before}
    if tx.exists(_STILL_OPEN, **plan):
        return
    entries = tx.all(_ENTRIES, **plan)
    for lead in directory.reachable(tx, {step.agent_id} if step.agent_id else set()):
        done = sum(each.status == "done" for each in entries)
        dropped = f", {len(entries) - done} dropped" if done < len(entries) else ""
        lines = [f"Your plan has ended: {done} done{dropped}.", *map(_line, entries[:_LISTED])]
        lines += [f"- and {len(entries) - _LISTED} more"] if len(entries) > _LISTED else []
        session = presence.session(tx, step.session_id)
        live = presence.is_live(tx, session)
        to = Recipient(lead, session=session if live else None, pinned=live, about=closed.key)
        posting.post(tx, None, None, [to], Letter("notice", "\n".join(lines), topic="board", wakes=True))


def _line(item: ItemSummary) -> str:
    ending = "approved" if item.review == "approved" else item.status
    return f"- {item.key} {views.title(item, 100)} is {ending}" + (f", on the branch {item.branch}" * bool(item.branch))
