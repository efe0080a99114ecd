"""The owner's answer to a prompt, and the wait for it. The hub passes a signature on, and is not what checks it."""

from tieline.contract.approvals import AwaitVerdict, Decision, Verdict
from tieline.contract.refusals import Refused
from tieline.core import audit, directory, ids
from tieline.core.approvals import owners, prompts, showing
from tieline.core.caller import Caller
from tieline.core.gate import secrets_check
from tieline.store.query import not_null
from tieline.store.rows import PromptRow
from tieline.store.schema.approvals import prompts as table
from tieline.store.transaction import Transaction


def renew(tx: Transaction, caller: Caller, command: AwaitVerdict) -> PromptRow | None:
    """Returns the prompt if it is still on offer."""
    prompt = prompts.by_nonce(tx, caller, command.nonce)
    if not (prompt and prompt.open_for and prompt.awaited_until):
        return None
    tx.update(table, prompt.id, awaited_until=tx.now + prompts.LEASE_SECONDS)
    return prompt


def verdict(tx: Transaction, caller: Caller, command: AwaitVerdict) -> Verdict:
    prompt = prompts.by_nonce(tx, caller, command.nonce)
    if prompt is None:
        return Verdict()
    if prompts.is_awaited(tx, prompt):
        if prompt.dialog != "hidden" or owners.is_away(tx, caller.agent.user_id):
            return Verdict(waits=True)
        prompts.stop_waiting(tx, prompt)
    return Verdict(False, prompt.decision, prompt.signature)


def begin(tx: Transaction, caller: Caller, entry: str, digest: str, decision: Decision) -> str:
    """Count a try at the passphrase, and return the key that it must fit."""
    prompt = _answerable(tx, caller, entry, digest, decision)
    owners.count_try(tx, caller.agent.user_id)
    return not_null(prompt.key)


def finish(tx: Transaction, caller: Caller, entry: str, digest: str, decision: Decision, signature: str) -> str:
    """Returns what to tell the owner."""
    prompt = _answerable(tx, caller, entry, digest, decision)
    agent, shown = directory.agent(tx, prompt.agent_id), showing.shown(tx, prompt)
    call = secrets_check.removed(showing.as_text(shown), sparingly=True)
    detail = f"m{prompt.id} of {agent.name}@{agent.project}, session {prompt.session_id}, key {shown.key_id}\n{call}"
    audit.record(tx, caller.agent.user_id, f"approval.{decision}", agent.user_id, detail)
    tx.update(table, prompt.id, decision=decision, signature=signature)
    prompts.close(tx, prompt)
    return f"{agent.name}'s call is {prompts.DONE[decision]}."


def _answerable(tx: Transaction, caller: Caller, entry: str, digest: str, decision: Decision) -> PromptRow:
    prompt = prompts.locked(tx, ids.message_number(entry))
    if prompt is None or not caller.human or directory.agent(tx, prompt.agent_id).user_id != caller.agent.user_id:
        raise Refused("not_found", "There is no such prompt of an agent of yours.")
    if how := prompts.outcome(prompt):
        raise Refused("conflict", f"That prompt {how}. Nothing was changed.")
    shown = showing.shown(tx, prompt)
    if digest != shown.digest:
        raise Refused("conflict", "The call is not the one that this page showed. Read it again before you answer.")
    if not shown.choices:
        raise Refused("conflict", "That prompt does not wait for the console. Answer it in the agent's window.")
    if decision not in shown.choices:
        raise Refused("too_large", "That call is too long to show in full, so it cannot be allowed from here.")
    return prompt
