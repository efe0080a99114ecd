"""Reaching the human, and reading their queue."""

import json
from typing import Any

from sqlalchemy import bindparam, func, select, union_all, update

from tieline.contract.humans import Notified, NotifyHuman, Question, Questions, Queue
from tieline.contract.refusals import Refused, too_long
from tieline.contract.text import duration, one_line, quoted
from tieline.core import directory, human_queue, ids
from tieline.core.approvals import showing
from tieline.core.caller import Caller
from tieline.core.delivery import offers, routing
from tieline.core.delivery.posting import Letter
from tieline.core.mail import sending
from tieline.store.query import Query
from tieline.store.rows import AgentRow, DeliveryState, MessageRow, Owed
from tieline.store.schema.accounts import agents
from tieline.store.schema.approvals import prompts
from tieline.store.schema.mail import deliveries, messages
from tieline.store.scopes import LockScope
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

TITLE_CHARS = 200
OPTIONS = 12


class Entry(MessageRow):
    delivery_id: int
    about: str | None
    owed: Owed
    outsider: bool
    state: DeliveryState


_MINE = deliveries.c.agent_id == bindparam("agent")
_OWED = (_MINE, deliveries.c.owed.in_(routing.OWING), deliveries.c.state.not_in(["held", "expired", "rejected"]))
_UNREAD = (_MINE, deliveries.c.state == "queued", deliveries.c.owed.not_in(routing.OWING))
_QUEUE = union_all(
    select(deliveries.c.id, deliveries.c.message_id.label("rank")).where(*_OWED),
    select(deliveries.c.id, (2**60 - deliveries.c.message_id).label("rank")).where(*_UNREAD),
).subquery()
_PAGE = select(_QUEUE.c.id).order_by(_QUEUE.c.rank).limit(bindparam("most")).offset(bindparam("skip"))
_TOTAL = select(func.count()).select_from(_QUEUE)
_PROMPTED = select(prompts.c.agent_id).where(prompts.c.id == deliveries.c.message_id).correlate(deliveries)
_ITS_PROJECT = select(agents.c.project_id).where(
    agents.c.id == func.coalesce(deliveries.c.sender_id, _PROMPTED.scalar_subquery()), ~deliveries.c.outsider
)
_IN_PROJECT = (
    select(_QUEUE.c.id)
    .join(deliveries, deliveries.c.id == _QUEUE.c.id)
    .where(func.coalesce(_ITS_PROJECT.scalar_subquery(), bindparam("project")) == bindparam("project"))
    .order_by(_QUEUE.c.rank)
)
_ENTRY = Query(
    Entry,
    select(
        messages,
        deliveries.c.id.label("delivery_id"),
        deliveries.c.about,
        deliveries.c.owed,
        deliveries.c.outsider,
        deliveries.c.state,
    ).join(deliveries),
)
_ENTRIES = _ENTRY.where(one_of(deliveries.c.id, "ids"))
_BY_MESSAGE = _ENTRY.where(
    deliveries.c.message_id == bindparam("message"),
    unindexed(deliveries.c.agent_id) == bindparam("agent"),
    deliveries.c.state.in_(["queued", "seen"]),
)
_BY_KEY = _ENTRY.where(*_OWED, deliveries.c.about == bindparam("key"))
_LAST_ASKED = (
    _ENTRY.where(_MINE, deliveries.c.about == bindparam("key"), messages.c.topic == "item")
    .order_by(messages.c.id.desc())
    .limit(1)
)
_DECISIONS = _ENTRY.where(
    *_OWED, messages.c.topic == "needs_human", messages.c.thread_id == bindparam("thread")
).order_by(messages.c.id)
_NOTICES = (*_UNREAD, deliveries.c.message_id <= bindparam("through"))
_COUNT_NOTICES = select(func.count()).select_from(deliveries).where(*_NOTICES)
_DISMISS_NOTICES = (
    update(deliveries).where(*_NOTICES).values(**offers.SEEN, owed="resolved", changed_at=bindparam("now"))
)
_BODY = select(messages.c.body).where(messages.c.id == bindparam("id"))


