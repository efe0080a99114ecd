"""Which board item starts a run, and how that run begins.

The board's rows decide, and not its wake-ups, so nothing is lost if one of those is seen elsewhere. Reviews come first,
then the agent's own items, then tasks that are anyone's; each by priority and age.
"""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, bindparam, case, func, or_, select, update

from tieline.contract.board import Changed
from tieline.contract.runs import Duty, RunItem
from tieline.core import directory
from tieline.core.board import claims, items, reading, taking, turns
from tieline.core.board import views as item_views
from tieline.core.caller import Caller
from tieline.core.delivery import offers, posting, routing, views
from tieline.store.query import Query, not_null
from tieline.store.rows import AgentRow, ItemSummary, RunRow
from tieline.store.schema.board import dependencies
from tieline.store.schema.board import items as table
from tieline.store.schema.mail import deliveries, messages
from tieline.store.schema.runs import runs
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

EXCHANGE_MESSAGES = 6
BRIEF_BYTES = 60_000


class Job(NamedTuple):
    item: ItemSummary
    duty: Duty
    earlier: RunRow | None
    """The agent's last run for this, whose conversation goes on."""


_ME = bindparam("agent", type_=table.c.assignee_id.type)
_same = runs.alias("same_conversation")
# A run may still commit after it has finished its item, and its branch is recorded when it ends.
_AT_REST = and_(
    ~select(runs.c.id)
    .join(_same, _same.c.session_id == runs.c.session_id)
    .where(runs.c.item_id == table.c.id, _same.c.lease_until.is_not(None))
    .exists(),
    ~select(runs.c.id)
    .join(dependencies, dependencies.c.on_id == runs.c.item_id)
    .where(dependencies.c.item_id == table.c.id, runs.c.lease_until.is_not(None))
    .exists(),
)
_OPEN_QUESTION = (
    select(deliveries.c.id)
    .where(deliveries.c.sender_id == runs.c.agent_id, deliveries.c.owed.in_(routing.OWING))
    .where(deliveries.c.sender_session == runs.c.session_id, routing.IS_A_QUESTION)
    .where(deliveries.c.status.is_distinct_from("timeout"))
    .correlate(runs)
    .exists()
)
_asked = messages.alias("asked")
_UNSEEN_ANSWER = (
    select(deliveries.c.id)
    .join_from(deliveries, messages)
    .join(_asked, _asked.c.id == messages.c.reply_to)
    .where(deliveries.c.agent_id == runs.c.agent_id, deliveries.c.state == "queued", deliveries.c.kind == "reply")
    .where(deliveries.c.wakes, _asked.c.sender_session == runs.c.session_id)
    .correlate(runs)
    .exists()
)
_ITS_RUN_ASKED = select(runs.c.id).where(runs.c.item_id == table.c.id, runs.c.asked).correlate(table)
_MY_RUN_ASKED = _ITS_RUN_ASKED.where(unindexed(runs.c.agent_id) == _ME)
_STILL_ITS_TURN = and_(
    runs.c.review_round == table.c.review_rounds,
    case(
        (table.c.review == "pending", and_(runs.c.duty == "review", runs.c.agent_id == table.c.reviewer_id)),
        else_=and_(runs.c.duty == "work", runs.c.agent_id == func.coalesce(table.c.assignee_id, runs.c.agent_id)),
    ),
)
_AWAITS_AN_ANSWER = _ITS_RUN_ASKED.where(_STILL_ITS_TURN, _OPEN_QUESTION, ~_UNSEEN_ANSWER).exists()
_KEPT_BY_MY_RUN = and_(
    table.c.place == 0,
    table.c.review.is_distinct_from("pending"),
    table.c.holder_id == _ME,
    select(runs.c.id).where(runs.c.item_id == table.c.id, runs.c.session_id == table.c.holder_session).exists(),
    ~select(dependencies.c.on_id)
    .join(_needed := table.alias("needed"), _needed.c.id == dependencies.c.on_id)
    .where(dependencies.c.item_id == table.c.id, _needed.c.status == "open")
    .exists(),
)
_TO_REVIEW = and_(table.c.place.in_([0, 2]), table.c.reviewer_id == _ME, table.c.review == "pending")
_FREE = table.c.place == 1


