"""Permission prompts. Answering one is no operation, so that no token reaches it: see `service.approving`."""

from tieline.contract.approvals import AnnounceKey, AwaitVerdict, ClosePrompt, ReportPrompt, SetAway, Verdict
from tieline.core import directory
from tieline.core.approvals import answers, owners, prompts
from tieline.core.caller import Caller
from tieline.core.look_again import LookAgain
from tieline.core.sessions import lifecycle
from tieline.core.sessions.lifecycle import SessionUse
from tieline.service import waiting
from tieline.service.call import Call, Outcome
from tieline.service.hub import Hub
from tieline.service.operation import Effect, Operation, Role
from tieline.service.scheduler import PeriodicTask, sweep
from tieline.store.transaction import Transaction

_LONGEST_POLL_SECONDS = prompts.LEASE_SECONDS - 15


async def await_verdict(hub: Hub, call: Call, command: AwaitVerdict) -> Outcome:
    def look(tx: Transaction, caller: Caller, last: bool) -> Verdict | LookAgain:
        verdict = answers.verdict(tx, caller, command)
        return LookAgain() if verdict.waits and not last else verdict

    def renew(tx: Transaction, caller: Caller) -> None:
        """A hook that waits is a sign of life, and the only one of a window with no bridge."""
        if (prompt := answers.renew(tx, caller, command)) and prompt.dialog != "none":
            lifecycle.renew(tx, directory.scope_of(caller.agent), [prompt.session_id])

    await hub.step(call, renew, session=SessionUse.EXISTING, effect=Effect.WRITES)
    seconds = waiting.allowed_seconds(hub, call, min(command.timeout_seconds, _LONGEST_POLL_SECONDS))
    return await waiting.park(hub, call, look, seconds, topics=[owners.topic(call.grant.user_id)])


OPERATIONS: list[Operation[Hub]] = [
    Operation(ReportPrompt, prompts.report, who=Role.AGENT, session=SessionUse.HOOK, effect=Effect.WRITES),
    Operation(AwaitVerdict, driver=await_verdict, who=Role.AGENT, session=SessionUse.EXISTING),
    Operation(ClosePrompt, prompts.withdraw, who=Role.AGENT, session=SessionUse.EXISTING, effect=Effect.WRITES_ONCE),
    Operation(SetAway, owners.set_away, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
    Operation(AnnounceKey, owners.announce, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
]


def tasks(hub: Hub) -> list[PeriodicTask]:
    return [sweep(hub.database, prompts.tell_askers), sweep(hub.database, prompts.close_abandoned, 10)]
