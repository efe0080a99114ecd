"""Looking back at messages."""

from dataclasses import dataclass, field

from tieline.contract.command import Command
from tieline.contract.mail.messages import (
    KeptText,
    Message,
)


@dataclass
class History:
    messages: list[Message]
    next_offset: int | None = None
    scheduled: list[KeptText] = field(default_factory=list)
    """The next that are due, on the first page of the whole history; or the one that `message_id` names."""
    drafts: list[KeptText] = field(default_factory=list)
    """The one that `message_id` names."""


@dataclass
class Recall(Command[History]):
    """My history, newest first. `offset` counts messages, or characters when `message_id` is given."""

    route = "mail/recall"
    limit: int = 10
    from_agent: str | None = None
    thread_id: str | None = None
    query: str | None = None
    message_id: str | None = None
    offset: int = 0


@dataclass
class LogPage:
    messages: list[Message]
    """Oldest first, whole, each with a receipt for every recipient."""
    cursor: str | None
    """Pass it as `after` to continue."""
    more: bool = False


@dataclass
class Log(Command[LogPage]):
    """For a person, the messages in their projects; for an agent, its own. Consumes nothing.

    Without `after`, the latest `limit` messages; `after="m0"` starts at the beginning. With `timeout_seconds`, waits
    for a message when there is none. `since_seconds` starts that long ago. `thread_id` may be a slug.
    """

    route = "mail/log"
    after: str | None = None
    limit: int = 50
    thread_id: str | None = None
    timeout_seconds: float = 0
    since_seconds: float | None = None
    project: str | None = None
