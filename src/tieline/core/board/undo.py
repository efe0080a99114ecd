"""Taking back a board change. Each step of an item's history holds what undoing it restores."""

from typing import Any

from sqlalchemy import bindparam, select

from tieline.contract.board import Changed, Undo
from tieline.contract.refusals import Refused
from tieline.core import directory, ids, presence
from tieline.core.board import changing, claims, events, items, people, taking, turns, views
from tieline.core.caller import Caller
from tieline.core.delivery import posting
from tieline.store.query import Query
from tieline.store.rows import ItemEventRow, ItemRow, ItemSummary
from tieline.store.schema.board import item_events
from tieline.store.sql import unindexed
from tieline.store.transaction import Transaction

_LAST = Query(
    ItemEventRow,
    select(item_events)
    .where(item_events.c.session_id == bindparam("session"), item_events.c.before.is_not(None), ~item_events.c.undone)
    .order_by(item_events.c.id.desc())
    .limit(1),
)
_LAST_ANYWHERE = _LAST.where(
    item_events.c.agent_id == bindparam("agent"), unindexed(item_events.c.project_id) == bindparam("project")
)
_LAST_ON_ITEM = _LAST.where(item_events.c.item_id == bindparam("item"))
_SAME_CALL = Query(
    ItemEventRow,
    select(item_events)
    .where(item_events.c.item_id >= bindparam("first"), unindexed(item_events.c.project_id) == bindparam("project"))
    .where(item_events.c.before == bindparam("before"), ~item_events.c.undone)
    .order_by(item_events.c.item_id),
)


def undo(tx: Transaction, caller: Caller, command: Undo) -> Changed:
    project = caller.need_project()
    claims.lapse_overdue(tx, project.id)
    if command.key and ids.number("m", command.key) is not None:
        raise Refused("bad_argument", "Messages are not items and are never undone. Send a correction instead.")
    event = last_change(tx, caller, command.key)
    if event is None:
        raise Refused("not_found", "This session has no board change to undo there. Edit the item instead.")
    steps = _whole_plan(tx, event) if not (command.key or "").strip() else [event]
    together = {each.item_id for each in steps}
    for each in steps:
        _check_not_built_on(tx, caller, items.get(tx, each.item_id), each, together)

    moves = turns.Turns(tx)
    for each in reversed(steps):
        item, unblocked = _take_back(tx, caller, moves, each)
    result = Changed(views.shown(tx, caller, [item])[0], _summary(event, item), told=moves.announce(caller))
    result.outlooks = moves.outlooks(caller)
    if len(steps) > 1:
        now = "dropped" if events.before(event).get("added") else "to be assigned again"
        result.summary = f"undone: the plan's {len(steps)} items are {now}"
        result.keys = [each.key for each in items.by_ids(tx, together)]
    else:
        result.unblocked, result.warnings = unblocked, people.absent(tx, item)
    if caller.agent.id in (item.assignee_id, item.reviewer_id) or unblocked:
        result.up_next = taking.up_next(tx, caller) if item.holder_session != caller.session_id else None
    return result


def last_change(tx: Transaction, caller: Caller, key: str | None) -> ItemEventRow | None:
    """The step that `Undo` with this key would take back."""
    if key and key.strip():
        return tx.one(_LAST_ON_ITEM, session=caller.session_id, item=items.need(tx, caller, key).id)
    return tx.one(_LAST_ANYWHERE, session=caller.session_id, agent=caller.agent.id, project=caller.need_project().id)


def _whole_plan(tx: Transaction, event: ItemEventRow) -> list[ItemEventRow]:
    """The steps that were made in one call with this one, oldest first."""
    if "plan" not in events.before(event):
        return [event]
    tx.expect_slow()
    return tx.all(_SAME_CALL, project=event.project_id, first=events.before(event)["plan"], before=event.before)


def _take_back(tx: Transaction, caller: Caller, moves: turns.Turns, event: ItemEventRow) -> tuple[ItemRow, list[str]]:
    item, before = items.get(tx, event.item_id), events.before(event)
    changes = {name: was for name, was in before.items() if name not in ("holder", "added", "plan")}
    item, unblocked = changing.apply(tx, caller, moves, item, changes, notes=-1 if event.note else 0, undoing=True)
    if "holder" in before:
        item = _restore_claim(tx, caller, item, before["holder"])
    tx.update(item_events, event.id, undone=True)
    items.record(tx, item, caller.session, _summary(event, item), undone=True)
    return item, unblocked


def _summary(event: ItemEventRow, item: ItemRow) -> str:
    before = events.before(event)
    if not before.get("holder") or item.holder_session:
        return f"undone: {event.summary}"
    if before.keys() == {"holder"}:
        return "still free, since the session that held it has ended"
    return f"undone: {event.summary}, but nobody holds it, since the session that did has ended"


def _restore_claim(tx: Transaction, caller: Caller, item: ItemRow, holder: list[Any] | None) -> ItemRow:
    if item.holder_session not in (None, caller.session_id, holder and holder[0]):
        who = people.actor(tx, caller, item.holder[0])
        text = f"{who} took that back: you no longer hold {item.key}. Stop working on it."
        posting.notice(tx, *item.holder, text, only_it=True)
    if holder is None or not presence.is_live(tx, presence.session(tx, holder[0])):
        return items.change(tx, item, **items.UNHELD)
    session_id, agent_id, paths = holder
    if session_id != caller.session_id:
        who = people.actor(tx, caller, agent_id)
        posting.notice(tx, agent_id, session_id, f"{who} took that back: you hold {item.key} again.")
    return items.change(tx, item, **items.held_by(session_id, agent_id, paths))


def _check_not_built_on(
    tx: Transaction, caller: Caller, item: ItemRow, event: ItemEventRow, together: set[int]
) -> None:
    """`together` are the items whose steps are undone with this one."""
    before = events.before(event)
    built: list[tuple[ItemSummary, ItemEventRow]] = [
        (item, each) for each in items.history(tx, item) if each.id > event.id
    ]
    for dependent in items.dependents(tx, item) if "status" in before else []:
        if dependent.id in together:
            continue
        if before.get("added") and dependent.status != "dropped":
            raise Refused("conflict", f"{dependent.key} depends on {item.key}. Remove that dependency first.")
        work = events.work_on(dependent, items.history(tx, dependent))
        built += [(dependent, each) for each in work if each.id > event.id]
    for on, step in built:
        if not step.undone and step.session_id != caller.session_id:
            who = items.author(caller, directory.maybe_agent(tx, step.agent_id), step.session_id)
            raise Refused(
                "conflict",
                f"Your change to {item.key} ({event.summary}) has been built on: {on.key} {step.summary} by {who}. "
                "Edit the item instead, and tell them.",
            )
