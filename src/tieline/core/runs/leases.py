"""Runs: a runner takes a message, and holds a lease on it for as long as its process lives.

An agent has at most one run with a lease. Takes exclude each other by the project's lock, on every replica.
"""

import secrets
from dataclasses import replace

from sqlalchemy import bindparam, select, update

from tieline.contract.refusals import Refused
from tieline.contract.runs import Kept, Run, Taken, TakeRun
from tieline.core import ids, presence
from tieline.core.caller import Caller, Origin
from tieline.core.delivery import posting, threads, views
from tieline.core.look_again import LookAgain
from tieline.core.runs import choice
from tieline.core.sessions import lifecycle, waking
from tieline.core.sessions.lifecycle import SessionUse
from tieline.store.query import Query, not_null
from tieline.store.rows import RunRow
from tieline.store.schema.accounts import agents
from tieline.store.schema.mail import deliveries
from tieline.store.schema.runs import runs
from tieline.store.sql import unindexed
from tieline.store.transaction import Transaction

LEASE_SECONDS = 45
AVAILABLE_SECONDS = 90
LONGEST_TAKE = 25
LONGEST_KEEP = 15
HEAD_START_SECONDS = 3

_BY_ID = Query(
    RunRow, select(runs).where(runs.c.id == bindparam("id"), unindexed(runs.c.agent_id) == bindparam("agent"))
)
_LATEST = Query(RunRow, select(runs).where(runs.c.agent_id == bindparam("agent")).order_by(runs.c.id.desc()).limit(1))
_UNPARK = update(runs).where(runs.c.parked == bindparam("session")).values(parked=None)


def latest(tx: Transaction, agent_id: int) -> RunRow | None:
    """Only this one can be under way."""
    return tx.one(_LATEST, agent=agent_id)


def need(tx: Transaction, agent_id: int, run_id: int) -> RunRow:
    run = tx.one(_BY_ID, id=run_id, agent=agent_id)
    if run is None:
        raise Refused("conflict", f"This agent has no run {run_id}. Take one with runs/take.")
    return run


def take(tx: Transaction, caller: Caller, origin: Origin, command: TakeRun, last: bool) -> Taken | LookAgain:
    """A run for this runner. At the `last` look, the reason why there is none."""
    stay_available(tx, caller)

    def nothing(why: str | None = None, again_in: float | None = None) -> Taken | LookAgain:
        return Taken(held_up=why) if last else LookAgain(again_in)

    newest = latest(tx, caller.agent.id)
    if newest and newest.lease_until:
        lost = not newest.confirmed and newest.runner == ids.short_key(command.runner)
        return Taken(_shown(tx, caller, newest)) if lost else nothing()

    windows = [each.id for each in presence.live_of_agent(tx, caller.agent.id) if not each.runner]
    cause = choice.first(tx, caller.agent.id, beside_a_window=bool(windows))
    if cause is None:
        unread = last and windows and choice.waiting(tx, caller.agent.id)
        return nothing(f"m{unread[0].message_id} is left to the live session {windows[0]}." if unread else None)
    if caller.agent.paused:
        return nothing(f"m{cause.message_id} waits: your agents are paused until `tieline agent resume`.")
    if not caller.agent.wake:
        return nothing(f"m{cause.message_id} waits: waking is off until `tieline agent waking {caller.agent.name} on`.")

    earlier = choice.followed(tx, cause)
    if earlier and newest and earlier.place != ids.short_key(command.place):
        head_start = max(cause.created_at, newest.ended_at) + HEAD_START_SECONDS - tx.now
        if head_start > 0:
            return nothing(again_in=head_start)
    if not waking.spend_wake(tx, caller):
        why = f"m{cause.message_id} waits: the limit of {tx.limits.wakes_per_hour} starts in an hour is reached."
        return nothing(why, max(1.0, caller.agent.wake_window_at + 3_600 - tx.now))
    return Taken(_shown(tx, caller, _begin(tx, caller, origin, command, cause, earlier)))


