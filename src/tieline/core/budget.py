"""How much more a reply may hold. Rules spend from it, so that nothing is marked shown that would not fit."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from tieline.contract.codec import to_json
from tieline.contract.mail import Message

T = TypeVar("T")


@dataclass(slots=True)
class Budget:
    left: int
    as_json: bool = False

    def cost(self, text: str) -> int:
        return len((json.dumps(text, ensure_ascii=False) if self.as_json else text).encode())

    def frame(self, message: Message) -> int:
        """The most that a message takes beside its content."""
        labels = [message.from_agent, message.thread_title or "", message.title or "", *message.options]
        size = sum(map(self.cost, labels)) + 8 * len(message.options) + sum(map(self.size, message.receipts))
        if self.as_json:
            return size + 670
        remarks = (
            *(message.kind == "request", message.status, message.topic, message.next_offset, message.thread_id),
            *(message.old, message.repeat, message.late, message.cancelled, message.speaker != "peer"),
        )
        return size + 150 + 80 * sum(map(bool, remarks)) + (50 if "```" in message.content else 0)

    def prefix(self, text: str, room: int) -> int:
        """How many of the first characters of `text` fit in `room` bytes."""
        low, high = 0, min(len(text), max(room, 0))
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if self.cost(text[:middle]) <= room else (low, middle - 1)
        return low

    def cut(self, message: Message, room: int) -> None:
        """Shorten a message's content to what fits in `room`, and say where it goes on."""
        receipts = Budget(0).take(message.receipts, max(room // 4, 1_000))
        message.more_receipts += len(message.receipts) - len(receipts)
        message.receipts = receipts
        if self.frame(message) + self.cost(message.content) > room:
            message.next_offset = message.length
            count = max(1, self.prefix(message.content, room - self.frame(message)))
            end = message.offset + count
            message.content, message.next_offset = message.content[:count], end if end < message.length else None

    def size(self, entry: object) -> int:
        """Anything but a message is counted as JSON, which is longer than its wording."""
        if isinstance(entry, Message):
            return self.frame(entry) + self.cost(entry.content)
        return len(to_json(entry).encode())

    def take(self, entries: Iterable[T], room: int, copies: int = 1) -> list[T]:
        """The first of `entries` that fit in `room`."""
        taken = []
        for entry in entries:
            size = self.size(entry) * copies
            if size > room:
                break
            room -= size
            self.left -= size
            taken.append(entry)
        return taken
