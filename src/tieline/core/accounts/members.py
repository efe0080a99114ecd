"""Who is in a project, and taking someone out of one or out of the hub."""

from sqlalchemy import bindparam, delete, select

from tieline.contract.refusals import Refused
from tieline.contract.teams import (
    AddMember,
    ListMembers,
    ListUsers,
    Member,
    Members,
    Removed,
    RemoveMember,
    RemoveUser,
    User,
    Users,
)
from tieline.contract.text import quoted
from tieline.core import audit, directory, identity, ids, presence
from tieline.core.accounts import invitations, projects, tokens
from tieline.core.board import claims, departure
from tieline.core.caller import Caller
from tieline.core.delivery import routing
from tieline.core.mail import requests
from tieline.core.sessions import lifecycle
from tieline.store.query import Query, not_null
from tieline.store.rows import DeliveryInThread, MemberRow, ProjectRow, SessionRow, UserRow
from tieline.store.schema import accounts as tables
from tieline.store.schema.accounts import agents, members, users
from tieline.store.schema.mail import deliveries, messages
from tieline.store.scopes import LockScope
from tieline.store.transaction import Transaction


class _Member(MemberRow):
    name: str


_MEMBERS = Query(
    _Member,
    select(members, users.c.name)
    .join(users)
    .where(members.c.project_id == bindparam("project"))
    .order_by(members.c.created_at, members.c.user_id),
)
_LEAVE = delete(members).where(members.c.project_id == bindparam("project"), members.c.user_id == bindparam("user"))
_USERS = Query(UserRow, select(users).order_by(users.c.name))
_UNENDED = Query(
    SessionRow,
    select(tables.sessions).where(
        tables.sessions.c.agent_id == bindparam("agent"), tables.sessions.c.ended_at.is_(None)
    ),
)
_OWED_ANSWERS = Query(
    DeliveryInThread,
    select(deliveries, messages.c.thread_id)
    .join(messages)
    .where(deliveries.c.agent_id == bindparam("agent"), deliveries.c.owed.in_(routing.OWING))
    .where(deliveries.c.kind == "request", deliveries.c.state != "held")
    .order_by(deliveries.c.message_id),
)


def list_members(tx: Transaction, caller: Caller, command: ListMembers) -> Members:
    named = [_project(tx, caller, command.project)] if command.project else None
    return Members([each for one in named or directory.projects_of(tx, caller.agent.user_id) for each in _of(tx, one)])


def add_member(tx: Transaction, caller: Caller, command: AddMember) -> Member:
    project = _project(tx, caller, command.project)
    need_say(tx, caller, project, "add members")
    user = _user(tx, command.user)
    projects.add_member(tx, project, user.id, by=caller.agent.user_id)
    return next(each for each in _of(tx, project) if each.user == user.name)


def remove_member(tx: Transaction, caller: Caller, command: RemoveMember) -> Removed:
    project = _project(tx, caller, command.project)
    everyone = tx.all(_MEMBERS, project=project.id)
    member = next((each for each in everyone if each.name == _name(command.user)), None)
    if member is None:
        raise Refused(
            "not_found", f"{quoted(command.user)} is not a member of {project.name}. `tieline member` lists them."
        )
    if member.user_id != caller.agent.user_id:
        need_say(tx, caller, project, "remove others")
    elif len(everyone) == 1 and not caller.agent.admin:
        raise Refused("conflict", f"You are the last member of {project.name}. Add another one before you leave.")
    removed = Removed(member.name, [], 0, 0, 0)
    _take_out(tx, project, member.user_id, removed, by=caller.agent.user_id)
    return removed


def list_users(tx: Transaction, caller: Caller, command: ListUsers) -> Users:
    return Users(
        [
            User(
                name=user.name,
                admin=user.admin,
                projects=[each.name for each in directory.projects_of(tx, user.id)],
                has_access=bool(tokens.good_ones(tx, user.id)),
                created_at=ids.timestamp(tx, user.created_at),
            )
            for user in tx.all(_USERS)
        ]
    )


