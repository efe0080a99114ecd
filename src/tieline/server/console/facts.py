"""For each command whose form has a `seen` field, the facts that it may name.

They are read in the command's transaction, before its rule. Each function locks what it reads.
"""

from dataclasses import dataclass
from typing import Any

from tieline.contract import accounts, agents, board, gate, humans, mail, run_control, teams
from tieline.contract.command import Command
from tieline.core import directory
from tieline.core.accounts import projects, removal, tokens
from tieline.core.board import events, items, undo, views
from tieline.core.caller import Caller, Origin
from tieline.core.humans import answers, gate_decisions, questions
from tieline.core.mail import addresses, unsending
from tieline.core.runs import control, listing, runners
from tieline.core.sessions import lifecycle
from tieline.core.sessions.lifecycle import SessionUse
from tieline.server.console.seen import Facts
from tieline.store.scopes import LockScope
from tieline.store.transaction import Transaction


@dataclass
class Change:
    """What Undo would take back."""

    id: int
    key: str
    summary: str


def of(tx: Transaction, caller: Caller, command: Command[Any]) -> Facts:
    match command:
        case board.Edit() | board.Claim():
            item = items.need(tx, caller, command.key)
            needs = [each.key for each in items.needed(tx, [item.id])]
            return Facts(item.key, vars(views.shown(tx, caller, [item])[0]) | {"body": item.body, "depends_on": needs})
        case board.Undo():
            tx.lock(LockScope.project(caller.need_project().id))
            change = last_change(tx, caller, command.key)
            return Facts("What Undo would take back", {"change": change and change.id})
        case mail.Send():
            awaited = [f"m{each.id}" for each in questions.decisions_in(tx, caller, command.thread)]
            return Facts("What awaits your decision in this thread", {"decisions": awaited})
        case humans.Answer():
            entry = questions.named(tx, caller, command.id)
            if entry.topic == "gate" and entry.owed == "open":
                return _terms(tx, caller, entry.about or "")
            return Facts(command.id, {"outcome": answers.outcome(tx, caller, entry)})
        case mail.Unsend():
            return Facts(command.message_id, {"unsent": unsending.is_unsent(tx, caller, command.message_id)})
        case gate.ApproveGate() | gate.BlockGate() | gate.SetGate():
            return _terms(tx, caller, command.user)
        case run_control.StopRun():
            run = control.locked_run(tx, listing.owned(tx, caller), command.run)
            return Facts(f"r{run.id}", {"state": listing.state_of(run)})
        case run_control.EndRunner():
            runner = control.locked_runner(tx, listing.owned(tx, caller), command.runner)
            connected = None if runner.departure == "ended" else runners.is_there(tx, runner)
            return Facts(runners.name(runner), {"connected": connected})
        case accounts.SetProject():
            project = projects.my_project(tx, caller, command.project)
            tx.lock(LockScope.project(project.id))
            return Facts(project.name, vars(projects.info_of(tx, caller, directory.project(tx, project.id))))
        case agents.DescribeAgent() | agents.RenameAgent() | agents.RemoveAgent() | accounts.SetAgent():
            agent = addresses.agent_called(tx, caller, command.agent)
            values: dict[str, Any] = {"agent_id": agent.id, "name": agent.name, "about": agent.about}
            if isinstance(command, agents.RemoveAgent):
                # A refusal quotes these before the rule has checked who asks, so they are only what any member sees.
                ending = removal.foresee(tx, caller, agent)
                values |= {"messages": ending.messages, "items": ending.items}
            return Facts(agent.name, values)
        case teams.RemoveUser() if caller.agent.admin and (user := directory.user(tx, command.user)):
            tx.lock(LockScope.hub(), LockScope.user(user.id))
            count, has_access = len(directory.projects_of(tx, user.id)), bool(tokens.good_ones(tx, user.id))
            return Facts(user.name, {"project_count": count, "has_access": has_access})
    return Facts("This", {})


def _terms(tx: Transaction, caller: Caller, user: str) -> Facts:
    terms = gate_decisions.connection_with(tx, caller, user)
    values = vars(terms) | {"held": [each.id for each in terms.held]} if terms else {}
    return Facts(f"The request of @{user.lstrip('@')}", values)


def last_change(tx: Transaction, caller: Caller, key: str | None = None) -> Change | None:
    # A page is read with no session, and a person's changes belong to theirs.
    lifecycle.attach(tx, caller, Origin(caller.token_id, directory.scope_of(caller.agent)), SessionUse.EXISTING)
    event = undo.last_change(tx, caller, key)
    if event is None:
        return None
    whole_plan = key is None and "plan" in events.before(event)
    return Change(event.id, items.get(tx, event.item_id).key, event.summary + ", with its whole plan" * whole_plan)
