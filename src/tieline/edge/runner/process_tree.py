"""Finding a run's processes, and ending them."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from tieline.edge import hub_process

GRACE_SECONDS = 3
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


class ProcessTree:
    """The processes that were added, and all that descend from them."""

    def __init__(self) -> None:
        self._known: set[psutil.Process] = set()

    @classmethod
    def below_this_process(cls) -> "ProcessTree":
        """Linux hands orphans to this process, and on Windows they stay in its job.

        Elsewhere one that has left both its parent and the process group is known only if a scan saw it before.
        """
        if sys.platform == "linux":
            _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        elif sys.platform == "win32":
            from tieline.edge.runner import windows_job

            windows_job.enter()
        tree = cls()
        tree.add([os.getpid()])
        return tree

    def add(self, pids: list[int]) -> None:
        """Call it while they live: from then on, psutil can tell each from a later process with the same id."""
        self._known = set(filter(_is_alive, self._known))
        for pid in pids:
            with suppress(psutil.Error):
                self._known.add(psutil.Process(pid))

    def scan(self) -> list[psutil.Process]:
        found: set[psutil.Process] = set()
        for process in sorted(self._known, key=lambda each: each.pid):
            if process not in found:
                with suppress(psutil.Error):
                    found.update([process, *process.children(recursive=True)])
        self._known = set(filter(_is_alive, found))
        return [each for each in self._known if each.pid != os.getpid()]

    def end(self, group: int | None) -> None:
        """Ask each to stop, then kill those that have not, any that they start meanwhile, and the process `group`.

        A local hub that one of them has started is left running, since it serves every window.
        """
        hub = hub_process.identify(None, answers=False)
        for force in (False, True):
            deadline, told = time.monotonic() + GRACE_SECONDS, set[psutil.Process]()
            while (living := [each for each in self.scan() if each.pid != hub]) and time.monotonic() < deadline:
                for process in set(living) - told:
                    with suppress(psutil.Error):
                        process.kill() if force else process.terminate()
                told.update(living)
                time.sleep(0.02)
        if group and sys.platform != "win32":
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL)


def end_with_parent() -> Callable[[], None] | None:
    """A `preexec_fn` by which a child gets SIGTERM when its parent dies, where the system offers that."""
    return (lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)) if sys.platform == "linux" else None


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False