def _begin(
    tx: Transaction, caller: Caller, origin: Origin, command: TakeRun, cause: choice.Candidate, earlier: RunRow | None
) -> RunRow:
    subject = choice.subject(tx, cause, earlier)
    key = earlier.session_key if earlier else f"run-{secrets.token_hex(12)}"
    if earlier:
        # Before the session resumes, since only an open request keeps its claims from lapsing as it does.
        tx.update(deliveries, subject.id, session_id=earlier.session_id)
    _enter(tx, caller, origin, key)
    session_id = caller.need_session().id
    tx.run(_UNPARK, session=session_id)

    seen = {"state": "seen", "repeat": cause.repeat or cause.state == "seen", "changed_at": tx.now}
    digest = cause.digest if cause.kind == "request" else None
    tx.update(deliveries, cause.id, session_id=session_id, unpin_at=None, digest=digest, **seen)
    if subject.id != cause.id:
        again = {"owed": "open", "status": None, "deadline": posting.deadline(tx, subject.kind)}
        tx.update(deliveries, subject.id, session_id=session_id, **again)
    if subject.thread_id:
        threads.enter(tx, subject.thread_id, caller.agent.id, session_id)
    tx.insert(
        runs,
        agent_id=caller.agent.id,
        session_id=session_id,
        session_key=key,
        thread_id=subject.thread_id,
        cause=cause.message_id,
        subject=subject.message_id,
        runner=ids.short_key(command.runner),
        place=ids.short_key(command.place),
        lease_until=tx.now + LEASE_SECONDS,
        created_at=tx.now,
    )
    tx.signal(presence.topic(caller.agent.id))
    return tx.get(_LATEST, agent=caller.agent.id)


def _enter(tx: Transaction, caller: Caller, origin: Origin, key: str) -> None:
    lifecycle.attach(tx, caller, replace(origin, session_key=key, window=None), SessionUse.ACTIVE)
    if not caller.need_session().runner:
        lifecycle.change(tx, caller, runner=True)


def _shown(tx: Transaction, caller: Caller, run: RunRow) -> Run:
    cause = not_null(choice.copy_of(tx, run.agent_id, run.cause))
    message = views.received(tx, caller, [cause.id])[cause.id]
    message.repeat = cause.repeat
    context = choice.context(tx, caller, cause, run.subject)
    return Run(run.id, run.session_key, message, f"m{run.subject}", tx.limits.mail_chars, context)


def renew(tx: Transaction, caller: Caller, origin: Origin, run_id: int) -> None:
    """The run's process lives, so its session is at work, whether or not it calls the hub."""
    run = need(tx, caller.agent.id, run_id)
    if run.lease_until:
        tx.update(runs, run.id, confirmed=True, lease_until=tx.now + LEASE_SECONDS)
        _enter(tx, caller, origin, run.session_key)


def watch(tx: Transaction, caller: Caller, run_id: int, last: bool) -> Kept | LookAgain:
    stay_available(tx, caller)
    run = need(tx, caller.agent.id, run_id)
    if not run.lease_until:
        return Kept("the hub heard nothing from this runner for too long, and gave the run up")
    subject = choice.copy_of(tx, run.agent_id, run.subject)
    if subject is None or subject.owed == "cancelled":
        return Kept(f"its sender took m{run.subject} back")
    _set_aside(tx, run)
    return Kept() if last else LookAgain()


def _set_aside(tx: Transaction, run: RunRow) -> None:
    """Keep follow-ups to other conversations out of this run's news, for a run that remembers them."""
    for row in choice.waiting(tx, run.agent_id):
        if row.thread_id and not row.pinned and row.offer is None and row.session_id in (None, run.session_id):
            earlier = choice.followed(tx, row)
            if earlier and earlier.session_id != run.session_id:
                until = tx.now + tx.limits.session_seconds
                tx.update(deliveries, row.id, session_id=earlier.session_id, pinned=True, unpin_at=until)


def stay_available(tx: Transaction, caller: Caller) -> None:
    if caller.agent.runner_until < tx.now + LONGEST_TAKE + 10:
        tx.update(agents, caller.agent.id, runner_until=tx.now + AVAILABLE_SECONDS)


def withdraw(tx: Transaction, caller: Caller, after: float = 0) -> None:
    """A runner is gone. Any other runner of the agent hears the signal, and makes it available again."""
    if caller.agent.runner_until > tx.now + after:
        tx.update(agents, caller.agent.id, runner_until=tx.now + after if after else 0)
        tx.signal(presence.topic(caller.agent.id))
