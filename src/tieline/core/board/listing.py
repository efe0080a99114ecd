"""The `lists` command: the board, or some items at length."""

import functools
from collections import Counter
from typing import Any, get_args

from sqlalchemy import ColumnElement, bindparam, case, func, select

from tieline.contract.board import Board, ItemDetail, Lists, State
from tieline.contract.refusals import Refused
from tieline.core.board import claims, items, reading, views
from tieline.core.caller import Caller
from tieline.store.query import Query, Row
from tieline.store.rows import ItemSummary
from tieline.store.schema.board import item_events
from tieline.store.schema.board import items as table
from tieline.store.sql import contains, one_of
from tieline.store.transaction import Transaction

PAGE = 500
KEYS = 100
_LEAST_BYTES = 2_000
"""What each of several items may take, at least. Those that then find no room are named."""
_STATUS = {"open": ("claimed", "free", "blocked"), "all": items.COLUMNS, None: ("claimed", "free", "blocked", "done")}


class _Count(Row):
    kind: str
    place: int
    review: str | None
    items: int
    to_be_assigned: int


_GROUPS = (table.c.kind, table.c.place, table.c.review)
_TO_BE_ASSIGNED = func.count(case((table.c.unconfirmed | table.c.assignee_id.is_(None), table.c.imported)))
_COUNTS = Query(
    _Count, select(*_GROUPS, func.count().label("items"), _TO_BE_ASSIGNED.label("to_be_assigned")).group_by(*_GROUPS)
)


def words_of(tx: Transaction, query: str | None) -> dict[str, Any]:
    """The values for `having_words`."""
    return {f"word{number}": tx.search_word(word[:100]) for number, word in enumerate((query or "").split()[:8])}


def having_words(count: int) -> list[ColumnElement[bool]]:
    """Each word is in the item's key, title, body or notes."""
    conditions: list[ColumnElement[bool]] = []
    for number in range(count):
        word = f"word{number}"
        noted = select(item_events.c.id).where(
            item_events.c.item_id == table.c.id, ~item_events.c.undone, contains(item_events.c.note, word)
        )
        conditions.append(contains(table.c.key + " " + table.c.title + " " + table.c.body, word) | noted.exists())
    return conditions


@functools.cache
def _statements(by_kind: bool, by_state: bool, words: int) -> tuple[Query[ItemSummary], Query[_Count]]:
    where = [table.c.project_id == bindparam("project")]
    if by_kind:
        where.append(table.c.kind == bindparam("kind"))
    if by_state:
        where.append(bindparam("state") == views.STATE)
    where += having_words(words)
    page = items.WITHOUT_BODY.where(*where, one_of(table.c.place, "places")).order_by(table.c.place, table.c.id)
    return page.limit(bindparam("most")).offset(bindparam("skip")), _COUNTS.where(*where)


def lists(tx: Transaction, caller: Caller, command: Lists) -> Board:
    project = caller.need_project()
    tx.separable(functools.partial(claims.lapse_overdue, project_id=project.id))
    if keys := (command.key or "").replace(",", " ").split():
        board = _counted(project.name, tx.all(_statements(False, False, 0)[1], project=project.id))
        _details(tx, caller, board, keys, command.offset)
        return board

    columns = _STATUS.get(command.status or ("all" if command.state else None)) or (command.status,)
    places = [place for place, name in enumerate(items.COLUMNS) if name in columns]
    words = words_of(tx, command.query)
    values: dict[str, Any] = {"project": project.id, "places": places, "kind": command.kind, "state": command.state}
    values |= words
    page, count = _statements(command.kind is not None, command.state is not None, len(words))
    # With no status, dropped items are counted though not listed: nothing else says that there are any.
    counted = [each for each in tx.all(count, **values) if each.place in places or command.status is None]
    rows = tx.all(page, **values, most=min(command.limit or 1, PAGE), skip=min(command.offset, 2**31 - 1))
    board = _counted(project.name, counted)
    board.items = caller.budget.take(views.shown(tx, caller, rows), reading.room(caller))
    total = sum(each.items for each in counted if each.place in places)
    board.more = max(0, total - command.offset - len(board.items))
    board.next_offset = command.offset + len(board.items) if board.more else None
    return board


def _counted(project: str, counted: list[_Count]) -> Board:
    columns, states = Counter(dict.fromkeys(items.COLUMNS, 0)), Counter(dict.fromkeys(get_args(State), 0))
    for each in counted:
        columns[items.COLUMNS[each.place]] += each.items
        states[views.state(each.kind, each.place, each.review)] += each.items
    waiting = sum(each.to_be_assigned for each in counted if views.state(each.kind, each.place, each.review) == "free")
    return Board(
        project, {str(name): count for name, count in columns.items()}, [], states=dict(states), to_be_assigned=waiting
    )


def _details(tx: Transaction, caller: Caller, board: Board, keys: list[str], offset: int) -> None:
    if len(keys) > KEYS:
        raise Refused("too_large", f"That is {len(keys):,} keys and the limit is {KEYS}. Read them in several calls.")
    rows = list({row.id: row for row in (items.need(tx, caller, key) for key in keys)}.values())
    if offset and len(rows) > 1:
        raise Refused("bad_argument", "offset continues one item. Call again with only its key, or with no offset.")
    kept = caller.budget.left - reading.room(caller) + 10 * len(rows)
    details: list[ItemDetail] = []
    for place, row in enumerate(rows):
        left, detail = caller.budget.left - kept, reading.frame(tx, caller, row)
        least = _LEAST_BYTES + caller.budget.size(detail)
        if details and left < least:
            board.more_keys = [each.key for each in rows[place:]]
            break
        reading.fill(tx, caller, detail, row, offset, min(left, max(least, left // (len(rows) - place))))
        details.append(detail)
    board.detail, *board.details = details
    board.more, board.next_offset = details[0].more, details[0].next_offset
