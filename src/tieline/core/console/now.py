"""What a person sees at a glance: their projects' agents, who waits on whom, and recent file conflicts."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from sqlalchemy import bindparam, func, or_, select

from tieline.contract.limits import DAY
from tieline.contract.mail import Presence
from tieline.contract.text import duration
from tieline.core import directory, presence
from tieline.core.board import claims, items
from tieline.core.caller import Caller
from tieline.core.console import stuck
from tieline.core.console.stuck import Trouble
from tieline.core.delivery import routing
from tieline.store.query import Query, Row, not_null
from tieline.store.rows import AgentRow, ConflictRow, ItemSummary, SessionRow
from tieline.store.schema.accounts import agents, sessions
from tieline.store.schema.board import conflicts
from tieline.store.schema.mail import deliveries, scheduled
from tieline.store.sql import one_of
from tieline.store.transaction import Transaction

WAITS = 200
CONFLICTS = 12
YOU = "you"
_IN_A_CIRCLE = Trouble("Waits in a circle")
_ORDER: tuple[Presence, ...] = ("working", "waiting", "idle", "available", "offline")
_STANDINGS = ("working", "waiting", "needs approval", "likely working", "idle", "likely idle")


class _Unseen(Row):
    agent_id: int
    session_id: str | None
    messages: int


class _Awaited(Row):
    sender_id: int
    sender_session: str | None
    agent_id: int
    session_id: str | None
    outsider: bool
    since: float


class _Scheduled(Row):
    agent_id: int
    messages: int
    first: float


class _Owner(Row):
    id: str
    agent_id: int


_UNSEEN = Query(
    _Unseen,
    select(deliveries.c.agent_id, deliveries.c.session_id, func.count().label("messages"))
    .where(one_of(deliveries.c.agent_id, "agents"), deliveries.c.state == "queued")
    .where(deliveries.c.wakes | (deliveries.c.kind != "notice"))
    .group_by(deliveries.c.agent_id, deliveries.c.session_id),
)
_SCHEDULED = Query(
    _Scheduled,
    select(scheduled.c.agent_id, func.count().label("messages"), func.min(scheduled.c.due_at).label("first"))
    .where(one_of(scheduled.c.agent_id, "agents"), scheduled.c.due_at.is_not(None))
    .group_by(scheduled.c.agent_id),
)
_PAIR = [deliveries.c[name] for name in ("sender_id", "sender_session", "agent_id", "session_id", "outsider")]
_AWAITED = Query(
    _Awaited,
    select(*_PAIR, func.min(deliveries.c.created_at).label("since"))
    .where(one_of(deliveries.c.sender_id, "agents"), deliveries.c.owed.in_(routing.OWING))
    .where(or_(deliveries.c.kind == "request", one_of(deliveries.c.agent_id, "people")))
    .where(func.coalesce(deliveries.c.status, "").not_in(["timeout", "clarification"]))
    .group_by(*_PAIR)
    .order_by(func.min(deliveries.c.created_at)),
)
_PEOPLE = select(agents.c.id).where(one_of(agents.c.user_id, "users"), agents.c.project_id.is_(None))
_CONFLICTS = Query(
    ConflictRow,
    select(conflicts)
    .where(one_of(conflicts.c.project_id, "projects"), conflicts.c.latest_at > bindparam("since"))
    .order_by(conflicts.c.latest_at.desc(), conflicts.c.id.desc())
    .limit(CONFLICTS),
)
_OWNERS = Query(_Owner, select(sessions.c.id, sessions.c.agent_id).where(one_of(sessions.c.id, "ids")))


@dataclass
class Window:
    """A live session."""

    id: str
    presence: Presence
    client: str | None
    machine: str | None
    unseen: int
    items: list[ItemSummary]
    assumed: bool
    branch: str | None
    needs_approval: bool

    @property
    def standing(self) -> str:
        """Its presence, with a guess marked as one."""
        if self.needs_approval:
            return "needs approval"
        return f"likely {self.presence}" if self.assumed else self.presence


@dataclass
class Agent:
    name: str
    address: str
    project: str
    presence: Presence
    last_active: str | None
    unseen: int
    windows: list[Window]
    kept: list[ItemSummary]
    """Items that its ended sessions still hold."""
    waiting_on: list[str] = field(default_factory=list)
    troubles: list[Trouble] = field(default_factory=list)
    about: str | None = None
    scheduled: int = 0
    next_due_in: str | None = None
    """These two of the messages that it has yet to send, reminders included."""

    @property
    def standing(self) -> str:
        """That of its most active session."""
        return min((each.standing for each in self.windows), key=_STANDINGS.index, default=self.presence)


@dataclass(frozen=True)
class Party:
    """One end of a wait. `state` is an agent's presence, or `person` or `outside`."""

    key: str
    name: str
    state: str


