"""Answering, deferring and resolving."""

from typing import Any

from sqlalchemy import bindparam, select, update

from tieline.contract.mail import Replied, Reply, Status
from tieline.contract.refusals import Refused
from tieline.contract.text import one_line
from tieline.core import directory, human_queue, ids, presence
from tieline.core.caller import Caller
from tieline.core.delivery import offers, posting, routing
from tieline.core.delivery.posting import Letter, Recipient
from tieline.core.gate import reach
from tieline.core.mail import quiet, resolving, run_branch, sending
from tieline.store.query import Query, not_null
from tieline.store.rows import DeliveryInThread
from tieline.store.schema.mail import deliveries, messages
from tieline.store.sql import unindexed
from tieline.store.transaction import Transaction

STILL_OPEN = ("clarification", "deferred", "needs_human")
"""The statuses of a reply that closes nothing."""


class Received(DeliveryInThread):
    reply_to: int | None
    cancelled: bool
    its_status: Status | None
    topic: str | None


_MINE = Query(
    Received,
    select(
        deliveries,
        messages.c.thread_id,
        messages.c.reply_to,
        messages.c.cancelled,
        messages.c.status.label("its_status"),
        messages.c.topic,
    )
    .join(messages)
    .where(unindexed(deliveries.c.agent_id) == bindparam("agent"), deliveries.c.state.in_(["queued", "seen"])),
)
_COPIES = _MINE.where(deliveries.c.message_id == bindparam("message"))
_IN_THREAD = _MINE.where(messages.c.thread_id == bindparam("thread"), deliveries.c.kind != "notice").order_by(
    messages.c.id.desc()
)
_LATEST_IN_THREAD = _IN_THREAD.limit(20)
_LAST_SEEN_IN_THREAD = _IN_THREAD.where(deliveries.c.state == "seen").limit(1)
_OPEN_IN_THREAD = _IN_THREAD.where(deliveries.c.owed.in_(routing.OWING))
_MY_QUESTIONED = select(deliveries.c.id).where(
    deliveries.c.message_id == bindparam("message"),
    unindexed(deliveries.c.agent_id) == bindparam("agent"),
    deliveries.c.status == "clarification",
)
_STATUS = select(messages.c.status).where(messages.c.id == bindparam("message"))
_SEEN = update(deliveries).where(deliveries.c.id == bindparam("delivery")).values(**offers.SEEN)


def received(tx: Transaction, caller: Caller, command: Reply) -> Received:
    """The caller's copy of a message; for a thread's id, of the message in it that most needs an answer.

    To be resolved without a word, a thread's id stands for the latest one that the caller has seen and not deferred.
    """
    text = command.message_id
    if (thread_id := ids.number("t", text)) is not None:
        where = {"thread": thread_id, "agent": caller.agent.id}
        wordless = command.resolve and not (command.content or "").strip()
        found = ([] if wordless else tx.all(_OPEN_IN_THREAD, **where)) or tx.all(_LATEST_IN_THREAD, **where)
        found = [each for each in found if each.sender_session != caller.session_id]
        if not found:
            raise Refused("not_found", f"You have received nothing in thread t{thread_id}. inbox shows what is open.")
        if wordless:
            if read := [each for each in found if each.state == "seen" and each.owed != "deferred"]:
                return read[0]
            raise Refused(
                "conflict",
                f"Thread t{thread_id} holds only deferred or unseen messages for you, such as m{found[0].message_id}. "
                "To close one, give its own id.",
            )
        chosen = min(
            found, key=lambda each: (each.owed not in routing.OWING or each.kind != "request", each.state != "seen")
        )
        _check_meant(tx, caller, chosen)
        return chosen
    number = ids.message_number(text)
    copies = tx.all(_COPIES, message=number, agent=caller.agent.id)
    if not copies:
        raise Refused("not_found", f"m{number} is not a message that you received. inbox and recall show yours.")
    return min(copies, key=lambda each: each.session_id != caller.session_id)


