"""What an agent's owner may do: stop a run, try its job again, and end a runner."""

from sqlalchemy import bindparam, update

from tieline.contract.refusals import Refused
from tieline.contract.run_control import EndRunner, Retried, RetryRun, RunnerSummary, RunSummary, StopRun
from tieline.contract.text import quoted
from tieline.core import directory, ids, presence
from tieline.core.caller import Caller
from tieline.core.delivery import posting, routing
from tieline.core.runs import choice, ending, holds, item_ending, listing, runners
from tieline.core.runs.listing import ListedRun
from tieline.store.query import not_null
from tieline.store.rows import AgentRow, RunnerRow
from tieline.store.schema.mail import deliveries
from tieline.store.schema.runs import runs
from tieline.store.transaction import Transaction

_STOP_ALL = (
    update(runs)
    .where(runs.c.lease_until > 0, runs.c.runner_id == bindparam("of_runner"), runs.c.stop.is_(None))
    .values(stop=bindparam("why"))
)


def locked_run(tx: Transaction, mine: dict[int, AgentRow], text: str) -> ListedRun:
    tx.lock(directory.scope_of(mine[listing.need(tx, mine, text).agent_id]))
    return listing.need(tx, mine, text)


def locked_runner(tx: Transaction, mine: dict[int, AgentRow], text: str) -> RunnerRow:
    if (number := ids.number(runners.PREFIX, text)) is None:
        raise Refused("bad_argument", f"{quoted(text)} is not a runner's id. Use one such as rn2, from `tieline runs`.")
    if (found := runners.by_id(tx, number)) and found.agent_id in mine:
        tx.lock(directory.scope_of(mine[found.agent_id]))
        if runner := runners.by_id(tx, number):
            return runner
    raise Refused("not_found", f"None of your agents has a runner rn{number}. `tieline runs` lists theirs.")


def stop(tx: Transaction, caller: Caller, command: StopRun) -> RunSummary:
    mine = listing.owned(tx, caller)
    run, why = locked_run(tx, mine, command.run), f"{caller.agent.user} stopped it"
    if run.lease_until:
        tx.update(runs, run.id, stop=run.stop or why)
        tx.signal(presence.topic(run.agent_id))
    elif _is_waiting(tx, run):
        ending.drop(tx, run, why)
        if run.item_id:
            item_ending.hold(tx, run)
    else:
        raise Refused("conflict", f"r{run.id} is already over ({listing.state_of(run)}), so nothing was stopped.")
    return listing.summaries(tx, caller, mine, [listing.need(tx, mine, command.run)])[0]


def _is_waiting(tx: Transaction, run: ListedRun) -> bool:
    """It was deferred, and its job has not been taken up since."""
    if run.item_id:
        return run.outcome == "deferred" and item_ending.is_latest(tx, run) and item_ending.is_unfinished(tx, run)
    cause = choice.copy_of(tx, run.agent_id, run.cause)
    return run.outcome == "deferred" and not run.followed and cause is not None and cause.state == "queued"


def retry(tx: Transaction, caller: Caller, command: RetryRun) -> Retried:
    mine = listing.owned(tx, caller)
    if ids.number(runners.PREFIX, command.run) is not None:
        runner = locked_runner(tx, mine, command.run)
        if not (runners.is_there(tx, runner) and holds.is_holding(tx, runner)):
            raise Refused("conflict", f"{runners.name(runner)} is not paused or backing off, so nothing was changed.")
        holds.resume(tx, runner)
        return Retried(resumed=[runners.name(runner)])

    run = locked_run(tx, mine, command.run)
    agent, there = directory.agent(tx, run.agent_id), runners.present(tx, run.agent_id)
    holding = [each for each in there if holds.is_holding(tx, each)]
    result = Retried(resumed=list(map(runners.name, holding)))
    if _is_waiting(tx, run):
        result.queued = run.item_key or f"m{run.cause}"
    elif why_not := _why_not(tx, agent, run):
        if not holding:
            raise Refused("conflict", f"r{run.id} was not retried: {why_not}.")
    elif run.item_id:
        result.queued = item_ending.retry(tx, run)
    else:
        _queue(tx, run)
        result.queued = f"m{run.cause}"
    for runner in holding:
        holds.resume(tx, runner)
    if agent.paused or not agent.wake:
        result.waits_for = "your agents are paused" if agent.paused else f"waking is off for {agent.name}"
    elif not there:
        result.waits_for = f"{agent.name} has no runner"
    return result


def _why_not(tx: Transaction, agent: AgentRow, run: ListedRun) -> str | None:
    if run.lease_until:
        return "it is still running"
    if run.item_id and not agent.removed_at and item_ending.is_held(tx, run):
        return None
    if run.outcome == "finished":
        return "it finished"
    if run.followed or (run.retried and not run.item_id):
        return "its job has been queued or run again already"
    if agent.removed_at:
        return "its agent was removed"
    if run.item_id:
        return None if item_ending.is_unfinished(tx, run) else "its item has moved on"
    subject = choice.copy_of(tx, run.agent_id, run.subject)
    if subject is None or subject.owed == "cancelled":
        return f"m{run.subject} was taken back, or is no longer kept"
    answered = subject.owed not in routing.OWING and choice.replied(tx, run.agent_id, run.cause, run.subject)
    return f"m{run.subject} has been answered" if answered and subject.status != "error" else None


def _queue(tx: Transaction, run: ListedRun) -> None:
    """An agent that was told of the failure must not do the work itself, or ask again."""
    subject = not_null(choice.copy_of(tx, run.agent_id, run.subject))
    ending.queue_again(tx, run, subject)
    tx.update(deliveries, subject.id, deadline=posting.deadline(tx, subject.kind))
    tx.update(runs, run.id, retried=True, lapsed=False)
    asker = directory.maybe_agent(tx, subject.sender_id)
    if subject.kind == "request" and asker and asker.project_id and not subject.outsider:
        text = f"m{run.subject} is being tried again, and its answer will follow."
        posting.notice(tx, asker.id, subject.sender_session, text, thread_id=subject.thread_id)


def end_runner(tx: Transaction, caller: Caller, command: EndRunner) -> RunnerSummary:
    mine = listing.owned(tx, caller)
    runner = locked_runner(tx, mine, command.runner)
    # The row stays, so that a runner which only seemed gone is told when it comes back.
    until = runner.live_until if runners.is_there(tx, runner) or runner.departure == "ended" else tx.now
    runner = runners.change(tx, runners.withdraw_notice(tx, runner), departure="ended", live_until=until)
    tx.run(_STOP_ALL, of_runner=runner.id, why=f"{caller.agent.user} ended its runner")
    tx.signal(presence.topic(runner.agent_id))
    return listing.runner_summaries(tx, mine, [runner])[0]
