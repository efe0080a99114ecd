"""Review: what setting a status means for an item that has a reviewer, and what its author may not do."""

from itertools import takewhile
from typing import Any

from tieline.contract.board import ItemStatus
from tieline.contract.refusals import Refused
from tieline.core import directory, human_queue
from tieline.core.board import events, items, people, views
from tieline.core.caller import Caller
from tieline.core.delivery import posting
from tieline.core.delivery.posting import Letter
from tieline.store.rows import ItemSummary
from tieline.store.transaction import Transaction

ROUNDS = 5
"""The human is told each time an item has been sent back this often."""

Step = tuple[dict[str, Any], str | None]
"""The columns to set, and the word for that in the history."""


def status_step(
    tx: Transaction, caller: Caller, was: ItemSummary, now: ItemSummary, status: ItemStatus | None, note: str | None
) -> Step:
    """`now` is the item with the edit's assignee and reviewer."""
    _check_reviewer_change(tx, caller, was, now, status)
    pending = was.review == "pending"
    # A round that ends with no verdict does not count.
    called_off: dict[str, Any] = {"review": None, "review_rounds": was.review_rounds - pending}
    if was.status != "open" == status:
        return {"status": "open", "review": None, "author_id": None}, "reopened"
    if status == "dropped" != was.status:
        _check_may_drop(tx, caller, was)
        return {"status": "dropped", **called_off}, "dropped"
    finishes = status == "done" != was.status
    if finishes and now.reviewer_id in (None, caller.agent.id):
        _check_review_not_skipped(tx, caller, was)
    if now.reviewer_id is None:
        values = called_off if was.review else {}
        return (values | {"status": "done"} | _branch(caller, now), "done") if finishes else (values, None)

    judges = caller.agent.id == was.reviewer_id == now.reviewer_id or (caller.human and pending)
    if finishes and judges:
        return {"status": "done", "review": "approved", "review_rounds": was.review_rounds + (not pending)}, "approved"
    if finishes and not pending:
        return _submit(caller, now), "put in review"
    if status != "open" or not pending:
        return {}, None
    if judges:
        return _send_back(tx, caller, now, note), "sent back"
    if not _works_on(caller, was):
        reviewer = people.label(tx, caller, was.reviewer_id)
        raise Refused(
            "forbidden",
            f"{was.key} is in review, and only {reviewer} or a person can send it back. Add your note with no status.",
        )
    return called_off, "taken out of review"


def tell_reviewer(tx: Transaction, caller: Caller, was: ItemSummary, now: ItemSummary, *, undoing: bool) -> None:
    """A review never goes away without its reviewer's knowing."""
    if was.reviewer_id is None or was.reviewer_id == caller.agent.id or was.status != "open" or was.unconfirmed:
        return
    if now.reviewer_id != was.reviewer_id:
        what = f"{'replaced' if now.reviewer_id else 'removed'} you as the reviewer of {was.key}"
    elif was.review == "pending" != now.review and now.status == "open":
        what = f"sent {was.key} back" if now.review == "sent_back" and not undoing else f"took {was.key} out of review"
    elif now.status != "open" and not (undoing and was.review is None):
        what = f"{'approved' if now.status == 'done' else 'dropped'} {was.key}"
    else:
        return
    if directory.reachable(tx, {was.reviewer_id}):
        who = people.actor(tx, caller, was.reviewer_id)
        posting.notice(tx, was.reviewer_id, None, f"{who} {what}, so it does not await your review.")


def _submit(caller: Caller, item: ItemSummary) -> dict[str, Any]:
    """The author becomes the assignee, so that the item stays theirs whatever becomes of their session."""
    author_id = item.assignee_id or item.holder_id or (item.left_by_id if item.returns else None)
    assignee_id = author_id or (None if caller.human else caller.agent.id)
    people.check_roles(item.kind, assignee_id, item.reviewer_id)
    values = {"status": "open", "review": "pending", "review_rounds": item.review_rounds + 1, "unconfirmed": False}
    values |= {"author_id": author_id or caller.agent.id, "assignee_id": assignee_id}
    return values | _branch(caller, item._replace(assignee_id=assignee_id))


def _branch(caller: Caller, item: ItemSummary) -> dict[str, Any]:
    """The work is where its author finished it, which may not be where they claimed it."""
    branch = caller.need_session().branch
    elsewhere = item.holder_session not in (None, caller.session_id) or item.assignee_id not in (None, caller.agent.id)
    return {"branch": branch} if branch and not elsewhere and not caller.human and item.kind == "task" else {}


