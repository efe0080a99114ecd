"""What a runner says of a run besides its result: output, branch, usage and refused tool calls."""

import json
from dataclasses import asdict

from tieline.contract.runs import EndRun, ReportRun
from tieline.contract.sessions import Done
from tieline.contract.text import one_line, plural
from tieline.core.caller import Caller
from tieline.core.runs import leases, output
from tieline.store.rows import RunRow
from tieline.store.schema.runs import runs
from tieline.store.transaction import Transaction

REFUSED_CALLS = 20
_CALL_CHARS = 300


def report(tx: Transaction, caller: Caller, command: ReportRun) -> Done:
    run = leases.need(tx, caller.agent.id, command.run)
    record(tx, run, command)
    output.add(tx, run, command.offset, command.output)
    return Done()


def record(tx: Transaction, run: RunRow, command: ReportRun | EndRun) -> None:
    """Totals only grow, so a report that comes late or twice changes nothing."""
    totals = asdict(command.usage) if command.usage else {}
    told = {name: max(value, getattr(run, name) or 0) for name, value in totals.items() if value is not None}
    if command.branch:
        told["branch"] = one_line(command.branch, 255)
    if isinstance(command, EndRun) and command.refused:
        calls = [
            one_line(output.cleaned(each[: _CALL_CHARS * 4]), _CALL_CHARS) for each in command.refused[:REFUSED_CALLS]
        ]
        more = len(command.refused) - len(calls)
        told["refused"] = json.dumps(calls + ([f"and {plural(more, 'other call')}"] if more else []))
    if changes := {name: value for name, value in told.items() if value != getattr(run, name)}:
        tx.update(runs, run.id, **changes)
