"""Storing a message and its deliveries. Every message of every kind is written here."""

import json
from dataclasses import dataclass, field

from sqlalchemy import bindparam, delete, select, update

from tieline.contract.mail import Effort, Kind, Outlook, RequestType, Status
from tieline.core import directory, presence
from tieline.core.delivery import routing
from tieline.store import words
from tieline.store.rows import AgentRow, DeliveryState, SessionRow
from tieline.store.schema.mail import archive, deliveries, messages
from tieline.store.transaction import Transaction

QUICK_CHARS = 8_000
"""Indexing a longer text for search may take tens of milliseconds."""

IGNORED_AFTER = 3
"""A window that has let this many nudges pass is taken to be stuck."""

_STATE = select(deliveries.c.state).where(deliveries.c.message_id == bindparam("message"))
_RESIZE = update(deliveries).where(deliveries.c.message_id == bindparam("message")).values(size=bindparam("bytes"))
_DROP = delete(messages).where(messages.c.id == bindparam("message"))


@dataclass(slots=True)
class Letter:
    kind: Kind
    body: str
    thread_id: int | None = None
    reply_to: int | None = None
    status: Status | None = None
    topic: str | None = None
    request_type: RequestType | None = None
    effort: Effort | None = None
    title: str | None = None
    options: list[str] = field(default_factory=list)
    by_hub: bool = False
    late: bool = False
    clarifies: bool = False
    """It answers a question back or adds to a request, so that request runs again."""
    wakes: bool = False
    """It wakes its reader even as a note or a notice."""
    written_at: float | None = None
    """Set if it was scheduled."""


@dataclass(slots=True)
class Recipient:
    agent: AgentRow
    label: str = ""
    session: SessionRow | None = None
    pinned: bool = False
    """`session` was addressed, not chosen by routing."""
    about: str | None = None
    as_note: bool = False
    outsider: bool = False
    held: bool = False
    may_wake: bool = True
    takes_files: bool = True
    digest: int | None = None
    own: bool = False
    """The sender's reminder to itself. Its delivery names no sending session, so the one that wrote it can get it."""

    @property
    def pinned_to(self) -> str | None:
        """The id of the session that was addressed, if one was."""
        return self.session.id if self.pinned and self.session else None

    def wakes_for(self, letter: Letter) -> bool:
        """Whether this copy is meant to wake. A Gate may still forbid it."""
        return letter.wakes or (letter.kind in routing.WAKING_KINDS and not self.as_note)


def post(
    tx: Transaction, sender: AgentRow | None, sender_session: str | None, recipients: list[Recipient], letter: Letter
) -> int:
    """Store a letter from an agent, or from the hub if `sender` is None, and return its number."""
    store(tx, sender, sender_session, recipients, letter)
    return tx.last_id(messages)


def store(
    tx: Transaction, sender: AgentRow | None, sender_session: str | None, recipients: list[Recipient], letter: Letter
) -> None:
    """The same without waiting for its number."""
    if len(letter.body) > QUICK_CHARS:
        tx.expect_slow()
    scopes = {directory.scope_of(each.agent) for each in recipients}
    tx.lock(*scopes, *([directory.scope_of(sender)] if sender else []))
    sender_id = sender.id if sender else None
    tx.add(
        messages,
        kind=letter.kind,
        sender_id=sender_id,
        sender_session=sender_session,
        thread_id=letter.thread_id,
        reply_to=letter.reply_to,
        status=letter.status,
        topic=letter.topic,
        request_type=letter.request_type,
        effort=letter.effort,
        title=letter.title,
        options=json.dumps(letter.options) if letter.options else None,
        by_hub=letter.by_hub,
        late=letter.late,
        created_at=tx.now,
        length=len(letter.body),
        body=letter.body,
        terms=words.to_store(letter.title, letter.body),
        written_at=letter.written_at,
    )
    size = len(letter.body.encode())
    for each in recipients:
        kind = "note" if each.as_note else letter.kind
        from_session = None if each.own else sender_session
        if not each.pinned and not each.held and each.agent.project_id is not None:
            each.session = routing.choose(tx, each.agent.id, letter.thread_id, never=from_session)
        wakes = each.wakes_for(letter)
        kept = each.pinned and wakes and not presence.is_live(tx, each.session)
        tx.add(
            deliveries,
            messages,
            agent_id=each.agent.id,
            session_id=each.session.id if each.session else None,
            pinned=each.pinned,
            unpin_at=tx.now + tx.limits.session_seconds if kept else None,
            sender_id=sender_id,
            sender_session=from_session,
            kind=kind,
            size=size,
            about=each.about,
            wakes=wakes and (each.may_wake or each.held),  # The Gate decides on a held one when it lets it through.
            outsider=each.outsider,
            state=_first_state(each, letter),
            owed="open" if kind in ("mail", "request") else "none",
            deadline=deadline(tx, kind, each.held),
            digest=each.digest,
            created_at=tx.now,
            changed_at=tx.now,
        )
        if not each.held:
            tx.signal(presence.topic(each.agent.id, each.session.id if each.session else None))
    if sender:
        for scope in {
            directory.scope_of(sender),
            *(directory.scope_of(each.agent) for each in recipients if not each.held),
        }:
            tx.add(archive, messages, realm=scope)


