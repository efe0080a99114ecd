"""What keeps a runner from starting anything: a back-off after a deferral, or a pause for failures or for cost.

`retry_at` says until when. `hold` stays set after that, until a run shows that the cause is over.
"""

from sqlalchemy import bindparam, select

from tieline.contract.limits import DAY, HOUR
from tieline.contract.text import one_line
from tieline.core import directory, presence
from tieline.core.runs import deferring, runners
from tieline.store.query import Query, Row, not_null
from tieline.store.rows import RunnerRow, RunOutcome, RunRow
from tieline.store.schema.runs import runners as table
from tieline.store.schema.runs import runs
from tieline.store.sql import one_of
from tieline.store.transaction import Transaction

FAILURES = 3
FIRST_BACKOFF, LONGEST_BACKOFF = 10, 900
LONGEST_NAMED_WAIT = HOUR
"""A client's word on when its limit ends may be misread, and a try costs next to nothing."""
FIRST_PAUSE, LONGEST_PAUSE = 900, 4 * HOUR


class Cost(Row):
    agent_id: int
    created_at: float
    cost: float


_COSTS = Query(
    Cost,
    select(runs.c.agent_id, runs.c.created_at, runs.c.cost)
    .where(one_of(runs.c.agent_id, "agents"), runs.c.created_at > bindparam("since"), runs.c.cost > 0)
    .order_by(runs.c.created_at),
)
_BUSY = select(runs.c.id).where(runs.c.lease_until > 0, runs.c.runner_id == bindparam("runner")).limit(1)
_HOLDING = runners.ROWS.where(table.c.live_until > bindparam("now"), table.c.retry_at > bindparam("now"))


def is_holding(tx: Transaction, runner: RunnerRow) -> bool:
    return (runner.retry_at or 0) > tx.now


def is_paused(runner: RunnerRow) -> bool:
    """Of a runner that is holding: it is more than a short back-off, and its human has been told."""
    return runner.notice_id is not None


def is_on_trial(tx: Transaction, runner: RunnerRow) -> bool:
    """After a pause for failures, one job is risked at a time."""
    return runner.hold == "failures" and runner.failures >= FAILURES and tx.exists(_BUSY, runner=runner.id)


def after_run(tx: Transaction, run: RunRow, outcome: RunOutcome, reason: str, wait: float | None = None) -> None:
    """Runs that were already under way when a hold began neither lengthen it nor end it."""
    runner = runners.by_id(tx, run.runner_id)
    if runner is None or runner.departure or outcome == "stopped" or is_holding(tx, runner):
        return
    failures = 0 if outcome == "finished" else runner.failures + 1
    if outcome != "deferred" and runner.hold != "failures":
        failures = min(failures, FAILURES)  # However long a limit lasted, the first pause after it is the shortest.
    if failures != runner.failures:
        runner = runners.change(tx, runner, failures=failures)
    if outcome == "deferred":
        _back_off(tx, runner, one_line(reason, 300).rstrip("."), wait)
    elif failures >= FAILURES:
        seconds = min(FIRST_PAUSE * 2 ** min(failures - FAILURES, 10), LONGEST_PAUSE)
        why = f"{failures} runs in a row failed, the last (r{run.id}) because {one_line(reason, 300).rstrip('.')}"
        _hold(tx, runner, "failures", why, seconds)
    elif not is_holding(tx, check_cost(tx, runner)) and runner.hold:
        runners.change(tx, runners.withdraw_notice(tx, runner), hold=None, hold_reason=None, retry_at=None)
        deferring.restart_clocks(tx, runner.agent_id)


def _back_off(tx: Transaction, runner: RunnerRow, reason: str, wait: float | None) -> None:
    seconds = min(FIRST_BACKOFF * 2 ** min(runner.failures - 1, 10), LONGEST_BACKOFF)
    if wait:
        seconds = max(seconds, min(wait, LONGEST_NAMED_WAIT))
    _hold(tx, runner, "deferral", reason, seconds)


