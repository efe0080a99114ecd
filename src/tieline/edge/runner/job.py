"""What the runner hands a program for one run, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tieline.contract.runs import Run, Usage
from tieline.edge.adapters.transcript import Later
from tieline.edge.runner.process import Launcher, Listener


@dataclass
class Job:
    run: Run
    agent: str
    launcher: Launcher
    """Starts processes in `folder`."""
    folder: str
    write: Callable[[str], None]
    """Adds text to the output that the run's owner reads. Any thread may call it, with pieces of any size."""
    listen: Listener
    """The same for the bytes of a process's streams."""
    count: Callable[[Usage], None]
    """Tells what this run has used so far."""
    about_folder: str = ""
    """What the prompt should say of the run's worktree."""
    git_folders: list[str] = field(default_factory=list)
    """What a commit in that worktree writes to, outside it."""


@dataclass
class Result:
    output: str = ""
    fault: str | None = None
    detail: str = ""
    """The program's own words on its failure."""
    forgotten: bool = False
    """The client no longer has the conversation that it was to resume, and did nothing."""
    usage: Usage | None = None
    """Of this run alone."""
    refused: list[str] = field(default_factory=list)
    """The tool calls that were not allowed, a line each."""
    later: Later | None = None
    """Counts only beside a `fault`."""
