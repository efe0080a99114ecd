"""The board as plans: the groups of items that dependencies connect."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import bindparam, select

from tieline.contract.board import Item
from tieline.core.board import items, views
from tieline.core.caller import Caller
from tieline.store.query import Query, Row
from tieline.store.schema.board import dependencies
from tieline.store.schema.board import items as table
from tieline.store.sql import one_of
from tieline.store.transaction import Transaction


class _Link(Row):
    item_id: int
    on_id: int


_IN_PROJECT = table.c.project_id == bindparam("project")
_LINKS = Query(
    _Link,
    select(dependencies.c.item_id, dependencies.c.on_id)
    .join(table, table.c.id == dependencies.c.item_id)
    .where(_IN_PROJECT)
    .order_by(dependencies.c.item_id, dependencies.c.on_id),
)
_PLACED = select(table.c.id).where(_IN_PROJECT, one_of(table.c.place, "places"))


@dataclass
class Step:
    item: Item
    after: list[int]
    """The places among its plan's steps of those that it depends on."""
    elsewhere: int
    """How many more it depends on, which are on earlier pages."""


@dataclass
class Plan:
    size: int
    open: int
    steps: list[Step]
    """Those on this page. Each comes after all that it depends on."""


def plans(tx: Transaction, caller: Caller, key: str | None, offset: int, limit: int) -> tuple[list[Plan], int]:
    """A page of the plan that has the item `key`, or of all, unfinished and new ones first; and their items' number."""
    project, needs = caller.need_project().id, defaultdict[int, list[int]](list)
    for link in tx.all(_LINKS, project=project):
        needs[link.item_id].append(link.on_id)
    unfinished = set(tx.column(_PLACED, project=project, places=[0, 1, 2]))
    groups = _groups(needs)
    if key:
        wanted = items.need(tx, caller, key).id
        groups = [each for each in groups if wanted in each] or [{wanted}]
    groups.sort(key=lambda group: (not group & unfinished, -max(group)))

    parts, start = [], 0
    for group in groups:
        if start < offset + limit and offset < start + len(group):
            parts.append((group, _in_order(group, needs)[max(0, offset - start) : offset + limit - start]))
        start += len(group)
    rows = items.by_ids(tx, (each for _, part in parts for each in part))
    shown = dict(zip((row.id for row in rows), views.shown(tx, caller, rows), strict=True))

    def steps(part: list[int]) -> list[Step]:
        places = {each: place for place, each in enumerate(part)}
        after = {each: [places[other] for other in needs[each] if other in places] for each in part}
        return [Step(shown[each], after[each], len(needs[each]) - len(after[each])) for each in part]

    return [Plan(len(group), len(group & unfinished), steps(part)) for group, part in parts], start


def _groups(needs: dict[int, list[int]]) -> list[set[int]]:
    group_of: dict[int, set[int]] = {}
    for one, others in needs.items():
        for other in others:
            small, large = sorted((group_of.setdefault(each, {each}) for each in (one, other)), key=len)
            if small is not large:
                large |= small
                group_of |= dict.fromkeys(small, large)
    return list({id(each): each for each in group_of.values()}.values())


def _in_order(group: set[int], needs: defaultdict[int, list[int]]) -> list[int]:
    """Depth first from the plan's ends, so that a chain stays together and an item is near the first that needs it."""
    ends = group.difference(*(needs[each] for each in group))
    order, entered = [], set[int]()
    stack = [(each, False) for each in sorted(ends, reverse=True)]
    while stack:
        item, is_ready = stack.pop()
        if is_ready:
            order.append(item)
        elif item not in entered:
            entered.add(item)
            stack += [(item, True), *((each, False) for each in reversed(needs[item]))]
    return order
