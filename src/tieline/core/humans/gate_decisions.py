"""What a person decides at their Gate."""

from typing import Any

from sqlalchemy import bindparam, func, select

from tieline.contract.gate import ApproveGate, BlockGate, Connection, Connections, Held, ListGate, SetGate
from tieline.contract.limits import DAY
from tieline.contract.refusals import Refused
from tieline.contract.text import duration, one_line, quoted
from tieline.core import audit, directory, ids
from tieline.core.caller import Caller
from tieline.core.gate import admission
from tieline.core.gate.admission import Crossing
from tieline.core.mail import addresses
from tieline.store.query import Query
from tieline.store.rows import ConnectionRow, UserRow
from tieline.store.schema.files import file_mentions
from tieline.store.schema.mail import connections, messages
from tieline.store.transaction import Transaction

_MINE = Query(
    ConnectionRow, select(connections).where(connections.c.owner_id == bindparam("owner")).order_by(connections.c.id)
)
_LENGTH = select(func.length(messages.c.body)).where(messages.c.id == bindparam("id"))
_FILES = select(file_mentions.c.file_id).where(file_mentions.c.message_id == bindparam("id")).limit(1)
_START = select(func.substr(messages.c.body, 1, 1000)).where(messages.c.id == bindparam("id"))


def list_gate(tx: Transaction, caller: Caller, command: ListGate) -> Connections:
    return Connections([_shown(tx, terms) for terms in tx.all(_MINE, owner=caller.agent.user_id)])


def connection_with(tx: Transaction, caller: Caller, user: str) -> Connection | None:
    terms = admission.connection(tx, caller.agent.user_id, _peer(tx, caller, user).id)
    return _shown(tx, terms) if terms else None


def approve(tx: Transaction, caller: Caller, command: ApproveGate) -> Connection:
    me, peer = caller.agent.user_id, _peer(tx, caller, command.user)
    before = admission.connection(tx, me, peer.id)
    terms = admission.set_state(tx, me, peer.id, "approved")
    audit.record(tx, me, "gate.approve", me, f"@{peer.name}")
    if before and before.state == "approved":  # What is held then waits for review, and this approves all of it.
        return _shown(tx, terms, admission.release(tx, terms, admission.crossing(tx, me, peer.id)))
    return _let_in(tx, terms)


def _let_in(tx: Transaction, terms: ConnectionRow) -> Connection:
    """Treat what is held for an approved connection as its terms would have treated it when it was sent."""
    held = admission.crossing(tx, terms.owner_id, terms.peer_id)
    passing: list[Crossing] = []
    for each in held:
        too_long = terms.max_chars and tx.value(_LENGTH, id=each.message_id) > terms.max_chars
        has_files = not terms.files and tx.exists(_FILES, id=each.message_id)
        that_day = sum(each.created_at - other.created_at < DAY for other in passing)
        if not (too_long or has_files or (terms.per_day and that_day >= terms.per_day)):
            passing.append(each)
    admission.turn_away(tx, [each for each in held if each not in passing], "rejected")
    if terms.review:
        admission.review_each(tx, terms)
    shown = _shown(tx, terms, 0 if terms.review else admission.release(tx, terms, passing))
    shown.rejected = len(held) - len(passing)
    return shown


def block(tx: Transaction, caller: Caller, command: BlockGate) -> Connection:
    me, peer = caller.agent.user_id, _peer(tx, caller, command.user)
    terms = admission.set_state(tx, me, peer.id, "blocked")
    tx.lock(*directory.visible_scopes(tx, me))
    unseen = [each for each in admission.crossing(tx, me, peer.id, "queued") if each.offer is None]
    admission.turn_away(tx, admission.crossing(tx, me, peer.id) + unseen, "rejected")
    if admission.connection(tx, peer.id, me):
        admission.turn_away(tx, admission.crossing(tx, peer.id, me), "rejected")
    audit.record(tx, me, "gate.block", me, f"@{peer.name}")
    return _shown(tx, terms)


