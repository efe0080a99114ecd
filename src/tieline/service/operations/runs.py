"""What runners and their owners ask of the hub, and watching over runners."""

import time
from collections.abc import Callable

from tieline.contract.limits import HOUR
from tieline.contract.run_control import EndRunner, ListRuns, ReadOutput, RetryRun, StopRun
from tieline.contract.runs import EndRun, KeepRun, ReportRun, StopRunner, TakeRun
from tieline.core import identity
from tieline.core.board import items
from tieline.core.caller import Caller
from tieline.core.look_again import LookAgain
from tieline.core.runs import control, ending, holds, leases, listing, missing, output, polls, reports, runners
from tieline.core.sessions.lifecycle import SessionUse
from tieline.service.call import Call, Outcome
from tieline.service.hub import Hub
from tieline.service.operation import Effect, Operation, Role, Step
from tieline.service.scheduler import PeriodicTask, sweep
from tieline.service.waiting import allowed_seconds, park
from tieline.store.transaction import Transaction


async def take(hub: Hub, call: Call, command: TakeRun) -> Outcome:
    return await _poll(
        hub,
        call,
        min(command.timeout_seconds, leases.LONGEST_TAKE),
        lambda tx, caller, left, last: polls.take(tx, caller, call.origin, command, left, last),
        lambda tx, caller: polls.take_broke_off(tx, caller, command.runner),
    )


async def keep(hub: Hub, call: Call, command: KeepRun) -> Outcome:
    await hub.as_caller(
        call, lambda tx, caller: leases.renew(tx, caller, call.origin, command.run), effect=Effect.WRITES
    )
    return await _poll(
        hub,
        call,
        min(command.timeout_seconds, leases.LONGEST_KEEP),
        lambda tx, caller, left, last: polls.keep(tx, caller, command.run, left, last),
        lambda tx, caller: polls.keep_broke_off(tx, caller, command.run),
    )


async def _poll(
    hub: Hub, call: Call, wanted: float, look: Callable[[Transaction, Caller, float, bool], object], broke_off: Step
) -> Outcome:
    """A runner whose poll breaks off is taken for gone, unless it comes straight back."""
    seconds = allowed_seconds(hub, call, wanted)
    deadline = time.monotonic() + seconds

    def timed(tx: Transaction, caller: Caller, last: bool) -> object:
        return look(tx, caller, max(0, deadline - time.monotonic()), last)

    try:
        return await park(
            hub, call, timed, seconds, topics=[identity.ACCESS, items.topic(call.grant.scope)], session=SessionUse.NONE
        )
    except BaseException:
        if not hub.draining:
            hub.tidy_up(call, hub.as_caller(call, broke_off))
        raise


async def read_output(hub: Hub, call: Call, command: ReadOutput) -> Outcome:
    def look(tx: Transaction, caller: Caller, last: bool) -> object:
        page = listing.read_output(tx, caller, command)
        return page if last or page.text or page.run.state not in ("running", "stopping") else LookAgain()

    topics = [output.topic(listing.run_number(command.run)), identity.ACCESS]
    seconds = allowed_seconds(hub, call, command.timeout_seconds)
    return await park(hub, call, look, seconds, topics=topics, session=SessionUse.NONE)


async def _tell_of_missing(hub: Hub) -> None:
    await hub.database.run(missing.note_gone)
    if found := await hub.database.run(missing.find, slow=True):
        await hub.database.write(lambda tx: missing.tell(tx, found))


async def _prune(hub: Hub) -> None:
    """Output goes first, since deleting a run would take all of it along."""
    while await hub.database.run(output.prune, slow=True):
        pass
    await hub.database.run(ending.prune, slow=True)


OPERATIONS: list[Operation[Hub]] = [
    Operation(TakeRun, driver=take, who=Role.AGENT, session=SessionUse.NONE),
    Operation(KeepRun, driver=keep, who=Role.AGENT, session=SessionUse.NONE),
    Operation(ReportRun, reports.report, who=Role.AGENT, session=SessionUse.NONE, effect=Effect.WRITES),
    Operation(EndRun, ending.end, who=Role.AGENT, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
    Operation(StopRunner, ending.leave, who=Role.AGENT, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
    Operation(ListRuns, listing.list_runs, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.SCANS),
    Operation(ReadOutput, driver=read_output, who=Role.HUMAN, session=SessionUse.NONE),
    Operation(StopRun, control.stop, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
    Operation(RetryRun, control.retry, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
    Operation(EndRunner, control.end_runner, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
]


def tasks(hub: Hub) -> list[PeriodicTask]:
    return [
        sweep(hub.database, ending.end_lapsed),
        sweep(hub.database, ending.report_dismissed),
        sweep(hub.database, ending.tidy_sessions),
        sweep(hub.database, holds.defer_queued),
        PeriodicTask("missing runners", 4, lambda: _tell_of_missing(hub)),
        PeriodicTask("old runners", HOUR, lambda: hub.database.run(runners.prune)),
        PeriodicTask("old runs", HOUR, lambda: _prune(hub)),
    ]
