"""The human's queue."""

from tieline.contract.humans import Answer, Answered, Notified, NotifyHuman, Question, Questions, Queue
from tieline.contract.text import fenced
from tieline.server.wording import mail
from tieline.server.wording.voice import Voice, lines


def notified(result: Notified, command: NotifyHuman, voice: Voice) -> str:
    after = " Their answer will come as a message from them." if result.question else ""
    return f"{result.id} is in your human's queue.{after}"


def queue(result: Queue, command: Questions, voice: Voice) -> str:
    shown = command.offset + len(result.questions)
    more = f"{result.total - shown:,} more: {voice.continued_at(shown)}." if result.total > shown else None
    entries = "\n\n".join(map(_question, result.questions))
    return lines(entries or "Nothing is waiting for you.", more)


def _question(entry: Question) -> str:
    sender = f"{entry.from_agent}@{entry.project}" if entry.project else entry.from_agent
    about = f", about {entry.about}" if entry.about and entry.kind != "gate" else ""
    titled = not " ".join(entry.content[:400].split()).startswith(entry.title.removesuffix("…"))
    same = entry.content == entry.title
    unasked = entry.kind == "reply" and entry.from_agent.startswith("@")  # An outsider's need not answer anything.
    return lines(
        f"{entry.id} {'message' if unasked else entry.kind.replace('_', ' ')} from {sender}{about}, {entry.age} ago"
        + (f": {entry.title}" if titled or same else ""),
        None if same else fenced(entry.content),
        *(f"  {number}. {option}" for number, option in enumerate(entry.options, 1)),
        _how_to_answer(entry),
    )


def _how_to_answer(entry: Question) -> str:
    if prompt := entry.prompt:
        window = f"in the window of session {prompt.session}" if prompt.dialog == "shown" or not prompt.choices else ""
        console = "in the console (tieline open), with your passphrase" if prompt.choices else ""
        return f"Answer it {' or '.join(filter(None, (window, console)))}."
    if entry.needs_answer:
        return f"Answer: tieline answer {entry.id} {'NUMBER' if entry.options else 'TEXT'}"
    return f"Dismiss: tieline answer {entry.id} --dismiss"


def answered(result: Answered, command: Answer, voice: Voice) -> str:
    return lines(result.summary, mail.sent(result.sent, None, voice) if result.sent else None)