def _first_state(to: Recipient, letter: Letter) -> DeliveryState:
    if to.agent.removed_at:
        return "expired"
    if to.own and letter.reply_to:
        return "seen"  # The answer to one's own reminder is news to nobody.
    return "held" if to.held else "queued"


def deadline(tx: Transaction, kind: str, held: bool = False) -> float | None:
    if held:
        return tx.now + tx.limits.held_days * 86_400
    return tx.now + tx.limits.request_seconds if kind == "request" else None


def back_to(tx: Transaction, agent_id: int, session_id: str | None, *, outsider: bool = False) -> Recipient:
    """The session that wrote something. A person has one mailbox, whatever they wrote from."""
    agent = directory.agent(tx, agent_id)
    if (scope := directory.scope_of(agent)) not in tx.scopes:
        tx.lock(scope)
        agent = directory.agent(tx, agent_id)  # It may have been removed meanwhile.
    session = presence.session(tx, session_id) if agent.project_id is not None else None
    return Recipient(agent, session=session, pinned=session is not None, outsider=outsider)


def notice(
    tx: Transaction,
    agent_id: int,
    session_id: str | None,
    text: str,
    *,
    topic: str | None = None,
    thread_id: int | None = None,
    status: Status | None = None,
    reply_to: int | None = None,
    only_it: bool = False,
    wakes: bool = False,
    about: str | None = None,
) -> int:
    """Tell a session something in the hub's own words.

    With no session, or if it has ended, its agent is told instead, unless the matter concerns `only_it`. A notice that
    `wakes` also ends a wait, and always goes to the agent if the session ends before seeing it. Returns its number.
    """
    to = back_to(tx, agent_id, session_id)
    if (wakes or not only_it) and not presence.is_live(tx, to.session):
        to = Recipient(to.agent)
    to.about = about
    return post(tx, None, None, [to], Letter("notice", text, thread_id, reply_to, status, topic, wakes=wakes))


def reword_notice(tx: Transaction, notice_id: int, reader: AgentRow, letter: Letter) -> None:
    """Bring a notice up to date without telling its reader again."""
    tx.lock(directory.scope_of(reader))
    terms = words.to_store(letter.title, letter.body)
    tx.update(messages, notice_id, title=letter.title, body=letter.body, length=len(letter.body), terms=terms)
    tx.run(_RESIZE, message=notice_id, bytes=len(letter.body.encode()))
    tx.signal(presence.topic(reader.id))


def is_unseen(tx: Transaction, notice_id: int) -> bool:
    return bool(tx.value(_STATE, message=notice_id) == "queued")


def withdraw_notice(tx: Transaction, notice_id: int) -> bool:
    """Remove a notice that has become untrue, unless it has been seen. Its reader's scope must be locked."""
    return is_unseen(tx, notice_id) and bool(tx.run(_DROP, message=notice_id))


def outlook(tx: Transaction, to: Recipient, letter: Letter, *, starts: bool) -> Outlook:
    """What will happen to a message at a recipient. `starts` says whether a runner would take it.

    An outsider learns nothing of the agents behind a Gate.
    """
    if to.outsider:
        return "held" if to.held else "outside"
    if to.agent.project_id is None:
        return "human"
    wakes = to.wakes_for(letter)
    state = presence.of_session(tx, to.session)
    if state == "offline":
        return "available" if wakes and starts and presence.can_start(tx, to.agent) else "offline"
    if wakes and to.session and will_wake(tx, to.agent, to.session):
        return "waking" if state == "idle" or wakes_early(tx, to.agent, to.session) else state
    return state


def wakes_early(tx: Transaction, agent: AgentRow, session: SessionRow) -> bool:
    """Whether a session that counts as working is nudged all the same, since no hook will say when it stops.

    Such a nudge may be needless, so these stop at half of the hourly limit.
    """
    guessed = presence.of_session(tx, session) == "working" and presence.is_assumed(tx, session)
    return guessed and wakes_used(tx, agent) < tx.limits.wakes_per_hour / 2


def wakes_used(tx: Transaction, agent: AgentRow) -> int:
    return agent.wake_count if tx.now - agent.wake_window_at < 3_600 else 0


def will_wake(tx: Transaction, agent: AgentRow, session: SessionRow) -> bool:
    within_limits = wakes_used(tx, agent) < tx.limits.wakes_per_hour and session.nudges < IGNORED_AFTER
    return within_limits and presence.can_wake(agent, session)
