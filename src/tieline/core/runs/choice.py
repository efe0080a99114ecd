"""Which message starts a run, which earlier run it follows, and what the run should answer.

Unseen mail and requests start one, and so does a request that was seen by a session which is gone. A reply starts one
only if a human wrote it, or if it answers a question back on, or adds to, something still open. A run's own answer is
neither, so two runners cannot keep each other going. A scheduled note that wakes starts one too. So does the hub's
wake-up, unless it is an item's, since the item itself does that. Nothing starts in a conversation with a run under way.
"""

from sqlalchemy import ColumnElement, and_, bindparam, func, or_, select

from tieline.contract.mail import Message
from tieline.core import directory
from tieline.core.board import items, plans
from tieline.core.caller import Caller
from tieline.core.delivery import routing, views
from tieline.core.runs import item_choice
from tieline.store.query import Query, not_null
from tieline.store.rows import AgentRow, DeliveryInThread, RunRow
from tieline.store.schema.accounts import agents, sessions
from tieline.store.schema.board import items as item_table
from tieline.store.schema.mail import deliveries, messages
from tieline.store.schema.runs import runs
from tieline.store.sql import unindexed
from tieline.store.transaction import Transaction

CONTEXT_MESSAGES = 12
CONTEXT_CHARS = 30_000


class Candidate(DeliveryInThread):
    reply_to: int | None
    questioned: int | None


Work = Candidate | item_choice.Job

_parent, _open = messages.alias("parent"), deliveries.alias("still_open")
_QUESTIONED = (
    select(_open.c.message_id)
    .join_from(_parent, _open, _open.c.message_id == func.coalesce(_parent.c.reply_to, _parent.c.id))
    .where(_parent.c.id == messages.c.reply_to, _open.c.owed.in_(routing.OWING))
    .where(or_(_parent.c.status == "clarification", messages.c.topic == "follow_up"))
    .where(unindexed(_open.c.agent_id) == deliveries.c.agent_id, unindexed(_open.c.sender_id) == deliveries.c.sender_id)
    .limit(1)
    .correlate(messages, deliveries)
    .scalar_subquery()
)
_BY_A_HUMAN = and_(
    ~deliveries.c.outsider,
    ~messages.c.by_hub,
    select(agents.c.id).where(agents.c.id == deliveries.c.sender_id, agents.c.project_id.is_(None)).exists(),
)
_FOLLOW_UP = and_(deliveries.c.kind == "reply", or_(_QUESTIONED.is_not(None), _BY_A_HUMAN))
_FOR_A_RUN = and_(
    deliveries.c.pinned,
    select(sessions.c.id).where(sessions.c.id == deliveries.c.session_id, sessions.c.runner).exists(),
)
_ROWS = Query(
    Candidate,
    select(deliveries, messages.c.thread_id, messages.c.reply_to, _QUESTIONED.label("questioned")).join_from(
        deliveries, messages
    ),
)
_MINE = deliveries.c.agent_id == bindparam("agent")
_NARROWLY_MINE = unindexed(deliveries.c.agent_id) == bindparam("agent")
_UNSEEN = and_(deliveries.c.state == "queued", or_(deliveries.c.owed == "open", _FOLLOW_UP))
_WAKE_UP = and_(
    deliveries.c.state == "queued",
    or_(deliveries.c.kind == "notice", and_(deliveries.c.kind == "note", messages.c.written_at.is_not(None))),
    ~select(item_table.c.id).where(item_table.c.notice_id == deliveries.c.message_id).exists(),
)
_UNDER_WAY = select(runs.c.id).where(runs.c.lease_until.is_not(None), unindexed(runs.c.agent_id) == bindparam("agent"))
_ITS_OWN = or_(runs.c.cause == deliveries.c.message_id, runs.c.subject == deliveries.c.message_id)
_WITH_NO_RUN = ~_UNDER_WAY.where(
    or_(_ITS_OWN, runs.c.thread_id == messages.c.thread_id, runs.c.session_id == deliveries.c.session_id)
).exists()
_UNANSWERED = and_(deliveries.c.owed == "open", deliveries.c.state == "seen", deliveries.c.status.is_(None))


def _waking(*conditions: ColumnElement[bool], most: int) -> Query[Candidate]:
    return _ROWS.where(_MINE, deliveries.c.wakes, *conditions).order_by(deliveries.c.message_id).limit(most)


