"""The human's queue."""

from dataclasses import dataclass, field
from typing import Literal

from tieline.contract.approvals import PermissionPrompt
from tieline.contract.command import Command
from tieline.contract.mail import Sent


@dataclass
class Notified:
    id: str
    question: bool


@dataclass
class NotifyHuman(Command[Notified]):
    """A notice for my user. With `options` it is a question, and the answer comes back as a message."""

    route = "human/notify"
    title: str
    summary: str = ""
    full: str = ""
    options: list[str] = field(default_factory=list)


@dataclass
class Question:
    id: str
    kind: Literal["question", "needs_human", "item", "gate", "reply", "notice", "approval"]
    from_agent: str
    project: str | None
    title: str
    content: str
    sent_at: str
    age: str
    options: list[str] = field(default_factory=list)
    about: str | None = None
    thread_id: str | None = None
    needs_answer: bool = False
    prompt: PermissionPrompt | None = None


@dataclass
class Queue:
    questions: list[Question]
    total: int


@dataclass
class Questions(Command[Queue]):
    """What waits for me, those that need an answer first. Consumes nothing."""

    route = "human/questions"
    limit: int = 100
    offset: int = 0


@dataclass
class Answered:
    id: str
    summary: str
    sent: Sent | None = None


@dataclass
class Answer(Command[Answered]):
    """Answer an entry of my queue by its id or its item's key. A number picks that option; no text dismisses it."""

    route = "human/answer"
    id: str
    text: str | None = None
    option: str | None = None
    """One of its options, letter for letter. `text` then goes with it."""
    dismiss: bool = False
    """Dismiss it even with `text`, which is then the reason."""
    correct: bool = False
    """Replace the answer that it has. Without this, a second answer is refused."""
    older: bool = False
    """Dismiss the entries that need no answer, up to this one."""
