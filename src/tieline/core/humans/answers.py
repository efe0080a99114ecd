"""A person's answers. An entry takes one, however it is given; after that, only a correction that says it is one."""

import json
from dataclasses import replace

from sqlalchemy import bindparam, select

from tieline.contract.board import Edit, ItemStatus
from tieline.contract.humans import Answer, Answered
from tieline.contract.mail import Replied, Reply, Send, Sent, Unsend, Unsent
from tieline.contract.refusals import Refused
from tieline.contract.text import plural, quoted
from tieline.core import directory, human_queue, ids
from tieline.core.approvals import prompts
from tieline.core.board import editing, items, requests
from tieline.core.caller import Caller
from tieline.core.delivery import posting, routing
from tieline.core.humans import gate_decisions, questions
from tieline.core.humans.questions import TITLE_CHARS, Entry
from tieline.core.mail import addresses, compose, replies, unsending
from tieline.store.query import not_null
from tieline.store.rows import ItemRow
from tieline.store.schema.mail import messages
from tieline.store.scopes import LockScope
from tieline.store.transaction import Transaction

_ASKS = ("question", "needs_human", "item", "gate")
_MINE = (messages.c.sender_id == bindparam("agent"), ~messages.c.cancelled, ~messages.c.by_hub)
_LAST_WORD = (
    select(messages.c.body)
    .where(*_MINE, messages.c.id > bindparam("entry"), messages.c.reply_to == bindparam("entry"))
    .order_by(messages.c.id.desc())
    .limit(1)
)
_ANSWERS = select(messages.c.reply_to).where(*_MINE, messages.c.id == bindparam("id"))


def answer(tx: Transaction, caller: Caller, command: Answer) -> Answered:
    entry = questions.named(tx, caller, command.id)
    name, options, text = f"m{entry.id}", json.loads(entry.options or "[]"), (command.text or "").strip()
    if command.option is not None and (command.option not in options or command.dismiss):
        raise Refused("bad_argument", f"{name} cannot be answered with the option {quoted(command.option)}.")
    if command.older:
        return _dismiss_older(tx, caller, entry, command)
    if entry.topic == prompts.TOPIC:
        return Answered(name, prompts.dismiss(tx, entry.id, text))
    settled = outcome(tx, caller, entry)
    if command.correct:
        _check_correctable(tx, caller, entry, settled, bool(text or command.option) and not command.dismiss)
    elif settled:
        raise _already(entry, settled)
    chosen = command.option or human_queue.chosen(options, text, exactly=caller.verbatim)
    if entry.topic == "gate":
        if chosen is None:
            raise Refused("bad_argument", f"Answer {name} with {' or '.join(options)}.")
        return Answered(name, gate_decisions.decide(tx, caller, not_null(entry.about), entry.reply_to, chosen))
    if command.dismiss or not (chosen or text):
        return _dismiss(tx, caller, entry, command.text if text else None)
    if entry.sender_id is None:
        _dismiss(tx, caller, entry, None)
        return Answered(name, f"Dismissed {name}. It is from the hub, so your text went to nobody.")

    if entry.topic == "item" and not (chosen or caller.verbatim):
        requests.check_number(not_null(entry.about), options, text)
    said = human_queue.with_remark(command.option, command.text) if command.option else chosen or not_null(command.text)
    caller.verbatim = True  # The board must not look in it for an option a second time.
    echo = f": {quoted(chosen, TITLE_CHARS)}" if chosen else ""
    if command.correct:
        if _edit_item(tx, caller, entry, "done", said, correct=True):
            return Answered(name, f"Corrected the answer to {entry.about}{echo}.")
        text = f"Correction. This replaces what I said to {name}:\n\n{said}"
        return Answered(name, f"Corrected {name}{echo}.", replies.reply(tx, caller, Reply(name, text)).sent)
    # The board still needs its answer when the agent that asked has left.
    if not directory.reachable(tx, {entry.sender_id}) and _edit_item(tx, caller, entry, "done", said):
        return Answered(name, f"Answered {entry.about} on the board{echo}. The agent that asked has left.")
    return Answered(name, f"Answered {name}{echo}.", reply(tx, caller, Reply(name, said)).sent)


def outcome(tx: Transaction, caller: Caller, entry: Entry) -> str | None:
    """What became of an entry that asked for an answer, as the end of a sentence. None if it takes one now."""
    if entry.topic == prompts.TOPIC:
        return prompts.outcome(tx.one(prompts.BY_ID, id=entry.id))
    if entry.owed in routing.OWING or not (entry.topic in _ASKS or entry.owed == "answered"):
        return None
    if entry.topic == "gate":
        return "is already decided"
    if item := _item(tx, caller, entry):
        if item.question_id != entry.id:
            return f"has been asked again, as m{item.question_id}"
        return human_queue.already_answered(item.answer) if item.answer else f"is already {item.status}"
    if said := tx.value(_LAST_WORD, agent=caller.agent.id, entry=entry.id):
        return human_queue.already_answered(said)
    return "was taken back" if entry.cancelled else "is already closed, with no answer"


def may_correct(tx: Transaction, caller: Caller, entry: Entry) -> bool:
    item = _item(tx, caller, entry)
    return (
        entry.topic not in ("gate", prompts.TOPIC)
        and not entry.cancelled
        and (item is None or item.question_id == entry.id)
    )


