"""The `claim` command: which item comes next, who may take it, and what its taker is shown."""

from itertools import chain

from sqlalchemy import ColumnElement, bindparam, case, or_, select

from tieline.contract.board import Changed, Claim, Item, UpNext
from tieline.contract.refusals import Refused
from tieline.core import presence
from tieline.core.board import claims, globs, items, matching, people, reading, turns, views
from tieline.core.caller import Caller
from tieline.core.delivery import posting
from tieline.store.query import Query
from tieline.store.rows import ItemRow, ItemSummary
from tieline.store.schema.board import items as table
from tieline.store.schema.runs import runs
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

_OVERLAPS = 3
_NAMED = 5

_ME = bindparam("agent", type_=table.c.assignee_id.type)
URGENCY = (case((table.c.priority == "high", 0), (table.c.priority == "low", 2), else_=1), table.c.id)
_FOR_ME = (table.c.assignee_id == _ME) & ~table.c.unconfirmed
_UNOWNED = table.c.assignee_id.is_(None) & (table.c.kind == "task")


def for_anyone(taker: ColumnElement[int]) -> ColumnElement[bool]:
    return _UNOWNED & table.c.imported.is_(None) & table.c.reviewer_id.is_distinct_from(taker)


FOR_ANYONE = for_anyone(_ME)
_NEXT_ID = (
    select(table.c.id)
    .where(table.c.project_id == bindparam("project"), table.c.place == 1, or_(_FOR_ME, FOR_ANYONE))
    .order_by(table.c.assignee_id.is_(None), *URGENCY)
    .limit(1)
)
_TO_BE_ASSIGNED = (
    select(table.c.id)
    .where(table.c.project_id == bindparam("project"), table.c.place == 1)
    .where(table.c.unconfirmed | (_UNOWNED & table.c.imported.is_not(None)))
    .limit(1)
)
_ANOTHER_ITEM = select(runs.c.id).where(
    runs.c.session_id == bindparam("session"), unindexed(runs.c.item_id) != bindparam("item")
)
_NEXT = select(table.c.key).where(table.c.id == _NEXT_ID.correlate(None).scalar_subquery())


def _first_few(*conditions: ColumnElement[bool]) -> Query[ItemSummary]:
    """Chosen by the index alone, however many there are."""
    placed = (table.c.project_id == bindparam("project"), one_of(table.c.place, "places"))
    chosen = select(table.c.id).where(*placed, *conditions).order_by(*URGENCY).limit(_NAMED).correlate(None)
    return items.WITHOUT_BODY.where(table.c.id.in_(chosen)).order_by(*URGENCY)


_ASSIGNED = _first_few(_FOR_ME)
_TO_REVIEW = _first_few(table.c.reviewer_id == _ME, table.c.review == "pending", ~table.c.unconfirmed)


def claim(tx: Transaction, caller: Caller, command: Claim) -> Changed:
    project = caller.need_project()
    claims.lapse_overdue(tx, project.id)
    key = command.key
    if key.strip().lower() == "next":
        if command.release:
            raise Refused("bad_argument", "Name the item to release by its key. inbox lists your claims.")
        if not (key := tx.value(_NEXT, project=project.id, agent=caller.agent.id)):
            raise _nothing_free(tx, caller)
    item = items.need(tx, caller, key)
    if command.release:
        return _release(tx, caller, item)
    _check_may_take(tx, caller, item)

    reserved = globs.checked(command.paths, project.name) if command.paths is not None else None
    if reserved is None:
        reserved = items.paths(item) if caller.agent.id in (item.holder_id, item.left_by_id) else []
    mine, earlier_branch = item.holder_session == caller.session_id, item.branch
    unchanged = mine and reserved == items.paths(item)
    summary = "already yours" if unchanged else "reserved paths" if mine else "claimed"
    if not unchanged:
        item = _take(tx, caller, item, reserved, summary)
    if item.review != "pending":
        turns.withdraw(tx, [item])

    result = Changed(views.shown(tx, caller, [item])[0], summary, unchanged=unchanged)
    if blocked_by := result.item.blocked_by:
        result.warnings.append(
            f"It depends on {', '.join(blocked_by[:10])}, still open. {turns.promise(tx, caller, 'it is free')}"
        )
    if not mine and earlier_branch not in (None, caller.need_session().branch):
        result.warnings.append(f"It was last worked on in the branch {earlier_branch}.")
    result.warnings += globs.doubts(reserved) + _overlaps(tx, caller, reserved)
    reading.add_brief(tx, caller, item, result)
    return result


def _check_may_take(tx: Transaction, caller: Caller, item: ItemRow) -> None:
    me = caller.agent.id
    if caller.human:
        raise Refused("forbidden", "A claim belongs to an agent's session. Assign the item to an agent instead.")
    if item.status != "open":
        raise Refused("conflict", f"{item.key} is {item.status}. Set its status to open first if work remains.")
    if caller.need_session().focused and tx.exists(_ANOTHER_ITEM, session=caller.session_id, item=item.id):
        raise Refused("conflict", f"This run is for another item. Finish that and stop: {item.key} gets its own run.")
    if item.reviewer_id == me:
        wait = "It awaits your review, which needs no claim:" if item.review == "pending" else "Once it is in review,"
        raise Refused(
            "conflict",
            f"You are the reviewer of {item.key}, so you cannot work on it. {wait} set its status to done to approve "
            "it, or to open with a note to send it back.",
        )
    if item.review == "pending" and me not in (item.holder_id, item.assignee_id):
        reviewer = people.label(tx, caller, item.reviewer_id)
        raise Refused("claimed", f"{item.key} is in review with {reviewer}, so it cannot be claimed. Take other work.")
    # Once the window that held the item is gone, another may go on if it is the assignee's, or was woken for it.
    mine = item.assignee_id == me or (item.holder_id == me and item.notice_id is not None)
    if item.holder_session not in (None, caller.session_id) and (
        not mine or presence.is_live(tx, presence.session(tx, item.holder_session))
    ):
        raise claims.taken(tx, caller, item)
    if item.assignee_id not in (None, me):
        raise Refused(
            "claimed",
            f"{item.key} is assigned to {people.label(tx, caller, item.assignee_id)}. Take other work, or if it should "
            "be yours, first edit it with yourself as the assignee.",
        )


