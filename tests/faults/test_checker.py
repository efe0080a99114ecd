"""Each of the checker's verdicts can be reached."""

from dataclasses import replace

import pytest

from tests.faults.checker import Accepted, Delayed, Heard, Held, Job, Ledger, Shown, Turn, check

SENT = [Accepted("m1", "ann", ("bob",), "one"), Accepted("m2", "ann", ("bob",), "two")]
ONE, TWO = Shown("m1", "ann", "bob", "one"), Shown("m2", "ann", "bob", "two")


@pytest.mark.parametrize(
    ("shown", "verdicts"),
    [
        ([ONE, TWO], set()),
        ([ONE, TWO, replace(ONE, repeat=True)], set()),
        ([TWO], {"lost"}),
        ([TWO, ONE], {"out of order"}),
        ([ONE, TWO, TWO], {"unlabelled repeat"}),
        ([ONE, TWO, replace(TWO, id="m3")], {"never sent"}),
        ([ONE, TWO, replace(TWO, reader="cy")], {"never sent"}),
        ([ONE, replace(TWO, text="tw")], {"lost", "never sent"}),
    ],
)
def test_verdicts_on_messages(shown, verdicts):
    assert set(check(Ledger(SENT, shown))) == verdicts


@pytest.mark.parametrize(
    ("second", "verdicts"),
    [
        (Held("B-aaaa", "bob", 5, 6), set()),
        (Held("B-bbbb", "bob", 2, 3), set()),
        (Held("B-aaaa", "bob", 2, 3), {"two holders"}),
        (Held("B-aaaa", "bob", 5, 6, still_mine=False), {"claim lost"}),
    ],
)
def test_verdicts_on_claims(second, verdicts):
    assert set(check(Ledger(held=[Held("B-aaaa", "ann", 1, 4), second]))) == verdicts


WOKEN = Heard("m1", "bob", "B-aaaa awaits your review: Step 1.", 1)
ON_TIME = Heard("m2", "bob", "later", 10)
LOST_ITEM = Job("B-bbbb", 2, True, is_item=True, deaths=1, killed=True, reported_lost=1)
LOST_REQUEST = Job("m3", 1, False, deaths=1, killed=True, reported_lost=1)
IN_ORDER = Ledger(
    heard=[WOKEN, ON_TIME],
    turns=[Turn("bob", "B-aaaa", "Step 1.")],
    delayed=[Delayed("bob", "later", 10, 11), Delayed("bob", "not due yet", 19, 21)],
    jobs=[Job("m3", 1, True)],
    approvals=[("B-aaaa", "bob")],
    finishes={"B-aaaa": 1},
    ended=20,
)


@pytest.mark.parametrize(
    ("change", "verdicts"),
    [
        ({"heard": [WOKEN, WOKEN, ON_TIME, ON_TIME]}, set()),
        ({"finishes": {"B-aaaa": 2}}, {"finished twice"}),
        ({"approvals": [("B-aaaa", "bob"), ("B-aaaa", "sam")]}, {"finished twice"}),
        ({"finishes": {"B-aaaa": 0}}, {"never finished"}),
        ({"heard": [ON_TIME]}, {"wake-up missed"}),
        ({"heard": [replace(WOKEN, reader="ann"), ON_TIME]}, {"wake-up missed"}),
        ({"turns": [Turn("bob", "B-aaaa", "Step 3.")]}, {"wake-up missed"}),
        ({"turns": [Turn("bob", "B-aaaa", "Step 1.", until=0.5)]}, {"wake-up missed"}),
        ({"heard": [WOKEN]}, {"delayed message lost"}),
        ({"ended": 21}, {"delayed message lost"}),
        ({"heard": [WOKEN, replace(ON_TIME, at=7)]}, {"delayed message early"}),
        ({"heard": [WOKEN, ON_TIME, replace(ON_TIME, id="m4")]}, {"delayed message sent twice"}),
        ({"jobs": [Job("m3", 0, False)]}, {"job lost"}),
        ({"jobs": [Job("m3", 1, False)]}, {"job lost"}),
        ({"jobs": [Job("m3", 2, True)]}, {"job run twice"}),
        ({"jobs": [LOST_ITEM, LOST_REQUEST, Job("m4", 1, True, deaths=1)]}, set()),
        ({"jobs": [replace(LOST_ITEM, starts=1, answered=False)]}, {"job lost"}),
        ({"jobs": [replace(LOST_ITEM, starts=3)]}, {"job run twice"}),
        ({"jobs": [replace(LOST_REQUEST, starts=2)]}, {"job run twice"}),
        ({"jobs": [replace(LOST_REQUEST, reported_lost=0)]}, {"job lost", "lost run not reported"}),
        ({"jobs": [replace(LOST_REQUEST, deaths=0, killed=False)]}, {"live run given up"}),
        ({"jobs": [replace(LOST_REQUEST, outlived=True)]}, {"run outlived its runner"}),
    ],
)
def test_verdicts_on_reviews_delays_and_jobs(change, verdicts):
    assert set(check(replace(IN_ORDER, **change))) == verdicts