def _send_back(tx: Transaction, caller: Caller, item: ItemSummary, note: str | None) -> dict[str, Any]:
    if note is None:
        raise Refused("bad_argument", f"To send {item.key} back, add a note that says what must change.")
    assignee_id = item.assignee_id or item.holder_id
    if assignee_id is None and (author := directory.maybe_agent(tx, item.author_id)):
        if directory.reachable(tx, {author.id}):
            assignee_id = author.id
        elif author.project_id is None and author.id != caller.agent.id and people.may_read(tx, author.user_id, item):
            title = f"{people.actor(tx, caller, author.id)} sent {item.key} back"
            text = f"{title}: {views.title(item, 200)}. Read why with `tieline board show {item.key}`."
            human_queue.add(tx, author.user_id, Letter("notice", text, title=title))
    if item.review_rounds % ROUNDS == 0:
        _tell_humans(tx, caller, item, assignee_id)
    return {"review": "sent_back", "assignee_id": assignee_id, "unconfirmed": False}


def _tell_humans(tx: Transaction, caller: Caller, item: ItemSummary, assignee_id: int | None) -> None:
    parties = directory.by_id(tx, {each for each in (assignee_id, item.reviewer_id) if each})
    title = f"{item.key} has been sent back {item.review_rounds} times"
    text = (
        f"{title} in {caller.need_project().name}: {views.title(item, 200)}. "
        f"It is between {' and '.join(each.name for each in parties.values())}. Read the notes with "
        f"`tieline board show {item.key}`. You can approve it, drop it, or name another assignee or reviewer."
    )
    for user_id in sorted({each.user_id for each in parties.values()}):
        if not (caller.human and caller.agent.user_id == user_id) and people.may_read(tx, user_id, item):
            human_queue.add(tx, user_id, Letter("notice", text, title=title))


def _works_on(caller: Caller, item: ItemSummary) -> bool:
    return not caller.human and caller.agent.id in (item.holder_id, item.assignee_id, item.author_id, item.left_by_id)


def _check_reviewer_change(
    tx: Transaction, caller: Caller, was: ItemSummary, now: ItemSummary, status: ItemStatus | None
) -> None:
    if now.reviewer_id == was.reviewer_id:
        return
    if was.review == "approved" and status != "open":
        raise Refused("conflict", f"{was.key} is approved. To have it reviewed again, set its status to open too.")
    if now.reviewer_id and now.reviewer_id == was.author_id and was.status == "open":
        author = people.label(tx, caller, was.author_id)
        raise Refused("bad_argument", f"{author} did the work on {was.key}, so cannot review it. Name another agent.")
    me = caller.agent.id
    if caller.human or was.reviewer_id in (None, me) or now.reviewer_id not in (None, me):
        return
    history = items.history(tx, was)
    worked = me in (was.holder_id, was.left_by_id, was.author_id, *events.holders(history))
    finishes = status == "done" and was.review != "pending"
    # Before it begins, an assignee may still change a plan of its own.
    if worked or (now.reviewer_id is None and (finishes or was.assignee_id == me != history[0].agent_id)):
        what = "review it" if now.reviewer_id else "remove its reviewer"
        raise Refused(
            "forbidden",
            f"{was.key} is your work, so you cannot {what}. Name another reviewer, or ask "
            f"{people.label(tx, caller, was.reviewer_id)} or your human.",
        )


def _check_review_not_skipped(tx: Transaction, caller: Caller, item: ItemSummary) -> None:
    """Whoever took the reviewer off an item may not then finish it as their own work, claimed or not."""
    me = caller.agent.id
    worker_id = item.author_id or item.holder_id or item.left_by_id
    if caller.human or item.version == 1 or worker_id not in (None, me):
        return
    history = [each for each in items.history(tx, item) if not each.undone]
    named_by_me = any(each.agent_id == me and "assignee_id" in events.before(each) for each in history)
    if worker_id is None and item.assignee_id not in (None, me) and not named_by_me:
        return
    changes = [each for each in history if "reviewer_id" in events.before(each)]
    mine = list(takewhile(lambda each: each.agent_id == me, reversed(changes)))
    if not any(events.before(each)["reviewer_id"] not in (None, me) for each in mine):
        return
    own_plan = history[0].agent_id == me and len(mine) == len(changes)
    if not own_plan:
        raise Refused(
            "forbidden",
            f"You took the reviewer off {item.key}, so you cannot finish it unreviewed. Name a reviewer with this "
            "edit, or ask your human.",
        )


def _check_may_drop(tx: Transaction, caller: Caller, item: ItemSummary) -> None:
    """Dropping unblocks the dependants, as approval does."""
    if item.status == "open" and item.reviewer_id and item.author_id and _works_on(caller, item):
        raise Refused(
            "forbidden",
            f"{item.key} has been put in review, so its author cannot drop it. Say why in a note, and ask "
            f"{people.label(tx, caller, item.reviewer_id)} or your human to drop it.",
        )
