"""Every limit, with its default. Each is also a setting of the hub."""

from dataclasses import dataclass

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MIB = 1024 * 1024

NEWS_BYTES = 8_000
REFUSAL_BYTES = 9_000
PREVIEW_CHARS = 500


@dataclass(frozen=True, slots=True)
class Limits:
    note_chars: int = 2_000
    mail_chars: int = 50_000
    file_bytes: int = 25 * MIB
    quota_bytes: int = 1024 * MIB
    recipients: int = 50
    send_rate: int = 300
    unseen_per_sender: int = 10_000
    claim_seconds: float = 30 * MINUTE
    wakes_per_hour: int = 30
    wake_backoff_seconds: float = 30
    history_days: float = 90
    file_days: float = 90
    wait_seconds: float = HOUR
    request_seconds: float = HOUR
    session_seconds: float = 10 * MINUTE
    offer_seconds: float = 15
    held_messages: int = 5
    held_days: float = 7