@dataclass
class Wait:
    waiter: Party
    on: Party
    label: str
    """For how long, or for which item."""
    circular: bool = False


@dataclass
class Conflict:
    path: str
    age: str
    editors: list[tuple[str, str]]
    """Each agent with its session."""


@dataclass
class Overview:
    agents: list[Agent]
    waits: list[Wait]
    conflicts: list[Conflict]


def addresses_of(caller: Caller, rows: list[AgentRow]) -> dict[int, str]:
    return {row.id: directory.label(caller, row) for row in rows}


def overview(tx: Transaction, caller: Caller, project_ids: list[int]) -> Overview:
    rows = directory.in_projects(tx, project_ids)
    live = presence.live_in_projects(tx, project_ids)
    held = [item for each in project_ids for item in claims.in_project(tx, each)]
    found = _agents(tx, caller, rows, live, held)
    waits = _waits(tx, caller, rows, found, {each.id for each in live}, held)
    for agent_id, troubles in stuck.troubles(tx, caller.agent.user_id, project_ids, rows, live).items():
        found[agent_id].troubles = troubles
    by_key = {str(agent_id): agent for agent_id, agent in found.items()}
    missed: dict[str, list[str]] = {}
    for wait in waits:
        waiter = by_key[wait.waiter.key]
        waiter.waiting_on.append(wait.on.name.removesuffix(f"@{waiter.project}"))
        if wait.circular and _IN_A_CIRCLE not in waiter.troubles:
            waiter.troubles.append(_IN_A_CIRCLE)
        if wait.on.state == "offline" and wait.on.key in by_key:
            missed.setdefault(wait.on.key, []).append(wait.waiter.name)
    for key, names in missed.items():
        first = names[0].removesuffix(f"@{by_key[key].project}")
        who = f"{first} waits" if len(names) == 1 else f"{len(names)} agents wait"
        by_key[key].troubles.append(Trouble(f"Offline while {who}"))
    ordered = sorted(found.values(), key=lambda each: (not each.troubles, _ORDER.index(each.presence)))
    # A project stands where its most pressing agent would.
    projects = list(dict.fromkeys(each.project for each in ordered))
    ordered.sort(key=lambda each: projects.index(each.project))
    return Overview(ordered, waits, _conflicts(tx, caller, project_ids))


def _agents(
    tx: Transaction, caller: Caller, rows: list[AgentRow], live: list[SessionRow], held: list[ItemSummary]
) -> dict[int, Agent]:
    unseen: dict[int, Counter[str | None]] = defaultdict(Counter)
    for count in tx.all(_UNSEEN, agents=[row.id for row in rows]):
        unseen[count.agent_id][count.session_id] = count.messages
    sessions_of, items_of = defaultdict(list), defaultdict(list)
    for session in sorted(live, key=lambda each: each.created_at):
        sessions_of[session.agent_id].append(session)
    for item in held:
        items_of[item.holder_id].append(item)

    found, address = {}, addresses_of(caller, rows)
    for row in rows:
        windows = [
            Window(
                each.id,
                presence.of_session(tx, each),
                each.client,
                each.machine,
                unseen[row.id][each.id],
                [item for item in items_of[row.id] if item.holder_session == each.id],
                presence.is_assumed(tx, each),
                each.branch,
                presence.needs_approval(tx, each),
            )
            for each in sessions_of[row.id]
        ]
        asleep: Presence = "available" if presence.can_start(tx, row) else "offline"
        found[row.id] = Agent(
            name=row.name if row.user_id == caller.agent.user_id else f"{row.user}'s {row.name}",
            address=address[row.id],
            project=not_null(row.project),
            presence=min((each.presence for each in windows), key=_ORDER.index, default=asleep),
            last_active=duration(tx.now - row.active_at) if row.active_at else None,
            unseen=unseen[row.id].total(),
            windows=windows,
            kept=[item for item in items_of[row.id] if all(item.holder_session != each.id for each in windows)],
            about=row.about,
        )
    for later in tx.all(_SCHEDULED, agents=list(found)):
        agent = found[later.agent_id]
        agent.scheduled, agent.next_due_in = later.messages, duration(max(0, round(later.first - tx.now)))
    return found


