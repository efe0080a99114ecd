"""Sending mail and taking it back."""

from sqlalchemy import bindparam, delete, select, update

from tieline.contract.mail import Ask, Send, Sent, Unsend, Unsent
from tieline.contract.refusals import Refused
from tieline.core import addresses, directory, gate, ids, posting, presence, reach, send_gate, sending, threads
from tieline.core.caller import Caller
from tieline.core.posting import Letter, Recipient
from tieline.store.schema.mail import deliveries, messages
from tieline.store.sql import unindexed
from tieline.store.transaction import Transaction

_SENT = select(messages).where(
    messages.c.id == bindparam("id"), messages.c.sender_id == bindparam("agent"), ~messages.c.by_hub
)
_COPIES = select(deliveries).where(deliveries.c.message_id == bindparam("id")).order_by(deliveries.c.id)
_DROP_COPY = delete(deliveries).where(deliveries.c.id == bindparam("id"))
_DROP = delete(messages).where(messages.c.id == bindparam("id"))
_REOPEN = (
    update(deliveries)
    .where(deliveries.c.message_id == bindparam("message"), unindexed(deliveries.c.agent_id) == bindparam("agent"))
    .where(deliveries.c.owed.in_(["answered", "open", "deferred"]), deliveries.c.kind.in_(["mail", "request"]))
    .values(owed="open", status=None, deadline=bindparam("until"))
)


def send(tx: Transaction, caller: Caller, command: Send) -> Sent:
    return compose(tx, caller, command, Letter("note" if command.fyi else "mail", ""))


def compose(
    tx: Transaction, caller: Caller, command: Send | Ask, letter: Letter, default: list[Recipient] | None = None
) -> Sent:
    """Fill in a letter from a command or its draft, and send it. `default` receives it if the command names nobody."""
    kept = send_gate.draft(tx, caller, command.draft)
    to = command.to or ([kept.recipients] if kept and kept.recipients else [])
    thread = command.thread or (kept.thread if kept else None)
    note = letter.kind == "note"
    recipients = default if default and not to else addresses.resolve(tx, caller, to, note=note)
    only_notes = note or all(each.as_note for each in recipients)
    text = command.content or (kept.content if kept else None)
    letter.body = sending.check_text(tx, text, note=only_notes or any(each.as_note for each in recipients))
    threaded = threads.spelled(thread) or letter.kind == "request"
    if only_notes:
        letter.kind = "note"

    repeated = sending.repeats(tx, caller, recipients, letter, thread)
    if len(repeated) < len(recipients):
        if not only_notes:
            send_gate.check(tx, caller, to, letter.body, thread, kept)
        if threaded:
            others = [each.agent.id for each in recipients]
            letter.thread_id = threads.start_or_join(tx, caller, thread, others, letter.body).id
    send_gate.discard(tx, kept)
    return sending.deliver(tx, caller, recipients, letter, repeated)


def unsend(tx: Transaction, caller: Caller, command: Unsend) -> Unsent:
    """Take a message back. Readers who have seen it, or may have, are told instead."""
    number = ids.message_number(command.message_id)
    message = tx.one(_SENT, id=number, agent=caller.agent.id)
    if message is None:
        raise Refused("not_found", f"m{number} is not a message that you sent. recall lists yours.")
    readers = directory.by_id(tx, {copy.agent_id for copy in tx.all(_COPIES, id=number)})
    tx.lock(*map(directory.realm, readers.values()))

    result = Unsent(f"m{number}", withdrawn=[], already_seen=[])
    for copy in tx.all(_COPIES, id=number):
        reader = readers.get(copy.agent_id) or directory.agent(tx, copy.agent_id)
        label = directory.label(caller, reader, outsider=copy.outsider)
        if copy.state != "seen" and copy.offer is None and not copy.repeat:
            tx.run(_DROP_COPY, id=copy.id)
            result.withdrawn.append(label)
            if copy.state == "held":
                gate.close_questions(tx, reader.user_id, caller.agent.user_id)
            continue
        result.already_seen.append(label)
        if not message.cancelled:
            done = {"state": "seen", "owed": "cancelled", "offer": None, "digest": None, "deadline": None}
            tx.update(deliveries, copy.id, **done, unpin_at=None, changed_at=tx.now)
            sender = f"@{caller.agent.user}" if copy.outsider else caller.agent.name
            text = f"{sender} cancelled m{number}. Do not act on it; no answer is needed."
            if reach.is_open(tx, caller, reader, outsider=copy.outsider):
                posting.notice(tx, copy.agent_id, copy.session_id, text, thread_id=message.thread_id)

    if result.already_seen:
        tx.update(messages, number, cancelled=True)
    else:
        tx.run(_DROP, id=number)
        if message.thread_id:
            threads.drop_if_empty(tx, message.thread_id)
        if message.kind == "reply" and message.reply_to:
            until = posting.deadline(tx, "request") if message.status else None
            tx.run(_REOPEN, message=message.reply_to, agent=caller.agent.id, until=until)
    tx.signal(presence.topic(caller.agent.id))
    return result
