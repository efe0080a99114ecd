"""Settings: what each of its tabs reads.

The administrator's commands name every project of the hub. These pages name only the visitor's own.
"""

from typing import Any

from fastapi import Response

from tieline.contract.accounts import WAY_BACK, WAY_BACK_HERE, ListTokens
from tieline.contract.gate import ListGate
from tieline.contract.teams import ListInvitations, ListMembers, ListUsers
from tieline.core import directory, ids
from tieline.core.accounts import members, removal, tokens
from tieline.core.caller import Caller
from tieline.server.console.shell import Shell
from tieline.store.query import not_null
from tieline.store.rows import AgentRow
from tieline.store.transaction import Transaction

TABS = {
    **{"general": "General", "agents": "Agents", "connect": "Connect"},
    **{"tokens": "Tokens", "team": "Team", "gate": "Gate"},
}
TOKENS = 50
AGENTS = 100


async def settings(shell: Shell) -> Response:
    tab = shell.text("tab") if shell.text("tab") in TABS else "general"
    everywhere = [each.name for each in shell.profile.projects]
    template = tab
    values: dict[str, Any] = {}
    if tab == "general":
        values["agents"] = await _agents(shell, shell.project_names)
    elif tab == "agents" and shell.text("agent"):
        template, values = "agent", await _agent(shell, shell.number("agent"))
    elif tab == "agents":
        agents, offset = await _agents(shell, shell.project_names), shell.number("offset")
        values = {"agents": agents[offset : offset + AGENTS], "paging": (offset, AGENTS, len(agents))}
    elif tab == "tokens":
        values = await _tokens(shell)
    elif tab == "team":
        values = await _team(shell)
    elif tab == "gate":
        values = {"agents": await _agents(shell, everywhere), "connections": (await shell.ask(ListGate())).connections}
    return await shell.render(f"settings_{template}.html", tab=tab, tabs=TABS, my_projects=everywhere, **values)


async def _agents(shell: Shell, projects: list[str]) -> list[AgentRow]:
    return await shell.read(
        lambda tx, caller: directory.in_projects(
            tx, [each.id for each in directory.projects_of(tx, caller.agent.user_id) if each.name in projects]
        )
    )


async def _agent(shell: Shell, agent_id: int) -> dict[str, Any]:
    """By its id, so that the page follows a rename, and never shows a later agent of the same name."""

    def look(tx: Transaction, caller: Caller) -> dict[str, Any]:
        agents = directory.in_projects(tx, shell.project_ids(tx, caller))
        if (agent := next((each for each in agents if each.id == agent_id), None)) is None:
            return {"agent": None}
        may_remove = agent.user_id == caller.agent.user_id or members.has_say(tx, caller, not_null(agent.project_id))
        return {"agent": agent, "ending": removal.foresee(tx, caller, agent), "may_remove": may_remove}

    return await shell.read(look)


async def _tokens(shell: Shell) -> dict[str, Any]:
    now, offset = await shell.read(lambda tx, caller: ids.timestamp(tx, tx.now)), shell.number("offset")
    valid = [
        each
        for each in reversed((await shell.ask(ListTokens())).tokens)
        if not each.revoked
        and (each.expires_at or now) >= now
        and shell.project in (None, each.project or shell.project)
    ]
    me = shell.profile.self
    ways_back = {
        each.id: WAY_BACK_HERE if me.admin and each.label == tokens.IN_HOME else WAY_BACK.format(user=me.user)
        for each in valid
        if each.user == me.user and not each.agent
    }
    return {"tokens": valid[offset : offset + TOKENS], "ways_back": ways_back, "paging": (offset, TOKENS, len(valid))}


async def _team(shell: Shell) -> dict[str, Any]:
    connections = (await shell.ask(ListGate())).connections
    return {
        "members": (await shell.ask(ListMembers(shell.project))).members,
        "invitations": [each for each in (await shell.ask(ListInvitations())).invitations if each.state == "open"],
        "users": (await shell.ask(ListUsers())).users if shell.profile.self.admin else [],
        "blocked": [each.user for each in connections if each.state == "blocked"],
    }
