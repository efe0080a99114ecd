"""What `tieline runner` warns of: a command line that is valid, but will probably not do what was meant."""

import os
from collections.abc import Sequence

from tieline.client.stderr import warn
from tieline.contract.text import quoted
from tieline.edge.repository import Repository
from tieline.edge.worktrees import try_git

# Not those, such as --agent and --timeout, that many other programs have too.
_OWN_FLAGS = (
    "--background",
    "--board",
    "--daily-cost",
    "--parallel",
    "--print-unit",
    "--retry-on-exit",
    "--starts-per-hour",
    "--time-limit",
    "--worktrees",
)


def warn_of_late_flags(program: str, command: Sequence[str]) -> None:
    given = {word.partition("=")[0] for word in command}
    if late := [flag for flag in _OWN_FLAGS if flag in given]:
        warn(f"{program} is given {' and '.join(late)}, and the runner is not. The runner's own flags go before --.")


def warn_of_uncommitted_files(repo: Repository, arguments: Sequence[str]) -> None:
    """A relative path is found in the worktree, which has only what is committed."""
    for word in arguments:
        if not os.path.isabs(word) and os.path.isfile(word):
            asked = ("--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "--ignored")
            status = try_git(repo, *asked, "--", os.path.abspath(word))
            if status.stdout or status.returncode:
                warn(f"a worktree will not have {quoted(word)} as it is here. Commit it, or give its absolute path.")