_FREE = and_(deliveries.c.offer.is_(None), _WITH_NO_RUN)
_FIRST_UNSEEN = {False: _waking(_UNSEEN, _FREE, most=50), True: _waking(or_(_UNSEEN, _WAKE_UP), _FREE, most=50)}
_FIRST_FOR_A_RUN = _waking(_UNSEEN, _FREE, _FOR_A_RUN, most=50)
_FIRST_ORPHAN = _waking(_UNANSWERED, deliveries.c.kind == "request", _WITH_NO_RUN, most=50)
_WAITING = _waking(_UNSEEN, most=200)
_GLIMPSED = _waking(
    or_(_UNANSWERED, and_(deliveries.c.state == "seen", _FOLLOW_UP)),
    deliveries.c.message_id > bindparam("after"),
    ~_UNDER_WAY.where(_ITS_OWN).exists(),
    deliveries.c.changed_at >= bindparam("since"),
    or_(deliveries.c.session_id == bindparam("session"), deliveries.c.session_id.is_(None)),
    most=200,
)
_COPY = _ROWS.where(deliveries.c.message_id == bindparam("message"), _NARROWLY_MINE).order_by(deliveries.c.id)
_IN_THREAD = _ROWS.where(messages.c.thread_id == bindparam("thread"), _NARROWLY_MINE).order_by(messages.c.id.desc())
_WITH_THE_HUMAN = _IN_THREAD.where(deliveries.c.status == "needs_human", deliveries.c.owed.in_(routing.OWING)).limit(1)

_LATEST = Query(RunRow, select(runs).order_by(runs.c.id.desc()).limit(1))
_OF_SESSION = _LATEST.where(runs.c.session_id == bindparam("session"))
_OF_THREAD = _LATEST.where(runs.c.thread_id == bindparam("thread"), unindexed(runs.c.agent_id) == bindparam("agent"))
_FOR_CAUSE = _LATEST.where(runs.c.agent_id == bindparam("agent"), runs.c.cause == bindparam("message"))
_ACTIVE = Query(RunRow, _UNDER_WAY.with_only_columns(runs).order_by(runs.c.id))
_WRITER = select(messages.c.sender_session).where(messages.c.id == bindparam("message"))

_REPLIED = (
    select(messages.c.id)
    .where(messages.c.sender_id == bindparam("agent"), messages.c.id > bindparam("cause"), ~messages.c.by_hub)
    .where(messages.c.reply_to.in_([bindparam("cause"), bindparam("subject")]))
    .limit(1)
)
_RECEIVED = (
    select(deliveries.c.id)
    .where(deliveries.c.message_id == messages.c.id, _NARROWLY_MINE, deliveries.c.state == "seen")
    .exists()
)
_EXCHANGE = (
    select(messages.c.id)
    .where(or_(messages.c.thread_id == bindparam("thread"), messages.c.id.in_([bindparam("one"), bindparam("two")])))
    .where(or_(unindexed(messages.c.sender_id) == bindparam("agent"), _RECEIVED))
    .where(messages.c.kind != "notice", ~messages.c.cancelled, messages.c.id != bindparam("cause"))
    .order_by((messages.c.id == bindparam("one")).desc(), messages.c.id.desc())
    .limit(CONTEXT_MESSAGES)
)


def under_way(tx: Transaction, agent_id: int) -> list[RunRow]:
    return tx.all(_ACTIVE, agent=agent_id)


def next_work(
    tx: Transaction, agent: AgentRow, *, items: bool, board: bool, beside_a_window: bool = False
) -> Work | None:
    """Messages come before items, since someone waits for each."""
    message = first(tx, agent.id, beside_a_window=beside_a_window, items=items)
    return message or (item_choice.first(tx, agent, board=board, beside_a_window=beside_a_window) if items else None)


def name(work: Work) -> str:
    return work.item.key if isinstance(work, item_choice.Job) else f"m{work.message_id}"


def first(tx: Transaction, agent_id: int, *, beside_a_window: bool = False, items: bool = False) -> Candidate | None:
    """The delivery that starts the next run. Beside a window, only what is addressed to a run's session does.

    `items` says that the runner works on the board too.
    """
    if beside_a_window:
        found = tx.all(_FIRST_FOR_A_RUN, agent=agent_id)
    else:
        found = tx.all(_FIRST_UNSEEN[items], agent=agent_id) + tx.all(_FIRST_ORPHAN, agent=agent_id)
    busy = {run.session_id for run in under_way(tx, agent_id)} if found else set()
    for row in sorted(found, key=lambda row: row.message_id):
        if row.state != "queued" and has_follow_up(tx, agent_id, row.message_id):
            continue
        earlier = followed(tx, row)
        for_its_item = items and row.kind == "reply" and item_choice.awaits_answers(tx, earlier)
        if not (for_its_item or (earlier and earlier.session_id in busy)):
            return row
    return None


