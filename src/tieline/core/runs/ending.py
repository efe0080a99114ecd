"""How a run ends: whoever waits on it gets an answer or a reason, and its session stops counting as live."""

from sqlalchemy import bindparam, delete, select, update

from tieline.contract.limits import DAY
from tieline.contract.mail import Reply
from tieline.contract.refusals import Refused
from tieline.contract.runs import RUNNER_STOPPED, EndRun, StopRunner, shortened
from tieline.contract.sessions import Done
from tieline.contract.text import one_line
from tieline.core import directory, ids, presence
from tieline.core.board import items
from tieline.core.caller import Caller
from tieline.core.delivery import offers, routing
from tieline.core.mail import replies, requests
from tieline.core.runs import choice, deferring, holds, item_choice, item_ending, leases, output, reports, runners
from tieline.core.sessions import lifecycle
from tieline.store.query import Query
from tieline.store.rows import DeliveryInThread, DeliveryRow, RunOutcome, RunRow, SessionRow
from tieline.store.schema.accounts import agents
from tieline.store.schema.accounts import sessions as session_table
from tieline.store.schema.mail import deliveries, messages
from tieline.store.schema.runs import runs as table
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

ERROR_CHARS = 2_500

_LAPSED = Query(RunRow, select(table).where(table.c.lease_until <= bindparam("now")).limit(50))
_OF_RUNNER = Query(
    RunRow,
    select(table).where(
        table.c.lease_until > 0,
        unindexed(table.c.agent_id) == bindparam("agent"),
        table.c.runner == bindparam("runner"),
    ),
)
_UNATTENDED = Query(
    SessionRow,
    select(session_table).where(
        session_table.c.live_until > bindparam("now"),
        session_table.c.runner,
        session_table.c.watch_id.is_(None),
        session_table.c.waiting_until <= bindparam("now"),
        ~select(table.c.id).where(table.c.session_id == session_table.c.id, table.c.lease_until.is_not(None)).exists(),
    ),
)
_OLD = (
    select(table.c.id)
    .where(table.c.ended_at < bindparam("before"), table.c.lease_until.is_(None), table.c.parked.is_(None))
    .limit(500)
)
_DEFERRED_BEFORE = select(table.c.id).where(
    table.c.agent_id == bindparam("agent"),
    table.c.created_at >= bindparam("since"),
    table.c.subject == bindparam("subject"),
    table.c.outcome == "deferred",
)
_SEEN = update(deliveries).where(deliveries.c.id == bindparam("delivery")).values(**offers.SEEN)
_DROP = delete(table).where(one_of(table.c.id, "ids"))
_HAS_A_REQUEST = (
    select(deliveries.c.id)
    .where(deliveries.c.agent_id == table.c.agent_id, deliveries.c.owed.in_(routing.OWING))
    .where(deliveries.c.kind == "request", deliveries.c.session_id == table.c.session_id)
    .exists()
)
_PARKED_IN_VAIN = Query(RunRow, select(table).where(table.c.parked > "", ~_HAS_A_REQUEST))
_DISMISSED = Query(
    RunRow,
    select(table).where(
        table.c.parked > "",
        select(deliveries.c.id)
        .where(deliveries.c.message_id == table.c.subject, deliveries.c.session_id == table.c.session_id)
        .where(deliveries.c.status == "needs_human", deliveries.c.owed == "open")
        .exists(),
        select(deliveries.c.id)
        .join(messages)
        .where(deliveries.c.sender_id == table.c.agent_id, deliveries.c.owed == "resolved")
        .where(deliveries.c.message_id > table.c.cause, deliveries.c.sender_session == table.c.session_id)
        .where(messages.c.topic == "needs_human")
        .exists(),
    ),
)


def end(tx: Transaction, caller: Caller, command: EndRun) -> Done:
    """A report for a run that has ended changes nothing, so it is safe to repeat."""
    run = leases.need(tx, caller.agent.id, command.run)
    subject = choice.copy_of(tx, run.agent_id, run.subject)
    caller.session, caller.keyed = presence.session(tx, run.session_id), True
    answer = shortened(command.output.strip(), tx.limits.mail_chars)
    if run.lapsed or run.lease_until:
        reports.record(tx, run, command)
    if run.lapsed:
        tx.update(table, run.id, lapsed=False)
        if run.item_id:
            if caller.session and not (command.error or command.deferred or run.stop):
                note = item_ending.note(tx, run, output.cleaned(answer), len(command.refused))
                item_ending.finish_late(tx, caller, leases.need(tx, run.agent_id, run.id), note)
        elif (
            subject
            and _may_be_answered(subject)
            and caller.session
            and answer
            and not (command.error or command.deferred or _replied(tx, run))
        ):
            _answer(tx, caller, subject, Reply(f"m{run.subject}", answer, status="completed"))
            tx.update(table, run.id, outcome="finished", reason=None)
    elif run.lease_until:
        outcome, reason = _settle(tx, caller, run, subject, command, answer)
        _close(tx, run, outcome, reason, answer)
        if command.deferred and not run.stop:
            holds.after_run(tx, run, "deferred", output.cleaned(command.deferred[:1_000]), command.retry_after_seconds)
        else:
            holds.after_run(tx, run, outcome, reason or "")
    return Done()


