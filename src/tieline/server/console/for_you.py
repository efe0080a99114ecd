"""For you: the person's queue, or with `entry` the one that a notification links to, settled or not."""

import re
from typing import Any

from fastapi import Response

from tieline.contract.gate import ListGate
from tieline.contract.humans import Question, Questions
from tieline.contract.refusals import Refused
from tieline.contract.text import quoted
from tieline.core import directory, ids
from tieline.core.approvals import owners, showing
from tieline.core.board import items
from tieline.core.caller import Caller
from tieline.core.humans import answers, questions
from tieline.server.console import screens
from tieline.server.console.shell import Shell
from tieline.store.transaction import Transaction

ENTRIES = 25
_LINKED_ITEMS = 10
_ITEM = re.compile(r"\b[BRD]-[0-9a-z]{4}\b")
_RUN_OR_RUNNER = re.compile(r"(?<![\w-])rn?\d+\b")


async def for_you(shell: Shell) -> Response:
    offset, wanted = shell.number("offset"), shell.text("entry")

    def look(tx: Transaction, caller: Caller) -> dict[str, Any]:
        if wanted:
            seen = _one(tx, caller, wanted)
        else:
            # A later page may have been emptied by dismissing what it held.
            start = min(offset, max(0, shell.count - 1) // ENTRIES * ENTRIES)
            queue = questions.questions(tx, caller, Questions(ENTRIES, start))
            seen = {"entries": queue.questions, "paging": (start, ENTRIES, queue.total), "single": None}
        seen["away"] = owners.away_if_answering(tx, caller.agent.user_id)
        seen["places"] = _places(tx, caller, shell, [each for each in seen["entries"] if each.kind == "notice"])
        return seen | {"files": screens.files_in(tx, caller, [each.id for each in seen["entries"]])}

    seen = await shell.read(look)
    at_gate = any(each.kind == "gate" for each in seen["entries"])
    gate = {f"@{each.user}": each for each in (await shell.ask(ListGate())).connections} if at_gate else {}
    return await shell.render("for_you.html", **seen, gate=gate)


def _places(tx: Transaction, caller: Caller, shell: Shell, notices: list[Question]) -> dict[str, list[tuple[str, str]]]:
    """For each notice, the words and addresses of links to where the person can act on it."""
    named = {each.id: list(dict.fromkeys(_ITEM.findall(each.content)))[:_LINKED_ITEMS] for each in notices}
    keys = {key for its in named.values() for key in its}
    boards = [
        (project.name, items.by_keys(tx, project.id, keys))
        for project in directory.projects_of(tx, caller.agent.user_id)
    ]
    return {
        each.id: [
            (key, shell.link("/board", project=None, of=project, item=key))
            for key in named[each.id]
            for project, found in boards
            if key in found
        ]
        + ([("Runs", shell.link("/runs", project=None))] if _RUN_OR_RUNNER.search(each.content) else [])
        for each in notices
    }


def _one(tx: Transaction, caller: Caller, wanted: str) -> dict[str, Any]:
    entry = questions.find(tx, caller, ids.number("m", wanted) or 0)
    if entry is None:
        why = "It was taken back or is too old to be kept, or it is for another user"
        raise Refused("not_found", f"{quoted(wanted)} is not in your queue. {why}.")
    single = {
        "outcome": answers.outcome(tx, caller, entry),
        "may_correct": answers.may_correct(tx, caller, entry),
        "read": entry.state == "seen",
    }
    entries = showing.with_calls(tx, questions.entries(tx, [entry.delivery_id]))
    return {"entries": entries, "paging": (0, 1, 1), "single": single}
