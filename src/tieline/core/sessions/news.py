"""News: what a session has not been shown, gathered to go under a reply. Each entry comes once."""

from sqlalchemy import bindparam, case, func, select, update

from tieline.contract.limits import NEWS_BYTES
from tieline.contract.mail import BoardChange, BoardStep, News
from tieline.core import directory
from tieline.core.board import items
from tieline.core.caller import Caller
from tieline.core.delivery import offers, views
from tieline.core.sessions import inbox, lifecycle
from tieline.store.query import Query, Row
from tieline.store.schema.board import item_events
from tieline.store.schema.board import items as item_table
from tieline.store.schema.mail import deliveries
from tieline.store.sql import unindexed
from tieline.store.transaction import Transaction

ANNOUNCED = 5
ANNOUNCEMENT_BYTES = 700
BOARD_LINES = 15
SHORT_NOTE_CHARS = 400
LONG_BYTES = 6_500
"""A message of up to this size fits in the news under an ordinary reply or hook, with its header."""
_HEADER_BYTES = 250


class _Change(Row):
    agent_id: int | None
    session_id: str | None
    summary: str
    key: str
    title: str
    imported: str | None
    note: str | None
    woke_me: bool


_UNANNOUNCED = (offers.UNSEEN_AS_RANGE, offers.HERE, ~deliveries.c.announced, deliveries.c.offer.is_(None))
_NEW = select(deliveries.c.id).where(*_UNANNOUNCED).order_by(*offers.OLDEST_FIRST).limit(ANNOUNCED)
_ANNOUNCE = update(deliveries).where(*_UNANNOUNCED).values(announced=True)
_UNANNOUNCE = update(deliveries).where(offers.ROUTED_HERE, deliveries.c.announced).values(announced=False)
_BY_OTHERS = (
    item_events.c.project_id == bindparam("project"),
    item_events.c.id > bindparam("after"),
    item_events.c.imported_author.is_(None),
    item_events.c.id <= bindparam("upto"),
    item_events.c.session_id.is_distinct_from(bindparam("session")),
)
_WOKE_ME = (
    select(deliveries.c.id)
    .where(deliveries.c.message_id == item_table.c.notice_id, deliveries.c.created_at == item_events.c.created_at)
    .where(deliveries.c.session_id == bindparam("session"))
    .exists()
)
_CHANGES = Query(
    _Change,
    select(
        *(item_events.c.agent_id, item_events.c.session_id, item_events.c.summary),
        *(item_table.c.key, item_table.c.title, item_table.c.imported),
        case((~item_events.c.undone, func.substr(item_events.c.note, 1, SHORT_NOTE_CHARS + 1))).label("note"),
        _WOKE_ME.label("woke_me"),
    )
    .join_from(item_events, item_table, item_table.c.id == unindexed(item_events.c.item_id))
    .where(*_BY_OTHERS)
    .order_by(item_events.c.id.desc())
    .limit(200),
)
_ITEMS_CHANGED = select(func.count(item_events.c.item_id.distinct())).where(*_BY_OTHERS)


def gather(tx: Transaction, caller: Caller, *, starting: bool = False) -> News | None:
    """A session that is `starting` is briefed afresh, and its mail is counted but kept for when it is listening."""
    if caller.human or caller.subagent or caller.session is None:
        return None
    news = News()
    if starting or not caller.need_session().briefed:
        lifecycle.change(tx, caller, briefed=True)
        briefing = inbox.briefing(tx, caller, count_unseen=starting)
        if (
            briefing.agents
            or briefing.claims
            or briefing.unseen
            or briefing.owed
            or briefing.awaited
            or briefing.for_me
        ):
            news.briefing = briefing

    # Board changes and announcements have no delivery of their own, so the session holds their one open offer.
    session = caller.session
    may_offer = not offers.is_pending(tx, caller, session.news_offer, session.news_offered_at)
    if may_offer and session.news_offer:
        tx.run(_UNANNOUNCE, agent=caller.agent.id, session=session.id)
        lifecycle.change(tx, caller, news_offer=None)
    if may_offer:
        _add_board_changes(tx, caller, news)
    if not caller.read_mail and not starting:
        _add_messages(tx, caller, news, may_announce=may_offer)
    if news.board or news.announced or news.more_announced:
        upto = caller.need_project().last_event if news.board else caller.need_session().board_seen
        lifecycle.change(tx, caller, news_offer=caller.offer, news_offered_at=tx.now, board_offered=upto)
        caller.offered = True
    return news or None