def _first(*turn: ColumnElement[bool]) -> Query[ItemSummary]:
    ready = (~table.c.unconfirmed, table.c.failures < items.MOST_FAILURES, _AT_REST, ~_AWAITS_AN_ANSWER)
    order = (table.c.review.is_distinct_from("pending"), table.c.place, table.c.assignee_id.is_(None), *taking.URGENCY)
    placed = (table.c.project_id == bindparam("project"), table.c.place.in_([0, 1, 2]))
    return items.WITHOUT_BODY.where(*placed, *turn, *ready).order_by(*order).limit(1)


_MINE = or_(_TO_REVIEW, _KEPT_BY_MY_RUN, _FREE & (table.c.assignee_id == _ME))
_FIRST = {False: _first(_MINE), True: _first(or_(_MINE, _FREE & taking.FOR_ANYONE))}
_FIRST_ANSWERED = _first(_MINE, _MY_RUN_ASKED.exists())
_LATEST = Query(
    RunRow,
    select(runs)
    .where(runs.c.item_id == bindparam("item"), unindexed(runs.c.agent_id) == bindparam("agent"))
    .order_by(runs.c.id.desc())
    .limit(1),
)
_LATEST_FOR = _LATEST.where(runs.c.duty == bindparam("duty"))
_HAS_ASKED = select(runs.c.id).where(runs.c.id == bindparam("run"), or_(_OPEN_QUESTION, _UNSEEN_ANSWER))
_WAITS = select(runs.c.id).where(runs.c.session_id == bindparam("session"), runs.c.asked)
_NO_LONGER_WAITING = update(runs).where(runs.c.item_id == bindparam("item"), runs.c.asked).values(asked=False)
_ANSWERS = (
    select(deliveries.c.id)
    .join_from(deliveries, messages)
    .join(_asked, _asked.c.id == messages.c.reply_to)
    .where(deliveries.c.agent_id == bindparam("agent"), deliveries.c.kind == "reply")
    .where(deliveries.c.message_id > bindparam("after"), _asked.c.sender_session == bindparam("session"))
    .limit(EXCHANGE_MESSAGES)
)
_FIRST_UNSEEN = _ANSWERS.where(deliveries.c.state == "queued").order_by(deliveries.c.message_id)
_LAST_SEEN = _ANSWERS.where(deliveries.c.state == "seen").order_by(
    deliveries.c.changed_at.desc(), deliveries.c.message_id.desc()
)
_EXCHANGE = select(messages.c.id, messages.c.reply_to).join(deliveries).where(one_of(deliveries.c.id, "ids")).subquery()
_WITH_THEIR_QUESTIONS = select(_EXCHANGE.c.id).union(select(_EXCHANGE.c.reply_to))
_BEGINNING = select(runs.c.cause).where(runs.c.session_id == bindparam("session")).order_by(runs.c.id).limit(1)
_SHOWN = update(deliveries).values(**offers.SEEN, session_id=bindparam("session"), changed_at=bindparam("now"))
_ANSWERS_SHOWN = _SHOWN.where(one_of(deliveries.c.id, "ids"))
_NOTICE_SHOWN = _SHOWN.where(deliveries.c.message_id == bindparam("message"))


def first(tx: Transaction, agent: AgentRow, *, board: bool, beside_a_window: bool = False) -> Job | None:
    """Beside a window, only an item goes on whose run asked a question."""
    item = tx.one(_FIRST_ANSWERED if beside_a_window else _FIRST[board], project=agent.project_id, agent=agent.id)
    if item is None:
        return None
    duty: Duty = "review" if item.review == "pending" else "work"
    return Job(item, duty, tx.one(_LATEST_FOR, item=item.id, agent=agent.id, duty=duty))