def remove_user(tx: Transaction, caller: Caller, command: RemoveUser) -> Removed:
    """The user's name and messages stay, so that history keeps its authors and an invitation can bring them back."""
    me, user = caller.agent.user_id, _user(tx, command.user)
    if user.admin:
        raise Refused("conflict", "The hub's administrator cannot be removed. To end a token, revoke it.")
    tx.lock(LockScope.hub(), LockScope.user(user.id))
    removed = Removed(user.name, [], 0, 0, 0)
    for project in directory.projects_of(tx, user.id):
        _take_out(tx, project, user.id, removed, by=me)
    for token in tokens.good_ones(tx, user.id):
        tokens.withdraw(tx, token.id, by=me)
        removed.tokens += 1
    invitations.cancel_for(tx, user.name, None, by=me)
    audit.record(tx, me, "user.remove", user.id, user.name)
    return removed


def _take_out(tx: Transaction, project: ProjectRow, user_id: int, removed: Removed, *, by: int) -> None:
    tx.lock(LockScope.hub(), LockScope.project(project.id))
    theirs = {each.id for each in directory.in_projects(tx, [project.id]) if each.user_id == user_id}
    # The tokens would fail without the membership anyway, but must not come back with a new one.
    for token in tokens.good_ones(tx, user_id):
        if token.agent_id in theirs:
            tokens.withdraw(tx, token.id, by=by)
            removed.tokens += 1
    held = [item.holder_session for item in claims.in_project(tx, project.id) if item.holder_id in theirs]
    for session_id in dict.fromkeys(held):
        claims.release_all(tx, not_null(presence.session(tx, session_id)))
    for agent_id in sorted(theirs):
        departure.give_up_roles(tx, directory.agent(tx, agent_id))
        for request in tx.all(_OWED_ANSWERS, agent=agent_id):
            requests.answer_for(tx, request, "error", f"The agent that had m{request.message_id} has lost its access.")
        for session in unended_sessions(tx, agent_id):
            lifecycle.finish(tx, session, cleanly=True)
            removed.sessions += 1
        tx.update(agents, agent_id, runner_until=0)
    tx.run(_LEAVE, project=project.id, user=user_id)
    invitations.cancel_for(tx, removed.user, project.name, by=by)
    tx.signal(identity.ACCESS)
    audit.record(tx, by, "member.remove", user_id, project.name)
    removed.claims += len(held)
    removed.projects.append(project.name)


def unended_sessions(tx: Transaction, agent_id: int) -> list[SessionRow]:
    return tx.all(_UNENDED, agent=agent_id)


def _project(tx: Transaction, caller: Caller, name: str | None) -> ProjectRow:
    """One of the caller's projects; for an administrator, any."""
    project = projects.project_named(tx, name) if name and caller.agent.admin else None
    project = project or projects.my_project(tx, caller, name)
    tx.lock(LockScope.project(project.id))
    return project


def has_say(tx: Transaction, caller: Caller, project_id: int) -> bool:
    """The caller is the project's owner or the hub's administrator."""
    return caller.agent.admin or tx.get(_MEMBERS, project=project_id).user_id == caller.agent.user_id


def need_say(tx: Transaction, caller: Caller, project: ProjectRow, to: str) -> None:
    if not has_say(tx, caller, project.id):
        owner = tx.get(_MEMBERS, project=project.id)
        raise Refused(
            "forbidden", f"In {project.name}, only {owner.name} and the hub's administrator may {to}. Ask one of them."
        )


def _name(typed: str) -> str:
    return ids.tidy(typed).lstrip("@")


def _user(tx: Transaction, name: str) -> UserRow:
    user = directory.user(tx, _name(name))
    if user is None:
        raise Refused(
            "not_found", f"There is no user {quoted(name)}. The administrator invites one with `tieline invite`."
        )
    return user


def _of(tx: Transaction, project: ProjectRow) -> list[Member]:
    its_agents = directory.in_projects(tx, [project.id])
    return [
        Member(
            user=member.name,
            project=project.name,
            owner=place == 0,
            agents=[each.name for each in its_agents if each.user_id == member.user_id],
            since=ids.timestamp(tx, member.created_at),
        )
        for place, member in enumerate(tx.all(_MEMBERS, project=project.id))
    ]