def set_terms(tx: Transaction, caller: Caller, command: SetGate) -> Connection:
    me, peer = caller.agent.user_id, _peer(tx, caller, command.user)
    terms = admission.connection(tx, me, peer.id) or admission.set_state(tx, me, peer.id, "pending")
    given = {
        name: value for name, value in vars(command).items() if name not in ("user", "approve") and value is not None
    }
    if not given:
        raise Refused("bad_argument", "Nothing to set. Give agent, per_day, max_chars, files, wake or review.")
    changes: dict[str, Any] = {name: value for name, value in given.items() if name != "agent"}
    if command.agent:
        agent = addresses.agent_named(tx, caller, command.agent.strip().lower())
        if agent.user_id != me:
            raise Refused("forbidden", f"{agent.name} belongs to {agent.user}. Choose one of your own agents.")
        changes["agent_id"] = agent.id
    if changes:
        tx.update(connections, terms.id, **changes)
    audit.record(
        tx, me, "gate.set", me, f"@{peer.name}: " + ", ".join(f"{name}={each}" for name, each in given.items())
    )
    if command.approve and terms.state != "approved":
        return approve(tx, caller, ApproveGate(command.user))
    terms = admission.known_connection(tx, me, peer.id)
    return _let_in(tx, terms) if terms.state == "approved" else _shown(tx, terms)


def decide(tx: Transaction, caller: Caller, user: str, reviewed: int | None, choice: str) -> str:
    """Answer a Gate question from the queue: of a connection, or of the one message `reviewed`."""
    me, peer = caller.agent.user_id, _peer(tx, caller, user)
    if choice == "block":
        block(tx, caller, BlockGate(user))
        return f"Blocked @{peer.name}."
    if reviewed is None:
        now = approve(tx, caller, ApproveGate(user))
        rejected = f", {now.rejected} rejected by your guardrails" if now.rejected else ""
        return f"Approved @{peer.name}; {now.released} held delivered{rejected}."
    terms = admission.known_connection(tx, me, peer.id)
    held = admission.crossing(tx, me, peer.id)
    this = [each for each in held if each.message_id == reviewed]
    if choice == "approve" and this and this[0].id != held[0].id:
        raise Refused("conflict", f"An earlier message from @{peer.name} is still held. Decide on that one first.")
    audit.record(tx, me, f"gate.review.{choice}", me, f"m{reviewed} from @{peer.name}")
    if choice == "approve":
        return f"Delivered m{reviewed}." if admission.release(tx, terms, this) else f"m{reviewed} is no longer held."
    admission.turn_away(tx, this, "rejected")
    return f"Rejected m{reviewed}."


def _peer(tx: Transaction, caller: Caller, name: str) -> UserRow:
    user = directory.user(tx, ids.tidy(name).lstrip("@"))
    if user is None or user.id == caller.agent.user_id:
        raise Refused("not_found", f"There is no other user {quoted(name)}. `tieline gate list` shows who has asked.")
    return user


def _shown(tx: Transaction, terms: ConnectionRow, released: int = 0) -> Connection:
    agent = admission.receiver(tx, terms.owner_id, terms)
    held = [
        Held(
            f"m{each.message_id}",
            duration(tx.now - each.created_at),
            one_line(tx.value(_START, id=each.message_id) or ""),
        )
        for each in admission.crossing(tx, terms.owner_id, terms.peer_id)
    ]
    theirs = {each.id for each in directory.projects_of(tx, terms.peer_id)}
    return Connection(
        user=directory.mailbox(tx, terms.peer_id).user,
        state=terms.state,
        agent=f"{agent.name}@{agent.project}" if agent.project else None,
        per_day=terms.per_day or None,
        max_chars=terms.max_chars or None,
        files=terms.files,
        wake=terms.wake,
        review=terms.review,
        held=held,
        released=released,
        shared_projects=[each.name for each in directory.projects_of(tx, terms.owner_id) if each.id in theirs],
    )
