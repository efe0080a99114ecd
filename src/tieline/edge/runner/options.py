"""What a runner's flags choose, besides its program."""

from dataclasses import dataclass

from tieline.edge.runner.checkouts import Checkouts


@dataclass
class Options:
    seconds: float
    """The time limit of one run."""
    parallel: int = 1
    starts_per_hour: int | None = None
    board: bool = False
    daily_cost: float | None = None
    background: bool = False
    checkouts: Checkouts | None = None
    """With `--worktrees`."""
