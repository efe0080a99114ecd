"""What the end of a run does to its item, and when a change to the item ends the run."""

from sqlalchemy import bindparam, func, select

from tieline.contract.board import Edit
from tieline.contract.refusals import Refused
from tieline.contract.runs import shortened
from tieline.contract.text import plural
from tieline.core import directory
from tieline.core.board import changing, editing, events, failures, items, turns
from tieline.core.caller import Caller
from tieline.core.runs import item_choice, runners
from tieline.store.query import not_null
from tieline.store.rows import ItemEventRow, ItemRow, RunOutcome, RunRow
from tieline.store.schema.runs import runs
from tieline.store.transaction import Transaction

MOST_RUNS = 12
"""An item that is still open waits for a person each time it has had this many more runs."""

_COUNTED = ("finished", "failed", "lost")
_EARLIER = select(func.count()).where(
    runs.c.item_id == bindparam("item"), runs.c.confirmed, runs.c.outcome.in_(_COUNTED)
)
_LATER = select(runs.c.id).where(runs.c.item_id == bindparam("item"), runs.c.id > bindparam("run")).limit(1)


def stop_reason(tx: Transaction, run: RunRow) -> str | None:
    """Why someone else's change has made the run needless. One that moved its item on itself may come to its end."""
    item = _item(tx, run)
    if item_choice.has_item(run, item):
        return None
    moves = _moves(tx, run, item)
    own = [each.session_id == run.session_id for each in moves]
    if any(own) and (own[-1] or item.status != "dropped"):
        return None
    return f"{item.key} was changed by someone else" + (f" ({moves[-1].summary})" if moves else "")


def note(tx: Transaction, run: RunRow, output: str, refused: int) -> str:
    """The whole project reads a note, so the refused calls themselves stay in the log, which only its owner can."""
    if refused:
        calls = f"{plural(refused, 'tool call')} of r{run.id} {'was' if refused == 1 else 'were'} refused"
        output = f"{calls}, so the work may be incomplete (`tieline runs logs r{run.id}`).\n\n{output}".strip()
    return shortened(output, tx.limits.mail_chars)


def finish(tx: Transaction, caller: Caller, run: RunRow, output: str) -> str | None:
    """The run exited with code 0. Returns why that is a failure all the same, if it is."""
    item, said = _item(tx, run), f". Its output:\n{output}" if output else "."
    if not item_choice.has_item(run, item):
        return f"it released its claim, and did not finish the item{said}" if _gave_up(tx, run, item) else None
    if item_choice.has_asked(tx, run):
        tx.update(runs, run.id, asked=True)
    elif run.duty == "review":
        return f"it neither approved the item nor sent it back{said}"
    elif not items.blockers(tx, [item.id]):
        return _set_done(tx, caller, item, output)
    if output:
        item = items.change(tx, item, notes=item.notes + 1)
        items.record(tx, item, caller.session, f"note added by r{run.id}, which waits", note=output)
    return None


def finish_late(tx: Transaction, caller: Caller, run: RunRow, output: str) -> None:
    """A run that was given up exited with code 0. That counts only if nothing else has happened to its item."""
    item = _item(tx, run)
    if run.duty != "work" or not _is_left(run, item) or not is_latest(tx, run):
        return
    if not (_moves(tx, run, item) or item_choice.has_asked(tx, run) or items.blockers(tx, [item.id])):
        _record_branch(tx, run, item)
        if _set_done(tx, caller, item, output) is None:
            tx.update(runs, run.id, outcome="finished", reason=None)


def is_unfinished(tx: Transaction, run: RunRow) -> bool:
    item = _item(tx, run)
    return item_choice.has_item(run, item) or _is_left(run, item)


def is_held(tx: Transaction, run: RunRow) -> bool:
    """Its item starts no runs until a person says so."""
    return _item(tx, run).failures >= items.MOST_FAILURES


def is_latest(tx: Transaction, run: RunRow) -> bool:
    return not tx.exists(_LATER, item=run.item_id, run=run.id)


def _fail(tx: Transaction, run: RunRow, cause: str) -> None:
    """Count a failure against the item. The second is for a person to look at."""
    item = _item(tx, run)
    item = _set_failures(tx, item, item.failures + 1, f"r{run.id} failed", cause or None)
    if item.failures == items.MOST_FAILURES:
        what = f"{'The review of ' if run.duty == 'review' else ''}{item.key} has failed twice"
        failures.tell_human(tx, directory.agent(tx, run.agent_id), item, run, what)