def latest(tx: Transaction, agent_id: int, item_id: int) -> RunRow | None:
    return tx.one(_LATEST, item=item_id, agent=agent_id)


def is_its_turn(run: RunRow, item: ItemSummary) -> bool:
    """The item still stands where it stood when the run began, whoever holds the claim."""
    if item.status != "open" or item.review_rounds != run.review_round:
        return False
    if run.duty == "review":
        return item.review == "pending" and item.reviewer_id == run.agent_id
    return item.review != "pending" and item.assignee_id in (None, run.agent_id) and item.reviewer_id != run.agent_id


def has_item(run: RunRow, item: ItemSummary) -> bool:
    """It is the run's turn, and its session holds the claim if the turn needs one."""
    return is_its_turn(run, item) and (run.duty == "review" or item.holder_session == run.session_id)


def has_asked(tx: Transaction, run: RunRow) -> bool:
    """Its session has a question open, or an answer that it has not seen."""
    return tx.exists(_HAS_ASKED, run=run.id)


def keeps_its_claim(tx: Transaction, session_id: str) -> bool:
    """The session's item goes on once a question is answered."""
    return tx.exists(_WAITS, session=session_id)


def awaits_answers(tx: Transaction, run: RunRow | None) -> bool:
    """An answer to this ended run lets its item go on, and so needs no run of its own."""
    if run is None or run.item_id is None or not run.asked:
        return False
    return has_item(run, items.get(tx, run.item_id))


def begin(tx: Transaction, caller: Caller, job: Job) -> dict[str, Any]:
    """Give the item to the caller's session. Returns what the run's row says of it, with a notice as its cause."""
    item, session = items.get(tx, job.item.id), caller.need_session()
    tx.run(_NO_LONGER_WAITING, item=item.id)
    turns.withdraw(tx, [item])
    if job.duty == "work" and item.holder_session != session.id:
        item = claims.take(tx, caller, item, item.paths if item.left_by_id == caller.agent.id else "")
        items.record(tx, item, session, "claimed for a run")
    turn = "awaits your review" if job.duty == "review" else "is yours to do"
    text = f"{item.key} {turn}: {item_views.title(item, 200)}."
    notice_id = posting.notice(tx, caller.agent.id, session.id, text, topic="board", about=item.key)
    tx.run(_NOTICE_SHOWN, message=notice_id, session=session.id, now=tx.now)
    if job.duty == "review":
        tx.update(table, item.id, notice_id=notice_id)
    unseen = _answers(tx, _FIRST_UNSEEN, caller.agent.id, session.id)
    tx.run(_ANSWERS_SHOWN, ids=unseen, session=session.id, now=tx.now)
    return {
        "cause": notice_id,
        "subject": notice_id,
        "work_key": f"review-{item.key}" if job.duty == "review" else item.key,
        "item_id": item.id,
        "duty": job.duty,
        "review_round": item.review_rounds,
    }


def _answers(tx: Transaction, which: Select[tuple[int]], agent_id: int, session_id: str) -> list[int]:
    began = tx.value(_BEGINNING, session=session_id)
    return tx.column(which, agent=agent_id, session=session_id, after=began) if began else []


def shown(tx: Transaction, caller: Caller, run: RunRow) -> RunItem:
    item = items.get(tx, not_null(run.item_id))
    brief = Changed(item_views.shown(tx, caller, [item])[0], "")
    caller.budget.left = BRIEF_BYTES
    reading.add_brief(tx, caller, item, brief)
    detail = not_null(brief.detail)
    answers = _answers(tx, _LAST_SEEN, run.agent_id, run.session_id)
    exchange = tx.column(_WITH_THEIR_QUESTIONS, ids=answers) if answers else []
    said = views.with_receipts(tx, caller, exchange, [directory.scope_of(caller.agent)])
    for message in said:
        message.receipts = []
    cut = bool(detail.more) or len(brief.dependencies) < len(detail.depends_on)
    return RunItem(not_null(run.duty), brief.item, detail.body, detail.history, brief.dependencies, said, cut)
