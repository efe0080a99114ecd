"""The audit log of tokens, members and Gate decisions."""

from tieline.store.schema.accounts import audit
from tieline.store.transaction import Transaction


def record(tx: Transaction, actor_id: int | None, action: str, subject_id: int | None, detail: str) -> None:
    """`actor_id` did it, or the hub if None, and it concerns `subject_id`; both are users. `detail` holds no secret."""
    tx.insert(audit, actor_id=actor_id, subject_id=subject_id, action=action, detail=detail, created_at=tx.now)
