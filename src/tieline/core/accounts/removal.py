"""Removing an agent. Its messages and its steps on the board stay, and nobody is left waiting for it."""

import json
from collections import defaultdict

from sqlalchemy import bindparam, or_, select, update

from tieline.contract.agents import RemoveAgent, RemovedAgent
from tieline.contract.refusals import Refused
from tieline.contract.text import plural
from tieline.core import audit, directory, human_queue, presence
from tieline.core.accounts import agents, members, tokens
from tieline.core.board import departure
from tieline.core.caller import Caller
from tieline.core.delivery import posting, routing
from tieline.core.gate import admission
from tieline.core.mail import addresses, requests
from tieline.core.sessions import lifecycle
from tieline.store.query import Query, Row, not_null
from tieline.store.rows import AgentRow, DeliveryInThread
from tieline.store.schema import accounts as tables
from tieline.store.schema.mail import connections, deliveries, messages, scheduled
from tieline.store.scopes import LockScope
from tieline.store.transaction import Transaction

_NAMED = 10
"""How many messages a sentence lists."""

_CLOSED = {"offer": None, "digest": None, "deadline": None, "unpin_at": None}


class _Copy(DeliveryInThread):
    topic: str | None

    @property
    def is_to_all(self) -> bool:
        return self.kind == "note" and self.topic == "to_all"


class _Delayed(Row):
    id: int
    agent_id: int
    recipients: str


_DELAYED = Query(
    _Delayed,
    select(scheduled.c.id, scheduled.c.agent_id, scheduled.c.recipients).where(scheduled.c.due_at.is_not(None)),
)
_SESSIONS = select(tables.sessions.c.id).where(tables.sessions.c.agent_id == bindparam("agent"))
_COPIES = Query(
    _Copy, select(deliveries, messages.c.thread_id, messages.c.topic).join(messages).order_by(deliveries.c.message_id)
)
_OWING = deliveries.c.owed.in_(routing.OWING)
_TO_IT = deliveries.c.agent_id == bindparam("agent")
_OPEN = _COPIES.where(_TO_IT, or_(deliveries.c.state == "queued", _OWING & (deliveries.c.state == "seen")))
_FROM_IT = _COPIES.where(deliveries.c.sender_id == bindparam("agent"), _OWING)
_EXPIRE = (
    update(deliveries)
    .where(_TO_IT, deliveries.c.state == "queued")
    .values(state="expired", **_CLOSED, changed_at=bindparam("now"))
)
_HELD_FROM = (
    select(tables.agents.c.user_id)
    .join(deliveries, deliveries.c.sender_id == tables.agents.c.id)
    .where(_TO_IT, deliveries.c.state == "held", deliveries.c.pinned)
    .distinct()
)
_GATES = select(connections.c.peer_id).where(connections.c.agent_id == bindparam("agent"))


def remove(tx: Transaction, caller: Caller, command: RemoveAgent) -> RemovedAgent:
    tx.expect_slow()
    agent, me = addresses.agent_called(tx, caller, command.agent), caller.agent.user_id
    project = directory.project(tx, not_null(agent.project_id))
    if agent.user_id != me:
        members.need_say(tx, caller, project, f"remove an agent of {agent.user}'s")
        if not addresses.names_a_user(command.agent):
            # Or else removing my own `codex` twice would remove a colleague's.
            label = directory.label(caller, agent)
            raise Refused("forbidden", f"{agent.name} belongs to {agent.user}. To remove it anyway, write {label}.")
    mail, delayed = _open_mail(tx, agent), _delayed(tx, agent)
    if (mail or delayed) and not command.force:
        raise _has_open_mail(directory.label(caller, agent), [each.message_id for each in mail], len(delayed))

    # First, so that nothing below queues a message for it.
    tx.update(tables.agents, agent.id, removed_at=tx.now, runner_until=0)
    removed = RemovedAgent(directory.label_for(caller.agent, agent), project.name, messages=len(mail) + len(delayed))
    _tell_senders(tx, agent, mail)
    for each in delayed:
        # Due now, it is refused, and goes back to its sender as a draft. The agent's own are dropped.
        tx.update(scheduled, each.id, due_at=tx.now)
    _withdraw_requests(tx, agent)
    removed.gates = _leave_gates(tx, agent)
    removed.items = departure.leave(tx, agent)
    for session in members.unended_sessions(tx, agent.id):
        lifecycle.finish(tx, session, cleanly=True)
        removed.sessions += 1
    tx.run(_EXPIRE, agent=agent.id, now=tx.now)
    for token in tokens.good_ones(tx, agent.user_id):
        if token.agent_id == agent.id:
            tokens.withdraw(tx, token.id, by=me, why="its agent was removed")
            removed.tokens += 1
    agents.forget_names(tx, agent.id)
    tx.update(tables.agents, agent.id, name=directory.name_once_removed(tx, agent))
    audit.record(tx, me, "agent.remove", agent.user_id, agents.full_name(agent))
    return removed


