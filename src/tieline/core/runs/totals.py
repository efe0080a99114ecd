"""Runs and runners in brief, for pages that cover many agents. Each function takes a fixed number of statements."""

from sqlalchemy import bindparam, func, select, union_all

from tieline.contract.run_control import RunnerState
from tieline.core.runs import listing, runners
from tieline.store.query import Query, Row
from tieline.store.schema.runs import runs
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

_BEST_FIRST: tuple[RunnerState, ...] = ("idle", "backing off", "paused", "gone", "stopped")


class Total(Row):
    runs: int
    cost: float | None
    priced: int
    """The runs that reported a cost."""


_COUNTED = union_all(
    select(runs.c.cost).where(one_of(runs.c.agent_id, "agents"), runs.c.ended_at >= bindparam("since")),
    select(runs.c.cost).where(one_of(unindexed(runs.c.agent_id), "agents"), runs.c.lease_until > 0),
).subquery()
_TOTAL = Query(
    Total,
    select(
        func.count().label("runs"), func.sum(_COUNTED.c.cost).label("cost"), func.count(_COUNTED.c.cost).label("priced")
    ),
)


def since(tx: Transaction, agent_ids: list[int], moment: float) -> Total:
    """Of the runs that have ended since then or are under way, whenever they began. Show a cost only to the owner."""
    return tx.get(_TOTAL, agents=agent_ids, since=moment)


def runner_states(tx: Transaction, agent_ids: list[int]) -> dict[int, RunnerState]:
    """For each agent that has runners, the state of its best one. `idle` here covers working too."""
    found: dict[int, RunnerState] = {}
    for runner in runners.of_agents(tx, agent_ids):
        if runner.departure != "ended":
            state = listing.runner_state(tx, runner)
            found[runner.agent_id] = min(state, found.get(runner.agent_id, state), key=_BEST_FIRST.index)
    return found
