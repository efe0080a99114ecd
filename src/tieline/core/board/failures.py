"""The entry in a person's queue for an item whose runs have failed, or gone round, too often."""

from sqlalchemy import bindparam, select

from tieline.core import human_queue
from tieline.core.board import items, views
from tieline.core.delivery.posting import Letter
from tieline.store.query import Query, Row
from tieline.store.rows import AgentRow, ItemSummary, RunRow
from tieline.store.schema.accounts import agents
from tieline.store.schema.mail import deliveries, messages
from tieline.store.schema.runs import runs
from tieline.store.transaction import Transaction

_TOPIC = "failed_item"


class _Entry(Row):
    user_id: int
    message_id: int


_worker = agents.alias("worker")
_OWNERS = select(_worker.c.user_id).join(runs, runs.c.agent_id == _worker.c.id).where(runs.c.item_id == bindparam("id"))
_UNREAD = Query(
    _Entry,
    select(agents.c.user_id, deliveries.c.message_id)
    .join_from(deliveries, messages)
    .join(agents, agents.c.id == deliveries.c.agent_id)
    .where(deliveries.c.about == bindparam("key"), deliveries.c.state == "queued")
    .where(messages.c.topic == _TOPIC, agents.c.user_id.in_(_OWNERS)),
)


def tell_human(tx: Transaction, agent: AgentRow, item: ItemSummary, run: RunRow, title: str) -> None:
    text = (
        f"{title} with {agent.name}@{agent.project}, and starts no more runs: {views.title(item, 200)}. Read why with "
        f"`tieline board show {item.key}` or `tieline runs logs r{run.id}`. `tieline runs retry r{run.id}` sends it "
        f"round again, and so does naming another {'reviewer' if item.review == 'pending' else 'assignee'}."
    )
    human_queue.add(tx, agent.user_id, Letter("notice", text, topic=_TOPIC, title=title), about=item.key)


def withdraw(tx: Transaction, item: ItemSummary) -> None:
    """The item, as it was, is about to move on."""
    if item.failures >= items.MOST_FAILURES:
        for entry in tx.all(_UNREAD, key=item.key, id=item.id):
            human_queue.close(tx, entry.user_id, entry.message_id)
