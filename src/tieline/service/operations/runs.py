"""What runners ask of the hub, and watching their leases."""

from tieline.contract.limits import HOUR
from tieline.contract.runs import EndRun, KeepRun, ReportRun, StopRunner, TakeRun
from tieline.core import identity
from tieline.core.caller import Caller
from tieline.core.runs import ending, leases, reports
from tieline.core.sessions import lifecycle
from tieline.core.sessions.lifecycle import SessionUse
from tieline.service.call import Call, Outcome
from tieline.service.hub import Hub
from tieline.service.operation import Effect, Operation, Role
from tieline.service.scheduler import PeriodicTask, sweep
from tieline.service.waiting import Look, allowed_seconds, park
from tieline.store.transaction import Transaction


async def take(hub: Hub, call: Call, command: TakeRun) -> Outcome:
    def look(tx: Transaction, caller: Caller, last: bool) -> object:
        return leases.take(tx, caller, call.origin, command, last)

    return await _poll(hub, call, look, min(command.timeout_seconds, leases.LONGEST_TAKE))


async def keep(hub: Hub, call: Call, command: KeepRun) -> Outcome:
    def look(tx: Transaction, caller: Caller, last: bool) -> object:
        return leases.watch(tx, caller, command.run, last)

    await hub.as_caller(
        call, lambda tx, caller: leases.renew(tx, caller, call.origin, command.run), effect=Effect.WRITES
    )
    return await _poll(hub, call, look, min(command.timeout_seconds, leases.LONGEST_KEEP))


async def _poll(hub: Hub, call: Call, look: Look, wanted: float) -> Outcome:
    """A runner whose poll breaks off is taken for gone, unless it comes straight back."""
    try:
        return await park(
            hub, call, look, allowed_seconds(hub, call, wanted), topics=[identity.ACCESS], session=SessionUse.NONE
        )
    except BaseException:
        if not hub.draining:
            hub.tidy_up(
                call,
                hub.as_caller(call, lambda tx, caller: leases.withdraw(tx, caller, lifecycle.RECONNECT_SECONDS)),
            )
        raise


OPERATIONS: list[Operation[Hub]] = [
    Operation(TakeRun, driver=take, who=Role.AGENT, session=SessionUse.NONE),
    Operation(KeepRun, driver=keep, who=Role.AGENT, session=SessionUse.NONE),
    Operation(ReportRun, reports.report, who=Role.AGENT, session=SessionUse.NONE, effect=Effect.WRITES),
    Operation(EndRun, ending.end, who=Role.AGENT, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
    Operation(StopRunner, ending.leave, who=Role.AGENT, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
]


def tasks(hub: Hub) -> list[PeriodicTask]:
    return [
        sweep(hub.database, ending.end_lapsed),
        sweep(hub.database, ending.report_dismissed),
        sweep(hub.database, ending.tidy_sessions),
        PeriodicTask("old runs", HOUR, lambda: hub.database.run(ending.prune, slow=True)),
    ]
