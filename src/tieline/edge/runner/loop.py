"""The runner's work: take a run whenever there is room for one, and give each a thread."""

import queue
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tieline.client.cancel import Cancel, Cancelled
from tieline.client.transport import Transport, new_key
from tieline.contract import wire
from tieline.contract.refusals import Refused
from tieline.contract.runs import RUNNER_STOPPED, KeepRun, Run, StopRunner, TakeRun
from tieline.edge.runner import programs
from tieline.edge.runner.link import Link
from tieline.edge.runner.options import Options
from tieline.edge.runner.worker import Worker

_TIDY_SECONDS = 600


class Runner:
    def __init__(
        self, transport: Transport, agent: str, program: programs.Command, options: Options, say: Callable[[str], None]
    ) -> None:
        self._agent, self._program, self._options, self._say = agent, program, options, say
        transport.headers |= {wire.CLIENT: program.client, wire.MACHINE: ascii(socket.gethostname())[1:-1]}
        self._link = Link(transport, say)
        self._id = new_key()
        self._stopping = Cancel()
        self._workers: set[Worker] = set()
        self._changed = threading.Condition()
        """Guards the workers, and is notified when one ends or the runner is to stop."""
        self._failure: BaseException | None = None

    def serve(self) -> None:
        """Work until a signal comes. After a second one, the supervisors and the leases are left to tidy up."""
        events: queue.SimpleQueue[str] = queue.SimpleQueue()
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
            # `nohup` ignores SIGHUP, and must go on doing so.
            number = getattr(signal, name, None)
            if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):
                signal.signal(number, lambda *_: events.put("signal"))

        self._in_a_thread(self._work, then=lambda: events.put("done"))
        while True:
            try:
                event = events.get(timeout=1)  # Windows delivers no signal to a wait without a limit.
            except queue.Empty:
                continue
            if event == "done" or self._stopping.requested:
                break
            self._stop(RUNNER_STOPPED)
        if self._failure:
            raise self._failure

    def _in_a_thread(self, work: Callable[[], None], then: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except BaseException as error:
                self._fail(error)
            then()

        threading.Thread(target=run, daemon=True).start()

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._stop("its runner failed")

    def _stop(self, reason: str) -> None:
        with self._changed:
            self._stopping.request()
            for worker in self._workers:
                worker.leave(reason)
            self._changed.notify_all()

    def _work(self) -> None:
        try:
            with suppress(Cancelled):
                self._take_runs()
        except Exception as error:
            self._fail(error)
        with self._changed:
            self._changed.wait_for(lambda: not self._workers)
        if not self._failure:
            self._link.send_while_stopping(StopRunner(self._id))
            self._say("Stopped.")

    def _take_runs(self) -> None:
        options, program = self._options, self._program
        poll = TakeRun(
            self._id,
            program.place,
            parallel=options.parallel,
            starts_per_hour=options.starts_per_hour,
            items=True,
            board=options.board,
            daily_cost=options.daily_cost,
            background=options.on_available is not None,
            label=program.name,
        )
        take, held_up = replace(poll, timeout_seconds=0), None
        while True:
            started, taken = time.monotonic(), self._link.call(take, self._stopping)
            if taken.end:
                self._say(taken.end)
                self._stop(RUNNER_STOPPED)
                return
            if take is not poll:
                how = "" if options.on_available else " Ctrl-C stops this."
                self._say(f"{self._agent} is available: a message starts {program.name}.{how}")
                if options.on_available:
                    options.on_available(self._id)
                threading.Thread(target=self._tidy, daemon=True).start()
            if taken.held_up and taken.held_up != held_up:
                self._say(taken.held_up)
            held_up = taken.held_up
            if taken.run:
                self._start(taken.run)
            elif take is poll:
                self._stopping.sleep(max(0, started + 1 - time.monotonic()))
            with self._changed:
                self._changed.wait_for(lambda: len(self._workers) < options.parallel or self._stopping.requested)
            take = poll

    def _tidy(self) -> None:
        while checkouts := self._options.checkouts:
            with suppress(Refused, OSError):
                for path in checkouts.remove_idle():
                    self._say(f"Removed the idle worktree {path}, which held no work of its own.")
            time.sleep(_TIDY_SECONDS)

    def _start(self, run: Run) -> None:
        """The run is confirmed before the next take, which would otherwise give it again."""
        worker = Worker(self._link, run, self._agent, self._program, self._options, self._say)
        if reason := self._link.call(KeepRun(run.id, timeout_seconds=0), self._stopping).stop:
            worker.launcher.stop(reason)

        def release() -> None:
            with self._changed:
                self._workers.remove(worker)
                self._changed.notify_all()

        with self._changed:
            self._workers.add(worker)
            if self._stopping.requested:
                worker.leave(RUNNER_STOPPED)
        self._in_a_thread(worker.carry_out, then=release)
