"""A user's text: decoding it, and showing it so that it cannot pass for anything else."""

from __future__ import annotations

import itertools
import json
import re
import unicodedata

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

_CONTROL = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_BLANK = "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc\U000e0100-\U000e01ef]"
"""Python calls these printable, and they leave no mark."""


def decode_text(data: bytes) -> str:
    """UTF-8, or what a byte order mark says, without the mark. `ValueError` names the line of a bad byte."""
    detected = json.detect_encoding(data)
    # The other answers are UTF-8, or guesses from NUL bytes that would take binary data for text.
    encoding = detected if detected in ("utf-16", "utf-32") else "utf-8"
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not {encoding.upper()} text (byte 0x{data[error.start]:02X})") from error
    if "\x00" in text:
        line = text.count("\n", 0, text.index("\x00")) + 1
        raise ValueError(f"line {line} holds a NUL, as binary data and UTF-16 with no byte order mark do")
    return text


def normalized(form: Literal["NFC", "NFD"], text: str) -> str:
    """In linear time. `unicodedata` takes quadratic time to sort a run of combining marks, so a long run is cut up."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, part) for part in re.split(r"([^\w\x00-\x7f]{32})", text))


def fenced(body: str) -> str:
    """The body, unchanged, between two runs of backticks longer than any inside it."""
    longest = max(map(len, re.findall("`+", body)), default=0) if "```" in body else 0
    if longest < 20:
        fence = "`" * max(3, longest + 1)
    else:
        # A body made of backticks would triple in size, so it gets a label that it does not contain.
        taken = set(re.findall(r"~~~end-(\d+)", body))
        fence = f"~~~end-{next(n for n in range(len(taken) + 1) if str(n) not in taken)}~~~"
    return f"{fence}\n{body}\n{fence}"


def one_line(text: str, most: int = 200) -> str:
    """Text for a title or a preview: no line breaks, no control characters, at most `most` characters."""
    line = " ".join(re.sub(f"[{_CONTROL}]", " ", text[: most * 4]).split())
    return line if len(line) <= most and len(text) <= most * 4 else line[: most - 1] + "…"


def quoted(text: str, most: int = 80) -> str:
    """A user's words inside one of the hub's sentences."""
    return '"' + one_line(text, most).encode(errors="replace").decode().replace('"', "'") + '"'


def for_terminal(text: str) -> str:
    """Text in which every character that a terminal would obey is spelled out instead."""
    return re.sub(f"[{_CONTROL}]", lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def hidden_runs(text: str) -> list[tuple[str, bool]]:
    """The text in parts. Those that would not show, or would reorder others, are given as code points, and marked."""
    hidden = {each for each in set(text) if not (each.isprintable() or each in "\n\t") or re.match(_BLANK, each)}
    if not hidden:
        return [(text, False)]
    runs = itertools.groupby(text, hidden.__contains__)
    return [
        (" ".join(f"U+{ord(each):04X}" for each in run) if marked else "".join(run), marked) for marked, run in runs
    ]


def spelled_out(text: str) -> str:
    """Text in which nothing is invisible."""
    return "".join(f"<{part}>" if marked else part for part, marked in hidden_runs(text))


def duration(seconds: float) -> str:
    """`45s`, `12m`, `3h`, `3d`."""
    for unit, size in (("d", 86_400), ("h", 3_600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"


def seconds_in(text: str) -> int | None:
    """What `duration` writes, read back. None for anything else."""
    found = re.fullmatch(r"([1-9][0-9]{0,5})([smhd])", text.strip().lower())
    return int(found[1]) * {"s": 1, "m": 60, "h": 3_600, "d": 86_400}[found[2]] if found else None


def install_extra(name: str) -> str:
    """pip does not reach the environment that uv made, so both are named."""
    return f"in a clone, run pip install '.[{name}]', or uv tool install '.[{name}]' if uv installed Tieline"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
