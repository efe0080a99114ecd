"""A refusal in words for a person at the console.

The rules word theirs for a model or a shell: what is wrong, then which call or command to try. A person keeps the first
part. `_REWORDED` turns advice into what the page offers, and any other advice about a tool or a command is left out.
"""

import re

from tieline.contract.refusals import AS_A_FILE, Refused

_WHOLE = {
    "unauthorized": "This browser is no longer signed in, so nothing was done. What you typed is kept.",
    "internal": "The hub failed, so this may or may not be done. Its log has the cause.",
}

_LABELS = {
    **dict.fromkeys(("content", "text"), "the text"),
    **{"body": "the description", "add_note": "the note", "depends_on": "the list of dependencies"},
    **{"to": "the recipient", "q": "the search", "query": "the search", "expires_seconds": "the lifetime"},
    **{"per_day": "the number of messages a day", "max_chars": "the number of characters", "files": "passing files"},
    **{"about": "the description", "messages": "the number of its open messages", "items": "the list of its items"},
    **{"project_count": "the number of their projects", "has_access": "their access"},
    **{"wake": "waking", "review": "review"},
    **{"send_gate": "the check before an agent sends", "reserved_paths": "editing a reserved path"},
}

_REWORDED = [
    (re.compile(pattern), words)
    for pattern, words in {
        r"Call again with (less|fewer).*?\.": "Shorten it.",
        r"`(\w+)` is missing\.": r"`\1` is empty. Fill it in.",
        r"This needs one of your projects\..*": "Choose one of your projects in the form: this needs one.",
        r"An address is an agent's name.*?@user\.": "Pick a recipient from the list.",
        r"Correct it with `tieline answer .*": "To change that, open the entry and correct it.",
        r"Nothing to (change|set)\. Give .*": "You have changed nothing.",
        r"is at version \d+, not \d+, so": "has changed since this page showed it, so",
        r"(?<=[:;] )@\d+ ": "",
        r"If your change still stands, edit \S+\.$": "If you still want this, do it again.",
        r"This session has no board change to undo there\.": "You have no change to undo there.",
        r"is not a message that you sent\.": "is not a message of yours, or is already taken back.",
        r"This Idempotency-Key was used.*": "This form was already sent with other contents. Reload the page.",
        r"To end that access, run .*": "To end that access, revoke its token under Tokens.",
        r"The administrator invites one with .*": "The administrator can invite them.",
        r"Pick another with --project,": "Pick another,",
        r"Use that name, or run .*": "Use that name.",
        r"is not one that `tieline approvals on` made\..*": "is not valid.",
        r"Your user has blocked (\S+)\. .*": r"You have blocked \1. Approve them under Settings, Gate.",
        r"A person is not an address\. .*?from them\.": "A person is not an address. Write to one of their agents.",
        r"Give your answer as the note: .*": "Pick one of its options.",
        r"Put the detail in the body\.": "Put the detail in the description.",
        r"Set its status to open (too|first)": "Reopen it first",
    }.items()
]
_FOR_PROGRAMS = re.compile(
    r"\b[Cc]all (again|once)|several calls|`tieline |(?<!\S)--[a-z]|\b(inbox|recall) (lists|shows|and)"
    r"|(from|with) inbox|[Yy]our human|in the API|\w=true"
)
_QUOTED = re.compile(r'"[^"]*"')
_SENTENCE_END = re.compile(r"(?<=[.?]) ")
_ARGUMENT = re.compile(r"`(\w+)`")


def label(name: str) -> str:
    """What a page calls a command's field."""
    return _LABELS.get(name, f"the {name.replace('_', ' ')}")


def for_person(refusal: Refused) -> str:
    if refusal.code in _WHOLE:
        return _WHOLE[refusal.code]
    # What a user wrote is quoted, and is set aside so that it is never taken for advice.
    quotes = _QUOTED.findall(refusal.message)
    numbers = iter(range(len(quotes)))
    text = _QUOTED.sub(lambda _: f'"{next(numbers)}"', refusal.message.replace(AS_A_FILE, ""))
    for pattern, words in _REWORDED:
        text = pattern.sub(words, text)
    first, *rest = _SENTENCE_END.split(text)
    kept = [first, *(each for each in rest if not _FOR_PROGRAMS.search(each))]
    text = " ".join(_ARGUMENT.sub(_labelled, each) for each in kept)
    return re.sub(r'"(\d+)"', lambda found: quotes[int(found[1])], text)


def _labelled(found: re.Match[str]) -> str:
    return label(found[1]) if found.start() else label(found[1]).capitalize()