def foresee(tx: Transaction, caller: Caller, agent: AgentRow) -> RemovedAgent:
    """What removing it now would end. Nothing is changed."""
    tx.expect_slow()
    return RemovedAgent(
        directory.label_for(caller.agent, agent),
        not_null(agent.project),
        tokens=sum(each.agent_id == agent.id for each in tokens.good_ones(tx, agent.user_id)),
        sessions=len(members.unended_sessions(tx, agent.id)),
        messages=len(_open_mail(tx, agent)) + len(_delayed(tx, agent)),
        items=departure.involving(tx, agent),
        gates=_peers(tx, agent),
    )


def _open_mail(tx: Transaction, agent: AgentRow) -> list[_Copy]:
    return [each for each in tx.all(_OPEN, agent=agent.id) if each.sender_id and not each.is_to_all]


def _peers(tx: Transaction, agent: AgentRow) -> list[str]:
    return sorted(f"@{directory.mailbox(tx, each).user}" for each in tx.column(_GATES, agent=agent.id))


def _delayed(tx: Transaction, agent: AgentRow) -> list[_Delayed]:
    """The messages that are still to be sent to it or by it. Their senders are locked."""
    its = {agent.id, *tx.column(_SESSIONS, agent=agent.id)}

    def find() -> list[_Delayed]:
        return [each for each in tx.all(_DELAYED) if its & {each.agent_id, *json.loads(each.recipients)}]

    directory.lock_agents(tx, (each.agent_id for each in find()))
    return find()


def _has_open_mail(label: str, numbers: list[int], delayed: int) -> Refused:
    facts = [
        f"{plural(len(numbers), 'message')} that it has not seen or not answered ({_listed(numbers)})"
        if numbers
        else "",
        f"{plural(delayed, 'delayed message')} to or from it" if delayed else "",
    ]
    return Refused(
        "open_mail",
        f"{label} has open mail: {' and '.join(filter(None, facts))}. Removing it closes that, and tells the senders. "
        "To go ahead, add --yes, or `force` in the API.",
    )


def _listed(numbers: list[int]) -> str:
    return " ".join(f"m{each}" for each in numbers[:_NAMED]) + (" and more" if len(numbers) > _NAMED else "")


def _tell_senders(tx: Transaction, agent: AgentRow, mail: list[_Copy]) -> None:
    """Answer what it owed, which ends each asker's wait. An outsider learns nothing of the agents behind a Gate."""
    senders = directory.lock_agents(tx, (not_null(each.sender_id) for each in mail))
    unseen: dict[tuple[int, str | None], list[int]] = defaultdict(list)
    for each in mail:
        sender, name = senders[each.sender_id], f"m{each.message_id}"
        if each.owed in routing.OWING:
            why = "" if each.outsider else f"{directory.label_for(sender, agent)} was removed. "
            requests.answer_for(tx, each, "error", f"{why}{name} will get no answer. Send it anew if it still matters.")
            tx.update(deliveries, each.id, owed="resolved")
        elif each.outsider:
            text = f"{name} to @{agent.user} was never delivered."
            posting.notice(tx, sender.id, each.sender_session, text, thread_id=each.thread_id)
        else:
            unseen[sender.id, each.sender_session].append(each.message_id)
    for (sender_id, session_id), numbers in unseen.items():
        text = f"{directory.label_for(senders[sender_id], agent)} was removed, and never saw {_listed(numbers)}."
        waits = presence.of_session(tx, presence.session(tx, session_id)) == "waiting"
        posting.notice(tx, sender_id, session_id, text, wakes=waits)


def _withdraw_requests(tx: Transaction, agent: AgentRow) -> None:
    """Nobody is there to read an answer. Its mail stays open, since that may hand work over."""
    for each in tx.all(_FROM_IT, agent=agent.id):
        reader = directory.agent(tx, each.agent_id)
        tx.lock(directory.scope_of(reader))
        if reader.project_id is None and not each.outsider and each.topic != "item":
            human_queue.close(tx, reader.user_id, each.message_id)
        elif each.kind == "request" and each.state != "held":
            shown = each.state == "seen" or each.offer is not None or each.repeat
            state = "seen" if shown else "expired"
            tx.update(deliveries, each.id, state=state, owed="cancelled", **_CLOSED, changed_at=tx.now)
            human_queue.withdraw_decision(tx, each, each.thread_id)
            tx.signal(presence.topic(reader.id))
            if shown:
                why = "" if each.outsider else f"{directory.label_for(reader, agent)} was removed. "
                text = f"{why}m{each.message_id} is cancelled, and needs no answer."
                posting.notice(tx, reader.id, each.session_id, text, thread_id=each.thread_id)


def _leave_gates(tx: Transaction, agent: AgentRow) -> list[str]:
    """What is held for its user goes to another agent once it is approved. What is held for its session cannot."""
    tx.lock(LockScope.user(agent.user_id))
    for peer_id in tx.column(_HELD_FROM, agent=agent.id):
        admission.connection(tx, agent.user_id, peer_id)
        held = admission.crossing(tx, agent.user_id, peer_id)
        admission.turn_away(tx, [each for each in held if each.agent_id == agent.id and each.pinned], "rejected")
    peers = _peers(tx, agent)
    for peer_id in tx.column(_GATES, agent=agent.id):
        tx.update(connections, admission.known_connection(tx, agent.user_id, peer_id).id, agent_id=None)
    return peers
