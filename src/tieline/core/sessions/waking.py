"""A bridge's watch: it keeps its session live, and is told when to nudge the idle window or push to a channel."""

from sqlalchemy import bindparam, select

from tieline.contract.sessions import Watch, Watched
from tieline.contract.text import duration, one_line
from tieline.core import human_queue, presence
from tieline.core.caller import Caller
from tieline.core.delivery import offers, posting, views
from tieline.core.delivery.posting import Letter
from tieline.core.look_again import LookAgain
from tieline.core.sessions import lifecycle
from tieline.store.query import Query, Row
from tieline.store.schema.accounts import agents
from tieline.store.schema.mail import deliveries
from tieline.store.transaction import Transaction


class Waking(Row):
    id: int
    message_id: int


_WAKING = Query(
    Waking,
    select(deliveries.c.id, deliveries.c.message_id).where(
        offers.HERE, deliveries.c.wakes, deliveries.c.offer.is_(None)
    ),
)
NEWEST = _WAKING.where(offers.UNSEEN_AS_RANGE).order_by(*(each.desc() for each in offers.OLDEST_FIRST)).limit(1)
"""Takes `agent` and `session`."""

_NOT_WOKEN = "is not being woken"
_UNSURE_BACKOFF = 20
"""How many times longer the pauses are if the window may only be busy. Each nudge then costs it a turn for nothing."""

_ANY_SINCE = NEWEST.where(deliveries.c.changed_at > bindparam("since"))
_TO_PUSH = (
    _WAKING.where(offers.UNSEEN, deliveries.c.message_id > bindparam("after"))
    .order_by(deliveries.c.message_id)
    .limit(10)
)


def begin(tx: Transaction, caller: Caller, command: Watch, watch_id: str) -> None:
    wake = "channel" if command.channel and not command.wake else one_line(command.wake or "", 40) or None
    lifecycle.change(
        tx, caller, watch_id=watch_id, wake=wake, alive_at=tx.now, live_until=tx.now + lifecycle.LEASE_SECONDS
    )


def broke_off(tx: Transaction, caller: Caller, watch_id: str) -> None:
    """The bridge's connection is gone. Unless it comes straight back, it is dead."""
    if caller.session and caller.session.watch_id == watch_id:
        lifecycle.change(
            tx, caller, watch_id=None, wake=None, alive_at=tx.now, live_until=tx.now + lifecycle.RECONNECT_SECONDS
        )


def look(tx: Transaction, caller: Caller, command: Watch) -> Watched | LookAgain:
    """What the bridge should do now."""
    session, agent = caller.need_session(), caller.agent
    result = Watched(session.id, cursor=command.cursor)
    if session.ended_at is not None:
        return result
    if not agent.wake or agent.paused or session.waiting_until > tx.now or session.prompted_at:
        return LookAgain()
    who = {"agent": agent.id, "session": session.id}
    if command.channel and (fresh := tx.all(_TO_PUSH, **who, after=command.cursor)):
        result.pushes = list(views.received(tx, caller, [row.id for row in fresh]).values())
        result.cursor = fresh[-1].message_id
        return result
    if not command.wake or session.nudges > posting.IGNORED_AFTER or not (newest := tx.one(NEWEST, **who)):
        return LookAgain()

    unsure = presence.is_assumed(tx, session)
    if (due := _due(tx, caller, command, unsure=unsure)) > tx.now:
        return LookAgain(due - tx.now)
    if session.nudges == posting.IGNORED_AFTER:
        lifecycle.change(tx, caller, nudges=session.nudges + 1)
        if unsure:
            silence = duration(tx.now - session.active_at)
            what = f"has unseen mail and has made no call for {silence}. It may only be busy."
        else:
            what = f"has unseen mail and did not answer {posting.IGNORED_AFTER} wake-ups."
        _tell_human(tx, caller, f"{what} Look at its window.", "has unseen mail" if unsure else _NOT_WOKEN)
        return LookAgain()
    if not spend_wake(tx, caller, tx.limits.wakes_per_hour):
        return LookAgain(agent.wake_window_at + 3_600 - tx.now)
    lifecycle.change(tx, caller, nudges=session.nudges + 1, nudged_at=tx.now)
    result.nudge, result.may_be_busy, result.newest = True, unsure, newest.message_id
    return result


def _due(tx: Transaction, caller: Caller, command: Watch, *, unsure: bool) -> float:
    """When the mail that waits calls for a nudge."""
    session = caller.need_session()
    fresh = tx.exists(_ANY_SINCE, agent=caller.agent.id, session=session.id, since=session.nudged_at)
    # The bridge lets a push stand for the first nudge, and a client may drop pushes without a word.
    pushed = command.channel and session.nudges == 1
    # An idle window may have let the last nudge pass, and the sender of new mail is told that it is being woken.
    passed_over = fresh and 0 < session.nudges < posting.IGNORED_AFTER
    pause = tx.limits.wake_backoff_seconds * (_UNSURE_BACKOFF if unsure and not (pushed or passed_over) else 1)
    if session.nudges:
        return max(session.idle_at, session.nudged_at + pause * 4.0 ** (session.nudges - 1))
    if unsure and command.nudge_queued:
        return max(session.nudged_at, session.active_at) + pause
    return tx.now if fresh and posting.wakes_early(tx, caller.agent, session) else session.idle_at


def spend_wake(tx: Transaction, caller: Caller, cap: int) -> bool:
    """Count a wake or a start against the agent's hourly cap. Past the cap its human is told, once."""
    used = posting.wakes_used(tx, caller.agent)
    if used <= cap:
        since = caller.agent.wake_window_at if used else tx.now
        tx.update(agents, caller.agent.id, wake_count=used + 1, wake_window_at=since)
        caller.agent = caller.agent._replace(wake_count=used + 1, wake_window_at=since)
    if used == cap:
        _tell_human(
            tx, caller, f"was woken {cap} times in an hour, which is the limit. Its mail waits until the hour is up."
        )
    return used < cap


def _tell_human(tx: Transaction, caller: Caller, what: str, title: str = _NOT_WOKEN) -> None:
    name = f"{caller.agent.name}@{caller.agent.project}"
    where = f" (session {caller.session.id})" if caller.session else ""
    human_queue.add(tx, caller.agent.user_id, Letter("notice", f"{name}{where} {what}", title=f"{name} {title}"))


def went_idle(tx: Transaction, caller: Caller) -> None:
    """Mail that came since the agent last looked is now its bridge's to act on."""
    lifecycle.change(tx, caller, idle_at=tx.now, active_at=tx.now, alive_at=tx.now)
    tx.signal(presence.topic(caller.agent.id, caller.session_id))
