"""The one rule behind "Since you were away" and `tieline digest`.

A person is away from when they last said that they had caught up. Looking never moves that, so neither a reload nor a
tab that stays open overnight empties the digest.
"""

from tieline.contract.digest import MOST_LINES, CatchUp, CaughtUp, Digest, DigestView, Line, Section
from tieline.contract.humans import Questions
from tieline.contract.limits import DAY
from tieline.contract.text import duration
from tieline.core import directory, ids
from tieline.core.caller import Caller
from tieline.core.console import sight
from tieline.core.console.digest_items import of_items
from tieline.core.console.digest_mail import of_mail
from tieline.core.console.digest_runs import of_runs
from tieline.core.console.sight import Sight
from tieline.core.humans import questions
from tieline.store.query import not_null
from tieline.store.schema.accounts import users
from tieline.store.transaction import Transaction

FIRST_SECONDS = 7 * DAY


def digest(tx: Transaction, caller: Caller, command: Digest) -> DigestView:
    return of(tx, sight.of(tx, caller, command.project), command.since_seconds, command.limit)


def of(tx: Transaction, seen: Sight, seconds: float | None, limit: int) -> DigestView:
    limit = min(limit, MOST_LINES)
    marked = None if seconds is not None else _caught_up_at(tx, seen.caller)
    since = marked or max(DAY, tx.now - (FIRST_SECONDS if seconds is None else seconds))
    most = max(1, limit)  # A section's total comes with its first row.
    runs, spending, told = of_runs(tx, seen, since, most)
    parts = [runs, of_items(tx, seen, since, most), of_mail(tx, seen, since, most, told)]

    def section(name: str) -> Section:
        found = [part[name] for part in parts if name in part]
        return Section(sum(each.total for each in found), [line for each in found for line in each.lines][:limit])

    return DigestView(
        ids.timestamp(tx, since),
        duration(tx.now - since + 0.001),
        caught_up=marked is not None,
        until=tx.now,
        spending=spending,
        for_you=_for_you(tx, seen, limit),
        **{name: section(name) for name in ("finished", "failed", "overdue", "open", "review")},
    )


def catch_up(tx: Transaction, caller: Caller, command: CatchUp) -> CaughtUp:
    tx.lock(directory.scope_of(caller.agent))
    at = max(min(command.until, tx.now), _caught_up_at(tx, caller) or DAY)
    tx.update(users, caller.agent.user_id, caught_up_at=at)
    return CaughtUp(ids.timestamp(tx, at))


def _caught_up_at(tx: Transaction, caller: Caller) -> float | None:
    return not_null(directory.user(tx, caller.agent.user)).caught_up_at


def _for_you(tx: Transaction, seen: Sight, limit: int) -> Section:
    if seen.chosen:
        queue = questions.in_project(tx, seen.caller, seen.chosen, limit)
    else:
        queue = questions.questions(tx, seen.caller, Questions(limit))
    lines = [
        Line(
            "entry",
            each.id,
            each.project,
            each.title,
            each.from_agent,
            "needs an answer" if each.needs_answer else "unread",
            each.age,
            thread_id=each.thread_id,
        )
        for each in queue.questions
    ]
    return Section(queue.total, lines)
