"""Who is here, and what each is doing."""

from dataclasses import replace

from sqlalchemy import bindparam, select

from tieline.contract import wire
from tieline.contract.mail import AgentInfo, Presence, Roster, SessionInfo, Who
from tieline.contract.text import duration, one_line
from tieline.core import directory, presence
from tieline.core.board import claims
from tieline.core.budget import Budget
from tieline.core.caller import Caller
from tieline.core.delivery import posting, routing
from tieline.core.gate import reach
from tieline.store.query import Query, Row, not_null
from tieline.store.rows import SessionRow
from tieline.store.schema.accounts import agents as agent_table
from tieline.store.schema.mail import deliveries
from tieline.store.sql import one_of
from tieline.store.transaction import Transaction

SHOWN = 10
"""Of an agent's sessions, and of a session's items."""

_SHORT_CHARS = 60
_ORDER: tuple[Presence, ...] = ("working", "waiting", "idle", "available", "offline")


class _Asked(Row):
    sender_session: str | None
    agent_id: int
    outsider: bool


_ASKED = Query(
    _Asked,
    select(deliveries.c.sender_session, deliveries.c.agent_id, deliveries.c.outsider).where(
        one_of(deliveries.c.sender_id, "agents"), deliveries.c.owed.in_(routing.OWING), deliveries.c.kind == "request"
    ),
)
_STARTABLE = select(agent_table.c.id).where(
    agent_table.c.project_id == bindparam("project"), agent_table.c.runner_until > bindparam("now")
)


def who(tx: Transaction, caller: Caller, command: Who) -> Roster:
    everyone = agents(tx, caller, everyone=command.all_agents)
    outside = reach.open_gates(tx, caller) if command.all_agents else []
    outside = caller.budget.take(outside, caller.budget.left // 8)
    shown = fitted(caller.budget, everyone, caller.budget.left * 3 // 4)
    return Roster(caller.identity(), shown, len(everyone) - len(shown), outside)


def fitted(budget: Budget, listed: list[AgentInfo], room: int, *, paged: bool = True) -> list[AgentInfo]:
    """The first agents that fit in `room`. If not all do, their descriptions and branches are cut short.

    These are left out if no agent would fit otherwise, or if not all would and there is no next page.
    """
    for most in (wire.BRANCH_CHARS, _SHORT_CHARS, 0):
        shown = Budget(room, budget.sizes).take((_shortened(each, most) for each in listed), room)
        if len(shown) == len(listed) or (paged and shown and most == _SHORT_CHARS):
            break
    return budget.take(shown, room)


def _shortened(info: AgentInfo, most: int) -> AgentInfo:
    def cut(text: str | None) -> str | None:
        return one_line(text, most) if text and most else None

    return replace(
        info, about=cut(info.about), sessions=[replace(each, branch=cut(each.branch)) for each in info.sessions]
    )


def agents(tx: Transaction, caller: Caller, *, everyone: bool, most: int | None = None) -> list[AgentInfo]:
    """The caller's project first, and the busiest first. The caller's own session is left out.

    Unless `everyone` is wanted, only the agents of the caller's project that are live or can be started; with
    `most`, only that many of its sessions.
    """
    here = caller.project.id if caller.project else None
    mine = [here] if here and not everyone else [each.id for each in directory.projects_of(tx, caller.agent.user_id)]
    live = presence.some_live(tx, here, most + 1) if here and most else presence.live_in_projects(tx, mine)
    live = [each for each in live if each.id != caller.session_id]
    if everyone or here is None:
        rows = directory.in_projects(tx, mine)
    else:
        active = {each.agent_id for each in live} | set(tx.column(_STARTABLE, project=here, now=tx.now))
        rows = directory.reachable(tx, active)

    by_id = {row.id: row for row in rows}
    by_agent: dict[int, list[SessionInfo]] = {}
    for session, shown in zip(live, sessions(tx, caller, live), strict=True):
        if shown.presence == "idle" and session.agent_id in by_id:
            shown.cannot_wake = not posting.will_wake(tx, by_id[session.agent_id], session)
        by_agent.setdefault(session.agent_id, []).append(shown)

    found = []
    for row in rows:
        its = by_agent.get(row.id, [])
        asleep: Presence = "available" if presence.can_start(tx, row) else "offline"
        state = min((each.presence for each in its), key=_ORDER.index, default=asleep)
        if (its or row.id != caller.agent.id) and (everyone or state != "offline"):
            name = directory.label(caller, row)
            last_active = duration(tx.now - row.active_at) if row.active_at and not its else None
            info = AgentInfo(name, not_null(row.project), row.user, state, last_active, its[:SHOWN], row.about)
            found.append(((row.project_id != here, row.project, _ORDER.index(state), name), info))
    return [info for _, info in sorted(found, key=lambda each: each[0])]


def sessions(tx: Transaction, caller: Caller, live: list[SessionRow]) -> list[SessionInfo]:
    """Sessions with their items, and whom each is waiting on."""
    found = {
        each.id: SessionInfo(
            each.id,
            presence.of_session(tx, each),
            each.client,
            each.machine,
            assumed=presence.is_assumed(tx, each),
            branch=each.branch,
            needs_approval=presence.needs_approval(tx, each),
        )
        for each in live
    }
    for project_id in {each.project_id for each in live if each.project_id}:
        for item in claims.in_project(tx, project_id):
            if item.holder_session and item.holder_session in found and len(found[item.holder_session].items) < SHOWN:
                found[item.holder_session].items.append(item.key)

    waiting = {each.id: each.agent_id for each in live if found[each.id].presence == "waiting"}
    asked = tx.all(_ASKED, agents=list(set(waiting.values()))) if waiting else []
    asked = [each for each in asked if each.sender_session in waiting]
    known = directory.by_id(tx, {each.agent_id for each in asked})
    visible = directory.visible_scopes(tx, caller.agent.user_id) if asked else []
    for each in asked:
        other, names = known[each.agent_id], found[not_null(each.sender_session)].waiting_on
        name = directory.label(caller, other, outsider=each.outsider or directory.scope_of(other) not in visible)
        if name not in names and len(names) < SHOWN:
            names.append(name)
    return list(found.values())