def _settle(
    tx: Transaction, caller: Caller, run: RunRow, subject: DeliveryInThread | None, command: EndRun, answer: str
) -> tuple[RunOutcome, str | None]:
    """Give whoever waits on the run its due, and say how the run came out."""
    if error := command.error or (run.stop and command.deferred):
        reason = run.stop or output.cleaned(shortened(error, ERROR_CHARS))
        _fail(tx, run, f"{run.stop}." if run.stop else reason)
        return "stopped" if run.stop or error.startswith(RUNNER_STOPPED) else "failed", reason
    if run.item_id and not command.deferred:
        note = item_ending.note(tx, run, output.cleaned(answer), len(command.refused))
        failure = item_ending.finish(tx, caller, run, note)
        return ("failed", shortened(failure, ERROR_CHARS)) if failure else ("finished", None)
    if command.deferred:
        return _defer(tx, caller, run, subject, one_line(output.cleaned(command.deferred[:1_000]), 300))
    if subject and _is_owed(tx, run, subject, failed=False):
        if answer or subject.kind == "mail":
            _answer(tx, caller, subject, Reply(f"m{run.subject}", answer or None, resolve=not answer))
        elif subject.kind == "request":
            reason = "it exited with code 0, but sent no reply and printed nothing"
            _fail(tx, run, reason)
            return "failed", reason
    return "finished", None


def _defer(
    tx: Transaction, caller: Caller, run: RunRow, subject: DeliveryInThread | None, reason: str
) -> tuple[RunOutcome, str | None]:
    """Queue the job again, unless the run had already answered. Its start does not count towards the hourly limit."""
    if run.item_id:
        if not item_ending.is_unfinished(tx, run):
            return "finished", None
    elif subject and (not _may_be_answered(subject) or _is_owed(tx, run, subject, failed=True)):
        queue_again(tx, run, subject)
    else:
        return "finished", None
    if subject and subject.kind == "request":
        told = tx.exists(_DEFERRED_BEFORE, agent=run.agent_id, since=subject.created_at, subject=run.subject)
        deferring.defer(tx, subject, reason, told=told)
    if caller.agent.wake_count and caller.agent.wake_window_at <= run.created_at:
        tx.update(agents, run.agent_id, wake_count=caller.agent.wake_count - 1)
    return "deferred", reason


def queue_again(tx: Transaction, run: RunRow, subject: DeliveryInThread) -> None:
    """The message that started the run will start another."""
    cause = choice.copy_of(tx, run.agent_id, run.cause) or subject
    _requeue(tx, cause)
    if subject.kind in ("mail", "request"):
        # With no status, a request that waits for its follow-up would start a run by itself.
        status = "deferred" if cause.id != subject.id and subject.kind == "request" else None
        tx.update(deliveries, subject.id, owed="open", status=status, changed_at=tx.now)
    tx.signal(presence.topic(run.agent_id))


def drop(tx: Transaction, run: RunRow, reason: str) -> None:
    """Give up the job of a deferred run."""
    if (cause := choice.copy_of(tx, run.agent_id, run.cause)) and cause.state == "queued":
        tx.run(_SEEN, delivery=cause.id)
    _fail(tx, run, f"{reason}.")
    tx.update(table, run.id, outcome="stopped", reason=reason)


def leave(tx: Transaction, caller: Caller, command: StopRunner) -> Done:
    if runner := runners.by_process(tx, caller.agent.id, command.runner):
        runners.leave(tx, runner)
    for run in tx.all(_OF_RUNNER, agent=caller.agent.id, runner=ids.short_key(command.runner)):
        _give_up(tx, run, "stopped", RUNNER_STOPPED)
    leases.withdraw(tx, caller)
    return Done()


def _replied(tx: Transaction, run: RunRow) -> bool:
    return choice.replied(tx, run.agent_id, run.cause, run.subject)


def _may_be_answered(subject: DeliveryRow) -> bool:
    return subject.kind not in ("note", "notice")


def _is_owed(tx: Transaction, run: RunRow, subject: DeliveryInThread, *, failed: bool) -> bool:
    """The next move is still the run's. One that deferred may stop there, but may not fail."""
    if not _may_be_answered(subject) or subject.owed not in ("open", "none", *(["deferred"] if failed else [])):
        return False
    if subject.kind != "request":
        return subject.owed == "deferred" or not _replied(tx, run)
    if subject.status in ("clarification", "needs_human"):
        return False
    # Its question back may have been answered before it had exited. That answer starts the next run.
    return not choice.has_follow_up(tx, run.agent_id, run.subject)


def _answer(tx: Transaction, caller: Caller, subject: DeliveryInThread, reply: Reply) -> None:
    try:
        replies.reply(tx, caller, reply, topic="final_output")
    except Refused as refusal:
        _report(tx, subject, f"its final output could not be sent. {refusal.message}")


