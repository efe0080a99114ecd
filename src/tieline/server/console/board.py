"""The Board page: what it reads for its lanes, its plans, the panel beside them and the list of items to pick from."""

from itertools import groupby
from typing import Any

from fastapi import Response

from tieline.contract.board import Lists
from tieline.contract.codec import to_json
from tieline.contract.refusals import Refused
from tieline.contract.text import quoted
from tieline.core import directory
from tieline.core.board import claims, dependencies, items, listing, views
from tieline.core.caller import Caller
from tieline.core.console import plans
from tieline.core.console.board import LANES, Filtered, LaneName, lane_of, to_pick
from tieline.server.console import facts, pages, plan_graph
from tieline.server.console.shell import Shell
from tieline.store.transaction import Transaction

CARDS = 25
CARDS_OF_ONE_COLUMN = 100
STEPS = 100
CHOICES = 20
ALWAYS_SHOWN = ("free", "blocked", "claimed", "in_review", "done")
BELOW = {"to_be_assigned": "for_human", "decision": "done"}
"""These share a column with the lane before them, so that all fit a laptop's screen."""


async def board(shell: Shell) -> Response:
    if not shell.project_names:
        return await shell.render("board.html", project=None)
    project = _project(shell)
    query, key, offset = shell.text("q"), shell.text("item"), shell.number("offset")
    only = next((name for name in LANES if name == shell.text("column")), None)
    as_plans, plan = shell.text("view") == "plans", shell.text("plan")
    adding = bool(shell.text("add"))

    def look(tx: Transaction, caller: Caller) -> dict[str, Any]:
        tx.separable(lambda tx: claims.lapse_overdue(tx, caller.need_project().id))
        seen = _plans(tx, caller, plan, offset) if as_plans else _lanes(tx, caller, only, query, offset)
        seen["change"] = facts.last_change(tx, caller)
        return seen | (_panel(tx, caller, key) if key or adding else {"detail": None})

    seen = await shell.read(look, project)
    return await shell.render(
        "board.html", **seen, project=project, query=query, only=only, as_plans=as_plans, lane_of=lane_of
    )


async def choices(shell: Shell) -> Response:
    """For the picker of dependencies: the items with these `keys`, or else those that match `q`."""
    query, keys = shell.text("q"), shell.text("keys").split(",")[: dependencies.MOST]

    def look(tx: Transaction, caller: Caller) -> dict[str, Any]:
        named = items.by_keys(tx, caller.need_project().id, keys).values() if any(keys) else None
        rows = to_pick(tx, caller, query, CHOICES + 1) if named is None else list(named)
        more = named is None and len(rows) > CHOICES
        found = [{"key": row.key, "title": row.title, "status": row.status} for row in rows[: len(rows) - more]]
        return {"items": found, "more": more}

    body = pages.visible(to_json(await shell.read(look, _project(shell))))
    return Response(body, headers=pages.HEADERS, media_type="application/json")


def _project(shell: Shell) -> str:
    project = shell.text("of") or next(iter(shell.project_names), "")
    if project not in shell.project_names:
        raise Refused("not_found", f"You have no project {quoted(project)}.")
    return project


def _lanes(tx: Transaction, caller: Caller, only: LaneName | None, query: str, offset: int) -> dict[str, Any]:
    found = Filtered(tx, caller, query)
    if only:
        lanes = [found.page(only, offset, CARDS_OF_ONE_COLUMN)]
    else:
        names = [name for name in LANES if name in ALWAYS_SHOWN or (name in found.totals and name != "dropped")]
        lanes = found.lanes(names, CARDS)
    paging = (offset, CARDS_OF_ONE_COLUMN, lanes[0].total)
    columns = [list(each) for _, each in groupby(lanes, lambda lane: BELOW.get(lane.name, lane.name))]
    return {"lanes": lanes, "columns": columns, "dropped": found.totals.get("dropped"), "paging": paging}


def _plans(tx: Transaction, caller: Caller, key: str, offset: int) -> dict[str, Any]:
    found, total = plans.plans(tx, caller, key, offset, STEPS)
    return {"plans": [(each, plan_graph.draw(each.steps)) for each in found], "paging": (offset, STEPS, total)}


def _panel(tx: Transaction, caller: Caller, key: str) -> dict[str, Any]:
    agents = directory.in_projects(tx, [caller.need_project().id])
    seen: dict[str, Any] = {"people": [directory.label(caller, each) for each in agents], "detail": None}
    if key and (detail := listing.lists(tx, caller, Lists(key=key)).detail):
        item = items.need(tx, caller, detail.item.key)
        needs = items.by_keys(tx, item.project_id, detail.depends_on)
        dependents = sorted(items.dependents(tx, item), key=lambda each: each.id)
        seen |= {"detail": detail, "body": item.body, "dependents": len(dependents)}
        seen["needs"] = views.shown(tx, caller, [needs[each] for each in detail.depends_on])
        seen["needed_by"] = views.shown(tx, caller, dependents[:CHOICES])
    return seen
