"""Where the humans' queues are also sent."""

import re
from typing import Any

from pydantic import Field, field_validator
from pydantic_core import PydanticCustomError

from tieline.contract.text import install_extra
from tieline.core import ids
from tieline.service import notify_sender
from tieline.service.settings.group import Group

_FOR_A_USER = re.compile(r"([^=:/]+)=(.*)", re.DOTALL)


class Notifications(Group):
    notify: list[str] = Field(
        [],
        repr=False,
        description="Apprise URLs, separated by spaces, that get new entries of a human's queue: `URL` for the hub's "
        "administrator, `USER=URL` for anyone. Needs the `notify` extra",
    )

    @property
    def targets(self) -> list[tuple[str | None, str]]:
        """Each user, or None for the administrator, with a URL of theirs."""
        return list(dict.fromkeys(map(_split, self.notify)))

    @field_validator("notify", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return given.split() if isinstance(given, str) else given  # A URL may hold commas.

    @field_validator("notify")
    @classmethod
    def _usable(cls, entries: list[str]) -> list[str]:
        """A URL holds a secret, so a fault is named by its position."""
        for number, entry in enumerate(entries, 1):
            try:
                usable = notify_sender.accepts(_split(entry)[1])
            except ImportError:
                advice = f"notifications need the notify extra: {install_extra('notify')}"
                raise PydanticCustomError("notify", advice) from None
            if not usable:
                problem = "entry {number} is not one URL that Apprise knows, or USER=URL (see docs/use/queue.md)"
                raise PydanticCustomError("notify", problem, {"number": number})
        return entries


def _split(entry: str) -> tuple[str | None, str]:
    found = _FOR_A_USER.fullmatch(entry)
    return (ids.tidy(found[1]), found[2].strip()) if found else (None, entry.strip())
