"""What a coding client's hooks report and get back."""

from sqlalchemy import update

from tieline.contract.sessions import Done, Hook, Hooked, Restate
from tieline.core import presence
from tieline.core.approvals import prompts
from tieline.core.board import conflicts
from tieline.core.caller import Caller
from tieline.core.delivery import offers
from tieline.core.mail import requests
from tieline.core.sessions import lifecycle, news, waking
from tieline.store.schema.mail import deliveries
from tieline.store.transaction import Transaction

CONTEXT_BYTES = 8_800
"""Claude Code and Codex show about 10,000 characters of a hook's context."""

_NOT_YET_HELD = waking.NEWEST.where(~deliveries.c.stopped)
_HELD = update(deliveries).where(offers.ROUTED_HERE, deliveries.c.wakes, ~deliveries.c.stopped).values(stopped=True)


def session_use(command: Hook) -> lifecycle.SessionUse:
    """A client does not wait for the hook that says it is idle, and may stop its bridge first."""
    return lifecycle.SessionUse.LATE_HOOK if command.event == "idle" else lifecycle.SessionUse.HOOK


def hook(tx: Transaction, caller: Caller, command: Hook) -> Hooked:
    if command.event == "idle" and caller.need_session().ended_at:
        return Hooked()
    caller.budget.left = min(caller.budget.left, CONTEXT_BYTES)
    paths = conflicts.tidy(tx, command.paths)
    if command.event == "start" and command.silent:
        lifecycle.change(tx, caller, briefed=False)
        return Hooked()
    if command.event == "start":
        return Hooked(news=news.gather(tx, caller, starting=True))
    if not caller.need_session().hooked and command.event not in ("before_edit", "news"):
        lifecycle.change(tx, caller, hooked=True, active_at=0)
    if command.event in ("prompt", "stop", "idle"):
        _close_prompts(tx, caller)
    if command.event in ("stop", "idle"):
        return _stop(tx, caller, may_hold=command.event == "stop", silent=command.silent)

    lifecycle.touch(tx, caller)
    if command.event == "before_edit":
        reserved = conflicts.reserved(tx, caller, paths)
        return Hooked(reserved=reserved, deny=bool(reserved) and caller.need_project().reserved_paths == "refuse")
    if command.event == "tool":
        (conflicts.record_command if command.silent else conflicts.record)(tx, caller, paths)
        conflicts.record_command(tx, caller, conflicts.tidy(tx, command.changed))
    return Hooked(
        news=None if command.silent else news.gather(tx, caller),
        prompted=bool(caller.need_session().prompted_at),
        unseen=offers.count_unseen(tx, caller) if command.count and command.silent and not caller.subagent else 0,
    )


def _close_prompts(tx: Transaction, caller: Caller) -> None:
    """No turn begins or ends while its dialog is open."""
    if caller.need_session().prompted_at and not caller.subagent:
        prompts.close_all(tx, caller.need_session(), of_subagents=False)
        caller.session = presence.session(tx, caller.session_id)


def _stop(tx: Transaction, caller: Caller, may_hold: bool, silent: bool) -> Hooked:
    if caller.subagent:
        return Hooked()
    who = {"agent": caller.agent.id, "session": caller.session_id}
    if may_hold and tx.exists(_NOT_YET_HELD, **who):
        lifecycle.touch(tx, caller)
        tx.run(_HELD, **who)
        return Hooked(block=True, news=None if silent else news.gather(tx, caller))
    _went_idle(tx, caller)
    return Hooked()


def _went_idle(tx: Transaction, caller: Caller) -> None:
    waking.went_idle(tx, caller)
    if not caller.need_session().runner:
        requests.tell_askers(tx, caller.need_session(), "went idle")


def restate(tx: Transaction, caller: Caller, command: Restate) -> Done:
    """Take the bridge's word for its window's state. Nothing is written if that is on record already."""
    if command.wait_lost and caller.need_session().waiting_until:
        lifecycle.change(tx, caller, waiting_until=0)
        tx.signal(presence.topic(caller.agent.id, caller.session_id))
    if command.state is None or caller.subagent:
        return Done()
    session, since = caller.need_session(), tx.now - max(command.seconds_ago, 0)
    if session.nudges and command.work_lost:
        lifecycle.change(tx, caller, nudges=0)
        tx.signal(presence.topic(caller.agent.id, caller.session_id))
    idle_on_record = session.hooked and session.idle_at <= session.active_at
    if command.state == "idle" and not idle_on_record:
        if since > session.prompted_at:
            _close_prompts(tx, caller)
        lifecycle.change(tx, caller, hooked=True)
        _went_idle(tx, caller)
    elif command.state == "working" and (idle_on_record or not session.hooked or command.work_lost):
        lifecycle.change(tx, caller, hooked=True, active_at=since, idle_at=since + lifecycle.IDLE_AFTER[True])
    return Done()
