"""Whatever run of characters an argument holds, the hub answers cleanly, and refuses one past its limit by name."""

from tests.faults import fuzzing
from tests.faults.length import LONG, SEED, bounded
from tests.faults.sweep import Sweep
from tieline.contract import tools as catalogue


def is_clean(status, text):
    return status < 500 and "The hub failed" not in text


def is_too_long(argument, value, text):
    """By its own limit, not a rule's narrower one. The console words that for a person, without the argument's name."""
    said = f" has {len(value):,} characters and the limit is"
    if str(argument).startswith("/console/do/") and argument.limit:
        return f"{said} {argument.limit.chars:,}" in text or f"{said} {argument.limit.narrower or 0:,}" in text
    return f"`{argument.name}`{said}" in text


@bounded
def test_every_argument_takes_long_runs_and_has_a_limit(start_hub, database_kind, web):
    hub = start_hub(**fuzzing.SETTINGS, failed_sign_ins=0)
    web.serve_to(hub)
    # A short run gives each argument its own seeded part of the runs. PostgreSQL takes far longer for a call.
    sweep = Sweep(hub, SEED, share=1 if LONG else 0.33 if database_kind == "sqlite" else 0.05)
    wrong, reached, carried_out = [], set(), set()
    for argument in sweep.arguments():
        reached.add(str(argument))
        for value in sweep.within(argument):
            status, text = argument.send(value)
            if not is_clean(status, text) or is_too_long(argument, value, text):
                wrong.append((str(argument), value[:20], status, text[:200]))
            if status == 200 and not text.startswith("Refused"):
                carried_out.add(str(argument))
        if argument.limit:
            value = sweep.past(argument)
            status, text = argument.send(value)
            if not is_too_long(argument, value, text):
                wrong.append((str(argument), "past its limit", status, text[:200]))
    for run in sweep.runs():
        wrong += [(run, status, text[:200]) for status, text in sweep.read_back(run) if status != 200]

    assert wrong == []
    assert {each.partition(":")[0] for each in reached} >= set(catalogue.SETS)
    assert reached >= {"/conversations q", "/board q", "/board item", "PUT /api/v1/files/content filename"}
    assert carried_out >= {"mail/send content", "board/add body", "board/add items body", "human/notify summary"}
