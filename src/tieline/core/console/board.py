"""The board as lanes, and finding an item to pick."""

import functools
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, bindparam, case, func, select

from tieline.contract.board import Item, State
from tieline.contract.limits import MINUTE
from tieline.core.board import items, listing, taking, views
from tieline.core.caller import Caller
from tieline.store.query import Query, Row
from tieline.store.rows import ItemSummary
from tieline.store.schema.board import items as table
from tieline.store.sql import contains, one_of
from tieline.store.transaction import Transaction

LaneName = State | Literal["to_be_assigned"]
"""An item's state, but imported work that no agent is offered is apart from what is free."""

LANES: dict[LaneName, list[int]] = {
    "for_human": [1, 2],
    "to_be_assigned": [1],
    "free": [1],
    "blocked": [2],
    "claimed": [0],
    "in_review": [0, 2],
    "done": [3],
    "decision": [1, 2],
    "dropped": [4],
}
"""In the order in which they stand, each with the places of its items."""

NEW_SECONDS = 15 * MINUTE
NEW_CARDS = 3

_UNOFFERED = table.c.imported.is_not(None) & (table.c.unconfirmed | table.c.assignee_id.is_(None))
_LANE = case(((views.STATE == "free") & _UNOFFERED, "to_be_assigned"), else_=views.STATE)
_IN_PROJECT = table.c.project_id == bindparam("project")
_ORDERS: dict[str, tuple[ColumnElement[Any], ...]] = {
    "urgent": taking.URGENCY,
    "changed": (table.c.changed_at.desc(), table.c.id.desc()),
    "added": (table.c.id.desc(),),
}


class _Count(Row):
    lane: LaneName
    items: int


@dataclass
class Lane:
    name: LaneName
    total: int
    cards: list[Item]


def lane_of(item: Item) -> LaneName | None:
    return "to_be_assigned" if item.state == "free" and item.to_be_assigned else item.state


@functools.cache
def _counts(words: int) -> Query[_Count]:
    each = select(_LANE.label("lane")).where(_IN_PROJECT, *listing.having_words(words)).subquery()
    return Query(_Count, select(each.c.lane, func.count().label("items")).group_by(each.c.lane))


@functools.cache
def _cards(words: int, order: str) -> Query[ItemSummary]:
    """Chosen by their ids first, so that sorting thousands reads only an index."""
    where = [_IN_PROJECT, one_of(table.c.place, "places"), bindparam("lane") == _LANE, *listing.having_words(words)]
    chosen = select(table.c.id).where(*where).order_by(*_ORDERS[order]).limit(bindparam("most"))
    chosen = chosen.offset(bindparam("skip")).correlate(None)
    return items.WITHOUT_BODY.where(table.c.id.in_(chosen)).order_by(*_ORDERS[order])


@functools.cache
def _to_pick(words: int) -> Query[ItemSummary]:
    named = [contains(table.c.key + " " + table.c.title, f"word{number}") for number in range(words)]
    order = (table.c.status != "open", table.c.id.desc())
    return items.WITHOUT_BODY.where(_IN_PROJECT, *named).order_by(*order).limit(bindparam("most"))


class Filtered:
    """The items of the caller's project that have all the words of a query."""

    def __init__(self, tx: Transaction, caller: Caller, query: str) -> None:
        self._tx, self._caller, self._words = tx, caller, listing.words_of(tx, query)
        self._values = {"project": caller.need_project().id, **self._words}
        self.totals = {each.lane: each.items for each in tx.all(_counts(len(self._words)), **self._values)}

    def page(self, name: LaneName, offset: int, limit: int) -> Lane:
        return self._shown({name: self._in_order(name, offset, limit)})[0]

    def lanes(self, names: list[LaneName], limit: int) -> list[Lane]:
        """The start of each. What has just been added stands first in a lane that would otherwise leave it out."""
        rows = {name: self._in_order(name, 0, limit) for name in names}
        for name, first in rows.items():
            if self.totals.get(name, 0) > limit and name != "done":
                latest = self._rows(name, "added", 0, NEW_CARDS)
                first[:0] = [row for row in latest if row not in first and self._tx.now - row.created_at < NEW_SECONDS]
        return self._shown(rows)

    def _in_order(self, name: LaneName, offset: int, limit: int) -> list[ItemSummary]:
        """Open work by priority and age, as agents take it; closed work with the latest first."""
        return self._rows(name, "changed" if name in ("done", "dropped") else "urgent", offset, limit)

    def _rows(self, name: LaneName, order: str, offset: int, limit: int) -> list[ItemSummary]:
        if offset >= self.totals.get(name, 0):
            return []
        cards = _cards(len(self._words), order)
        return self._tx.all(cards, **self._values, lane=name, places=LANES[name], most=limit, skip=offset)

    def _shown(self, rows: dict[LaneName, list[ItemSummary]]) -> list[Lane]:
        cards = iter(views.shown(self._tx, self._caller, [row for its in rows.values() for row in its]))
        return [Lane(name, self.totals.get(name, 0), [next(cards) for _ in its]) for name, its in rows.items()]


def to_pick(tx: Transaction, caller: Caller, query: str, most: int) -> list[ItemSummary]:
    """Items with these words in their key or title: open ones first, and of those the newest."""
    words = listing.words_of(tx, query)
    return tx.all(_to_pick(len(words)), project=caller.need_project().id, most=most, **words)
