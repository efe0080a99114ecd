"""Assignees and reviewers: from the names that are typed to agents of the project, and back."""

import difflib
import re

from tieline.contract.refusals import Refused
from tieline.contract.text import quoted
from tieline.core import directory, ids
from tieline.core.caller import Caller
from tieline.store.rows import AgentRow, ItemSummary
from tieline.store.transaction import Transaction

_OWNED = re.compile(r"(.+?)['’]s[\s-]+(.+)", re.DOTALL)


def named(tx: Transaction, caller: Caller, role: str, typed: str | None) -> AgentRow | None:
    """The agent that `backend`, `sara's claude`, `backend@app` or `me` means. None for `none`."""
    project, text = caller.need_project(), (typed or "").strip().lower()[:300]
    if text in ("", "none"):
        return None
    owned = _OWNED.fullmatch(text)
    owner, rest = (ids.tidy(owned[1]), owned[2]) if owned else (None, text)
    name = ids.tidy(rest).removesuffix(f"@{project.name}")
    found = directory.meant_by(tx, caller, [project.id], owner, name)
    forms = [directory.label(caller, each) for each in found[:10]]
    if found and found[0].name != name:
        raise Refused("unknown_address", f"{name} is now called {' or '.join(forms)}. Use that name for the {role}.")
    if len(found) > 1:
        raise Refused("ambiguous_address", f"Several agents are called {name}. Say which: {', '.join(forms)}.")
    if found:
        return found[0]
    if text == "me" and not caller.human:
        return caller.agent

    known = [directory.label(caller, each) for each in directory.in_projects(tx, [project.id])]
    if text in ("me", "human", "user", caller.agent.user):
        hint = "A person is not an agent: for what a person must do or decide, add an item of kind request."
    elif close := difflib.get_close_matches(name[:80], known[:200]):
        hint = f"Did you mean {' or '.join(close)}?"
    else:
        hint = f"Its agents: {', '.join(known[:12])}." if known else "`tieline setup` connects one."
    raise Refused("unknown_address", f"There is no agent {quoted(text)} in {project.name} to be the {role}. {hint}")


def label(tx: Transaction, caller: Caller, agent_id: int | None) -> str:
    return directory.label(caller, directory.agent(tx, agent_id)) if agent_id else "nobody"


def actor(tx: Transaction, caller: Caller, reader_id: int) -> str:
    """The caller, in a notice to that agent."""
    return directory.label_for(directory.agent(tx, reader_id), caller.agent) + " (human)" * caller.human


def absent(tx: Transaction, item: ItemSummary) -> list[str]:
    """A warning for each role of an open item whose agent has left."""
    roles = {"assignee": item.assignee_id, "reviewer": item.reviewer_id} if item.status == "open" else {}
    present = {each.id for each in directory.reachable(tx, {each for each in roles.values() if each})}
    gone = [role for role, agent_id in roles.items() if agent_id and agent_id not in present]
    return [f"Its {role} has left the project, so nobody will take this up. Name another {role}." for role in gone]


def check_roles(kind: str, assignee_id: int | None, reviewer_id: int | None) -> None:
    if kind == "request" and (assignee_id or reviewer_id):
        raise Refused(
            "bad_argument",
            "A request is for a person, so it has no assignee or reviewer. Leave them out, or add a task.",
        )
    if reviewer_id and reviewer_id == assignee_id:
        raise Refused("bad_argument", "The reviewer cannot be the assignee. Name another agent for one of the two.")


def may_read(tx: Transaction, user_id: int, item: ItemSummary) -> bool:
    return any(each.id == item.project_id for each in directory.projects_of(tx, user_id))
