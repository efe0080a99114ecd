"""What things take in a worded reply. Rules ask through their `Budget`."""

from tieline.contract.board import Dependency, Item
from tieline.contract.mail import AgentInfo, BoardChange, Message
from tieline.core.budget import Sizes
from tieline.server.wording import board, inbox, messages
from tieline.server.wording.voice import Voice


class TextSizes(Sizes):
    """Messages, items and agents are measured by wording them. Any other entry counts as its JSON, which is longer."""

    inbox_copies = 1

    def __init__(self, voice: Voice) -> None:
        self._voice = voice

    def of_text(self, text: str) -> int:
        return len(text.encode())

    def of_entry(self, entry: object) -> int:
        match entry:
            case Item():
                return self.of_text(board.item(entry)) + 1
            case Dependency():
                return self.of_text(board.dependency(entry)) + 1
            case BoardChange():
                return self.of_text(board.change(entry)) + 1
            case AgentInfo():
                return self.of_text(inbox.agent(entry)) + 1
        return super().of_entry(entry)

    def of_message(self, message: Message) -> int:
        size = self.of_text(messages.whole(message, self._voice) + "\n\n")
        # A notice has no header when it is shown whole, but has one when it is only announced.
        return size + self.of_text(messages.header(message, self._voice)) if message.kind == "notice" else size
