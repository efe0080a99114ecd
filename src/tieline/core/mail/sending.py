"""The one path from a caller's words to stored mail: limits, repeats, the Gate, the thread and the report."""

import hashlib

from sqlalchemy import bindparam, case, func, select

from tieline.contract.limits import MINUTE
from tieline.contract.mail import Destination, Sent, Status
from tieline.contract.refusals import AS_A_FILE, Refused, too_long
from tieline.core import presence
from tieline.core.caller import Caller
from tieline.core.delivery import offers, posting, routing, threads
from tieline.core.delivery.posting import Letter, Recipient
from tieline.core.files import access
from tieline.core.gate import admission
from tieline.store.query import Query, Row
from tieline.store.rows import DeliveryState, Owed
from tieline.store.schema.accounts import sessions
from tieline.store.schema.mail import deliveries, messages
from tieline.store.sql import unindexed
from tieline.store.transaction import Transaction


class EarlierCopy(Row):
    message_id: int
    owed: Owed
    status: Status | None
    state: DeliveryState
    thread_id: int | None


_EQUAL = Query(
    EarlierCopy,
    select(deliveries.c.message_id, deliveries.c.owed, deliveries.c.status, deliveries.c.state, messages.c.thread_id)
    .join(messages)
    .where(deliveries.c.digest == bindparam("digest")),
)
# Not `min`, for which PostgreSQL reads them all until it has statistics.
_OLDEST_UNSEEN = select(deliveries.c.message_id).where(offers.UNSEEN_AS_RANGE).order_by(*offers.OLDEST_FIRST).limit(1)
# Ids are never reused, so no more can be unseen than the ids that have been given out since the oldest of them.
_AT_MOST_UNSEEN = select(func.max(messages.c.id)).scalar_subquery() + 1 - _OLDEST_UNSEEN.scalar_subquery()
_FROM_SENDER = unindexed(deliveries.c.sender_id) == bindparam("sender")
# A message to several sessions counts once, and not at all if it waits only for ended ones that may never return.
_UNSEEN_FROM = select(func.count(deliveries.c.message_id.distinct())).where(
    offers.UNSEEN, _FROM_SENDER, ~(routing.ONLY_FOR_ITS_SESSION & ~routing.ITS_SESSION_LIVES)
)
_BACKLOG = select(case((bindparam("limit") <= _AT_MOST_UNSEEN, _UNSEEN_FROM.scalar_subquery())))
_AWAITED = (
    select(deliveries.c.message_id)
    .where(deliveries.c.agent_id == bindparam("agent"), deliveries.c.owed.in_(routing.OWING), _FROM_SENDER)
    .where(deliveries.c.kind == "request", deliveries.c.sender_session == bindparam("session"))
    .order_by(deliveries.c.message_id.desc())
    .limit(1)
)
_LATEST_ASKED = select(func.max(deliveries.c.message_id)).where(
    deliveries.c.sender_id == bindparam("sender"),
    deliveries.c.owed.in_(routing.OWING),
    deliveries.c.kind == "request",
    deliveries.c.sender_session == bindparam("session"),
)


def check_text(tx: Transaction, text: str | None, *, note: bool) -> str:
    if not text or not text.strip():
        raise Refused("bad_argument", "The text is empty, so nothing was sent. Call again with what you want to say.")
    if note and len(text) > tx.limits.note_chars:
        advice = f"Split it, or put the detail in a note on the item and send a line that points to it.{AS_A_FILE}"
        raise too_long("The note", len(text), tx.limits.note_chars, advice)
    if len(text) > tx.limits.mail_chars:
        advice = f"Send it in several parts.{AS_A_FILE}"
        raise too_long("The message", len(text), tx.limits.mail_chars, advice)
    return text


def repeats(
    tx: Transaction, caller: Caller, recipients: list[Recipient], letter: Letter, thread: str | None
) -> dict[int, EarlierCopy]:
    """The earlier copies that this send would repeat, by the recipient's position.

    Without an idempotency key, a send that equals an unseen one is taken for a retry. So is a request that equals one
    still unanswered, key or no key: its asker's client gave up waiting, and the asker tried again.
    """
    if caller.keyed and letter.kind != "request":
        return {}
    for each in recipients:
        target = (
            each.label if each.outsider else each.agent.id,
            each.about or each.pinned_to,
        )
        facts = repr((caller.agent.id, target, threads.spelled(thread), letter.kind, letter.reply_to, letter.status))
        facts += "wakes" if letter.wakes else ""
        digest = hashlib.blake2b(f"{facts}{letter.body}".encode(), digest_size=8).digest()
        each.digest = int.from_bytes(digest, signed=True)
    if len(recipients) > 1:
        tx.rehearse(lambda rehearsal: [rehearsal.all(_EQUAL, digest=each.digest) for each in recipients])
    found = {}
    for place, each in enumerate(recipients):
        for earlier in tx.all(_EQUAL, digest=each.digest):
            unanswered = earlier.owed in routing.OWING and earlier.status != "clarification"
            if earlier.state in ("queued", "held") or (earlier.state == "seen" and unanswered):
                found[place] = earlier
    # An asker waits on one message, so a request repeats an earlier one as a whole or not at all.
    whole = len(found) == len(recipients) and len({each.message_id for each in found.values()}) == 1
    return found if whole or letter.kind != "request" else {}


