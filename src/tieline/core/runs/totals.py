"""Runs and runners in brief, for pages that cover many agents. Each function takes a fixed number of statements."""

from sqlalchemy import bindparam, func, select

from tieline.contract.run_control import RunnerState
from tieline.core.runs import listing, runners
from tieline.store.query import Query, Row
from tieline.store.schema.runs import runs
from tieline.store.sql import one_of
from tieline.store.transaction import Transaction

_BEST_FIRST: tuple[RunnerState, ...] = ("idle", "backing off", "paused", "gone", "stopped")


class Total(Row):
    agent_id: int
    runs: int
    cost: float | None
    priced: int
    """The runs that reported a cost."""


_TOTALS = Query(
    Total,
    select(
        runs.c.agent_id,
        func.count().label("runs"),
        func.sum(runs.c.cost).label("cost"),
        func.count(runs.c.cost).label("priced"),
    )
    .where(one_of(runs.c.agent_id, "agents"), runs.c.created_at >= bindparam("since"))
    .group_by(runs.c.agent_id),
)


def since(tx: Transaction, agent_ids: list[int], moment: float) -> list[Total]:
    """For each agent that has started any since then. Show a cost only to its agent's owner."""
    return tx.all(_TOTALS, agents=agent_ids, since=moment)


def runner_states(tx: Transaction, agent_ids: list[int]) -> dict[int, RunnerState]:
    """For each agent that has runners, the state of its best one. `idle` here covers working too."""
    found: dict[int, RunnerState] = {}
    for runner in runners.of_agents(tx, agent_ids):
        if runner.departure != "ended":
            state = listing.runner_state(tx, runner)
            found[runner.agent_id] = min(state, found.get(runner.agent_id, state), key=_BEST_FIRST.index)
    return found
