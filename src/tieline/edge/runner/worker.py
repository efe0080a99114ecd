"""One run from start to end: its lease, its folder, its program and its report."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tieline.client.cancel import Cancel, Cancelled
from tieline.contract.command import Command
from tieline.contract.refusals import Refused
from tieline.contract.runs import EndRun, KeepRun, ReportRun, Run, shortened
from tieline.contract.sessions import Done
from tieline.contract.text import duration, one_line
from tieline.edge import adapters, branch, home
from tieline.edge.runner import programs, prompt
from tieline.edge.runner.checkouts import Checkouts
from tieline.edge.runner.job import Job, Result
from tieline.edge.runner.link import Link
from tieline.edge.runner.options import Options
from tieline.edge.runner.output import Output
from tieline.edge.runner.process import Launcher
from tieline.edge.runner.redaction import Redactor

DETAIL_CHARS = 1_500
_REASON_CHARS = 400
_UNCOMMITTED = "(The run left changes in its worktree that are not committed to its branch.)"


class Worker:
    def __init__(
        self, link: Link, run: Run, agent: str, program: programs.Command, options: Options, say: Callable[[str], None]
    ) -> None:
        self._link, self._run, self._agent, self._program, self._say = link, run, agent, program, say
        self._checkouts = options.checkouts
        self._variables = self._environment()
        """Of every process that the launcher starts from now on."""
        self._branch: str | None = None
        self.launcher = Launcher(self._variables, options.seconds)
        self._redactor = Redactor(self._variables, link.transport.front_headers.values())
        self._leaving = Cancel()

    def leave(self, reason: str) -> None:
        """End the run, and give its report only one try."""
        self.launcher.stop(reason)
        self._leaving.request()

    def carry_out(self) -> None:
        run, name = self._run, self._program.name
        self._say(f"r{run.id}, {_cause(run)}: starting {name}.")
        started, over, output = time.monotonic(), Cancel(), Output(self._link, run.id, self._redactor)
        threading.Thread(target=self._hold_lease, args=(over,), daemon=True).start()
        try:
            try:
                job = Job(run, self._agent, self.launcher, os.getcwd(), output.write, output.listen, output.count)
                result = self._in_worktree(job, self._checkouts) if self._checkouts else self._program.perform(job)
            except (OSError, Refused) as error:
                result = Result(fault=f"{name} could not be started", detail=str(error))
            report = self._report(result)
            report.usage, report.branch = result.usage or output.usage, self._branch
            ending = _ending(report, self.launcher.stopped_for is not None)
            self._say(f"r{run.id} after {duration(time.monotonic() - started)}: {ending}")
            for piece in output.close():
                with suppress(Refused):
                    self._send(piece)
            self._end(report)
        finally:
            over.request()

    def _in_worktree(self, job: Job, checkouts: Checkouts) -> Result:
        run = self._run
        reviewed = run.item.item if run.item and run.item.duty == "review" else None

        def is_stopped() -> bool:
            return self.launcher.stopped_for is not None

        with (
            checkouts.for_review(reviewed.key, reviewed.branch, is_stopped)
            if reviewed
            else checkouts.for_work(run.work_key or run.message.thread_id or run.answers, is_stopped)
        ) as checkout:
            job.folder = self.launcher.folder = checkout.folder
            job.git_folders = checkouts.git_folders(checkout)
            job.about_folder = (
                prompt.about_review(checkout, checkouts.tip_of(reviewed.branch) is not None)
                if reviewed
                else prompt.about_worktree(checkout)
            )
            self._variables.pop("TIELINE_REPOSITORY", None)
            self._variables |= {"PWD": checkout.folder, "TIELINE_HOME": home.folder()}
            job.write(f"In the worktree {checkout.path}, on {checkout.branch or 'no branch'}.\n")
            if checkout.branch:
                self._branch = checkout.branch
                self._send(ReportRun(run.id, branch=checkout.branch))
                # Its session is on that branch too, even if the program never calls the hub.
                with suppress(Cancelled):
                    self._link.call(KeepRun(run.id, timeout_seconds=0), self._leaving, branch.header(checkout.path))
            result = self._program.perform(job)
            if checkout.branch:
                self._branch = branch.of(checkout.path) or checkout.branch
                if checkouts.has_changes(checkout.path):
                    job.write(f"\nChanges that are not committed remain in {checkout.path}.\n")
                    result.output = result.output.strip() and f"{result.output.rstrip()}\n\n{_UNCOMMITTED}"
            return result

    def _report(self, result: Result) -> EndRun:
        cleaned, stopped_for = self._redactor.cleaned, self.launcher.stopped_for
        report = EndRun(self._run.id, refused=[one_line(cleaned(each), 1_000) for each in result.refused[:1_000]])
        if not result.fault:
            for_the_branch = len(self._branch) + 10 if self._branch else 0
            report.output = shortened(cleaned(result.output).strip(), max(1, self._run.max_chars - for_the_branch))
        elif stopped_for:
            report.error = cleaned(f"{stopped_for.rstrip('.')}.")
        elif result.later:
            report.deferred = one_line(cleaned(result.later.reason), _REASON_CHARS)
            report.retry_after_seconds = result.later.seconds
        else:
            report.error = f"{cleaned(result.fault)}.\n{cleaned(result.detail).strip()[-DETAIL_CHARS:]}".strip()
        return report

    def _end(self, report: EndRun) -> None:
        try:
            self._send(report)
        except Refused as refusal:
            if refusal.code == "unauthorized":
                raise
            self._say(f"The hub did not take the result of r{report.run}: {refusal.message}")
            with suppress(Refused):
                self._send(EndRun(report.run, error=f"its result could not be sent. {refusal.message}"))

    def _send(self, command: Command[Done]) -> None:
        try:
            self._link.call(command, self._leaving)
        except Cancelled:
            self._link.send_while_stopping(command)

    def _hold_lease(self, over: Cancel) -> None:
        """While the hub is away the run goes on: only the hub can tell whether it is still wanted.

        The lease is renewed after a stop too, since the run's processes take a while to end.
        """
        try:
            while True:
                if reason := self._link.call(KeepRun(self._run.id), over).stop:
                    self.launcher.stop(reason)
                over.sleep(5 if reason else 0.2)
        except Refused as refusal:
            self.launcher.stop(f"the hub refused its runner ({refusal.code})")
        except Cancelled:
            return

    def _environment(self) -> dict[str, str]:
        transport = self._link.transport
        given = {
            "TIELINE_URL": transport.url,
            "TIELINE_TOKEN": transport.token,
            "TIELINE_CA_FILE": transport.ca_file and os.path.abspath(transport.ca_file),
            "TIELINE_SESSION": self._run.session_key,
            "TIELINE_MESSAGE": None if self._run.item else self._run.answers,
            "TIELINE_ITEM": self._run.item.item.key if self._run.item else None,
        }
        inherited = adapters.outside_a_window(os.environ)
        for name in ("TIELINE_MESSAGE", "TIELINE_ITEM"):
            inherited.pop(name, None)
        return inherited | {name: value for name, value in given.items() if value}


def _cause(run: Run) -> str:
    if run.item:
        return f"{'review of ' if run.item.duty == 'review' else ''}{run.item.item.key}"
    return f"{run.message.id} from {run.message.from_agent}"


def _ending(report: EndRun, was_stopped: bool) -> str:
    if report.deferred:
        return f"deferred: {report.deferred}"
    if not report.error:
        return "finished."
    fault, _, detail = report.error.partition("\n")
    last_words = detail.rpartition("\n")[2]
    return one_line(f"{'stopped' if was_stopped else 'failed'}: {fault} {last_words}".strip(), _REASON_CHARS)
