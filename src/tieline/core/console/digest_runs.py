"""The digest's lines on runs. Only its owner sees a run, so a teammate's failure shows as the request that failed."""

from sqlalchemy import bindparam, func, select

from tieline.contract.digest import Line, Section, Spending
from tieline.contract.text import duration, one_line
from tieline.core.console.digest_mail import REASON_CHARS
from tieline.core.console.sight import Sight
from tieline.core.runs import listing, totals
from tieline.store.query import Query, Row
from tieline.store.schema.mail import deliveries
from tieline.store.schema.runs import runs
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction


class _Failed(Row):
    id: int
    ended_at: float
    copy_id: int | None


# Only if the run's end is the last that happened to it. After a retry it may have failed for another reason.
_ITS_COPY = select(func.min(unindexed(deliveries.c.id))).where(
    deliveries.c.message_id == runs.c.subject,
    unindexed(deliveries.c.agent_id) == runs.c.agent_id,
    deliveries.c.changed_at == runs.c.ended_at,
)
_FAILED = Query(
    _Failed,
    select(runs.c.id, runs.c.ended_at, _ITS_COPY.scalar_subquery().label("copy_id"))
    .where(one_of(runs.c.agent_id, "agents"), runs.c.ended_at >= bindparam("since"))
    .where(runs.c.outcome.in_(["failed", "lost"]))
    .order_by(unindexed(runs.c.id).desc()),
)


def of_runs(tx: Transaction, seen: Sight, since: float, most: int) -> tuple[dict[str, Section], Spending, list[int]]:
    """Also what they cost, and the copies of the messages that the failed ones were for."""
    own = {each.id: each for each in seen.agents.values() if each.user_id == seen.caller.agent.user_id}
    spent = totals.since(tx, list(own), since)
    failed = tx.all(_FAILED, agents=list(own), since=since)
    ended = {f"r{each.id}": duration(tx.now - each.ended_at) for each in failed}
    rows = listing.by_ids(tx, own, [each.id for each in failed[:most]]) if failed else []
    lines = [
        Line(
            "run",
            run.id,
            run.project,
            run.title or run.cause,
            run.agent,
            "failed, then retried" if run.retried else "failed",
            ended[run.id],
            one_line(run.reason or "", REASON_CHARS),
        )
        for run in listing.summaries(tx, seen.caller, own, rows)
    ]
    return (
        {"failed": Section(len(failed), lines)},
        Spending(spent.runs, round(spent.cost or 0, 6), spent.runs - spent.priced),
        [each.copy_id for each in failed if each.copy_id],
    )
