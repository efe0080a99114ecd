"""A runner's two long polls. Each look shows that it is there, and tells it what its owner has decided."""

from tieline.contract.refusals import Refused
from tieline.contract.runs import Kept, Taken, TakeRun
from tieline.core.caller import Caller, Origin
from tieline.core.look_again import LookAgain
from tieline.core.runs import holds, leases, runners
from tieline.core.sessions import lifecycle
from tieline.store.schema.runs import runs
from tieline.store.transaction import Transaction

_ENDED = "Its owner ended this runner."


def take(
    tx: Transaction, caller: Caller, origin: Origin, command: TakeRun, left: float, last: bool
) -> Taken | LookAgain:
    """`left` is how long the poll may still last."""
    runner = runners.renew(tx, runners.register(tx, caller, origin, command), left)
    if runner.departure == "ended":
        if not command.label:  # Release 0.1.0 exits only if it is refused.
            raise Refused("conflict", f"{_ENDED} Start it again if you still need it.")
        return Taken(end=_ENDED)
    runner = holds.check_cost(tx, runner)
    if holds.is_holding(tx, runner):
        holds.tell_of_pause(tx, runner)
        leases.stay_available(tx, caller)
        why = f"Nothing starts: {runner.hold_reason}. `tieline runs retry {runners.name(runner)}` tries at once."
        return Taken(held_up=why) if last else LookAgain((runner.retry_at or 0) - tx.now)
    if holds.is_on_trial(tx, runner):
        return Taken() if last else LookAgain()
    taken = leases.take(tx, caller, origin, command, last)
    if isinstance(taken, Taken) and taken.run:
        tx.update(runs, taken.run.id, runner_id=runner.id)
    return taken


def keep(tx: Transaction, caller: Caller, run_id: int, left: float, last: bool) -> Kept | LookAgain:
    run = leases.need(tx, caller.agent.id, run_id)
    if runner := runners.by_id(tx, run.runner_id):
        runners.renew(tx, runner, left)
    if run.stop:
        return Kept(run.stop)
    kept = leases.watch(tx, caller, run_id, last)
    if isinstance(kept, Kept) and kept.stop and run.lease_until:
        tx.update(runs, run.id, stop=kept.stop)
    return kept


def take_broke_off(tx: Transaction, caller: Caller, process: str) -> None:
    runners.broke_off(tx, runners.by_process(tx, caller.agent.id, process))
    leases.withdraw(tx, caller, lifecycle.RECONNECT_SECONDS)


def keep_broke_off(tx: Transaction, caller: Caller, run_id: int) -> None:
    runners.broke_off(tx, runners.by_id(tx, leases.need(tx, caller.agent.id, run_id).runner_id))
    leases.withdraw(tx, caller, lifecycle.RECONNECT_SECONDS)
