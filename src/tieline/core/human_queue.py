"""Putting entries in a person's queue and taking them out. An entry is a delivery to their mailbox."""

import re
from typing import Protocol

from sqlalchemy import bindparam, select, update

from tieline.contract.mail import Status
from tieline.contract.text import quoted
from tieline.core import directory
from tieline.core.caller import Caller
from tieline.core.delivery import offers, posting, routing
from tieline.core.delivery.posting import Letter, Recipient
from tieline.core.files import access
from tieline.store.query import Query, Row
from tieline.store.schema.accounts import agents, sessions
from tieline.store.schema.mail import deliveries, messages
from tieline.store.scopes import LockScope
from tieline.store.sql import unindexed
from tieline.store.transaction import Transaction


class Request(Protocol):
    """A request's delivery, whole or in part."""

    @property
    def agent_id(self) -> int: ...
    @property
    def status(self) -> Status | None: ...


class OpenQuestion(Row):
    id: int
    sender_id: int
    sender_session: str | None
    topic: str | None
    thread_id: int | None


_CLOSE = (
    update(deliveries)
    .where(deliveries.c.message_id == bindparam("message"))
    .values(**offers.SEEN, owed="resolved", changed_at=bindparam("now"))
)
_OPEN_QUESTIONS = Query(
    OpenQuestion,
    select(messages.c.id, messages.c.sender_id, messages.c.sender_session, messages.c.topic, messages.c.thread_id)
    .join(deliveries)
    .where(deliveries.c.owed.in_(routing.OWING), messages.c.sender_id.is_not(None)),
)
_OPEN_QUESTION = _OPEN_QUESTIONS.where(messages.c.id == bindparam("message"))
_IN_THREAD = messages.c.thread_id == bindparam("thread")
_DECISIONS = _OPEN_QUESTIONS.where(
    _IN_THREAD, messages.c.topic == "needs_human", unindexed(messages.c.sender_id) == bindparam("agent")
)
_UNDECIDED = (
    select(deliveries.c.id)
    .join(messages)
    .where(_IN_THREAD, unindexed(deliveries.c.agent_id) == bindparam("agent"))
    .where(deliveries.c.status == "needs_human", deliveries.c.owed == "open")
)
_ASKING = (
    select(deliveries.c.id)
    .join(agents, agents.c.id == deliveries.c.agent_id)
    .where(deliveries.c.sender_id == bindparam("agent"), deliveries.c.owed.in_(routing.OWING))
    .where(deliveries.c.sender_session == bindparam("session"), agents.c.project_id.is_(None), ~deliveries.c.outsider)
    .limit(1)
)


def add(tx: Transaction, user_id: int, letter: Letter, sender: Caller | None = None, about: str | None = None) -> int:
    """Mail stays in the queue until it is answered; anything else, until it is seen or dismissed."""
    to = [Recipient(directory.mailbox(tx, user_id), about=about)]
    if sender is None:
        return posting.post(tx, None, None, to, letter)
    message_id = posting.post(tx, sender.agent, sender.session_id, to, letter)
    access.record(tx, message_id, access.readable_in(tx, sender, letter.body))
    return message_id


def chosen(options: list[str], text: str, *, exactly: bool = False) -> str | None:
    """The option that an answer names: by its very words, or else by them in another case or by its number."""
    text = text.strip()
    if text in options or exactly:
        return text if text in options else None
    alike = [option for option in options if option.lower() == text.lower()]
    by_number = {str(number): option for number, option in enumerate(options, 1)}
    return alike[0] if len(alike) == 1 else by_number.get(text)


def with_remark(option: str, remark: str | None) -> str:
    """The answer of a person who picked an option, and may have written something too."""
    return f"{option}\n\n{remark}" if remark and remark.strip() else option


def close(tx: Transaction, user_id: int, message_id: int) -> OpenQuestion | None:
    """Take an entry out. If it was an agent's open question, returns that."""
    tx.lock(LockScope.user(user_id))
    question = end_wait(tx, message_id)
    tx.run(_CLOSE, message=message_id, now=tx.now)
    return question


def end_wait(tx: Transaction, message_id: int) -> OpenQuestion | None:
    """An open question is about to close. The clocks that stood still for it run again, from now."""
    question = tx.one(_OPEN_QUESTION, message=message_id)
    if question is None:
        return None
    tx.lock(directory.scope_of(directory.agent(tx, question.sender_id)))
    if question.sender_session:
        tx.update(sessions, question.sender_session, alive_at=tx.now)
    if question.topic == "needs_human":
        for delivery_id in tx.column(_UNDECIDED, thread=question.thread_id, agent=question.sender_id):
            tx.update(deliveries, delivery_id, deadline=posting.deadline(tx, "request"))
    return question


def withdraw_decision(tx: Transaction, request: Request, thread_id: int | None) -> None:
    """A request that waited on a human's decision no longer does. `request` is its delivery as it was."""
    if request.status == "needs_human" and not tx.exists(_UNDECIDED, thread=thread_id, agent=request.agent_id):
        for question in tx.all(_DECISIONS, thread=thread_id, agent=request.agent_id):
            close(tx, directory.agent(tx, request.agent_id).user_id, question.id)


def is_asking(tx: Transaction, agent_id: int, session_id: str) -> bool:
    """The session has a question that its human has not answered."""
    return tx.exists(_ASKING, agent=agent_id, session=session_id)


def already_answered(said: str) -> str:
    """The end of a sentence. On one line, an option would run into the remark that went with it."""
    return "is already answered: " + quoted(re.sub(r"(?<=\w)\n\n", ". ", said), 300)