def _check_correctable(tx: Transaction, caller: Caller, entry: Entry, settled: str | None, has_words: bool) -> None:
    if settled is None:
        raise Refused("conflict", f"m{entry.id} has no answer to correct. Answer it instead.")
    if not may_correct(tx, caller, entry):
        raise Refused("conflict", f"m{entry.id} {settled}, and takes no correction.")
    if not has_words:
        raise Refused("bad_argument", "The correction is empty. Pick an option or write your new answer.")


def _already(entry: Entry, settled: str) -> Refused:
    advice = f" Correct it with `tieline answer m{entry.id} --correct TEXT`." if "answered" in settled[:20] else ""
    name = entry.about if entry.topic == "item" else f"m{entry.id}"
    return Refused("conflict", f"{name} {settled}. Nothing was sent.{advice}")


def _dismiss(tx: Transaction, caller: Caller, entry: Entry, reason: str | None) -> Answered:
    name, sent, verb = f"m{entry.id}", None, "Declined" if entry.topic == "item" else "Dismissed"
    if entry.owed not in routing.OWING and entry.state == "seen" and not reason:
        return Answered(name, f"{name} had already left your queue.")
    if reason and entry.sender_id and (entry.topic != "item" or directory.reachable(tx, {entry.sender_id})):
        human_queue.end_wait(tx, entry.id)
        sent = replies.reply(tx, caller, Reply(name, f"{verb}, for this reason:\n\n{reason}")).sent
    if not _edit_item(tx, caller, entry, "dropped", reason) and (
        asked := human_queue.close(tx, caller.agent.user_id, entry.id)
    ):
        text = f"Your human dismissed {name} without answering."
        posting.notice(tx, asked.sender_id, asked.sender_session, text, wakes=True)
    return Answered(name, f"{verb} {name}.", sent)


def _dismiss_older(tx: Transaction, caller: Caller, entry: Entry, command: Answer) -> Answered:
    if command.text or command.option or command.correct:
        raise Refused("bad_argument", "Older entries can only be dismissed. Leave out the answer.")
    count = questions.dismiss_notices(tx, caller, through=entry.id)
    return Answered(f"m{entry.id}", f"Dismissed {plural(count, 'notice')}." if count else "Those had already left.")


def reply(tx: Transaction, caller: Caller, command: Reply) -> Replied:
    """Any reply. A person's also ends the agent's wait for them, and finishes the item that it answers."""
    if not caller.human or command.defer:
        return replies.reply(tx, caller, command)
    entry = not_null(questions.find(tx, caller, replies.received(tx, caller, command).message_id))
    text = (command.content or "").strip()
    settled = outcome(tx, caller, entry) if entry.topic in _ASKS else None
    if settled and text:
        if human_queue.chosen(json.loads(entry.options or "[]"), text):
            raise _already(entry, settled)
        added = f"In addition to what I said to m{entry.id}:\n\n{command.content}"
        result = replies.reply(tx, caller, replace(command, content=added))
        _edit_item(tx, caller, entry, None, command.content)
        return result
    human_queue.end_wait(tx, entry.id)
    result = replies.reply(tx, caller, command)
    if not settled:
        _edit_item(tx, caller, entry, "done", command.content)
    return result


def send(tx: Transaction, caller: Caller, command: Send) -> Sent:
    """Any send. A person's mail to an agent that awaits their decision in that thread is the decision."""
    is_mail = caller.human and command.to and command.content and not (command.fyi or command.after_seconds)
    if is_mail and (awaited := questions.decisions_in(tx, caller, command.thread)):
        to = [each.agent.id for each in addresses.resolve(tx, caller, command.to, note=False, delayed=False)]
        if entry := next((each for each in awaited if [each.sender_id] == to), None):
            return not_null(reply(tx, caller, Reply(f"m{entry.id}", command.content)).sent)
    return compose.send(tx, caller, command)


def unsend(tx: Transaction, caller: Caller, command: Unsend) -> Unsent:
    """Any unsend. Taking back the answer to an item opens the item again."""
    number = ids.number("m?", command.message_id) if caller.human else None
    asked = number and tx.value(_ANSWERS, agent=caller.agent.id, id=number)
    result = unsending.unsend(tx, caller, command)
    entry = questions.find(tx, caller, asked) if asked else None
    if entry and entry.owed in routing.OWING and (item := _item(tx, caller, entry)):
        if item.status != "open" or item.question_id != entry.id:
            human_queue.close(tx, caller.agent.user_id, entry.id)
        if item.status != "open" and item.question_id == entry.id:
            editing.edit(tx, caller, Edit(item.key, status="open"))  # Which asks anew.
    return result


def _item(tx: Transaction, caller: Caller, entry: Entry) -> ItemRow | None:
    """The item that an entry stands for, if the person is in its project. The caller then acts in that project."""
    if entry.topic != "item":
        return None
    project_id = not_null(directory.agent(tx, not_null(entry.sender_id)).project_id)
    if LockScope.project(project_id) not in directory.visible_scopes(tx, caller.agent.user_id):
        return None
    caller.project = directory.project(tx, project_id)
    return items.find(tx, project_id, not_null(entry.about))


def _edit_item(
    tx: Transaction, caller: Caller, entry: Entry, status: ItemStatus | None, note: str | None, *, correct: bool = False
) -> bool:
    if item := _item(tx, caller, entry):
        editing.edit(tx, caller, Edit(item.key, status=status, add_note=note, correct=correct))
    return item is not None