def _check_meant(tx: Transaction, caller: Caller, chosen: Received) -> None:
    """An answer to a thread must not close what came in it after the caller last looked."""
    never_shown = chosen.state == "queued" and chosen.offer is None and not chosen.repeat
    # These three read a message and leave it unseen.
    if not never_shown or caller.pushed or caller.subagent or caller.human:
        return
    if read := tx.one(_LAST_SEEN_IN_THREAD, thread=chosen.thread_id, agent=caller.agent.id):
        raise Refused(
            "conflict",
            f"Nothing was sent: m{chosen.message_id} has come in t{chosen.thread_id}, and you had not seen it. "
            f"Read it, below or in inbox. Then answer it, or add to m{read.message_id}, with reply and that id.",
        )


def reply(tx: Transaction, caller: Caller, command: Reply, topic: str | None = None) -> Replied:
    original = received(tx, caller, command)
    name = f"m{original.message_id}"
    content = command.content if command.content and command.content.strip() else None
    defer = command.defer or command.status == "deferred"
    if original.sender_id is None:
        raise Refused("bad_argument", f"{name} is from the hub, and takes no reply. Carry on.")
    if original.sender_session == caller.session_id:
        raise Refused("bad_argument", f"You wrote {name} yourself. recall shows whether it has been answered.")
    if command.resolve and (defer or command.status in STILL_OPEN):
        raise Refused("bad_argument", "resolve closes a message, and defer or that status keeps it open. Choose one.")
    if content is None and not (defer or command.resolve):
        raise Refused("bad_argument", f"The reply to {name} is empty. Give content, or defer=true, or resolve=true.")

    to = posting.back_to(tx, original.sender_id, original.sender_session, outsider=original.outsider)
    to.label = directory.label(caller, to.agent, outsider=original.outsider)
    to.own = original.sender_id == caller.agent.id and original.sender_session is None
    reachable = reach.is_open(tx, caller, to.agent, outsider=to.outsider)
    if content is not None and not reachable:
        raise reach.closed(to.label)
    # Closing a message without a word says nothing of any other.
    subject = _subject(tx, caller, original, settles=command.status is not None) if content or defer else original
    if defer and subject.owed in ("answered", "resolved") and (subject.kind == "request" or subject.outsider):
        raise Refused("conflict", f"{name} is closed, so there is nothing to defer. Reply without defer to add to it.")
    status = _status(command, subject, content, defer)
    stays_open = defer or status in STILL_OPEN
    result = Replied(
        name,
        "resolved" if command.resolve else "deferred" if defer else "open" if stays_open else "answered",
        status=status,
        thread_id=f"t{original.thread_id}" if original.thread_id else None,
        late=content is not None and (subject.cancelled or subject.status == "timeout"),
        unanswered=content is None and status == "error",
    )

    if content is not None:
        body = sending.check_text(tx, content, note=False)
        topic = topic or ("no_status" if status == "completed" and command.status is None else None)
        said = status or ("deferred" if defer and subject.kind == "mail" else None)
        letter = Letter("reply", body, subject.thread_id, subject.message_id, said, topic, late=result.late)
        letter.clarifies = original.its_status == "clarification"
        _answer(tx, caller, command, subject, to, result, letter)
        if original.state != "seen":
            tx.run(_SEEN, delivery=original.id)
        if letter.clarifies:
            _resume_request(tx, original)
    if subject.owed != "cancelled":
        _settle(tx, subject, result, command.estimated_minutes)
    if subject.id != original.id and original.owed in routing.OWING and not defer:
        tx.update(deliveries, original.id, owed="answered", changed_at=tx.now)
    if command.resolve:
        resolving.resolve(tx, caller, original, result, to if reachable and not to.own else None)
    elif content is None and reachable and subject.kind == "request" and subject.owed == "open":
        text = f"{resolving.my_name(caller, to)} deferred m{subject.message_id}. It is still open."
        about: dict[str, Any] = {"thread_id": subject.thread_id, "reply_to": subject.message_id}
        posting.notice(tx, to.agent.id, original.sender_session, text, status="deferred", **about)
    return result


