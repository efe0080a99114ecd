"""Taking a message back, with whatever it had settled."""

from sqlalchemy import bindparam, delete, select, update

from tieline.contract.mail import Status, Unsend, Unsent
from tieline.contract.refusals import Refused
from tieline.core import directory, human_queue, ids, presence
from tieline.core.caller import Caller
from tieline.core.delivery import posting, routing, threads
from tieline.core.gate import admission, reach
from tieline.core.mail import drafts, scheduling
from tieline.core.mail.replies import STILL_OPEN
from tieline.store.query import Query, Row
from tieline.store.rows import AgentRow, DeliveryRow, MessageRow
from tieline.store.schema.mail import deliveries, messages
from tieline.store.schema.mail import threads as thread_table
from tieline.store.sql import unindexed
from tieline.store.transaction import Transaction


class _Brief(Row):
    id: int
    status: Status | None
    reply_to: int | None
    sender_id: int | None


_MESSAGE = Query(_Brief, select(messages.c.id, messages.c.status, messages.c.reply_to, messages.c.sender_id))
_BY_ID = _MESSAGE.where(messages.c.id == bindparam("id"))
_SENT = Query(
    MessageRow,
    select(messages).where(
        messages.c.id == bindparam("id"), messages.c.sender_id == bindparam("agent"), ~messages.c.by_hub
    ),
)
_MY_REPLIES = _MESSAGE.where(
    messages.c.sender_id == bindparam("agent"),
    messages.c.id > bindparam("message"),
    messages.c.reply_to == bindparam("message"),
    ~messages.c.cancelled,
    ~messages.c.by_hub,
)
_COPIES = Query(
    DeliveryRow, select(deliveries).where(deliveries.c.message_id == bindparam("id")).order_by(deliveries.c.id)
)
_COPIES_OF = _COPIES.where(unindexed(deliveries.c.agent_id) == bindparam("agent"))
_DROP_COPY = delete(deliveries).where(deliveries.c.id == bindparam("id"))
_DROP = delete(messages).where(messages.c.id == bindparam("id"))
_UNSEEN_NOTICES = (
    select(messages.c.id)
    .join(deliveries)
    .where(messages.c.thread_id == bindparam("thread"), messages.c.reply_to == bindparam("id"))
    .where(messages.c.kind == "notice", deliveries.c.state == "queued", deliveries.c.offer.is_(None))
)
_ASKED_BEFORE = (
    Query(DeliveryRow, select(deliveries).join(messages))
    .where(messages.c.thread_id == bindparam("thread"), messages.c.id < bindparam("id"), deliveries.c.kind == "request")
    .where(unindexed(deliveries.c.agent_id) == bindparam("agent"), unindexed(messages.c.sender_id) == bindparam("me"))
    .order_by(messages.c.id.desc())
    .limit(1)
)
_ASK_AGAIN = (
    update(deliveries)
    .where(deliveries.c.message_id == bindparam("message"), unindexed(deliveries.c.agent_id) == bindparam("agent"))
    .where(deliveries.c.kind == "request", deliveries.c.owed == "open", deliveries.c.status.is_(None))
    .values(status="clarification", deadline=None)
)


def unsend(tx: Transaction, caller: Caller, command: Unsend) -> Unsent:
    """Take a message back. Readers who have seen it, or may have, are told instead."""
    if draft := drafts.named(tx, caller, command.message_id):
        drafts.discard(tx, caller, draft)
        return Unsent(f"d{draft.id}", [], [])
    later = scheduling.named(tx, caller, command.message_id)
    if later and later.message_id is None:
        return scheduling.cancel(tx, caller, later)
    number = (later and later.message_id) or ids.message_number(command.message_id)
    message = tx.one(_SENT, id=number, agent=caller.agent.id)
    if message is None:
        raise Refused("not_found", f"m{number} is not a message that you sent. recall lists yours.")
    readers = directory.lock_agents(tx, {copy.agent_id for copy in tx.all(_COPIES, id=number)})

    withdrawn, seen = [], []
    for copy in tx.all(_COPIES, id=number):
        reader = readers.get(copy.agent_id) or directory.agent(tx, copy.agent_id)
        label = directory.label(caller, reader, outsider=copy.outsider)
        if copy.kind == "request" and copy.owed in routing.OWING:
            _restore_replaced(tx, message, copy)
        if copy.state == "seen" or copy.offer is not None or copy.repeat:
            seen.append(label)
            if not message.cancelled:
                _cancel(tx, caller, message, copy, reader)
        else:
            withdrawn.append(label)
            tx.run(_DROP_COPY, id=copy.id)
            if copy.state == "held":
                admission.close_questions(tx, reader.user_id, caller.agent.user_id)

    if seen:
        tx.update(messages, number, cancelled=True)
    else:
        tx.run(_DROP, id=number)
    if message.reply_to and not message.cancelled:
        _unsettle(tx, caller, message)
    if message.thread_id:
        threads.drop_if_empty(tx, message.thread_id)
    tx.signal(presence.topic(caller.agent.id))
    room = caller.budget.left // 4
    return Unsent(f"m{number}", *(caller.budget.take(dict.fromkeys(names), room) for names in (withdrawn, seen)))


