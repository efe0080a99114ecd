"""Each of the checker's verdicts can be reached."""

from dataclasses import replace

import pytest

from tests.faults.checker import Accepted, Held, Ledger, Shown, check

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
