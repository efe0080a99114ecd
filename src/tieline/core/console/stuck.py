"""Why an agent's work stands still until a person does something."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import bindparam, select, union

from tieline.contract.run_control import RunnerState
from tieline.contract.text import plural
from tieline.core import presence
from tieline.core.board import items, stalls, taking
from tieline.core.console import sight
from tieline.core.delivery import posting, views
from tieline.core.runs import totals
from tieline.store.rows import AgentRow, ItemSummary, SessionRow
from tieline.store.schema.accounts import agents as agent_table
from tieline.store.schema.board import items as item_table
from tieline.store.schema.mail import deliveries
from tieline.store.schema.runs import runners
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction


@dataclass(frozen=True)
class Trouble:
    words: str
    place: Literal["messages", "timed_out", "item", "for_you", "runs"] = "messages"
    """Where the person can look into it."""
    key: str | None = None


class OverdueItem(ItemSummary):
    next_id: int
    told_at: float


_UNTAKEN = (
    items.WITHOUT_BODY.where(deliveries.c.message_id == unindexed(item_table.c.notice_id))
    .add_columns(OverdueItem, deliveries.c.agent_id.label("next_id"), deliveries.c.created_at.label("told_at"))
    .where(item_table.c.notice_id > 0, one_of(unindexed(item_table.c.project_id), "projects"))
    .where(deliveries.c.state == "queued", deliveries.c.created_at <= bindparam("before"))
    .order_by(deliveries.c.created_at.desc(), item_table.c.id)
)
_LATE = select(deliveries.c.agent_id).where(
    sight.TIMED_OUT, one_of(unindexed(deliveries.c.agent_id), "agents"), deliveries.c.created_at > bindparam("since")
)
_HAS_TASK_FOR_ANYONE = select(item_table.c.id).where(
    item_table.c.project_id == agent_table.c.project_id,
    item_table.c.place == items.COLUMNS.index("free"),
    taking.for_anyone(runners.c.agent_id),
)
_HAS_WORK = union(
    select(deliveries.c.agent_id).where(
        one_of(deliveries.c.agent_id, "agents"), sight.OPEN, deliveries.c.state != "held"
    ),
    select(deliveries.c.agent_id).where(
        one_of(deliveries.c.agent_id, "agents"), deliveries.c.state == "queued", deliveries.c.wakes
    ),
    select(item_table.c.assignee_id).where(
        one_of(item_table.c.assignee_id, "agents"),
        item_table.c.place == items.COLUMNS.index("free"),
        ~item_table.c.unconfirmed,
    ),
    select(runners.c.agent_id)
    .join(agent_table)
    .where(one_of(runners.c.agent_id, "agents"), runners.c.takes_board, _HAS_TASK_FOR_ANYONE.exists()),
)


def overdue_items(tx: Transaction, project_ids: list[int]) -> list[OverdueItem]:
    """Items whose next agent has long not seen that it is, and is busy with nothing else."""
    found = tx.all(_UNTAKEN, projects=project_ids, before=tx.now - stalls.UNSEEN_SECONDS)
    live = presence.live_in_projects(tx, project_ids) if found else []
    busy = {each.agent_id for each in live if presence.of_session(tx, each) != "idle"}
    return [each for each in found if each.next_id not in busy]


def troubles(
    tx: Transaction, user_id: int, project_ids: list[int], agents: list[AgentRow], live: list[SessionRow]
) -> dict[int, list[Trouble]]:
    """All but those that show in who waits on whom."""
    found: dict[int, list[Trouble]] = {each.id: [] for each in agents}

    def add(agent_id: int, trouble: Trouble) -> None:
        if agent_id in found and trouble not in found[agent_id]:
            found[agent_id].append(trouble)

    own = {each.id for each in agents if each.user_id == user_id}
    for agent_id, state in _without_a_runner(tx, list(found), live).items():
        add(agent_id, Trouble(f"Work waits, and its runner is {state}", "runs" if agent_id in own else "messages"))
    for session in live:
        if presence.needs_approval(tx, session):
            add(
                session.agent_id,
                Trouble("Waits at a permission prompt", "for_you" if session.agent_id in own else "messages"),
            )
        if session.nudges >= posting.IGNORED_AFTER and not presence.is_assumed(tx, session):
            add(session.agent_id, Trouble("Ignores wake-ups"))
    # Only its two agents can close a request, so one that both have forgotten must not count for ever.
    late = Counter(tx.column(_LATE, agents=list(found), since=tx.now - views.OLD_SECONDS))
    for agent_id, count in late.items():
        add(agent_id, Trouble(f"{plural(count, 'request')} overdue", "timed_out"))
    untaken = overdue_items(tx, project_ids)
    first, counts = {each.next_id: each.key for each in untaken}, Counter(each.next_id for each in untaken)
    for agent_id, key in first.items():
        more = f" and {counts[agent_id] - 1} more" if counts[agent_id] > 1 else ""
        add(agent_id, Trouble(f"Has not taken up {key}{more}", "item", key))
    return found


def _without_a_runner(tx: Transaction, agent_ids: list[int], live: list[SessionRow]) -> dict[int, RunnerState]:
    """The agents that have work, and neither a window nor a runner that would start them. A back-off ends by itself."""
    states = totals.runner_states(tx, agent_ids)
    windowed = {each.agent_id for each in live if not each.runner}
    halted = [each for each, state in states.items() if state in ("paused", "gone", "stopped") and each not in windowed]
    return {each: states[each] for each in tx.column(_HAS_WORK, agents=halted)} if halted else {}
