"""Answering a permission prompt. Only the console calls this, and the passphrase lives no longer than the call."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from tieline.contract import signing
from tieline.contract.approvals import Decision
from tieline.contract.refusals import Refused
from tieline.core import ids
from tieline.core.approvals import answers, owners
from tieline.service.call import Call
from tieline.service.hub import Hub
from tieline.service.operation import Effect

_DERIVING = ThreadPoolExecutor(1, "passphrase")
"""One at a time, since each takes 128 MB."""


async def answer(hub: Hub, call: Call, entry: str, digest: str, decision: Decision, passphrase: str) -> str:
    """`digest` is of the call that the owner was shown. Returns what to tell them."""
    return await hub.perform("console/approve", call, _answer(hub, call, entry, digest, decision, passphrase))


async def _answer(hub: Hub, call: Call, entry: str, digest: str, decision: Decision, passphrase: str) -> str:
    if not passphrase.strip() or len(passphrase) > signing.PASSPHRASE_CHARS:
        raise Refused("bad_argument", "Type your passphrase first.")
    user_id, write = call.grant.user_id, Effect.WRITES
    key = await hub.as_caller(call, lambda tx, caller: answers.begin(tx, caller, entry, digest, decision), effect=write)
    loop = asyncio.get_running_loop()
    signature = await loop.run_in_executor(_DERIVING, signing.sign, key, passphrase, digest, decision)
    if signature is None:
        await hub.database.write(lambda tx: owners.try_was_wrong(tx, user_id, ids.message_number(entry)))
        raise Refused("forbidden", "That is not the passphrase of the machine where this agent runs.")
    await hub.database.write(lambda tx: owners.try_was_right(tx, user_id))
    return await hub.as_caller(
        call, lambda tx, caller: answers.finish(tx, caller, entry, digest, decision, signature), effect=write
    )
