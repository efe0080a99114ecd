"""A git worktree and branch for each agent, beside the repository. Nothing here removes or resets anything."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from tieline.contract.refusals import Refused
from tieline.edge import home
from tieline.edge.remotes import text_of
from tieline.edge.repository import Repository, holds

FOLDER_VARIABLE = "TIELINE_WORKTREES"
_LOCK = "worktrees.lock"
_LOCK_SECONDS = 900
BRANCHES = "refs/heads/"
_PREFIX = "tieline"


@dataclass
class Worktree:
    path: str
    branch: str | None
    """None if its user has since detached HEAD."""
    is_new: bool = False

    @property
    def is_there(self) -> bool:
        """Git remembers a worktree whose folder was deleted."""
        return holds(self.path, ".git")


def ensure(repo: Repository, agent: str, former_names: Sequence[str] = ()) -> Worktree:
    """The agent's worktree, as it was left. A new one has the agent's branch, which starts at `repo`'s HEAD.

    The names are ones that the hub has accepted, and so hold no separator.
    """
    if repo.git_dir is None or not holds(repo.root, ".git"):
        raise Refused("bad_argument", f"{repo.root} is not the top of a git checkout. Leave out --worktree.")
    with lock():
        name = next((each for each in (agent, *former_names) if _was_made(repo, each)), agent)
        path, branch = place(repo, name), f"{_PREFIX}/{name}"
        known = listed(repo)
        present = [each for each in known if each.is_there]
        found = [each for each in present if each.path == path] or [each for each in present if each.branch == branch]
        if found and found[0].path == known[0].path:
            raise Refused("conflict", f"The main checkout is on {branch}. Switch it to another branch, and try again.")
        if found:
            check_finished(found[0].path)
            return found[0]
        if has(repo, BRANCHES + branch):
            add(repo, path, branch)
        else:
            _check_new_branch(repo, branch)
            add(repo, path, "-b", branch)
    return Worktree(path, branch, is_new=True)


def lock() -> home.Lock:
    """For whoever adds or removes a worktree. Git fails on another's half-written one."""
    return home.Lock(_LOCK, _LOCK_SECONDS)


def add(repo: Repository, path: str, *start: str) -> None:
    if os.path.lexists(path) and (not os.path.isdir(path) or os.listdir(path)):
        advice = f"Move it, or set {FOLDER_VARIABLE} to another folder."
        raise Refused("conflict", f"{path} is in the way, and is no worktree of this repository. {advice}")
    # Git wants --force to make a worktree again whose folder was deleted.
    git(repo, "worktree", "add", "--force", path, *start)


def check_finished(path: str) -> None:
    """Git locks a worktree while it makes it, and writes the index last. It may have been killed, or still be at it."""
    own = own_git_dir(path)
    if os.path.exists(os.path.join(own, "locked")) and not os.path.exists(os.path.join(own, "index")):
        advice = f'If no git is at work there, run `git worktree remove --force --force "{path}"` and try again.'
        raise Refused("conflict", f"Git has not finished making the worktree {path}, so files are missing. {advice}")


def own_git_dir(path: str) -> str:
    """Where git keeps this worktree's HEAD and index."""
    pointer = text_of(os.path.join(path, ".git")).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(path, pointer or ".git"))


def check_first_commit(repo: Repository) -> None:
    if not has(repo, "HEAD"):
        raise Refused("conflict", "A worktree starts from a commit, and there is none yet. Make the first commit.")


def _was_made(repo: Repository, name: str) -> bool:
    return has(repo, f"{BRANCHES}{_PREFIX}/{name}") or os.path.exists(os.path.join(place(repo, name), ".git"))


def _check_new_branch(repo: Repository, branch: str) -> None:
    check_first_commit(repo)
    if try_git(repo, "check-ref-format", BRANCHES + branch).returncode:
        advice = "Give the agent another name with `tieline agent rename`, or leave out --worktree."
        raise Refused("bad_argument", f"Git allows no branch named {branch}. {advice}")
    if has(repo, BRANCHES + _PREFIX):
        advice = f"Rename that with `git branch -m {_PREFIX} NAME`."
        raise Refused("conflict", f"Git cannot make {branch} while there is a branch named {_PREFIX}. {advice}")


def place(repo: Repository, name: str) -> str:
    """Not in TIELINE_HOME, which people delete to start afresh."""
    main = repo.main_root
    is_bare = try_git(repo, "config", "--bool", "core.bare").stdout.strip() == b"true"
    if is_bare and repo.git_dir and os.path.dirname(repo.git_dir) != main:
        main = repo.git_dir.removesuffix(".git")  # It has no main checkout.
    parent = os.path.expanduser(os.environ.get(FOLDER_VARIABLE, "").strip()) or os.path.dirname(main)
    path = os.path.realpath(os.path.join(parent, os.path.basename(main) + ".worktrees", name))
    if path.startswith(os.path.join(repo.main_root, "")):
        raise Refused("bad_argument", f"{path} lies inside the repository. Set {FOLDER_VARIABLE} to a folder outside.")
    return path


def listed(repo: Repository) -> list[Worktree]:
    """The main checkout comes first."""
    found = []
    for line in git(repo, "worktree", "list", "--porcelain").split("\n"):
        kind, _, value = line.partition(" ")
        if kind == "worktree":
            found.append(Worktree(os.path.realpath(value), None))
        elif kind == "branch":
            found[-1].branch = value.removeprefix(BRANCHES)
    return found


def has(repo: Repository, reference: str) -> bool:
    return try_git(repo, "rev-parse", "--verify", "--quiet", reference + "^{commit}").returncode == 0


def git(repo: Repository, *words: str) -> str:
    done = try_git(repo, *words)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[-600:]
        advice = f"Fix that, or set {FOLDER_VARIABLE} to another folder for worktrees."
        raise Refused("conflict", f"`git {' '.join(words[:2])}` failed: {said.rstrip('.')}. {advice}")
    return os.fsdecode(done.stdout)


def try_git(repo: Repository, *words: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", "-C", repo.root, *words], stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise Refused("not_found", "git is not on PATH. Install it, or do without worktrees.") from None