def _take(tx: Transaction, caller: Caller, item: ItemRow, reserved: list[str], summary: str) -> ItemRow:
    before, session = items.holding(item), caller.need_session()
    if item.holder_session not in (None, session.id):
        item = item._replace(left_by_session=item.holder_session, left_by_id=item.holder_id, returns=True)
    item = claims.take(tx, caller, item, "\n".join(reserved))
    # Work that has been in review stays where it is, whichever window goes on with it.
    if session.branch not in (None, item.branch) and not (item.branch and item.review_rounds):
        before["branch"] = item.branch
        item = items.change(tx, item, branch=session.branch)
    if item.unconfirmed and item.review != "pending":
        before["unconfirmed"] = True
        item = items.change(tx, item, unconfirmed=False)
    items.record(tx, item, session, summary, before=before)
    return item


def _release(tx: Transaction, caller: Caller, item: ItemSummary) -> Changed:
    if item.holder_session is None:
        return Changed(views.shown(tx, caller, [item])[0], "was not claimed", unchanged=True)
    if item.holder_session != caller.session_id:
        if not caller.human:
            raise claims.taken(tx, caller, item)
        text = f"{caller.agent.user} (human) released your claim on {item.key}. Stop working on it."
        posting.notice(tx, *item.holder, text, only_it=True)
    before, moves = items.holding(item), turns.Turns(tx)
    # A live holder knows, and is to stop. One that is gone leaves it to the assignee's other windows.
    lost = not presence.is_live(tx, presence.session(tx, item.holder_session))
    item = items.change(tx, item, **items.UNHELD)
    items.record(tx, item, caller.session, "released", before=before)
    if item.review != "pending":
        turns.withdraw(tx, [item])
        moves.start_over([item] if lost else [])
    result = Changed(views.shown(tx, caller, [item])[0], "released", told=moves.announce(caller))
    result.outlooks = moves.outlooks(caller)
    if result.item.assignee and item.review != "pending":
        result.warnings.append(
            f"It is still assigned to {result.item.assignee}. The assignee none frees it for others."
        )
    return result


def up_next(tx: Transaction, caller: Caller) -> UpNext | None:
    if caller.human or caller.need_session().focused:
        return None
    key = tx.value(_NEXT, project=caller.need_project().id, agent=caller.agent.id)
    return UpNext(key, [each.key for each in _to_review(tx, caller)], turns.can_be_woken(tx, caller))


def waiting_for(tx: Transaction, caller: Caller) -> list[Item]:
    """The first few items that await the caller's review, and of its own that it could claim."""
    if caller.session and caller.session.focused:
        return []
    assigned = tx.all(_ASSIGNED, project=caller.agent.project_id, agent=caller.agent.id, places=[1])
    return views.shown(tx, caller, _to_review(tx, caller) + assigned)


def _to_review(tx: Transaction, caller: Caller) -> list[ItemSummary]:
    return tx.all(_TO_REVIEW, project=caller.agent.project_id, agent=caller.agent.id, places=[0, 2])


def _nothing_free(tx: Transaction, caller: Caller) -> Refused:
    if reviews := _to_review(tx, caller):
        advice = f"Awaiting your review: {' '.join(each.key for each in reviews)}."
    elif later := tx.all(_ASSIGNED, project=caller.agent.project_id, agent=caller.agent.id, places=[2]):
        advice = f"Yours, but not ready: {' '.join(each.key for each in later)}. {turns.promise(tx, caller, 'one is')}"
    elif tx.exists(_TO_BE_ASSIGNED, project=caller.need_project().id):
        advice = "Imported items wait until they are assigned."
    else:
        advice = "Read the board to see what is claimed, blocked or assigned to others."
    return Refused("not_found", f"No task is free and unblocked for you. {advice}")


def _overlaps(tx: Transaction, caller: Caller, reserved: list[str]) -> list[str]:
    """The first few globs that plainly overlap, as `src/**` and `src/api/*.py` do. Not every overlap is found."""
    others = {
        glob: item.key for item in (claims.of_others(tx, caller) if reserved else []) for glob in items.paths(item)
    }
    effort, found = matching.Effort(tx.expect_slow), dict[str, None]()
    my_globs, their_globs = matching.Paths(reserved, effort), matching.Paths(list(others), effort)
    pairs = chain(
        ((glob, their_globs.covered_by(glob)) for glob in (reserved if others else [])),
        ((my_globs.covered_by(glob), glob) for glob in others),
    )
    try:
        for mine, theirs in pairs:
            if mine and theirs:
                found[f"{mine} overlaps {theirs}, reserved by {others[theirs]}."] = None
            if len(found) == _OVERLAPS:
                break
    except matching.TooCostly:
        return [*found, "The reservations are too many to compare them all. Read the board for overlaps."]
    return list(found)
