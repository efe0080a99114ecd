"""Taking tokens and keys out of what a run prints, before it leaves the machine."""

import codecs
import re
from collections.abc import Iterable, Mapping

_SECRET_NAME = re.compile(r"(?i)(?:^|_)(?:TOKEN|KEY|APIKEY|SECRET|PASSWORD|PASSWD|PAT)$")
_SHORTEST_SECRET = 12
_LONGEST_WORD = 8_192
_TIELINE_TOKEN = r"tl[a-z]?_[A-Za-z0-9_-]{43}"
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[@-~]|\x00")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Redactor:
    """Knows any Tieline token, the `given` secrets, and those in variables with names such as `OPENAI_API_KEY`."""

    def __init__(self, environment: Mapping[str, str], given: Iterable[str] = ()) -> None:
        values = [*given, *(value for name, value in environment.items() if _SECRET_NAME.search(name))]
        # Word by word, since a stream is passed on in whole words.
        words = {word for value in values for word in value.split() if len(word) >= _SHORTEST_SECRET}
        self._secrets = re.compile("|".join([*map(re.escape, sorted(words, key=len, reverse=True)), _TIELINE_TOKEN]))

    def cleaned(self, text: str) -> str:
        """Text that the hub can store, with `[token]` for each secret."""
        return _UNSTORABLE.sub("\ufffd", self._secrets.sub("[token]", text))


class Stream:
    """Cleans text that comes in pieces. An unfinished word is held back, as it may be the start of a secret."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._held = ""
        self._decoder: codecs.IncrementalDecoder | None = None

    def decoded(self, piece: bytes) -> str:
        if self._decoder is None:
            is_wide = piece.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            self._decoder = codecs.getincrementaldecoder("utf-16" if is_wide else "utf-8-sig")("replace")
        return self._decoder.decode(piece)

    def add(self, piece: str) -> str:
        """What can be passed on now."""
        text = self._redactor.cleaned(_TERMINAL_CODES.sub("", self._held + piece))
        cut = max(len(text) - _LONGEST_WORD, *(text.rfind(space) + 1 for space in " \t\r\n"))
        self._held = text[cut:]
        return text[:cut]

    def rest(self) -> str:
        held, self._held = self._held, ""
        return held
