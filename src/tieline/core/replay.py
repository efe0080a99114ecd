"""Idempotency: a write's result is stored with the write, and a retry under the same key gets it again."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import bindparam, select

from tieline.contract.codec import decode_result, to_json
from tieline.contract.command import Command
from tieline.contract.refusals import Refused
from tieline.core.caller import Caller
from tieline.store.schema.accounts import calls
from tieline.store.transaction import Transaction

R = TypeVar("R")

KEPT_SECONDS = 86_400

_EARLIER = select(calls.c.digest, calls.c.result).where(
    calls.c.agent_id == bindparam("agent"), calls.c.key == bindparam("key")
)


def once(tx: Transaction, caller: Caller, command: Command[R], rule: Callable[[Transaction, Caller, Any], R]) -> R:
    if not caller.keyed:
        return rule(tx, caller, command)
    # A retried wait may ask for less time than the first attempt did.
    fields = {name: value for name, value in vars(command).items() if name != "timeout_seconds"}
    digest = hashlib.blake2b(to_json([command.route, fields]).encode(), digest_size=8).hexdigest()
    key = caller.offer.partition(":")[2]
    if earlier := tx.one(_EARLIER, agent=caller.agent.id, key=key):
        if earlier.digest != digest:
            raise Refused(
                "conflict", "This Idempotency-Key was used for a different call. Use a new key for each call."
            )
        return decode_result(command.result_type(), json.loads(earlier.result))
    result = rule(tx, caller, command)
    tx.insert(calls, agent_id=caller.agent.id, key=key, digest=digest, result=to_json(result), created_at=tx.now)
    return result
