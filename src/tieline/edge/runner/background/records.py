"""This machine's background runners, as files in TIELINE_HOME. Listing and ending them needs no hub.

A record counts only while its watchdog holds the lock beside it, and a file asks that watchdog to end. So no pid that a
crash or a reboot left behind is ever trusted or signalled.
"""

import glob
import hashlib
import os
import re
import time
from dataclasses import asdict, dataclass, field, fields

from tieline.contract.refusals import Refused
from tieline.edge import home

_FOLDER = "runners"
_END_SECONDS = 40


@dataclass
class Background:
    agent: str
    checkout: str
    hub: str
    """Its URL, or `local`."""
    project: str | None = None
    """Only if one was named."""
    arguments: list[str] = field(default_factory=list)
    """What follows `tieline runner`."""
    crashes: int = 0
    runner: str | None = None
    """The id by which the hub knows its process; None until that is available, and after a crash."""
    pid: int | None = None

    @property
    def name(self) -> str:
        """The same for two runners that would take the same work in the same checkout."""
        facts = ascii((self.agent, self.checkout, self.hub, self.project))
        return f"{re.sub('[^a-z0-9]+', '-', self.agent).strip('-')[:40] or 'agent'}-{_digest(facts)}"

    def file(self, ending: str) -> str:
        """Its name in TIELINE_HOME."""
        return os.path.join(_FOLDER, f"{self.name}.{ending}")

    @property
    def log(self) -> str:
        return home.path(self.file("log"))

    @property
    def is_running(self) -> bool:
        return home.is_locked(self.file("lock"))

    @property
    def is_asked_to_end(self) -> bool:
        return os.path.exists(home.path(self.file("end")))

    def save(self) -> None:
        home.write_json(self.file("json"), asdict(self))

    def end(self) -> None:
        """Stop it and its runs, and wait until it has gone."""
        home.replace(home.path(self.file("end")), b"")
        deadline = time.monotonic() + _END_SECONDS
        while self.is_running:
            if time.monotonic() > deadline:
                raise Refused("conflict", f"{self.agent}'s runner has not ended in {_END_SECONDS} s. Read {self.log}.")
            time.sleep(0.03)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def make_folder() -> None:
    os.makedirs(os.path.join(home.ensure(), _FOLDER), exist_ok=True)


def named(name: str) -> Background | None:
    """The one of that name, if it is running."""
    stored = home.read_json(os.path.join(_FOLDER, f"{name}.json"))
    try:
        found = Background(**{each.name: stored[each.name] for each in fields(Background) if each.name in stored})
    except TypeError:
        return None
    return found if found.is_running else None


def running() -> list[Background]:
    files = sorted(glob.glob("*.json", root_dir=home.path(_FOLDER)))
    return [found for file in files if (found := named(file.removesuffix(".json")))]
