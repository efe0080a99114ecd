"""`python planted.py FAULT serve` runs a hub with a fault in it, to show that the checker notices."""

import sys
from dataclasses import replace

from tieline.__main__ import main
from tieline.core.board import review
from tieline.core.delivery import offers, posting
from tieline.core.runs import ending, item_ending
from tieline.store.schema.mail import deliveries
from tieline.store.sqlite import Sqlite


def seen_before_the_hand_over():
    offer = offers.mark_offered

    def offer_and_mark_seen(tx, caller, delivery_ids):
        offer(tx, caller, delivery_ids)
        for each in delivery_ids:
            tx.update(deliveries, each, state="seen", offer=None)

    offers.mark_offered = offer_and_mark_seen


class LateCommits:
    """A connection that carries out only every thousandth commit."""

    def __init__(self, connection):
        self._connection, self._asked = connection, 0

    def __getattr__(self, name):
        return getattr(self._connection, name)

    def execute(self, text, *values):
        if not (text.startswith("BEGIN") and self._connection.in_transaction):
            return self._connection.execute(text, *values)
        return None

    def commit(self):
        self._asked += 1
        if self._asked % 1000 == 0:
            self._connection.commit()


def answer_before_the_commit():
    """Reads share the writer's connection, so all looks well until the hub dies."""
    start = Sqlite.start

    async def start_with_late_commits(self):
        await start(self)
        self._writer = LateCommits(self._writer)

    Sqlite.start = start_with_late_commits
    Sqlite._read = lambda self, job, slow: self._write(job, None)


def careless_with_the_team():
    """A second approval counts, sending back wakes nobody, a run's answer is dropped, and a lost run is no failure."""
    step, notice, answer = review.status_step, posting.notice, ending._answer

    def approve_again(tx, caller, was, now, status, note):
        if was.status == status == "done":
            return {"review_rounds": was.review_rounds + 1}, "approved"
        return step(tx, caller, was, now, status, note)

    def quiet_notice(tx, agent_id, session_id, text, **options):
        return notice(tx, agent_id, session_id, text, **options | ({"wakes": False} if "sent back" in text else {}))

    review.status_step, posting.notice = approve_again, quiet_notice
    ending._answer = lambda tx, caller, to, reply: answer(tx, caller, to, replace(reply, content=None, resolve=True))
    item_ending._fail = lambda tx, run, cause: None


if __name__ == "__main__":
    globals()[sys.argv.pop(1)]()
    sys.exit(main())