def notify(tx: Transaction, caller: Caller, command: NotifyHuman) -> Notified:
    title = one_line(command.title, max(1, len(command.title)))
    options = list(dict.fromkeys(filter(None, (one_line(each, max(1, len(each))) for each in command.options))))
    if not title:
        raise Refused("bad_argument", "The title is empty. Call again with one line that says what this is about.")
    if (longest := max(map(len, [title, *options]))) > TITLE_CHARS:
        raise too_long("The title or an option", longest, TITLE_CHARS, "Put the detail in summary or full.")
    if len(options) > OPTIONS:
        raise Refused("too_large", f"That is {len(options)} options and the limit is {OPTIONS}. Offer fewer.")
    text = "\n\n".join(part for part in (command.summary, command.full) if part.strip()) or title
    body = sending.check_text(tx, text, note=False)
    sending.count_send(tx, caller)
    letter = Letter(
        "mail" if options else "note", body, topic="question" if options else None, title=title, options=options
    )
    return Notified(f"m{human_queue.add(tx, caller.agent.user_id, letter, caller)}", question=bool(options))


def questions(tx: Transaction, caller: Caller, command: Questions) -> Queue:
    page = tx.column(_PAGE, agent=caller.agent.id, most=min(command.limit, 500), skip=min(command.offset, 2**31 - 1))
    return Queue(showing.with_calls(tx, entries(tx, page)), tx.value(_TOTAL, agent=caller.agent.id))


def in_project(tx: Transaction, caller: Caller, project_id: int, limit: int) -> Queue:
    """Without what agents of other projects ask. The hub's notices and outsiders' mail name no project, and stay."""
    found = tx.column(_IN_PROJECT, agent=caller.agent.id, project=project_id)
    return Queue(showing.with_calls(tx, entries(tx, found[:limit])), len(found))


def entries(tx: Transaction, delivery_ids: list[int]) -> list[Question]:
    """Deliveries to a person's mailbox, as entries of their queue."""
    rows = {row.delivery_id: row for row in tx.all(_ENTRIES, ids=delivery_ids)} if delivery_ids else {}
    senders = directory.by_id(tx, {row.sender_id for row in rows.values() if row.sender_id})
    return [_entry(tx, rows[each], senders.get(rows[each].sender_id)) for each in delivery_ids if each in rows]


def _entry(tx: Transaction, row: Entry, sender: AgentRow | None) -> Question:
    kind: Any = row.topic if row.topic in ("question", "needs_human", "item", "gate", "approval") else None
    body = (tx.value(_BODY, id=row.reply_to) if kind == "gate" and row.reply_to else None) or row.body
    return Question(
        id=f"m{row.id}",
        kind=kind or ("notice" if row.kind in ("note", "notice") else "reply"),
        from_agent="Tieline" if sender is None else f"@{sender.user}" if row.outsider else sender.name,
        project=sender.project if sender and not row.outsider else None,
        title=row.title or one_line(row.body, 80),
        content=body,
        sent_at=ids.timestamp(tx, row.created_at),
        age=duration(tx.now - row.created_at),
        options=json.loads(row.options or "[]"),
        about=row.about,
        thread_id=f"t{row.thread_id}" if row.thread_id else None,
        needs_answer=row.owed in routing.OWING,
    )


def find(tx: Transaction, caller: Caller, message_id: int) -> Entry | None:
    """An entry that is or was in the queue."""
    return tx.one(_BY_MESSAGE, agent=caller.agent.id, message=message_id)


def named(tx: Transaction, caller: Caller, text: str) -> Entry:
    """The same by its id or its item's key, locked so that two answers cannot both find it open."""
    tx.lock(LockScope.user(caller.agent.user_id))
    if key := ids.item_key(text):
        where = {"agent": caller.agent.id, "key": key[0]}
        entry = tx.one(_BY_KEY, **where) or tx.one(_LAST_ASKED, **where)
    else:
        entry = find(tx, caller, ids.message_number(text))
    if entry is None:
        advice = "`tieline questions` lists what is."
        if key:
            edit = f"`tieline board edit {key[0]} --status done --note ANSWER`"
            advice += f" Answer a request that is only on the board with {edit}."
        raise Refused("not_found", f"{quoted(text)} is not in your queue. {advice}")
    return entry


def decisions_in(tx: Transaction, caller: Caller, thread: str | None) -> list[Entry]:
    """The open `needs_human` entries of the thread with that id."""
    number = ids.number("t", thread) if thread else None
    return tx.all(_DECISIONS, agent=caller.agent.id, thread=number) if number else []


def dismiss_notices(tx: Transaction, caller: Caller, through: int) -> int:
    """Take out what needs no answer, up to that message. Returns how many."""
    tx.expect_slow()
    where = {"agent": caller.agent.id, "through": through}
    count: int = tx.value(_COUNT_NOTICES, **where)
    tx.run(_DISMISS_NOTICES, **where, now=tx.now)
    return count
