"""A coding client's permission prompts. No command answers one: only the console does, with the passphrase."""

from dataclasses import dataclass, field
from typing import Literal

from tieline.contract.command import Command

Decision = Literal["allow", "deny"]
Dialog = Literal["shown", "hidden", "none"]
"""The client's own, while its hook waits. A run has none."""


@dataclass
class Reported:
    id: str
    waits: bool
    """The console offers to answer it, so the caller should wait."""


@dataclass
class ReportPrompt(Command[Reported]):
    """My session waits for permission to make a call. The call enters my user's queue, and nobody else sees it.

    `arguments` is a JSON object as text, or its start if `cut`. With a `key`, the console can answer the prompt; if the
    `dialog` is hidden, only while my user is away. `subject` is any name by which `approvals/close` can find it.
    """

    route = "approvals/report"
    nonce: str
    tool: str
    arguments: str = "{}"
    folder: str = ""
    cut: bool = False
    dialog: Dialog = "shown"
    key: str | None = None
    subject: str | None = None


@dataclass
class Verdict:
    waits: bool = False
    """An answer may still come."""
    decision: Decision | None = None
    signature: str | None = None
    """A decision counts only if this proves it, for the call that the caller itself holds."""


@dataclass
class AwaitVerdict(Command[Verdict]):
    """Wait for the console's answer to a prompt. It is offered there for as long as this call is repeated."""

    route = "approvals/wait"
    nonce: str
    timeout_seconds: float = 20


@dataclass
class ClosePrompt(Command[Verdict]):
    """The prompt with this nonce, or my session's oldest with this subject, is over.

    With `still_shown`, only the wait for the console is, and the prompt stays in the queue.
    """

    route = "approvals/close"
    nonce: str | None = None
    subject: str | None = None
    still_shown: bool = False


@dataclass
class Argument:
    name: str
    value: str


@dataclass
class PermissionPrompt:
    """What an entry of kind `approval` asks. Its texts are raw, and may hold characters that do not show."""

    tool: str
    folder: str
    session: str
    machine: str | None
    dialog: Dialog
    digest: str
    """Of this very call. An answer names it."""
    arguments: list[Argument] = field(default_factory=list)
    choices: list[Decision] = field(default_factory=list)
    """What the console offers."""
    cut: bool = False
    key_id: str | None = None
    """Set if answering is on where the client runs."""


@dataclass
class Whereabouts:
    away: bool


@dataclass
class SetAway(Command[Whereabouts]):
    """Say that I am away, or back. With no argument, only tell which it is.

    A client that hides its dialog while a hook waits has its prompts held for the console only while I am away.
    """

    route = "approvals/away"
    away: bool | None = None


@dataclass
class Announced:
    id: str


@dataclass
class AnnounceKey(Command[Announced]):
    """Put it in my queue and the audit log that answering was turned on or off on a machine. This allows nothing."""

    route = "approvals/announce"
    key: str
    change: Literal["on", "off", "passphrase"]
    machine: str = ""