def has_follow_up(tx: Transaction, agent_id: int, message_id: int) -> bool:
    """A question back on this message has an answer that the agent has not seen."""
    return any(row.questioned == message_id for row in waiting(tx, agent_id))


def replied(tx: Transaction, agent_id: int, cause: int, subject_id: int) -> bool:
    """The agent has replied to either message since `cause` came."""
    return tx.exists(_REPLIED, agent=agent_id, cause=cause, subject=subject_id)


def waiting(tx: Transaction, agent_id: int) -> list[Candidate]:
    """The unseen deliveries that would each start a run."""
    return tx.all(_WAITING, agent=agent_id)


def glimpsed(tx: Transaction, run: RunRow) -> list[Candidate]:
    """What came to a run as news and is still undone, and would have started a run of its own had it come later."""
    after = 0 if run.item_id else run.cause  # An item's notice is newer than what waited for its session.
    rows = tx.all(_GLIMPSED, agent=run.agent_id, session=run.session_id, after=after, since=run.created_at)

    def undone(row: Candidate) -> bool:
        if row.kind != "reply":
            return not replied(tx, run.agent_id, row.message_id, row.message_id)
        earlier = followed(tx, row)
        return bool(earlier and earlier.session_id != run.session_id and subject(tx, row, earlier).id != row.id)

    return list(filter(undone, rows))


def copy_of(tx: Transaction, agent_id: int, message_id: int) -> Candidate | None:
    return tx.one(_COPY, agent=agent_id, message=message_id)


def followed(tx: Transaction, cause: Candidate) -> RunRow | None:
    """The latest run of the conversation that a delivery continues, if any."""
    session = tx.value(_WRITER, message=cause.reply_to) if cause.reply_to else cause.pinned and cause.session_id
    found = tx.one(_OF_SESSION, session=session) if session else None
    if found is None and cause.thread_id:
        found = tx.one(_OF_THREAD, thread=cause.thread_id, agent=cause.agent_id)
    if found is None and cause.repeat:
        found = tx.one(_FOR_CAUSE, agent=cause.agent_id, message=cause.message_id)
    if found is None and cause.about:
        found = _about(tx, cause, cause.about)
    return found if found and found.agent_id == cause.agent_id and found.session_id != cause.sender_session else None


def _about(tx: Transaction, cause: Candidate, key: str) -> RunRow | None:
    """Mail about an item goes on from its last run, and the end of a plan from the run that added it."""
    item = items.find(tx, not_null(directory.agent(tx, cause.agent_id).project_id), key)
    if item and cause.kind == "notice":
        return tx.one(_OF_SESSION, session=plans.added(tx, item).session_id)
    return item_choice.latest(tx, cause.agent_id, item.id) if item else None


def subject(tx: Transaction, cause: Candidate, earlier: RunRow | None) -> Candidate:
    """What a run should answer: for a follow-up, the request that it lets go on; otherwise its cause."""
    if cause.kind != "reply":
        return cause
    if cause.questioned:
        return not_null(copy_of(tx, cause.agent_id, cause.questioned))
    if cause.thread_id and (undecided := tx.one(_WITH_THE_HUMAN, thread=cause.thread_id, agent=cause.agent_id)):
        return undecided
    left = copy_of(tx, cause.agent_id, earlier.subject) if earlier else None
    return left if left and left.owed in routing.OWING and left.status != "clarification" else cause


def context(tx: Transaction, caller: Caller, cause: Candidate, subject_id: int) -> list[Message]:
    """The latest of the exchange that the agent has sent or seen. The message to be answered is always whole."""
    where = {"thread": cause.thread_id, "one": subject_id, "two": cause.reply_to, "cause": cause.message_id}
    found = tx.column(_EXCHANGE, agent=caller.agent.id, **where)
    shown = views.with_receipts(tx, caller, found, [directory.scope_of(caller.agent)])
    room, kept = CONTEXT_CHARS, []
    for message in reversed(shown):
        message.receipts = []
        if message.id == f"m{subject_id}":
            kept.append(message)
        elif message.length <= room:
            room -= message.length
            kept.append(message)
    return kept[::-1]