def _stop_going_round(tx: Transaction, run: RunRow) -> None:
    """Runs that send an item back, hand it on or ask about it never fail, and could go on all night."""
    item, count = _item(tx, run), tx.value(_EARLIER, item=run.item_id) + 1
    if count % MOST_RUNS == 0 and item.status == "open" and item.failures < items.MOST_FAILURES:
        item = _set_failures(tx, item, items.MOST_FAILURES, f"waits for a person after {count} runs")
        what = f"{item.key} is still open after {count} runs"
        failures.tell_human(tx, directory.agent(tx, run.agent_id), item, run, what)


def hold(tx: Transaction, run: RunRow) -> None:
    """A person stopped the run, and would not want the next to start at once."""
    summary = f"r{run.id} was stopped, and no other starts until it is retried"
    _set_failures(tx, _item(tx, run), items.MOST_FAILURES, summary)


def retry(tx: Transaction, run: RunRow) -> str:
    """Let the run's item start runs again. Returns its key."""
    item = _item(tx, run)
    tx.update(runs, run.id, retried=True, lapsed=False)
    if item.failures:
        failures.withdraw(tx, item)
        _set_failures(tx, item, 0, f"r{run.id} is retried")
    return item.key


def close(tx: Transaction, run: RunRow, outcome: RunOutcome, reason: str) -> None:
    """However the run ended: record where its work is, and free its claim unless it waits for an answer."""
    if is_unfinished(tx, run) and outcome != "deferred" and not run.asked:
        if outcome != "finished" and (_is_stopped_by_a_person(tx, run) or _released_by_another(tx, run)):
            hold(tx, run)
        elif outcome in ("failed", "lost") and run.confirmed:
            _fail(tx, run, reason)
    item = _item(tx, run)
    own_move = any(each.session_id == run.session_id for each in _moves(tx, run, item))
    if run.duty == "work" and (own_move or item_choice.has_item(run, item) or item.branch is None):
        item = _record_branch(tx, run, item)
    if item.holder_session == run.session_id and not run.asked:
        moves = turns.Turns(tx)
        moves.watch([item])
        # Its paths come back with its next run.
        item = items.change(tx, item, **items.UNHELD | {"left_by_id": run.agent_id, "paths": item.paths})
        items.record(tx, item, None, f"released as r{run.id} ended")
        moves.announce(None)
    if run.confirmed and outcome in _COUNTED:
        _stop_going_round(tx, run)
    tx.signal(items.topic(item.project_id))


def _item(tx: Transaction, run: RunRow) -> ItemRow:
    return items.get(tx, not_null(run.item_id))


def _is_left(run: RunRow, item: ItemRow) -> bool:
    """Nobody holds it, and the next run would be for the same thing."""
    return item_choice.is_its_turn(run, item) and item.holder_session is None


def _moves(tx: Transaction, run: RunRow, item: ItemRow) -> list[ItemEventRow]:
    """The steps since the run began that changed whose the item is."""
    steps = [each for each in items.history(tx, item) if each.created_at > run.created_at and not each.undone]
    return [each for each in steps if (was := events.before(each)).keys() & changing.TURN or _releases(was, item)]


def _releases(was: dict[str, object], item: ItemRow) -> bool:
    return was.keys() == {"holder"} and bool(was["holder"]) and item.holder_session is None


def _gave_up(tx: Transaction, run: RunRow, item: ItemRow) -> bool:
    return _is_left(run, item) and not items.blockers(tx, [item.id])


def _is_stopped_by_a_person(tx: Transaction, run: RunRow) -> bool:
    """For its own sake, and not with its runner or because of a change to the item."""
    runner = runners.by_id(tx, run.runner_id)
    return bool(run.stop and not (runner and runner.departure == "ended") and not _moves(tx, run, _item(tx, run)))


def _released_by_another(tx: Transaction, run: RunRow) -> bool:
    item = _item(tx, run)
    return any(
        each.session_id != run.session_id and _releases(events.before(each), item) for each in _moves(tx, run, item)
    )


def _set_done(tx: Transaction, caller: Caller, item: ItemRow, output: str) -> str | None:
    try:
        editing.edit(tx, caller, Edit(item.key, status="done", add_note=output or None))
    except Refused as refusal:
        return f"the item could not be finished. {refusal.message}"
    return None


def _record_branch(tx: Transaction, run: RunRow, item: ItemRow) -> ItemRow:
    return items.change(tx, item, branch=run.branch) if run.branch not in (None, item.branch) else item


def _set_failures(tx: Transaction, item: ItemRow, count: int, summary: str, note: str | None = None) -> ItemRow:
    moves = turns.Turns(tx)
    moves.watch([item])
    item = items.change(tx, item, failures=count, notes=item.notes + bool(note))
    items.record(tx, item, None, summary, note=note)
    moves.announce(None)
    return item