def _hold(tx: Transaction, runner: RunnerRow, kind: str, reason: str, seconds: float) -> RunnerRow:
    held = runners.change(tx, runner, hold=kind, hold_reason=reason, retry_at=tx.now + seconds)
    if reason != runner.hold_reason:
        runners.reword_notice(tx, held, *_for_its_human(held))
    return tell_of_pause(tx, held)


def tell_of_pause(tx: Transaction, runner: RunnerRow) -> RunnerRow:
    """Of a runner that is holding. Its human is told once, and again only if it has been away since."""
    is_short = not_null(runner.retry_at) < tx.now + LONGEST_BACKOFF
    if runner.notice_id or (runner.hold == "deferral" and runner.failures < FAILURES and is_short):
        return runner
    return runners.tell_human(tx, runner, *_for_its_human(runner))


def _for_its_human(runner: RunnerRow) -> tuple[str, str]:
    """It names no time, since it may be read many tries later."""
    again = f"It tries again by itself, or at once after `tieline runs retry {runners.name(runner)}`."
    return "is paused", f"Its work stays queued. Reason: {runner.hold_reason}. {again}"


def recent_costs(tx: Transaction, agent_ids: list[int]) -> list[Cost]:
    """Of the runs that began in the last 24 hours, the oldest first."""
    return tx.all(_COSTS, agents=agent_ids, since=tx.now - DAY) if agent_ids else []


def counted(runner: RunnerRow, costs: list[Cost]) -> list[Cost]:
    return [each for each in costs if each.agent_id == runner.agent_id and each.created_at >= runner.cost_since]


def check_cost(tx: Transaction, runner: RunnerRow) -> RunnerRow:
    """Pause the runner until enough of what it has spent is a day old."""
    if not runner.daily_cost or is_holding(tx, runner):
        return runner
    costs = counted(runner, recent_costs(tx, [runner.agent_id]))
    spent = left = sum(each.cost for each in costs)
    until = None
    for each in costs:
        if round(left, 6) >= runner.daily_cost:
            left, until = left - each.cost, each.created_at + DAY
    if until is None:
        return runners.withdraw_notice(tx, runner) if runner.hold == "cost" else runner
    if runner.hold != "cost":
        runner = runners.withdraw_notice(tx, runner)
    why = f"its runs have cost ${spent:,.2f} in 24 hours, and --daily-cost is ${runner.daily_cost:,.2f}"
    return _hold(tx, runner, "cost", why, until - tx.now)


def resume(tx: Transaction, runner: RunnerRow) -> None:
    """At its owner's word. After a pause for cost, it may spend as much again."""
    since = tx.now if runner.hold == "cost" else runner.cost_since
    runners.change(tx, runners.withdraw_notice(tx, runner), failures=0, retry_at=None, cost_since=since)
    tx.signal(presence.topic(runner.agent_id))


def defer_queued(tx: Transaction) -> None:
    """Defer the requests that nothing can start on, since every runner of their agent is holding."""
    holding = {each.agent_id for each in tx.all(_HOLDING, now=tx.now)}
    waiting = [agent_id for agent_id in sorted(holding) if deferring.queued(tx, agent_id)]
    directory.lock_agents(tx, waiting)
    for agent_id in waiting:
        there = runners.present(tx, agent_id)
        window = any(not each.runner for each in presence.live_of_agent(tx, agent_id))
        if there and not window and all(is_holding(tx, each) for each in there):
            for request in deferring.queued(tx, agent_id):
                deferring.defer(tx, request, _for_an_asker(tx, there[0], not_null(request.sender_id)))


def _for_an_asker(tx: Transaction, runner: RunnerRow, asker_id: int) -> str:
    """It may be another user's agent, who sees neither what other jobs printed nor what they cost."""
    if runner.hold == "deferral":
        is_own = directory.agent(tx, asker_id).user_id == directory.agent(tx, runner.agent_id).user_id
        return not_null(runner.hold_reason) if is_own else "its runner has met a limit or an outage"
    return "its runner is paused " + ("at its daily cost" if runner.hold == "cost" else "after repeated failures")
