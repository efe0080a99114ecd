"""What the runner and the process of a turn tell each other, as lines of JSON."""

from dataclasses import dataclass, field


@dataclass
class Order:
    command: list[str]
    start_seconds: float
    """How long the agent may take to answer the protocol's first request."""
    prompt: str | None = None
    """Without one, the agent is only checked."""
    conversation: str | None = None
    bridge: list[str] = field(default_factory=list)
    """The command that serves Tieline's tools."""
    http_path: str | None = None
    """The hub's endpoint for them, in place of `bridge`."""


@dataclass
class Event:
    """Each sets a field or a few."""

    show: str = ""
    """More output for the run's owner."""
    conversation: str | None = None
    """Only one that can be resumed."""
    refused: str | None = None
    tokens: list[int] | None = None
    """Read and written in this turn."""
    cost: float | None = None
    """Of the whole conversation, in US dollars."""
    answer: str | None = None
    """The turn ended well, with these last words."""
    fault: str | None = None
    """To follow the agent's name."""
    detail: str = ""
    code: int | None = None
    """Of the agent's error."""
    resuming: bool = False
    """The fault came while the conversation was being resumed."""
    retrying: bool | None = None
    """Whether the agent is waiting to call its model again. If so, `detail` and `code` say why."""
