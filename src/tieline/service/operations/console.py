"""Sign-in links for the console, and the digest."""

from tieline.contract.console import OpenConsole, SignInLink
from tieline.contract.digest import CatchUp, Digest
from tieline.core.accounts import browser
from tieline.core.caller import Caller
from tieline.core.console import digest
from tieline.core.sessions.lifecycle import SessionUse
from tieline.service.call import Call, Outcome
from tieline.service.hub import Hub
from tieline.service.operation import Effect, Operation, Role, once
from tieline.service.scheduler import PeriodicTask, sweep
from tieline.store.transaction import Transaction


async def open_console(hub: Hub, call: Call, command: OpenConsole) -> Outcome:
    def link(tx: Transaction, caller: Caller) -> SignInLink:
        code, until = browser.new_link(tx, caller)
        return SignInLink(f"{call.base_url}/sign-in?code={code}", until)

    return Outcome(await hub.as_caller(call, once(command, link), effect=Effect.WRITES_ONCE))


OPERATIONS: list[Operation[Hub]] = [
    Operation(OpenConsole, driver=open_console, who=Role.HUMAN, session=SessionUse.NONE),
    Operation(Digest, digest.digest, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.SCANS),
    Operation(CatchUp, digest.catch_up, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
]


def tasks(hub: Hub) -> list[PeriodicTask]:
    return [sweep(hub.database, browser.drop_expired_sign_ins, 600)]