def is_unsent(tx: Transaction, caller: Caller, message_id: str) -> bool:
    """Of a message that the caller sent and that is still stored, as one is that had been seen."""
    message = tx.one(_SENT, id=ids.message_number(message_id), agent=caller.agent.id)
    return message is not None and message.cancelled


def _cancel(tx: Transaction, caller: Caller, message: MessageRow, copy: DeliveryRow, reader: AgentRow) -> None:
    done = {"state": "seen", "owed": "cancelled", "offer": None, "digest": None, "deadline": None, "unpin_at": None}
    tx.update(deliveries, copy.id, **done, changed_at=tx.now)
    human_queue.withdraw_decision(tx, copy, message.thread_id)
    if not reach.is_open(tx, caller, reader, outsider=copy.outsider):
        return
    sender = f"@{caller.agent.user}" if copy.outsider else directory.label_for(reader, caller.agent)
    text = f"{sender} cancelled m{message.id}. Do not act on it; no answer is needed."
    # Open mail that has gone back to the agent is in the inbox of each of its sessions.
    shared = copy.session_id is None and copy.owed in routing.OWING and reader.project_id is not None
    live = [each.id for each in presence.live_of_agent(tx, reader.id) if each.id != caller.session_id] if shared else []
    told: list[str | None] = [*live] or [copy.session_id]
    for session_id in told:
        posting.notice(tx, reader.id, session_id, text, thread_id=message.thread_id)


def _restore_replaced(tx: Transaction, request: MessageRow, copy: DeliveryRow) -> None:
    """If a request answered a question back and took its predecessor's place, that question is open again."""
    earlier = tx.one(_ASKED_BEFORE, thread=request.thread_id, id=request.id, agent=copy.agent_id, me=request.sender_id)
    if earlier and earlier.owed == "answered" and earlier.status is None:
        _reopen(tx, earlier, status="clarification", deadline=None)


def _reopen(tx: Transaction, copy: DeliveryRow, *, status: Status | None, deadline: float | None) -> None:
    gone = not presence.is_live(tx, presence.session(tx, copy.session_id))
    to_its_agent = {"session_id": None, "pinned": False} if gone else {}
    tx.update(deliveries, copy.id, owed="open", status=status, deadline=deadline, **to_its_agent)


def _unsettle(tx: Transaction, caller: Caller, reply: MessageRow) -> None:
    """What only this reply had answered needs an answer again."""
    answered = tx.one(_BY_ID, id=reply.reply_to)
    others = tx.all(_MY_REPLIES, agent=caller.agent.id, message=reply.reply_to)
    if answered and answered.status == "clarification" and not others:
        tx.run(_ASK_AGAIN, message=answered.reply_to, agent=answered.sender_id)
    for copy in tx.all(_COPIES_OF, id=reply.reply_to, agent=caller.agent.id):
        if copy.kind == "request":
            settled = reply.status is None or any(each.status in ("completed", "error") for each in others)
        else:
            settled = copy.kind != "mail" or any(each.status not in STILL_OPEN for each in others)
        closed_otherwise = reply.status in STILL_OPEN and copy.owed not in routing.OWING
        if settled or closed_otherwise or copy.owed in ("cancelled", "none"):
            continue
        _reopen(tx, copy, status=None, deadline=posting.deadline(tx, copy.kind))
        human_queue.withdraw_decision(tx, copy, reply.thread_id)
        if copy.owed == "resolved" and reply.thread_id:
            tx.update(thread_table, reply.thread_id, resolved_at=None)
            for notice_id in tx.column(_UNSEEN_NOTICES, thread=reply.thread_id, id=reply.id):
                tx.run(_DROP, id=notice_id)
