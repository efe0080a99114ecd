"""Now, and the whole of its digest."""

from collections import Counter
from functools import partial
from itertools import groupby
from typing import Any

from fastapi import Response

from tieline.contract.digest import HEADINGS, MOST_LINES, DigestView, Line
from tieline.contract.refusals import Refused
from tieline.contract.text import quoted, seconds_in
from tieline.core.caller import Caller
from tieline.core.console import digest, sight
from tieline.core.console.now import Overview, overview
from tieline.server.console import graph
from tieline.server.console.filters import ago
from tieline.server.console.shell import Shell
from tieline.store.transaction import Transaction

AGENTS = 100
LINES = 3


async def now(shell: Shell) -> Response:
    seconds, offset, only_stuck = _period(shell), shell.number("offset"), bool(shell.text("stuck"))

    def look(tx: Transaction, caller: Caller) -> tuple[Overview, DigestView]:
        seen = sight.of(tx, caller, shell.project)
        return overview(tx, caller, list(seen.projects)), digest.of(tx, seen, seconds, LINES)

    found, away = await shell.read(look)
    stuck = [each for each in found.agents if each.troubles]
    listed = stuck if only_stuck else found.agents
    by_project = groupby(listed[offset : offset + AGENTS], lambda each: each.project)
    return await shell.render(
        "now.html",
        **_for_digest(shell, away),
        projects=[(project, list(agents)) for project, agents in by_project],
        waits=len(found.waits),
        paging=(offset, AGENTS, len(listed)),
        tally=Counter(each.standing for each in found.agents),
        stuck=len(stuck),
        only_stuck=only_stuck,
        drawings=graph.draw(found.waits),
        conflicts=found.conflicts,
    )


async def whole_digest(shell: Shell) -> Response:
    seconds = _period(shell)
    away = await shell.read(lambda tx, caller: digest.of(tx, sight.of(tx, caller, shell.project), seconds, MOST_LINES))
    return await shell.render("digest.html", **_for_digest(shell, away))


def _period(shell: Shell) -> int | None:
    given = shell.text("since")
    if given and seconds_in(given) is None:
        raise Refused("bad_argument", f"{quoted(given)} is not a length of time. Write one such as 8h or 3d.")
    return seconds_in(given)


def _for_digest(shell: Shell, view: DigestView) -> dict[str, Any]:
    filled = {name: words for name, words in HEADINGS.items() if getattr(view, name).total}
    place, facts = partial(_place, shell), partial(_facts, shell.project_names)
    return {"digest": view, "headings": filled, "since": shell.text("since"), "place": place, "facts": facts}


def _place(shell: Shell, line: Line) -> str:
    match line.kind:
        case "message":
            return shell.link("/conversations", thread=line.thread_id, at=line.id[1:])
        case "run":
            return shell.link("/runs", run=line.id)
        case "entry":
            return shell.link("/for-you", entry=line.id)
    return shell.link("/board", of=line.project, item=line.id)


def _facts(projects: list[str], line: Line) -> str:
    project = None if projects == [line.project] else line.project
    return " · ".join(filter(None, (ago(line.age), project, line.who, line.state)))