def _waits(
    tx: Transaction,
    caller: Caller,
    rows: list[AgentRow],
    shown: dict[int, Agent],
    live: set[str],
    held: list[ItemSummary],
) -> list[Wait]:
    """Open requests of live sessions, open questions to people, and claimed items that another's claim blocks."""

    several = len({each.project for each in shown.values()}) > 1

    def party(agent_id: int) -> Party:
        agent = shown[agent_id]
        return Party(str(agent_id), f"{agent.name}@{agent.project}" if several else agent.name, agent.presence)

    people = tx.column(_PEOPLE, users=list({row.user_id for row in rows}))
    awaited = tx.all(_AWAITED, agents=list(shown), people=people)
    others = directory.by_id(tx, {each.agent_id for each in awaited} - shown.keys())
    visible = directory.visible_scopes(tx, caller.agent.user_id)
    found: dict[tuple[str, str], Wait] = {}
    for each in awaited:
        other = others.get(each.agent_id)
        if each.sender_session not in live and (each.outsider or each.agent_id not in people):
            continue
        if each.outsider or (other and other.project_id and directory.scope_of(other) not in visible):
            user = directory.agent(tx, each.agent_id).user
            on = Party(f"@{user}", f"@{user}", "outside")
        elif each.agent_id == each.sender_id:
            on = Party(f"{each.agent_id}/{each.session_id}", f"session {each.session_id or 'to come'}", "outside")
        elif other is None:
            on = party(each.agent_id)
        elif other.project_id:
            on = Party(str(other.id), directory.label(caller, other), "outside")
        else:
            on = (
                Party(YOU, YOU, "person") if other.id == caller.agent.id else Party(str(other.id), other.user, "person")
            )
        found.setdefault((str(each.sender_id), on.key), Wait(party(each.sender_id), on, duration(tx.now - each.since)))

    by_id = {item.id: item for item in held if item.holder_id in shown}
    for needed in items.needed(tx, list(by_id)):
        item, blocker = by_id[needed.item_id], by_id.get(needed.id)
        if blocker and blocker.holder_id != item.holder_id:
            wait = Wait(party(item.holder[0]), party(blocker.holder[0]), blocker.key)
            found.setdefault((wait.waiter.key, wait.on.key), wait)
    return _with_circles(sorted(found.values(), key=lambda each: each.on.key != YOU)[:WAITS])


def _with_circles(waits: list[Wait]) -> list[Wait]:
    onward = defaultdict(set)
    for wait in waits:
        onward[wait.waiter.key].add(wait.on.key)
    for wait in waits:
        reached, frontier = set(), {wait.on.key}
        while frontier:
            reached |= frontier
            frontier = {key for each in frontier for key in onward[each]} - reached
        wait.circular = wait.waiter.key in reached
    return waits


def _conflicts(tx: Transaction, caller: Caller, project_ids: list[int]) -> list[Conflict]:
    rows = tx.all(_CONFLICTS, projects=project_ids, since=tx.now - DAY)
    pairs = [(row.first_session, row.second_session) for row in rows]
    owners = {row.id: row.agent_id for row in tx.all(_OWNERS, ids=[each for pair in pairs for each in pair])}
    known = directory.by_id(tx, set(owners.values()))
    return [
        Conflict(
            row.path,
            duration(tx.now - row.latest_at),
            [(directory.label(caller, known[owners[each]]), each) for each in pair if each in owners],
        )
        for row, pair in zip(rows, pairs, strict=True)
    ]
