"""Looking back: an agent's own history, and a person's view of their projects."""

import functools
import re
from typing import Any

from sqlalchemy import bindparam, select

from tieline.contract.limits import NEWS_BYTES
from tieline.contract.mail import History, Log, LogPage, Message, Recall
from tieline.contract.refusals import Refused
from tieline.contract.text import quoted
from tieline.core import directory, ids
from tieline.core.board import mentions
from tieline.core.caller import Caller
from tieline.core.delivery import offers, threads, views
from tieline.core.mail import addresses, drafts, kept, scheduling
from tieline.store import words
from tieline.store.query import Query, Row
from tieline.store.rows import DeliveryRow
from tieline.store.schema.accounts import agents
from tieline.store.schema.mail import archive, deliveries, messages
from tieline.store.scopes import LockScope
from tieline.store.sql import Statement, matches, one_of, unindexed
from tieline.store.transaction import Transaction

PAGE = 200
LONGEST_LISTED = 4_000
"""In a list of several, a longer message is shown in part, with the call that gets the rest."""
SCHEDULED_LISTED = 5


class _Copy(Row):
    message_id: int
    id: int


_MY_COPY = Query(
    DeliveryRow,
    select(deliveries).where(
        deliveries.c.message_id == bindparam("message"),
        unindexed(deliveries.c.agent_id) == bindparam("agent"),
        deliveries.c.state.in_(["queued", "seen"]),
    ),
)
_SENT_BY_ME = (messages.c.sender_id == bindparam("agent")) & ~messages.c.by_hub
_IS_MINE = select(messages.c.id).where(messages.c.id == bindparam("message"), _SENT_BY_ME)
_IS_ARCHIVED = select(archive.c.realm).where(archive.c.message_id == bindparam("message"))
_LAST_BEFORE = (
    select(messages.c.id).where(messages.c.created_at < bindparam("since")).order_by(messages.c.id.desc()).limit(1)
)
_AGENTS_OF = select(agents.c.id).where(agents.c.user_id == bindparam("user"))


@functools.cache
def _statements(by_sender: bool, by_thread: bool, by_words: bool) -> tuple[Query[_Copy], Statement]:
    """The newest that I received and have seen, and the newest that I sent."""
    where = []
    if by_thread:
        where.append(one_of(messages.c.thread_id, "threads"))
    if by_words:
        where.append(matches(messages.c.id, "words"))
    reader, writer = (unindexed(each) if by_thread else each for each in (deliveries.c.agent_id, messages.c.sender_id))
    received = Query(_Copy, select(deliveries.c.message_id, deliveries.c.id).join(messages))
    received = received.where(reader == bindparam("agent"), deliveries.c.state == "seen", *where)
    if by_sender:
        received = received.where(one_of(deliveries.c.sender_id, "senders"))
    sent = select(messages.c.id).where(writer == bindparam("agent"), ~messages.c.by_hub, *where)
    # Ordered by an index, PostgreSQL would search by going through the messages one by one.
    order = [unindexed(each) if by_words else each for each in (deliveries.c.message_id, messages.c.id)]
    return (
        received.order_by(order[0].desc()).limit(bindparam("most")),
        sent.order_by(order[1].desc()).limit(bindparam("most")),
    )