def _status(command: Reply, subject: Received, content: str | None, defer: bool) -> Status | None:
    """Nothing is `completed` without an answer."""
    if content is None and not defer:
        return "error" if subject.kind == "request" and subject.owed in routing.OWING else None
    if subject.kind == "request" and (subject.owed in (*routing.OWING, "cancelled")):
        return "deferred" if content is None else command.status or ("deferred" if defer else "completed")
    return command.status if content else None


def _subject(tx: Transaction, caller: Caller, original: Received, *, settles: bool) -> Received:
    """What is being answered: the sender's open request in the thread, if `original` only stands for it.

    It does if it adds to that request, if a new request took its place, if it answers a question back, or if the reply
    says that it `settles` things.
    """
    if original.topic == "follow_up":
        copies = tx.all(_COPIES, message=original.reply_to, agent=caller.agent.id)
        return next((each for each in copies if each.owed in routing.OWING), original)
    replaced = original.kind == "request" and original.owed == "answered" and original.status is None
    follow_up = original.kind == "reply" and original.its_status is None
    if follow_up and not settles:
        follow_up = tx.value(_STATUS, message=original.reply_to) == "clarification"
    if original.thread_id and (replaced or follow_up):
        for each in tx.all(_OPEN_IN_THREAD, thread=original.thread_id, agent=caller.agent.id):
            theirs = each.kind == "request" and each.sender_id == original.sender_id
            if theirs and (each.message_id > original.message_id) == replaced:
                return each
    return original


def _answer(
    tx: Transaction, caller: Caller, command: Reply, subject: Received, to: Recipient, result: Replied, letter: Letter
) -> None:
    body = letter.body
    if subject.kind != "request" and result.status is None and quiet.applies(tx, caller, to, body):
        letter.kind, letter.topic, result.quiet = "note", "quiet", True
    elif not to.outsider:
        body = letter.body = run_branch.named_in(tx, caller, body)
    repeated = sending.repeats(tx, caller, [to], letter, None)
    if not repeated and subject.kind == "request" and result.status is None:
        # The first attempt closed the request, so its retry no longer gets the default status.
        repeated = sending.repeats(tx, caller, [to], Letter("reply", body, None, subject.message_id, "completed"), None)
    sent = sending.deliver(tx, caller, [to], letter, repeated)
    result.sent = None if to.own else sent  # The answer to a reminder is only kept in the history.
    if result.status == "needs_human" and not caller.human and not repeated:
        title = command.what_to_decide or f"A decision is needed on m{subject.message_id} from {to.label}"
        question = Letter("mail", body, subject.thread_id, topic="needs_human", title=one_line(title))
        human_queue.add(tx, caller.agent.user_id, question, caller)


def _settle(tx: Transaction, subject: Received, result: Replied, minutes: float | None) -> None:
    if subject.owed not in routing.OWING and result.state != "deferred":
        if (subject.owed, subject.status, result.status) == ("resolved", "error", "completed"):
            tx.update(deliveries, subject.id, status="completed", changed_at=tx.now)  # The answer came after all.
        return
    changes: dict[str, object] = {"owed": result.state, "changed_at": tx.now}
    if subject.kind == "request" and result.status:
        # Nobody is late while the asker or a human has the next move.
        until = tx.now + tx.limits.request_seconds + 60 * (minutes or 0) if result.status == "deferred" else None
        changes |= {"status": result.status, "deadline": until}
        tx.signal(presence.topic(not_null(subject.sender_id)))
    if result.state in ("answered", "resolved"):
        changes["digest"] = None
    tx.update(deliveries, subject.id, **changes)
    human_queue.withdraw_decision(tx, subject, subject.thread_id)


def _resume_request(tx: Transaction, clarification: Received) -> None:
    """The asker has answered a question back, so the request runs again."""
    for delivery_id in tx.column(_MY_QUESTIONED, message=clarification.reply_to, agent=clarification.sender_id):
        tx.update(deliveries, delivery_id, status=None, asker_told=False, deadline=posting.deadline(tx, "request"))
