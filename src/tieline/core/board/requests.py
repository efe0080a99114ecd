"""Items of the kind request: their entry in a person's queue, and the person's answer."""

import re
from typing import Any

from tieline.contract.board import Edit, ItemStatus
from tieline.contract.refusals import Refused
from tieline.contract.text import quoted
from tieline.core import directory, human_queue
from tieline.core.board import items, people, wake_ups
from tieline.core.caller import Caller
from tieline.core.delivery import posting
from tieline.core.delivery.posting import Letter, Recipient
from tieline.store.query import not_null
from tieline.store.rows import AgentRow, ItemRow, ItemSummary
from tieline.store.transaction import Transaction

_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def ask(tx: Transaction, caller: Caller, item: ItemSummary, body: str, user_id: int | None = None) -> int:
    """Put the request in the queue of the caller's human, or of that user. Returns the message."""
    return human_queue.add(tx, user_id or caller.agent.user_id, _question(item, body), caller, about=item.key)


def answer(caller: Caller, item: ItemRow, changes: dict[str, Any], command: Edit, note: str | None) -> dict[str, Any]:
    """What an edit does to the answer. Only a person gives one, as the note with the status done, or corrects it."""
    status = changes.get("status", item.status)
    if command.correct:
        _check_correctable(caller, item, status, note)
    if item.answer is not None and status != "done":
        return {"answer": None, "answered_by_id": None}
    if item.answer is not None and not caller.human and changes.keys() & {"title", "body"}:
        raise Refused(
            "conflict", f"A person has answered {item.key} as it stands. Set its status to open too, to ask again."
        )
    if item.kind != "request" or not caller.human or not (command.status == "done" or command.correct):
        return {}
    options, text = items.options(item), (note or "").strip()
    if not text:
        if options and item.status != "done":
            raise Refused(
                "bad_argument", f"{item.key} is a question. Give your answer as the note: {_choices(options)}."
            )
        return {}
    if not caller.verbatim:
        check_number(item.key, options, text)
        text = human_queue.chosen(options, text) or text
    if text == item.answer:
        return {}
    if item.answer is not None and not command.correct:
        raise Refused(
            "conflict",
            f"{item.key} {human_queue.already_answered(item.answer)}. Nothing was changed. "
            f"Correct it with `tieline board edit {item.key} --correct --note TEXT`.",
        )
    return {"answer": text, "answered_by_id": caller.agent.id}


def _check_correctable(caller: Caller, item: ItemRow, status: ItemStatus, note: str | None) -> None:
    if not caller.human:
        raise Refused("forbidden", "Only a person can correct an answer. Add a note instead.")
    if item.kind != "request" or item.status == "open":
        raise Refused("conflict", f"{item.key} has no answer to correct.")
    if status != "done" or not note:
        raise Refused("bad_argument", "A correction needs the new answer as its note, and the status done.")


def check_option(caller: Caller, item: ItemRow, option: str, status: ItemStatus | None) -> None:
    if not caller.human or status != "done":
        raise Refused("bad_argument", "An option is a person's answer, given with the status done. Leave it out.")
    if option not in items.options(item):
        raise Refused("bad_argument", f"{item.key} has no option {quoted(option)}. Pick one of its options.")


def check_number(key: str, options: list[str], text: str) -> None:
    """A number that picks no option is a slip, unless the options are numbers themselves."""
    if (
        options
        and _NUMBER.fullmatch(text)
        and not human_queue.chosen(options, text)
        and not any(map(_NUMBER.fullmatch, options))
    ):
        raise Refused(
            "bad_argument", f"{key} has no option {text[:20]}. Answer {_choices(options)}, or in your own words."
        )


def _choices(options: list[str]) -> str:
    return ", ".join(f"{number} for {option}" for number, option in enumerate(options, 1))


def tell_of_another_answer(
    tx: Transaction, caller: Caller, was: ItemRow, now: ItemRow, dependents: list[ItemSummary]
) -> None:
    """A person's answer is changed or gone: wake the asker, and whoever may have begun work on the strength of it."""
    readers = {
        (agent_id, each.holder_session)
        for each in dependents
        if (agent_id := each.holder_id or (each.assignee_id if each.author_id and not each.unconfirmed else None))
    }
    if was.question_id:
        added = items.history(tx, was)[0]
        readers.add((not_null(added.agent_id), added.session_id))
    present = {each.id: each for each in directory.reachable(tx, {agent_id for agent_id, _ in readers})}
    for agent_id, session_id in readers:
        if agent_id in present and session_id != caller.session_id:
            text = wake_ups.another_answer(tx, present[agent_id], caller.agent, now)
            posting.notice(tx, agent_id, session_id, text, topic="board", wakes=True)


def keep_queue_true(tx: Transaction, caller: Caller, was: ItemRow, now: ItemRow, reason: str | None) -> dict[str, Any]:
    """The queue holds a request while it is open, and as it now reads. Returns what to store on the item."""
    opened, closed = was.status != "open" == now.status, was.status == "open" != now.status
    reworded = was.status == now.status == "open" and (was.title, was.body) != (now.title, now.body)
    if not was.question_id or not (opened or closed or reworded):
        return {}
    added = items.history(tx, was)[0]
    asker = directory.agent(tx, not_null(added.agent_id))
    question = None if opened else human_queue.close(tx, asker.user_id, was.question_id)
    if closed:
        if question and caller.human:
            said = f" The answer: {now.answer}" if now.answer else f" The reason: {reason}" if reason else ""
            text = f"{now.key} is {now.status}.{said}"
            to = posting.back_to(tx, question.sender_id, question.sender_session)
            posting.post(tx, caller.agent, caller.session_id, [to], Letter("reply", text, reply_to=question.id))
        elif question and question.sender_id != caller.agent.id and directory.reachable(tx, {asker.id}):
            who = people.actor(tx, caller, asker.id)
            text = f"{who} marked {now.key} {now.status}, so no answer will come from your human."
            posting.notice(tx, asker.id, question.sender_session, text, topic="board", wakes=True)
        return {}
    if not caller.human:
        return {"question_id": ask(tx, caller, now, now.body, asker.user_id if reworded else None)}
    return {"question_id": _ask_again(tx, asker, added.session_id, now)}


def _ask_again(tx: Transaction, asker: AgentRow, session_id: str | None, item: ItemRow) -> int:
    """A person changed it, and the answer is still for the agent that asked."""
    to = Recipient(directory.mailbox(tx, asker.user_id), about=item.key)
    return posting.post(tx, asker, session_id, [to], _question(item, item.body))


def _question(item: ItemSummary, body: str) -> Letter:
    return Letter("mail", body or item.title, topic="item", title=item.title, options=items.options(item))
