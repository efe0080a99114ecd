"""The record of each runner process. Its polls keep it there, and it has gone once they stop."""

from sqlalchemy import bindparam, delete, select

from tieline.contract.limits import DAY
from tieline.contract.runs import TakeRun
from tieline.contract.text import one_line
from tieline.core import directory, human_queue, ids, presence
from tieline.core.caller import Caller, Origin
from tieline.core.delivery import posting
from tieline.core.delivery.posting import Letter
from tieline.store.query import Query
from tieline.store.rows import AgentRow, RunnerRow
from tieline.store.schema.runs import runners
from tieline.store.sql import one_of
from tieline.store.transaction import Transaction

PREFIX = "rn"
GRACE_SECONDS = 25
"""From the end of one poll to the next. It is longer than any outage of the hub that does not count as downtime."""
RETURN_SECONDS = 15
"""After a poll broke off, or the runner left."""
KEPT_SECONDS = 7 * DAY

ROWS = Query(RunnerRow, select(runners).order_by(runners.c.id))
_BY_ID = ROWS.where(runners.c.id == bindparam("id"))
_BY_PROCESS = ROWS.where(runners.c.agent_id == bindparam("agent"), runners.c.process == bindparam("process"))
_OF_AGENTS = ROWS.where(one_of(runners.c.agent_id, "agents"))
_DROP = delete(runners).where(one_of(runners.c.id, "ids"))
_OLD = select(runners.c.id).where(runners.c.live_until.is_(None), runners.c.seen_at < bindparam("before"))


def name(runner: RunnerRow) -> str:
    return f"{PREFIX}{runner.id}"


def by_id(tx: Transaction, runner_id: int | None) -> RunnerRow | None:
    return tx.one(_BY_ID, id=runner_id) if runner_id else None


def by_process(tx: Transaction, agent_id: int, process: str) -> RunnerRow | None:
    return tx.one(_BY_PROCESS, agent=agent_id, process=ids.short_key(process))


def of_agents(tx: Transaction, agent_ids: list[int]) -> list[RunnerRow]:
    return tx.all(_OF_AGENTS, agents=agent_ids)


def is_there(tx: Transaction, runner: RunnerRow) -> bool:
    return runner.departure is None and (runner.live_until or 0) > tx.now


def present(tx: Transaction, agent_id: int) -> list[RunnerRow]:
    return [each for each in of_agents(tx, [agent_id]) if is_there(tx, each)]


def change(tx: Transaction, runner: RunnerRow, **values: object) -> RunnerRow:
    tx.update(runners, runner.id, **values)
    return runner._replace(**values)


def register(tx: Transaction, caller: Caller, origin: Origin, command: TakeRun) -> RunnerRow:
    """The caller's record, made at its first poll."""
    if known := by_process(tx, caller.agent.id, command.runner):
        return known
    runner_id = tx.insert(
        runners,
        agent_id=caller.agent.id,
        process=ids.short_key(command.runner),
        place=ids.short_key(command.place),
        machine=one_line(origin.machine or "", 64),
        label=one_line(command.label or origin.client or "", 64),
        background=command.background,
        parallel=max(1, command.parallel),
        takes_items=command.items,
        takes_board=command.board,
        daily_cost=command.daily_cost,
        created_at=tx.now,
    )
    made = tx.get(_BY_ID, id=runner_id)
    for other in of_agents(tx, [caller.agent.id]):
        if other.id != made.id and not is_there(tx, other):
            if other.place == made.place and other.departure != "ended":
                forget(tx, other)
            else:
                withdraw_notice(tx, other)
    return made


def renew(tx: Transaction, runner: RunnerRow, seconds: float) -> RunnerRow:
    """It is in a poll that lasts for another `seconds` at most."""
    until = tx.now + seconds + GRACE_SECONDS
    if runner.departure == "ended" or (runner.departure is None and (runner.live_until or 0) > until - 2):
        return runner
    if runner.missed:
        runner = withdraw_notice(tx, runner)
    return change(tx, runner, live_until=until, seen_at=tx.now, departure=None, missed=False)


def broke_off(tx: Transaction, runner: RunnerRow | None) -> None:
    """If it has another poll open, that hears the signal and renews it."""
    if runner and (runner.live_until or 0) > tx.now + RETURN_SECONDS:
        change(tx, runner, live_until=tx.now + RETURN_SECONDS, seen_at=tx.now)
        tx.signal(presence.topic(runner.agent_id))


def leave(tx: Transaction, runner: RunnerRow) -> None:
    """Nobody is told for a moment, in which it may be started again."""
    until = tx.now if runner.departure == "ended" else tx.now + RETURN_SECONDS
    change(tx, runner, departure=runner.departure or "left", live_until=until, seen_at=tx.now)


def forget(tx: Transaction, runner: RunnerRow) -> None:
    withdraw_notice(tx, runner)
    tx.run(_DROP, ids=[runner.id])


def tell_human(tx: Transaction, runner: RunnerRow, what: str, text: str) -> RunnerRow:
    """The entry takes the place of any earlier one about this runner."""
    withdraw_notice(tx, runner)
    agent = directory.agent(tx, runner.agent_id)
    return change(tx, runner, notice_id=human_queue.add(tx, agent.user_id, _letter(agent, runner, what, text)))


def reword_notice(tx: Transaction, runner: RunnerRow, what: str, text: str) -> None:
    if runner.notice_id:
        agent = directory.agent(tx, runner.agent_id)
        reader = directory.mailbox(tx, agent.user_id)
        posting.reword_notice(tx, runner.notice_id, reader, _letter(agent, runner, what, text))


def _letter(agent: AgentRow, runner: RunnerRow, what: str, text: str) -> Letter:
    whose, where = f"{agent.name}@{agent.project}", f" on {runner.machine}" if runner.machine else ""
    body = f"The runner {name(runner)} of {whose}{where} {what}. {text}"
    return Letter("notice", body, topic="runner", title=f"The runner of {whose} {what}")


def withdraw_notice(tx: Transaction, runner: RunnerRow) -> RunnerRow:
    if runner.notice_id is None:
        return runner
    human_queue.close(tx, directory.agent(tx, runner.agent_id).user_id, runner.notice_id)
    return change(tx, runner, notice_id=None)


def prune(tx: Transaction) -> None:
    if old := tx.column(_OLD, before=tx.now - KEPT_SECONDS):
        tx.run(_DROP, ids=old)