def _fail(tx: Transaction, run: RunRow, cause: str) -> None:
    subject = choice.copy_of(tx, run.agent_id, run.subject)
    if subject and _is_owed(tx, run, subject, failed=True):
        _report(tx, subject, cause)


def _report(tx: Transaction, subject: DeliveryInThread, cause: str) -> None:
    """The hub's own answers pass no Gate, so an outsider is not told the cause."""
    why = "." if subject.outsider else f": {shortened(cause, ERROR_CHARS)}"
    requests.answer_for(tx, subject, "error", f"The run for m{subject.message_id} failed{why}")


def _give_up(tx: Transaction, run: RunRow, outcome: RunOutcome, cause: str) -> None:
    if run.stop:
        outcome, cause = "stopped", run.stop
    if run.confirmed or run.stop:
        _fail(tx, run, cause)
        tx.update(table, run.id, lapsed=True)
    elif run.item_id:
        tx.update(table, run.id, retried=True)
    elif (unstarted := choice.copy_of(tx, run.agent_id, run.cause)) and unstarted.owed in ("open", "none"):
        _requeue(tx, unstarted)
        tx.update(table, run.id, retried=True)
    _close(tx, run, outcome, cause)
    holds.after_run(tx, run, outcome, cause)


def _requeue(tx: Transaction, row: DeliveryRow) -> None:
    tx.update(deliveries, row.id, state="queued", repeat=True, session_id=None, pinned=False, announced=False)


def _close(tx: Transaction, run: RunRow, outcome: RunOutcome, reason: str | None, answer: str = "") -> None:
    for row in choice.glimpsed(tx, run):
        _requeue(tx, row)
    if run.item_id:
        item_ending.close(tx, leases.need(tx, run.agent_id, run.id), outcome, reason or "")
    elif (session := presence.session(tx, run.session_id)) and session.project_id:
        tx.signal(items.topic(session.project_id))  # It may have kept its conversation's item from starting.
    parked = _rest(tx, presence.session(tx, run.session_id))
    tx.update(table, run.id, lease_until=None, ended_at=tx.now, parked=run.session_id if parked else None)
    tx.update(table, run.id, outcome=outcome, reason=reason)
    output.finish(tx, run.id, answer)
    tx.signal(presence.topic(run.agent_id))


def _rest(tx: Transaction, session: SessionRow | None) -> bool:
    """End a run's session. True if it keeps its claims for a request that is open; other mail goes back regardless."""
    if session is None:
        return False
    still_open = requests.left_open(tx, session)
    lifecycle.finish(tx, session, cleanly=not item_choice.keeps_its_claim(tx, session.id))
    if still_open:
        routing.return_to_agent(tx, session)
    for request in still_open:
        if request.state == "seen":
            tx.update(deliveries, request.id, session_id=session.id)
    return bool(still_open)


def end_lapsed(tx: Transaction) -> None:
    lapsed = tx.all(_LAPSED, now=tx.now)
    directory.lock_agents(tx, (each.agent_id for each in lapsed))
    for each in lapsed:
        run = leases.need(tx, each.agent_id, each.id)
        if run.lease_until and run.lease_until <= tx.now:
            _give_up(tx, run, "lost", "its runner stopped answering. It was killed, or lost its way to the hub.")


def tidy_sessions(tx: Transaction) -> None:
    """Finish the sessions whose requests have closed, and those that a stray call resumed after their run."""
    locked = {run.agent_id for run in tx.all(_PARKED_IN_VAIN)}
    locked |= {session.agent_id for session in tx.all(_UNATTENDED, now=tx.now)}
    if not locked:
        return
    directory.lock_agents(tx, locked)
    for run in tx.all(_PARKED_IN_VAIN):
        if run.agent_id in locked and not _goes_on(tx, run):
            _rest(tx, presence.session(tx, run.session_id))
            tx.update(table, run.id, parked=None)
    for session in tx.all(_UNATTENDED, now=tx.now):
        if session.agent_id in locked:
            _rest(tx, session)


def report_dismissed(tx: Transaction) -> None:
    """A human who dismisses a run's question starts nothing, so its request would otherwise stay open for ever."""
    if not (found := tx.all(_DISMISSED)):
        return
    directory.lock_agents(tx, (each.agent_id for each in found))
    locked = {each.id for each in found}
    for run in tx.all(_DISMISSED):
        answered = any(row.session_id == run.session_id for row in choice.waiting(tx, run.agent_id))
        if run.id in locked and not answered and (subject := choice.copy_of(tx, run.agent_id, run.subject)):
            _report(tx, subject, "it needed a decision, and its human dismissed the question.")


def _goes_on(tx: Transaction, run: RunRow) -> bool:
    """A new request has taken the place of the closed one, and a runner is about to take it."""
    if not presence.can_start(tx, directory.agent(tx, run.agent_id)):
        return False
    return any(row.kind == "request" and row.thread_id == run.thread_id for row in choice.waiting(tx, run.agent_id))


def prune(tx: Transaction) -> None:
    if tx.limits.history_days and (old := tx.column(_OLD, before=tx.now - tx.limits.history_days * DAY)):
        tx.run(_DROP, ids=old)