def _add_messages(tx: Transaction, caller: Caller, news: News, may_announce: bool) -> None:
    ready, overflows = offers.showable(tx, caller)
    if not ready and not overflows:
        return
    if overflows and (stuck := {row.sender_id for row in ready if row.size > LONG_BYTES}):
        # What waits behind their long messages must not crowd out everyone else.
        theirs = [row for row in ready if row.sender_id in stuck]
        ready = sorted(theirs + offers.showable_from_others(tx, caller, stuck), key=lambda row: row.message_id)
    room = min(NEWS_BYTES + _HEADER_BYTES, caller.budget.left - ANNOUNCEMENT_BYTES)
    batch = offers.offer(tx, caller, ready, room, as_news=True)
    news.messages = batch.messages
    if may_announce and (overflows or any(not row.announced for row in batch.left)):
        who = {"agent": caller.agent.id, "session": caller.session_id}
        first = tx.column(_NEW, **who)
        if first:
            previews = list(views.received(tx, caller, first, preview=True).values())
            for message in previews:
                message.content, message.next_offset = "", 0
            news.too_long = [f"m{row.message_id}" for row in batch.left if row.size > LONG_BYTES][:ANNOUNCED]
            news.announced = caller.budget.take(previews, caller.budget.left - _HEADER_BYTES)
            news.more_announced = tx.run(_ANNOUNCE, **who) - len(news.announced)


def _add_board_changes(tx: Transaction, caller: Caller, news: News) -> None:
    session, upto = caller.need_session(), caller.need_project().last_event
    if upto <= session.board_seen:
        return
    span = {"project": caller.need_project().id, "after": session.board_seen, "upto": upto, "session": session.id}
    events = tx.all(_CHANGES, **span)
    if not events:
        if tx.writable:
            lifecycle.change(tx, caller, board_seen=upto)
        return
    tx.need_write()
    authors = directory.by_id(tx, {event.agent_id for event in events if event.agent_id})
    changes: dict[str, BoardChange] = {}
    for event in reversed(events):
        change = changes[event.key] = changes.pop(event.key, BoardChange(event.key, event.title, [], []))
        author = items.author(caller, authors.get(event.agent_id), event.session_id)
        change.imported = event.imported is not None
        change.by = [*(each for each in change.by if each != author), author][-3:]
        change.changes = [*(each for each in change.changes if each != event.summary), event.summary][-4:]
        # A wake-up has the note of the step that caused it.
        step = _step(event.summary, author, None if event.woke_me else event.note)
        change.steps = [*(each for each in change.steps if each != step), step][-4:]
    latest, room = list(changes.values())[-BOARD_LINES:], min(caller.budget.left // 2, 4_000)
    for change in latest:
        for step in change.steps:
            if step.note and caller.budget.size(change) > room:
                step.note, step.long_note = None, True
    news.board = caller.budget.take(reversed(latest), room)[::-1]
    if news.board:
        news.more_board = (tx.value(_ITEMS_CHANGED, **span) if len(events) == 200 else len(changes)) - len(news.board)


def _step(summary: str, by: str, note: str | None) -> BoardStep:
    too_long = len(note or "") > SHORT_NOTE_CHARS
    return BoardStep(summary, by, None if too_long else note, too_long)
