"""Whether a write may change what a read has found. In doubt, it may."""

import functools
import re
from typing import Any

from tieline.store.sql import Compiled

_VALUE = r"\$\d+(?:::\w+)?"
_INSERT = re.compile(rf"INSERT INTO \w+ \(([\w, ]+)\) VALUES \(({_VALUE}(?:, {_VALUE})*)\)")
_EQUAL = rf"\w+\.(\w+) = ({_VALUE})"
_LOOKUP = re.compile(rf"SELECT [\w.]+(?:, [\w.]+)* FROM \w+ WHERE {_EQUAL}(?: AND {_EQUAL})*")


def may_change(write: Compiled, written: dict[str, Any], read: Compiled, sought: dict[str, Any]) -> bool:
    """Not if they share no table, nor if a plain insert and a plain lookup have different numbers in some column."""
    if write.writes.isdisjoint(read.reads):
        return False
    added, wanted = _numbers(write, written), _numbers(read, sought)
    return all(added[column] == wanted[column] for column in added.keys() & wanted.keys())


def _numbers(statement: Compiled, values: dict[str, Any]) -> dict[str, int]:
    given = ((column, values[statement.names[place]]) for column, place in _places(statement.text))
    return {column: value for column, value in given if type(value) is int}


@functools.lru_cache(maxsize=2_000)
def _places(text: str) -> list[tuple[str, int]]:
    """The integer columns that equal a parameter in every row that a statement adds or finds, with its position."""
    text, pairs = " ".join(text.split()), []
    if insert := _INSERT.fullmatch(text):
        pairs = list(zip(insert[1].split(", "), insert[2].split(", "), strict=True))
    elif _LOOKUP.fullmatch(text):
        pairs = re.findall(_EQUAL, text)
    return [(column, int(number[1]) - 1) for column, value in pairs if (number := re.match(r"\$(\d+)::BIGINT", value))]