def deliver(
    tx: Transaction, caller: Caller, recipients: list[Recipient], letter: Letter, repeated: dict[int, EarlierCopy]
) -> Sent:
    """Store a letter for every recipient that does not already have it, and report what will happen at each."""
    fresh = [each for place, each in enumerate(recipients) if place not in repeated]
    message_id, thread_id = None, letter.thread_id
    if fresh:
        counts = letter.written_at is None  # A scheduled one was counted when it was written.
        if counts:
            _check_rate(tx, caller)
        named = access.readable_in(tx, caller, letter.body)
        if len(fresh) > 1:
            tx.rehearse(lambda rehearsal: _check_backlogs(rehearsal, caller, fresh))
        _check_backlogs(tx, caller, fresh)
        for each in fresh:
            if each.outsider:
                admission.admit(tx, caller, each, letter)
            if named and not each.takes_files:
                raise Refused(
                    "gate_closed",
                    f"{each.label} does not accept files, and the message names {named[0].path}. Send it without that.",
                )
        posting.store(tx, caller.agent, caller.session_id, fresh, letter)
        if counts:
            count_send(tx, caller)  # After the reads of sessions, and before the next answer: it costs no round trip.
        message_id = tx.last_id(messages)
        access.record(tx, message_id, named)
        for each in fresh:
            if each.held:
                admission.ask_owner(tx, caller, each, message_id)
        if thread_id:
            readers = [(each.agent.id, each.session.id if each.session else None) for each in fresh if not each.held]
            threads.enter(tx, thread_id, *readers, (caller.agent.id, caller.session_id))
    elif repeated:
        message_id, thread_id = repeated[0].message_id, repeated[0].thread_id
    destinations = (_destination(tx, caller, each, letter, repeated.get(at)) for at, each in enumerate(recipients))
    shown = caller.budget.take(destinations, caller.budget.left // 3)
    return Sent(
        id=f"m{message_id}" if message_id else None,
        kind="note" if all(each.as_note for each in recipients) else letter.kind,
        recipients=shown,
        more_recipients=len(recipients) - len(shown),
        thread_id=f"t{thread_id}" if thread_id else None,
        thread_title=threads.get(tx, thread_id).slug if thread_id else None,
        wakes=letter.wakes,
    )


def count_send(tx: Transaction, caller: Caller) -> None:
    _check_rate(tx, caller)
    if not tx.limits.send_rate:
        return
    session = caller.need_session()
    if tx.now - session.send_window_at >= MINUTE:
        tx.update(sessions, session.id, send_window_at=tx.now, send_count=1)
    else:
        tx.update(sessions, session.id, send_count=session.send_count + 1)


def _check_rate(tx: Transaction, caller: Caller) -> None:
    limit = tx.limits.send_rate
    if not limit:
        return
    session = caller.need_session()
    waited = tx.now - session.send_window_at
    if waited < MINUTE and session.send_count >= limit:
        raise Refused(
            "rate_limited",
            f"This would be send {session.send_count + 1:,} in a minute and the limit is {limit:,}. "
            f"Wait {int(MINUTE - waited) + 1} s, and put several things in one message.",
        )


def _check_backlogs(tx: Transaction, caller: Caller, recipients: list[Recipient]) -> None:
    limit = tx.limits.unseen_per_sender
    for agent_id, label in {each.agent.id: each.label for each in recipients}.items():
        unseen = tx.value(_BACKLOG, agent=agent_id, sender=caller.agent.id, now=tx.now, limit=limit)
        if unseen and unseen >= limit:
            raise Refused(
                "over_quota",
                f"{label} has {unseen:,} unseen messages from you and the limit is {limit:,}. "
                "Wait until it reads them.",
            )


def _destination(
    tx: Transaction, caller: Caller, to: Recipient, letter: Letter, earlier: EarlierCopy | None
) -> Destination:
    if earlier:
        to.held = earlier.state == "held"
        to.session = to.session or routing.choose(tx, to.agent.id, earlier.thread_id, never=caller.session_id)
    # A run exists to answer something, so a note starts none, even one that wakes, unless it is scheduled.
    starts = letter.kind != "note" and not to.as_note and (letter.kind != "reply" or letter.clarifies or caller.human)
    destination = Destination(
        to=to.label,
        outlook=posting.outlook(tx, to, letter, starts=starts),
        session=to.session.id if to.session and not to.outsider and to.agent.project_id else None,
        about=to.about,
        as_note=to.as_note,
        duplicate_of=f"m{earlier.message_id}" if earlier else None,
        assumed=not to.outsider and to.agent.project_id is not None and presence.is_assumed(tx, to.session),
        needs_approval=not to.outsider and presence.needs_approval(tx, to.session),
        only_in_calls=not to.outsider and presence.hears_only_in_calls(to.session),
    )
    # A session that waits in `ask` is handed only requests, notes that wake, and what comes from those whom it asked.
    in_ask = destination.outlook == "waiting" and to.session and to.session.wait_id is None
    waking_note = letter.wakes and (letter.kind == "note" or to.as_note)
    if in_ask and not waking_note and letter.kind != "request" and letter.status is None:
        awaited = tx.value(_AWAITED, agent=caller.agent.id, sender=to.agent.id, session=destination.session)
        destination.awaits = f"m{awaited}" if awaited else None
        # The wait is not stored. With a later request open, it is most likely for that one.
        if not awaited or awaited != tx.value(_LATEST_ASKED, sender=to.agent.id, session=destination.session):
            destination.outlook = "working"
    if in_ask and to.session and presence.waits_for_all(tx, to.session):
        needs_it = waking_note or letter.kind == "request" or letter.status == "clarification"
        if not needs_it or presence.hears_nothing(tx, to.session):
            destination.outlook, destination.after_wait = "working", True
    return destination
