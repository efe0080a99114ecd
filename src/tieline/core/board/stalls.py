"""A wake-up that nobody can be woken for: the agent's human is told once, and the entry closes when it is over."""

from sqlalchemy import bindparam, select, update

from tieline.contract.limits import MINUTE
from tieline.contract.text import duration
from tieline.core import directory, human_queue, presence
from tieline.core.board import turns
from tieline.core.delivery.posting import Letter
from tieline.store.query import Query, Row
from tieline.store.rows import AgentRow
from tieline.store.schema.accounts import agents as agent_table
from tieline.store.schema.board import items
from tieline.store.schema.mail import deliveries
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

UNSEEN_SECONDS = 15 * MINUTE
_NAMED = 10


class _Unseen(Row):
    id: int
    agent_id: int
    session_id: str | None
    key: str


# A notice has no asker, so its `asker_told` records that the human was told.
_QUEUED = (
    select(deliveries.c.id, deliveries.c.agent_id, deliveries.c.session_id, items.c.key)
    .join_from(items, deliveries, deliveries.c.message_id == unindexed(items.c.notice_id))
    .where(items.c.notice_id > 0, deliveries.c.state == "queued")
)
_UNSEEN = Query(_Unseen, _QUEUED.where(~deliveries.c.asker_told, deliveries.c.created_at <= bindparam("before")))
_REPORTED = _QUEUED.where(deliveries.c.asker_told)
_KEYS = _REPORTED.with_only_columns(items.c.key).where(unindexed(deliveries.c.agent_id) == bindparam("agent"))
_OVER = select(agent_table.c.id).where(
    agent_table.c.stall_entry_id.is_not(None),
    agent_table.c.removed_at.is_not(None) | agent_table.c.id.not_in(_REPORTED.with_only_columns(deliveries.c.agent_id)),
)
_TOLD = update(deliveries).where(one_of(deliveries.c.id, "ids")).values(asker_told=True)


def tell_humans(tx: Transaction) -> None:
    if not (found := _stalled(tx)):
        return
    tx.expect_slow()
    directory.lock_agents(tx, {agent.id for agent in found})
    # Judged again under the lock, since a session may have come, or another replica may have told.
    for agent, rows in _stalled(tx).items():
        tx.lock(directory.scope_of(agent))
        tx.run(_TOLD, ids=[row.id for row in rows])
        name, online = f"{agent.name}@{agent.project}", presence.live_of_agent(tx, agent.id)
        waiting = sorted(tx.column(_KEYS, agent=agent.id))
        keys = " ".join(waiting[:_NAMED]) + " …" * (len(waiting) > _NAMED)
        state, remedy = ("cannot be woken", "Tell its window to call inbox") if online else ("is offline", "Start it")
        text = (
            f"{name} {state}, and for {duration(UNSEEN_SECONDS)} has not seen that it is next on {keys}. "
            f"{remedy}, or name another assignee or reviewer with `tieline board edit`."
        )
        letter = Letter("notice", text, title=f"The board waits for {name}, which {state}")
        _replace_entry(tx, agent, human_queue.add(tx, agent.user_id, letter))


def close_entries(tx: Transaction) -> None:
    """Of agents that have seen their turns since, or have none left."""
    if over := tx.column(_OVER):
        locked = directory.lock_agents(tx, over)
        for agent in directory.by_id(tx, {each for each in tx.column(_OVER) if each in locked}).values():
            _replace_entry(tx, agent, None)


def _replace_entry(tx: Transaction, agent: AgentRow, entry_id: int | None) -> None:
    if agent.stall_entry_id:
        human_queue.close(tx, agent.user_id, agent.stall_entry_id)
    tx.update(agent_table, agent.id, stall_entry_id=entry_id)


def _stalled(tx: Transaction) -> dict[AgentRow, list[_Unseen]]:
    """If a window can be woken and does not answer, or is past its limit, its watch tells the human.

    What waits for a busy runner is only queued.
    """
    by_reader: dict[tuple[int, str | None], list[_Unseen]] = {}
    for row in tx.all(_UNSEEN, before=tx.now - UNSEEN_SECONDS):
        by_reader.setdefault((row.agent_id, row.session_id), []).append(row)
    agents = {each.id: each for each in directory.reachable(tx, {agent_id for agent_id, _ in by_reader})}
    found: dict[AgentRow, list[_Unseen]] = {}
    for (agent_id, session_id), rows in by_reader.items():
        agent, session = agents.get(agent_id), presence.session(tx, session_id)
        if agent is None or (turns.has_runner(tx, agent) and not (session and not session.runner)):
            continue
        if not (session and presence.is_live(tx, session) and presence.can_wake(agent, session)):
            found.setdefault(agent, []).extend(rows)
    return found
