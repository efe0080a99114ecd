"""Conversations as a person reads them: a page at a time, from the archive, marking nothing seen."""

from dataclasses import dataclass
from typing import Any, get_args

from sqlalchemy import ColumnElement, Select, bindparam, select

from tieline.contract.mail import Message
from tieline.contract.refusals import Refused
from tieline.core import directory
from tieline.core.console import sight
from tieline.core.console.sight import Sight, State, is_filed
from tieline.core.delivery import views
from tieline.store import words
from tieline.store.rows import AgentRow
from tieline.store.schema.mail import archive, deliveries, messages
from tieline.store.sql import matches, unindexed
from tieline.store.transaction import Transaction

PAGE = 40
KEPT = 120
"""How long a page may grow while someone is reading further up."""

NEWEST = 2**62


@dataclass(frozen=True)
class Span:
    """Which messages of a list make the page: by default the newest. The first field that is set counts."""

    at: int | None = None
    """This one, with those around it."""
    after: int | None = None
    before: int | None = None
    keep: int | None = None
    """This one and all that have followed it."""


@dataclass
class Page:
    messages: list[Message]
    """Oldest first."""
    older: int | None = None
    """Pass it as `before` for the page before this one."""
    newer: int | None = None
    """Pass it as `after` for the next page."""


class _List:
    """Message numbers between two others, counted from either end."""

    def __init__(self, found: Select[Any], order: ColumnElement[int] | None = None) -> None:
        number = found.selected_columns[0]
        found = found.where(number > bindparam("after"), number < bindparam("before")).limit(bindparam("most"))
        order = number if order is None else order
        self.oldest, self.newest = found.order_by(order), found.order_by(order.desc())


def _filed(number: ColumnElement[int], *where: ColumnElement[bool]) -> _List:
    return _List(select(number).where(*where, is_filed(number)))


def _in_state(state: State) -> list[_List]:
    # Ordered by an index, either database would go through all deliveries to find the few in that state.
    number = unindexed(deliveries.c.message_id)
    return [_List(each.distinct()) for each in sight.copies(state, number)]


_Sources = list[tuple[_List, dict[str, Any]]]

_IN_THREAD = _filed(messages.c.id, messages.c.thread_id == bindparam("thread"))
_SENT = _filed(messages.c.id, messages.c.sender_id == bindparam("agent"))
_RECEIVED = _filed(
    deliveries.c.message_id, deliveries.c.agent_id == bindparam("agent"), deliveries.c.state == bindparam("state")
)
_ONE = select(messages.c.id).where(messages.c.id == bindparam("id"), is_filed(messages.c.id))
_IN_SCOPE = select(archive.c.message_id).where(archive.c.realm == bindparam("scope"))
_LATEST = _List(_IN_SCOPE)
# Ordered by an index, PostgreSQL would go through the messages one by one, splitting each into words.
_MATCHING = _List(
    _IN_SCOPE.join(messages).where(matches(archive.c.message_id, "words")), unindexed(archive.c.message_id)
)
_IN_STATE = {state: _in_state(state) for state in get_args(State)}
_IN_STATE["failed"].append(
    _filed(  # The replies that say why.
        unindexed(messages.c.id),
        messages.c.status == "error",
        messages.c.reply_to.in_(*sight.copies("failed", deliveries.c.message_id)),
    )
)


def latest(tx: Transaction, seen: Sight, span: Span, query: str = "") -> Page:
    """All messages; with a query, those in which all of its words occur."""
    terms = words.to_find(query)
    if query and not terms:
        return Page([])
    listed, values = _MATCHING if query else _LATEST, {"words": tx.search_terms(terms)}
    return _page(tx, seen, [(listed, values | {"scope": scope}) for scope in seen.scopes], span)


def in_state(tx: Transaction, seen: Sight, state: State, span: Span, agent: AgentRow | None = None) -> Page:
    values = seen.values | ({"mine": [agent.id]} if agent else {})
    return _page(tx, seen, [(each, values) for each in _IN_STATE[state]], span)


def of_thread(tx: Transaction, seen: Sight, thread_id: int, span: Span) -> Page:
    sources = [(_IN_THREAD, {"thread": thread_id, "scopes": seen.allowed})]
    page = _page(tx, seen, sources, span)
    # What lay in that span may have been unsent or pruned.
    if not page.messages and not (page := _page(tx, seen, sources, Span())).messages:
        raise Refused("not_found", f"There is no thread t{thread_id} in your projects.")
    return page


def of_agent(tx: Transaction, seen: Sight, agent: AgentRow, span: Span) -> Page:
    """What an agent of one of the caller's projects sent and received."""
    values = {"agent": agent.id, "scopes": [directory.scope_of(agent)]}
    received = [(_RECEIVED, values | {"state": state}) for state in ("queued", "seen")]
    return _page(tx, seen, [(_SENT, values), *received], span)


def one(tx: Transaction, seen: Sight, number: int) -> Page:
    if not tx.exists(_ONE, id=number, scopes=seen.allowed):
        raise Refused("not_found", f"There is no message m{number} in your projects.")
    return Page(views.with_receipts(tx, seen.caller, [number], seen.allowed))


def _page(tx: Transaction, seen: Sight, sources: _Sources, span: Span) -> Page:
    def find(most: int, *, after: int | None = None, before: int = NEWEST) -> list[int]:
        """One more than is wanted, the nearest first."""
        found: set[int] = set()
        for listed, values in sources:
            statement = listed.newest if after is None else listed.oldest
            found.update(tx.column(statement, **values, after=after or 0, before=before, most=most + 1))
        return sorted(found, reverse=after is None)[: most + 1]

    if span.at is not None:
        start, earlier, later = span.at, PAGE // 2, PAGE // 2
    elif span.after is not None:
        start, earlier, later = span.after + 1, 0, PAGE
    elif span.before is None and span.keep is not None:
        start, earlier, later = span.keep, 0, KEPT
    else:
        start, earlier, later = NEWEST if span.before is None else span.before, PAGE, 0
    above = find(earlier, before=start)
    below = find(later, after=start - 1) if start != NEWEST else []
    numbers = above[:earlier] + below[:later]
    return Page(
        views.with_receipts(tx, seen.caller, numbers, seen.allowed),
        min(numbers, default=start) if len(above) > earlier else None,
        max(numbers, default=start - 1) if len(below) > later else None,
    )
