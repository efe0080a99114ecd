"""Storing a change to an item, with all that follows from it. Editing and undoing both end here."""

from typing import Any

from tieline.core.board import dependencies, failures, items, people, plans, requests, review
from tieline.core.board.turns import Turns
from tieline.core.caller import Caller
from tieline.core.delivery import posting
from tieline.store.rows import ItemRow
from tieline.store.transaction import Transaction

_UNVERSIONED = {*items.UNHELD, "branch"}
TURN = {"status", "review", "assignee_id", "reviewer_id"}
"""The fields that say whose turn an item is."""


def apply(
    tx: Transaction,
    caller: Caller,
    moves: Turns,
    was: ItemRow,
    changes: dict[str, Any],
    *,
    notes: int,
    undoing: bool = False,
    reason: str | None = None,
) -> tuple[ItemRow, list[str]]:
    """`changes` has columns, and `depends_on`. Returns the item, and the keys of the items that it unblocks.

    Record the step, and then have `moves` announce whose turn it is.
    """
    values = {name: value for name, value in changes.items() if name != "depends_on"}
    if was.failures and values.keys() & TURN:
        failures.withdraw(tx, was)
        values["failures"] = 0
    now = was._replace(**values)
    closes = was.status == "open" != now.status
    reopens, another_answer = was.status != "open" == now.status, was.answer != now.answer
    dependents = items.dependents(tx, was) if closes or reopens or another_answer else []
    dependents = [each for each in dependents if each.status == "open"]
    moves.watch([was, *dependents])
    if another_answer and not (closes or reopens):
        # Their wake-ups tell of the earlier answer.
        moves.start_over([each for each in dependents if items.COLUMNS[each.place] == "free"])

    if "depends_on" in changes:
        dependencies.replace(tx, was, changes["depends_on"])
    if closes:
        values |= items.UNHELD
        if was.holder_session not in (None, caller.session_id):
            did = f"approved {was.key}" if now.review == "approved" else f"marked {was.key} {now.status}"
            who = people.actor(tx, caller, was.holder[0])
            posting.notice(tx, *was.holder, f"{who} {did}, which released your claim.", only_it=True)
    values |= requests.keep_queue_true(tx, caller, was, now, reason)
    review.tell_reviewer(tx, caller, was, now, undoing=undoing)
    version = was.version + bool(changes.keys() - _UNVERSIONED)
    now = items.change(tx, was, **values, version=version, notes=was.notes + notes)
    if another_answer and not closes:
        requests.tell_of_another_answer(tx, caller, was, now, dependents)

    if closes and not undoing:
        plans.tell_lead(tx, caller, now)

    for dependent in dependents if closes or reopens else []:
        items.change(tx, dependent)
    blocked = items.blockers(tx, [each.id for each in dependents])
    unblocked = [each.key for each in dependents if closes and each.id not in blocked]
    return now, unblocked[: dependencies.MOST]
