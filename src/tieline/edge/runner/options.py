"""What a runner's flags choose, besides its program."""

from collections.abc import Callable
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
    on_available: Callable[[str], None] | None = None
    """For a runner in the background: hears its id, once the hub has taken it on."""
    checkouts: Checkouts | None = None
    """With `--worktrees`."""
