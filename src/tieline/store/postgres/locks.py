"""The advisory locks by which writers exclude each other, and taking them from a replica that has stalled."""

LOCK_SPACE = 0x7469656C  # "tiel": the first half of each advisory lock's key
LOCK = f"SELECT pg_advisory_xact_lock({LOCK_SPACE}, $1::int)"
TRY_LOCK = f"SELECT pg_try_advisory_xact_lock({LOCK_SPACE}, $1::int)"

STALLED_SECONDS = 30
"""A writer that leaves the server waiting for so long loses its connection, and with it its locks."""


def start_writing(patience: int) -> str:
    """A select that starts each writing transaction. The shared lock, which is no scope's, only marks it as a hub's."""
    return (
        f"SELECT pg_advisory_xact_lock_shared({LOCK_SPACE}, {-(2**31 - 1)}),"
        f" set_config('lock_timeout', '{patience}s', true),"
        f" set_config('idle_in_transaction_session_timeout', '{STALLED_SECONDS}s', true)"
    )


def end_stalled() -> str:
    """A statement that ends the writers which have stalled partway through a round trip, with a row for each.

    Those are not idle in their transaction, so before version 17 the server has no timeout for them. Nor do keepalives
    help, since the kernel of a stopped process still answers.
    """
    return f"""
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE datname = current_database() AND usename = session_user
        AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
        AND state_change < now() - interval '{STALLED_SECONDS} seconds'
        AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = {LOCK_SPACE})
    """
