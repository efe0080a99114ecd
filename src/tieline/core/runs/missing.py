"""Runners that have gone, and telling a human, once, that work waits for one."""

from sqlalchemy import bindparam, select

from tieline.core import directory, presence
from tieline.core.runs import choice, deferring, holds, runners
from tieline.store.rows import AgentRow, RunnerRow
from tieline.store.schema.runs import runners as table
from tieline.store.schema.runs import runs
from tieline.store.transaction import Transaction

_OVERDUE = runners.ROWS.where(table.c.live_until <= bindparam("now")).limit(50)
_GONE = runners.ROWS.where(table.c.live_until.is_(None), table.c.departure != "ended")
_UNTOLD = _GONE.where(~table.c.missed)
_CUT_OFF = (
    select(runs.c.id)
    .where(runs.c.agent_id == bindparam("agent"), runs.c.runner_id == bindparam("runner"), runs.c.confirmed)
    .where(runs.c.lease_until.is_not(None) | (runs.c.lapsed & (runs.c.ended_at >= bindparam("since"))))
    .limit(1)
)


def note_gone(tx: Transaction) -> None:
    found = tx.all(_OVERDUE, now=tx.now)
    directory.lock_agents(tx, (each.agent_id for each in found))
    for each in found:
        runner = runners.by_id(tx, each.id)
        if runner is None or runner.live_until is None or runner.live_until > tx.now:
            continue
        there = runners.present(tx, runner.agent_id)
        if runner.departure != "ended" and any(other.place == runner.place for other in there):
            runners.forget(tx, runner)
        else:
            runners.change(
                tx, runners.withdraw_notice(tx, runner), live_until=None, departure=runner.departure or "lost"
            )
        if (runner.hold or not there) and not any(holds.is_holding(tx, other) for other in there):
            deferring.restart_clocks(tx, runner.agent_id)


def find(tx: Transaction) -> list[int]:
    """The runners whose human has not been told that work waits, or has been and it no longer does. It only reads."""
    gone = tx.all(_GONE)
    agents = {each.id: each for each in directory.reachable(tx, {each.agent_id for each in gone})}
    return [
        each.id
        for each in gone
        if (agent := agents.get(each.agent_id))
        and (_is_settled(tx, agent, each) if each.missed else waiting_for(tx, agent, each))
    ]


def tell(tx: Transaction, runner_ids: list[int]) -> None:
    """Of an agent's several runners, only the latest is named."""
    for runner_id in sorted(runner_ids, reverse=True):
        if found := runners.by_id(tx, runner_id):
            agent = directory.lock_agents(tx, [found.agent_id])[found.agent_id]
            untold = [each for each in tx.all(_UNTOLD) if each.agent_id == agent.id]
            runner = next((each for each in untold if each.id == runner_id), None)
            if runner and (work := waiting_for(tx, agent, runner)):
                _tell(tx, runner, work)
                for each in untold:
                    runners.change(tx, each, missed=True)
            elif (told := runners.by_id(tx, runner_id)) and told.missed and _is_settled(tx, agent, told):
                # Whoever stops a runner may go on without one, and is not told of every later message.
                runners.change(tx, runners.withdraw_notice(tx, told), missed=told.departure == "left")


def _is_settled(tx: Transaction, agent: AgentRow, runner: RunnerRow) -> bool:
    """What its human was told of is over, and its record does not say so yet."""
    return bool(runner.notice_id or runner.departure == "lost") and not _work(tx, agent, runner, window=False)


def _tell(tx: Transaction, runner: RunnerRow, work: str) -> None:
    how = "It was stopped." if runner.departure == "left" else "It was killed, or cannot reach the hub."
    advice = f"Start it again, or forget it with `tieline runs end {runners.name(runner)}`."
    runners.tell_human(tx, runner, "has gone", f"{how} {work} {advice}")


def waiting_for(tx: Transaction, agent: AgentRow, runner: RunnerRow) -> str | None:
    """A sentence on work that a runner which has gone would do, and that nothing else will."""
    if agent.paused or not agent.wake or runners.present(tx, agent.id):
        return None
    return _work(tx, agent, runner, window=any(not each.runner for each in presence.live_of_agent(tx, agent.id)))


def _work(tx: Transaction, agent: AgentRow, runner: RunnerRow, *, window: bool) -> str | None:
    if work := choice.next_work(tx, agent, items=runner.takes_items, board=runner.takes_board, beside_a_window=window):
        return f"{choice.name(work)} waits for it."
    if run_id := tx.value(_CUT_OFF, agent=agent.id, runner=runner.id, since=runner.seen_at):
        return f"It was in the middle of r{run_id}."
    return None
