"""A wake-up that nobody can be woken for: the agent's human is told, once."""

from sqlalchemy import bindparam, select, update

from tieline.contract.limits import MINUTE
from tieline.contract.text import duration
from tieline.core import directory, human_queue, presence
from tieline.core.board import turns
from tieline.core.delivery.posting import Letter
from tieline.store.query import Query, Row
from tieline.store.rows import AgentRow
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
_UNSEEN = Query(
    _Unseen,
    select(deliveries.c.id, deliveries.c.agent_id, deliveries.c.session_id, items.c.key)
    .join_from(items, deliveries, deliveries.c.message_id == unindexed(items.c.notice_id))
    .where(items.c.notice_id > 0, deliveries.c.state == "queued", ~deliveries.c.asker_told)
    .where(deliveries.c.created_at <= bindparam("before")),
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
        keys = " ".join(sorted(row.key for row in rows)[:_NAMED]) + " …" * (len(rows) > _NAMED)
        state, remedy = ("cannot be woken", "Tell its window to call inbox") if online else ("is offline", "Start it")
        text = (
            f"{name} {state}, and for {duration(UNSEEN_SECONDS)} has not seen that it is next on {keys}. "
            f"{remedy}, or name another assignee or reviewer with `tieline board edit`."
        )
        human_queue.add(tx, agent.user_id, Letter("notice", text, title=f"The board waits for {name}, which {state}"))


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
