"""Telling whoever added a plan, once its last item has ended."""

from sqlalchemy import bindparam, select

from tieline.core import directory, human_queue, presence
from tieline.core.board import events, items, people, views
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
    step = added(tx, closed)
    before = events.before(step)
    if "plan" not in before or closed.imported or step.agent_id is None or _knows(caller, step):
        return
    plan = {"first": before["plan"], "project": closed.project_id, "before": step.before}
    if tx.exists(_STILL_OPEN, **plan):
        return
    entries, lead = tx.all(_ENTRIES, **plan), directory.agent(tx, step.agent_id)
    done = sum(each.status == "done" for each in entries)
    ended = f"has ended: {done} done" + (f", {len(entries) - done} dropped" if done < len(entries) else "")
    listed = "\n".join(map(_line, entries[:_LISTED]))
    listed += f"\n- and {len(entries) - _LISTED} more" if len(entries) > _LISTED else ""
    if directory.reachable(tx, {lead.id}):
        session = presence.session(tx, step.session_id)
        live = presence.is_live(tx, session)
        to = Recipient(lead, session=session if live else None, pinned=live, about=closed.key)
        letter = Letter("notice", f"Your plan {ended}.\n{listed}", topic="board", wakes=True)
        posting.post(tx, None, None, [to], letter)
    elif lead.project_id is None and people.may_read(tx, lead.user_id, closed):
        title = f"Your plan in {caller.need_project().name} {ended}"
        human_queue.add(tx, lead.user_id, Letter("notice", f"{title}.\n{listed}", title=title))


def _knows(caller: Caller, added_by: ItemEventRow) -> bool:
    """The lead has ended the plan itself. A run for one of its items knows nothing of the plan."""
    another_run = caller.need_session().focused and caller.session_id != added_by.session_id
    return caller.agent.id == added_by.agent_id and not another_run


def _line(item: ItemSummary) -> str:
    ending = "approved" if item.review == "approved" else item.status
    return f"- {item.key} {views.title(item, 100)} is {ending}" + (f", on the branch {item.branch}" * bool(item.branch))
