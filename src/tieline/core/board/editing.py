"""The `edit` command."""

from typing import Any

from tieline.contract.board import Changed, Edit
from tieline.contract.refusals import Refused
from tieline.contract.text import quoted
from tieline.core import directory, human_queue, ids
from tieline.core.board import (
    assigning,
    changing,
    claims,
    dependencies,
    events,
    fields,
    items,
    people,
    requests,
    review,
    taking,
    turns,
    views,
)
from tieline.core.caller import Caller
from tieline.store.rows import ItemEventRow, ItemRow
from tieline.store.transaction import Transaction

_STEPS = {
    "title": "title changed",
    "body": "body changed",
    "depends_on": "dependencies changed",
    "priority": "priority set to {}",
}


def edit(tx: Transaction, caller: Caller, command: Edit) -> Changed:
    claims.lapse_overdue(tx, caller.need_project().id)
    item = items.need(tx, caller, command.key)
    note = fields.text(tx, "The note", command.add_note) if command.add_note and command.add_note.strip() else None
    if command.option is not None:
        requests.check_option(caller, item, command.option, command.status)
        note = human_queue.with_remark(command.option, note)
    current = {**item._asdict(), "depends_on": [each.id for each in items.needed(tx, [item.id])]}
    wanted = _wanted(tx, caller, command, current["depends_on"])
    if not (note or wanted or command.status) and command.assignee is command.reviewer is None:
        raise Refused(
            "bad_argument",
            "Nothing to change. Give title, body, status, add_note, depends_on, assignee, reviewer or priority.",
        )
    changes = {name: value for name, value in wanted.items() if value != current[name]}
    steps = [_STEPS[name].format(value) for name, value in changes.items()]
    roles, role_steps = assigning.roles(tx, caller, item, command)
    # Before the rules of review, whose refusals would puzzle someone who has not seen the item as it is.
    if changes or roles or command.status not in (None, item.status) or (command.status and item.review == "pending"):
        _check_version(tx, caller, item, command.key)
    by_status, status_step = review.status_step(tx, caller, item, item._replace(**roles), command.status, note)
    changes |= {name: value for name, value in (roles | by_status).items() if value != current[name]}
    changes |= requests.answer(caller, item, changes, command, note)
    if not changes and note is None:
        summary = "already in review" if item.review == "pending" and command.status else "unchanged"
        return Changed(views.shown(tx, caller, [item])[0], summary, unchanged=True)

    answered, answer_step = changes.get("answer"), "answer corrected" if item.answer else "answered"
    steps += [*role_steps, *filter(None, [answer_step if answered else status_step])]
    # These steps are made with a note, and are plainer without a word on it.
    if note and not answered and status_step not in ("put in review", "sent back", "approved"):
        steps.append("note added")
    before = {name: current[name] for name in changes}
    claim = assigning.move_claim(tx, caller, item, item._replace(**roles, status=changes.get("status", item.status)))
    if "status" in changes or (claim and item.holder_session):
        before |= items.holding(item)

    was = item
    moves, summary = turns.Turns(tx), ", ".join(steps)
    item, unblocked = changing.apply(tx, caller, moves, item, changes | claim, notes=1 if note else 0, reason=note)
    items.record(tx, item, caller.session, summary, note=answered or note, before=before)
    result = Changed(views.shown(tx, caller, [item])[0], summary, unblocked, told=moves.announce(caller))
    doubts = (
        _doubts(tx, caller, was, items.blockers(tx, [item.id]).get(item.id, []), status_step) if status_step else []
    )
    result.outlooks, result.warnings = moves.outlooks(caller), people.absent(tx, item) + doubts
    if status_step or roles or "depends_on" in changes:
        result.up_next = taking.up_next(tx, caller) if item.holder_session != caller.session_id or status_step else None
    return result


def _doubts(tx: Transaction, caller: Caller, was: ItemRow, waits_on: list[str], step: str | None) -> list[str]:
    """Why finishing this item may be a slip. It is allowed all the same."""
    if step not in ("done", "put in review", "approved"):
        return []
    found, owner = [], was.holder_id or (None if was.unconfirmed else was.assignee_id)
    if step != "approved" and not caller.human and owner not in (None, caller.agent.id):
        found.append(f"was {'claimed by' if was.holder_id else 'assigned to'} {people.label(tx, caller, owner)}")
    if waits_on:
        found.append(f"depends on {', '.join(waits_on[:10])}, still open")
    return (
        [f"{was.key} {' and '.join(found)}. If you did not mean to finish it, undo takes this back."] if found else []
    )


def _wanted(tx: Transaction, caller: Caller, command: Edit, depends_on: list[int]) -> dict[str, Any]:
    """The fields that are simply set."""
    wanted: dict[str, Any] = {}
    if command.title:
        wanted["title"] = fields.title(command.title)
    if command.body is not None:
        wanted["body"] = fields.text(tx, "The body", command.body)
    if command.depends_on is not None:
        wanted["depends_on"] = dependencies.edited(tx, caller, depends_on, command.depends_on)
    if command.priority:
        wanted["priority"] = command.priority
    return wanted


def _check_version(tx: Transaction, caller: Caller, item: ItemRow, key: str) -> None:
    version = (ids.item_key(key) or (None, None))[1]
    if version is None or version == item.version:
        return
    first_at: dict[int, ItemEventRow] = {}
    history = items.history(tx, item)
    for event in history:
        if event.version > version and not event.imported_author:
            first_at.setdefault(event.version, event)
    steps = [
        f"@{event.version} {event.summary} by "
        + items.author(caller, directory.maybe_agent(tx, event.agent_id), event.session_id)
        for event in list(first_at.values())[-5:]
    ]
    status = "in review" if item.review == "pending" else item.status
    now = f"It is {status}, {'imported, ' * bool(item.imported)}titled {quoted(item.title, fields.TITLE_CHARS)}"
    touched = events.fields_touched(history)
    if any("body" in touched[event.id] for event in first_at.values()):
        now += f", and its body begins {quoted(item.body, 300)}"
    raise Refused(
        "stale_version",
        f"{item.key} is at version {item.version}, not {version}, so nothing was changed. "
        f"{'Since then: ' + '; '.join(steps) + '. ' if steps else ''}{now}. "
        f"If your change still stands, edit {item.key}@{item.version}.",
    )
