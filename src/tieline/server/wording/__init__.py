"""Results in words, for a model or a terminal. Each module here words the results of one subject."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tieline.contract.tools import SETS
from tieline.service.discovery import modules_of

F = TypeVar("F", bound=Callable[..., Any])

_WORDERS: dict[type, Callable[[Any, Any, "Voice"], str]] = {}
_BLOCKS: dict[type, Callable[[Any], list[dict[str, Any]]]] = {}


@dataclass(frozen=True, slots=True)
class Voice:
    """Whom the words are for: a tool set, or `shell`. A hint names only what that reader can call."""

    tools: str

    @property
    def shell(self) -> bool:
        return self.tools == "shell"

    def has(self, tool: str) -> bool:
        return tool in SETS.get(self.tools, ())

    def thread(self, thread_id: str) -> str:
        return f"session_id: {thread_id}" if self.tools == "crosstalk" else f"thread {thread_id}"

    def call(self, tool: str, shell: str, /, **arguments: object) -> str:
        if self.shell:
            return f"tieline {shell}"
        given = (
            f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items() if value is not None
        )
        return f"{tool}({', '.join(given)})"

    def continued_at(self, offset: int | None) -> str:
        return f"the same command with --offset {offset}" if self.shell else f"the same call with offset={offset}"


def words_for(result: type) -> Callable[[F], F]:
    """Register `(result, command, voice) -> str`."""

    def register(worder: F) -> F:
        _WORDERS[result] = worder
        return worder

    return register


def blocks_for(result: type) -> Callable[[F], F]:
    """Register `(result) -> MCP content blocks`, such as an image, to follow the text."""

    def register(maker: F) -> F:
        _BLOCKS[result] = maker
        return maker

    return register


@functools.cache
def _load() -> None:
    modules_of(__name__)


def word(result: Any, command: Any, voice: Voice) -> str:
    """Empty for a result that is only ever read as data."""
    _load()
    worder = _WORDERS.get(type(result))
    return worder(result, command, voice) if worder else ""


def blocks(result: Any) -> list[dict[str, Any]]:
    _load()
    maker = _BLOCKS.get(type(result))
    return maker(result) if maker else []


def lines(*parts: str | None) -> str:
    return "\n".join(part for part in parts if part)