def recall(tx: Transaction, caller: Caller, command: Recall) -> History:
    budget = caller.budget
    room = budget.left - min(NEWS_BYTES, budget.left // 10)
    if command.message_id:
        one = _named(tx, caller, command.message_id, command.offset)
        (message,) = one.messages
        if command.offset >= message.length:
            raise Refused("bad_argument", f"{message.id} has {message.length:,} characters. Use a smaller offset.")
        message.offset, message.content = command.offset, message.content[command.offset :]
        beside = sum(map(budget.size, one.drafts + one.scheduled))
        budget.cut(message, room - beside)
        budget.left -= budget.size(message) + beside
        return one

    limit, skip = min(command.limit or 1, PAGE), min(command.offset, 100_000)
    values: dict[str, Any] = {"agent": caller.agent.id, "most": skip + limit + 1}
    if command.from_agent:
        values["senders"] = _senders(tx, caller, command.from_agent.strip().lower())
    about_item = [] if command.from_agent or command.query else mentions.readable(tx, caller, command.thread_id)
    if command.thread_id:
        values["threads"] = [] if about_item else [each.id for each in threads.need(tx, caller, command.thread_id)]
    if command.query and command.query.strip():
        if not (terms := words.to_find(command.query)):
            raise Refused("bad_argument", "The query has no letter or digit. Search for one or more words.")
        values["words"] = tx.search_terms(terms)
    filtered = values.keys() & {"senders", "threads", "words"}
    later = [] if filtered or skip else budget.take(scheduling.pending(tx, caller, SCHEDULED_LISTED), room // 10)
    room -= sum(map(budget.size, later))
    received, sent = _statements("senders" in values, "threads" in values, "words" in values)
    copies: dict[int, int | None] = {each.message_id: each.id for each in tx.all(received, **values)}
    if caller.agent.id in values.get("senders", [caller.agent.id]):
        copies = dict.fromkeys(tx.column(sent, **values)) | copies
    copies |= dict.fromkeys(about_item)

    newest = sorted(copies, reverse=True)[skip:]
    page = newest[:limit]
    found = list(views.received(tx, caller, [copy for each in page if (copy := copies[each])]).values())
    found += views.with_receipts(
        tx, caller, [each for each in page if not copies[each]], [directory.scope_of(caller.agent)]
    )
    found.sort(key=lambda message: -int(message.id[1:]))
    for message in found:
        budget.cut(message, min(room, LONGEST_LISTED + budget.frame(message)) if len(found) > 1 else room)
    shown = budget.take(found, room + 100)
    return History(shown, skip + len(shown) if len(shown) < len(newest) else None, later)


def _named(tx: Transaction, caller: Caller, text: str, offset: int) -> History:
    if draft := drafts.named(tx, caller, text):
        return kept.whole(tx, caller, draft)
    later = scheduling.named(tx, caller, text)
    if later and later.message_id is None:
        return kept.whole(tx, caller, later)
    return History([_one(tx, caller, (later and later.message_id) or ids.message_number(text), offset)])


def _one(tx: Transaction, caller: Caller, number: int, offset: int) -> Message:
    where = {"message": number, "agent": caller.agent.id}
    copies = [each for each in tx.all(_MY_COPY, **where) if each.sender_session != caller.session_id]
    scopes = log_scopes(tx, caller)
    if copies:
        copy = min(copies, key=lambda each: each.session_id != caller.session_id)
        found = list(views.received(tx, caller, [copy.id]).values())
        mine = copy.session_id in (None, caller.session_id) and not caller.subagent
        if copy.state == "queued" and mine and not offset and not offers.in_flight(tx, caller, copy):
            offers.mark_offered(tx, caller, [copy.id])
    elif tx.exists(_IS_MINE, **where) or (caller.human and set(tx.column(_IS_ARCHIVED, **where)) & set(scopes)):
        found = views.with_receipts(tx, caller, [number], scopes)
    else:
        found = views.with_receipts(tx, caller, [number], scopes) if mentions.may_read(tx, caller, number) else []
    if not found:
        raise Refused("not_found", f"m{number} is not a message that you sent or received. recall lists yours.")
    return found[0]


def _senders(tx: Transaction, caller: Caller, name: str) -> list[int]:
    if name.startswith("@") and (user := directory.user(tx, ids.tidy(name[1:]))):
        return tx.column(_AGENTS_OF, user=user.id)
    if name in ("human", caller.agent.user) and not (caller.project and directory.named(tx, caller.project.id, name)):
        return [directory.mailbox(tx, caller.agent.user_id).id]
    return [each.id for each in addresses.authors_named(tx, caller, name)]


@functools.cache
def _log_statement(human: bool, by_thread: bool, forward: bool) -> Statement:
    number = archive.c.message_id
    statement = select(number).where(archive.c.realm == bindparam("scope"), number > bindparam("after"))
    if by_thread or not human:
        statement = statement.join(messages)
    if by_thread:
        statement = statement.where(one_of(messages.c.thread_id, "threads"))
    if not human:
        copy = select(deliveries.c.id).where(
            deliveries.c.message_id == number, unindexed(deliveries.c.agent_id) == bindparam("agent")
        )
        statement = statement.where((unindexed(messages.c.sender_id) == bindparam("agent")) | copy.exists())
    return statement.order_by(number if forward else number.desc()).limit(bindparam("most"))


def log_scopes(tx: Transaction, caller: Caller) -> list[LockScope]:
    return directory.visible_scopes(tx, caller.agent.user_id) if caller.human else [directory.scope_of(caller.agent)]


def log(tx: Transaction, caller: Caller, command: Log) -> LogPage:
    """The cursor has a position for each scope, since only within one do messages commit in the order of their ids."""
    scopes, limit = log_scopes(tx, caller), min(command.limit or 1, PAGE)
    shown = [LockScope.project(directory.own_project(tx, caller, command.project).id)] if command.project else scopes
    after = _positions(command.after, shown)
    if command.since_seconds is not None:
        start = tx.value(_LAST_BEFORE, since=tx.now - command.since_seconds) or 0
        after = {scope: max(position, start) for scope, position in after.items()}
    named = _threads_named(tx, caller, command.thread_id, shown) if command.thread_id else []
    forward = command.after is not None or command.since_seconds is not None
    statement = _log_statement(caller.human, bool(named), forward)
    values = {"agent": caller.agent.id, "threads": named, "most": limit + 1}
    by_scope = {scope: tx.column(statement, scope=scope, after=after[scope], **values) for scope in shown}
    numbers = sorted({number for found in by_scope.values() for number in found})
    page = numbers[:limit] if forward else numbers[-limit:]
    for scope, found in by_scope.items():
        after[scope] = max((number for number in found if page and number <= page[-1]), default=after[scope])
    cursor = ",".join(f"{scope}:{position}" for scope, position in after.items())
    return LogPage(views.with_receipts(tx, caller, page, scopes), cursor, more=forward and len(numbers) > limit)


def _threads_named(tx: Transaction, caller: Caller, text: str, scopes: list[LockScope]) -> list[int]:
    """A slug has a thread for each set of agents that it was used with."""
    if (number := ids.number("t?", text)) is not None:
        return [number]
    found = threads.in_sight(tx, text, scopes) if caller.human else threads.mine(tx, caller, text)
    if not found:
        raise Refused("not_found", f"There is no thread {quoted(text)}. Give a slug or an id as the log shows it.")
    return [each.id for each in found]


def _positions(cursor: str | None, scopes: list[LockScope]) -> dict[LockScope, int]:
    if not cursor or not re.fullmatch(r"-?[0-9]{1,15}:[0-9]{1,15}(,-?[0-9]{1,15}:[0-9]{1,15})*", cursor):
        return dict.fromkeys(scopes, ids.message_number(cursor) if cursor else 0)
    given = {int(scope): int(position) for scope, position in (part.split(":") for part in cursor.split(","))}
    return {scope: given.get(scope, 0) for scope in scopes}
