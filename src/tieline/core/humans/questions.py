"""Reaching the human, and the human's answers."""

import json
from typing import Any

from sqlalchemy import bindparam, func, select, union_all

from tieline.contract.board import Edit, ItemStatus
from tieline.contract.humans import Answer, Answered, Notified, NotifyHuman, Question, Questions, Queue
from tieline.contract.mail import Replied, Reply
from tieline.contract.refusals import Refused, too_long
from tieline.contract.text import duration, one_line, quoted
from tieline.core import directory, human_queue, ids
from tieline.core.approvals import prompts, showing
from tieline.core.board import editing, items, requests
from tieline.core.caller import Caller
from tieline.core.delivery import posting, routing
from tieline.core.delivery.posting import Letter
from tieline.core.humans import gate_decisions
from tieline.core.mail import replies, sending
from tieline.store.query import Query, not_null
from tieline.store.rows import AgentRow, MessageRow, Owed
from tieline.store.schema.mail import deliveries, messages
from tieline.store.scopes import LockScope
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

TITLE_CHARS = 200
OPTIONS = 12


class _Entry(MessageRow):
    delivery_id: int
    about: str | None
    owed: Owed
    outsider: bool


_MINE = deliveries.c.agent_id == bindparam("agent")
_OWED = (_MINE, deliveries.c.owed.in_(routing.OWING), deliveries.c.state.not_in(["held", "expired", "rejected"]))
_UNREAD = (_MINE, deliveries.c.state == "queued", deliveries.c.owed.not_in(routing.OWING))
_QUEUE = union_all(
    select(deliveries.c.id, deliveries.c.message_id.label("rank")).where(*_OWED),
    select(deliveries.c.id, (2**60 - deliveries.c.message_id).label("rank")).where(*_UNREAD),
).subquery()
_PAGE = select(_QUEUE.c.id).order_by(_QUEUE.c.rank).limit(bindparam("most")).offset(bindparam("skip"))
_TOTAL = select(func.count()).select_from(_QUEUE)
_ENTRY = Query(
    _Entry,
    select(
        messages, deliveries.c.id.label("delivery_id"), deliveries.c.about, deliveries.c.owed, deliveries.c.outsider
    ).join(deliveries),
)
_ENTRIES = _ENTRY.where(one_of(deliveries.c.id, "ids"))
_BY_MESSAGE = _ENTRY.where(
    deliveries.c.message_id == bindparam("message"),
    unindexed(deliveries.c.agent_id) == bindparam("agent"),
    deliveries.c.state.in_(["queued", "seen"]),
)
_BY_KEY = _ENTRY.where(*_OWED, deliveries.c.about == bindparam("key"))
_EVER_ASKED = _ENTRY.where(_MINE, deliveries.c.about == bindparam("key"), messages.c.topic == "item").limit(1)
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


def entries(tx: Transaction, delivery_ids: list[int]) -> list[Question]:
    """Deliveries to a person's mailbox, as entries of their queue."""
    rows = {row.delivery_id: row for row in tx.all(_ENTRIES, ids=delivery_ids)} if delivery_ids else {}
    senders = directory.by_id(tx, {row.sender_id for row in rows.values() if row.sender_id})
    return [_entry(tx, rows[each], senders.get(rows[each].sender_id)) for each in delivery_ids if each in rows]


def _entry(tx: Transaction, row: _Entry, sender: AgentRow | None) -> Question:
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


def answer(tx: Transaction, caller: Caller, command: Answer) -> Answered:
    if key := ids.item_key(command.id):
        entry = tx.one(_BY_KEY, agent=caller.agent.id, key=key[0])
    else:
        entry = tx.one(_BY_MESSAGE, agent=caller.agent.id, message=ids.message_number(command.id))
    if entry is None:
        advice = "`tieline questions` lists what is."
        if key:
            edit = f"`tieline board edit {key[0]} --status done --note ANSWER`"
            if tx.one(_EVER_ASKED, agent=caller.agent.id, key=key[0]):
                raise Refused("not_found", f"{key[0]} is already answered or closed. Correct its answer with {edit}.")
            advice += f" Answer a request that is only on the board with {edit}."
        raise Refused("not_found", f"{quoted(command.id)} is not in your queue. {advice}")
    name, options, text = f"m{entry.id}", json.loads(entry.options or "[]"), (command.text or "").strip()
    chosen = human_queue.chosen(options, text)

    if entry.topic == prompts.TOPIC:
        return Answered(name, prompts.dismiss(tx, entry.id, text))

    if entry.topic == "gate":
        if entry.owed not in routing.OWING:
            raise Refused("conflict", f"{name} is already decided. `tieline gate list` shows how things stand.")
        if chosen is None:
            raise Refused("bad_argument", f"Answer {name} with {' or '.join(options)}.")
        return Answered(name, gate_decisions.decide(tx, caller, not_null(entry.about), entry.reply_to, chosen))

    if text and entry.sender_id:
        if entry.topic == "item":
            requests.check_number(not_null(entry.about), options, text)
        echo = f": {quoted(chosen, TITLE_CHARS)}" if chosen else ""
        # The board still needs its answer when the agent that asked has left.
        gone = entry.topic == "item" and not directory.reachable(tx, {entry.sender_id})
        if gone and _close_item(tx, caller, entry, "done", chosen or command.text):
            return Answered(name, f"Answered {entry.about} on the board{echo}. The agent that asked has left.")
        return Answered(name, f"Answered {name}{echo}.", reply(tx, caller, Reply(name, chosen or command.text)).sent)
    if not _close_item(tx, caller, entry, "dropped", None) and (
        asked := human_queue.close(tx, caller.agent.user_id, entry.id)
    ):
        posting.notice(tx, asked.sender_id, asked.sender_session, f"Your human dismissed {name} without answering.")
    return Answered(name, f"Dismissed {name}.")


def reply(tx: Transaction, caller: Caller, command: Reply) -> Replied:
    """Any reply. A person's also ends the agent's wait for them, and finishes the item that it answers."""
    if not caller.human or command.defer:
        return replies.reply(tx, caller, command)
    number = replies.received(tx, caller, command).message_id
    entry = tx.get(_BY_MESSAGE, agent=caller.agent.id, message=number)
    human_queue.end_wait(tx, number)
    result = replies.reply(tx, caller, command)
    _close_item(tx, caller, entry, "done", command.content)
    return result


def _close_item(tx: Transaction, caller: Caller, entry: _Entry, status: ItemStatus, note: str | None) -> bool:
    """Once it is closed, a reply that names an option changes the answer, and any other becomes a note."""
    closed = entry.owed not in routing.OWING
    if entry.topic != "item" or (closed and not (note or "").strip()):
        return False
    project_id = not_null(directory.agent(tx, not_null(entry.sender_id)).project_id)
    if LockScope.project(project_id) not in directory.visible_scopes(tx, caller.agent.user_id):
        return False
    caller.project = directory.project(tx, project_id)
    item = items.need(tx, caller, not_null(entry.about))
    settles = not closed or (item.question_id == entry.id and human_queue.chosen(items.options(item), note or ""))
    editing.edit(tx, caller, Edit(item.key, status=status if settles else None, add_note=note))
    return True
