"""The digest's lines on the board's tasks, the last changed first."""

from sqlalchemy import ColumnElement, bindparam, func, or_, select

from tieline.contract.digest import Line, Section
from tieline.contract.text import duration, plural
from tieline.core.board.items import COLUMNS, MOST_FAILURES, WITHOUT_BODY
from tieline.core.console import stuck
from tieline.core.console.sight import Sight
from tieline.store.query import Query, Row
from tieline.store.rows import ItemSummary
from tieline.store.schema.board import item_events, items
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction


class _Found(ItemSummary):
    total: int


class _Finished(_Found):
    closer_id: int | None


class _Unowned(Row):
    project_id: int
    tasks: int
    changed_at: float


_HELD = "no run until you retry"
_TASK = (one_of(items.c.project_id, "projects"), items.c.kind == "task")
_IS_OPEN = items.c.place.in_([COLUMNS.index(name) for name in ("claimed", "free", "blocked")])
_IN_REVIEW = func.coalesce(items.c.review, "") == "pending"
_OWNED = or_(*(unindexed(items.c[name]).is_not(None) for name in ("holder_id", "assignee_id", "left_by_id")))
# A note changes an item too, and an import adds items that were finished long ago.
_CLOSING = (
    select(item_events.c.agent_id)
    .where(item_events.c.item_id == items.c.id, item_events.c.created_at >= bindparam("since"))
    .where(item_events.c.before.like('%"status": %'), ~item_events.c.undone)
)


def _listed(*where: ColumnElement[bool]) -> Query[_Found]:
    found = WITHOUT_BODY.add_columns(_Found, func.count().over().label("total")).where(*_TASK, *where)
    return found.order_by(items.c.changed_at.desc(), items.c.id.desc()).limit(bindparam("most"))


_FINISHED = _listed(
    items.c.place == COLUMNS.index("done"), items.c.changed_at >= bindparam("since"), _CLOSING.exists()
).add_columns(_Finished, _CLOSING.order_by(item_events.c.id.desc()).limit(1).scalar_subquery().label("closer_id"))
_REVIEW = _listed(_IS_OPEN, _IN_REVIEW)
_OPEN = _listed(_IS_OPEN, ~_IN_REVIEW, _OWNED, ~one_of(items.c.id, "overdue"))
_UNOWNED = Query(
    _Unowned,
    select(items.c.project_id, func.count().label("tasks"), func.max(items.c.changed_at).label("changed_at"))
    .where(*_TASK, _IS_OPEN, ~_IN_REVIEW, ~_OWNED)
    .group_by(items.c.project_id)
    .order_by(items.c.project_id),
)


def of_items(tx: Transaction, seen: Sight, since: float, most: int) -> dict[str, Section]:
    overdue = stuck.overdue_items(tx, list(seen.projects))
    values = {"projects": list(seen.projects), "since": since, "most": most, "overdue": [each.id for each in overdue]}
    finished, review, still_open = tx.all(_FINISHED, **values), tx.all(_REVIEW, **values), tx.all(_OPEN, **values)
    known = seen.with_others(tx, {each.closer_id for each in finished if each.closer_id})

    def name(item: ItemSummary, agent_id: int | None) -> str:
        return seen.name(known[agent_id], seen.projects[item.project_id]) if agent_id in known else ""

    def line(item: ItemSummary, agent_id: int | None, state: str, at: float | None = None) -> Line:
        title = f"(imported) {item.title}" if item.imported else item.title
        age = duration(tx.now - (at or item.changed_at))
        return Line("item", item.key, seen.projects[item.project_id], title, name(item, agent_id), state, age)

    def done(item: _Finished) -> Line:
        if item.review == "approved" and item.author_id:
            return line(item, item.author_id, f"approved by {name(item, item.closer_id) or 'its reviewer'}")
        return line(item, item.closer_id, "done")

    def reviewed(item: ItemSummary) -> str:
        return _HELD if _is_held(item) else f"waits for {name(item, item.reviewer_id) or 'a person'}"

    unowned = [
        Line(
            "board",
            "",
            seen.projects[each.project_id],
            plural(each.tasks, "unassigned task"),
            "",
            "on the board",
            duration(tx.now - each.changed_at),
        )
        for each in tx.all(_UNOWNED, **values)
    ]
    owned = [line(each, each.holder_id or each.assignee_id or each.left_by_id, _standing(each)) for each in still_open]
    waiting = [line(each, each.author_id, reviewed(each)) for each in review]
    return {
        "finished": Section(finished[0].total if finished else 0, list(map(done, finished))),
        "review": Section(review[0].total if review else 0, waiting),
        "overdue": Section(len(overdue), [line(each, each.next_id, "not taken up", each.told_at) for each in overdue]),
        "open": Section((still_open[0].total if still_open else 0) + len(unowned), owned + unowned),
    }


def _is_held(item: ItemSummary) -> bool:
    return item.failures >= MOST_FAILURES and item.holder_id is None


def _standing(item: ItemSummary) -> str:
    if _is_held(item):
        return _HELD
    if item.review == "sent_back":
        return "sent back"
    if COLUMNS[item.place] != "free":
        return COLUMNS[item.place]
    return "left unfinished" if item.left_by_id else "assigned"
