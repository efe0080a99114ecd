"""The answer of a run in a worktree names its branch, whether or not the model thought of it."""

from sqlalchemy import bindparam, select

from tieline.core.caller import Caller
from tieline.store.schema.runs import runs
from tieline.store.transaction import Transaction

_LATEST = (
    select(runs.c.branch)
    .where(runs.c.agent_id == bindparam("agent"), runs.c.session_id == bindparam("session"))
    .order_by(runs.c.id.desc())
    .limit(1)
)


def named_in(tx: Transaction, caller: Caller, body: str) -> str:
    if not (caller.session and caller.session.runner):
        return body
    branch = tx.value(_LATEST, agent=caller.agent.id, session=caller.session.id)
    longer = f"{body.rstrip()}\n\nBranch: {branch}"
    return longer if branch and len(longer) <= tx.limits.mail_chars else body
