"""`tieline runs`: watching and steering runners and their runs, from any machine."""

import json
import re
from collections.abc import Callable
from typing import TypeVar

import click

from tieline.cli import background_runners, common
from tieline.client.stderr import warn
from tieline.client.transport import Transport, Unreachable
from tieline.contract import run_words
from tieline.contract.codec import decode_result, encode
from tieline.contract.command import Command
from tieline.contract.refusals import Refused
from tieline.contract.run_control import (
    EndRunner,
    ListRuns,
    ReadOutput,
    RetryRun,
    RunnerSummary,
    RunOutput,
    RunSummary,
    StopRun,
)
from tieline.contract.text import for_terminal, one_line, quoted

R = TypeVar("R")

_POLL_SECONDS = 50


@click.group(cls=common.Listing)
def runs() -> None:
    """Watch, stop and retry the runs of your agents, and end their runners.

    \b
    Example:
      tieline runs
      tieline runs logs r7 --follow
    """


@runs.command("list")
@click.option("--agent", metavar="NAME", help="Only this agent's.")
@click.option("--limit", "-n", type=common.Whole(1, 200), default=20, metavar="N", help="The latest N; by default 20.")
@click.option("--before", metavar="ID", help="Only the runs before this one.")
@common.url_option
@common.json_option
def list_(agent: str | None, limit: int, before: str | None, as_json: bool) -> None:
    """List your runners and their latest runs.

    \b
    Example:
      tieline runs list --agent backend
    """
    here = background_runners.named(agent and agent.partition("@")[0])
    try:
        found = _call(common.connect(), ListRuns(agent, before, limit))
    except Refused:
        if not as_json:
            background_runners.show(here)
        raise
    if as_json:
        common.echo_json({**encode(found), "background": list(map(background_runners.as_json, here))})
        return
    if here:
        background_runners.show(here)
        common.echo("")
    several = len({each.project for each in found.runners} | {each.project for each in found.runs}) > 1

    def name(of: RunnerSummary | RunSummary) -> str:
        return f"{of.agent}@{of.project}" if several else of.agent

    if found.runners:
        rows = [(each.id, name(each), *_runner_cells(each)) for each in found.runners]
        common.echo_table(("runner", "agent", "state", "runs", "starts", "machine", "24h cost"), rows)
    elif not here:
        common.echo("No runners. `tieline runner` starts one.")
    for each in found.runners:
        if each.reason:
            again = f"It tries again in {each.retry_in}, or at once after `tieline runs retry {each.id}`."
            common.echo(f"{each.id} is {each.state}: {each.reason}. {again}")
        if each.held_up:
            common.echo(f"{each.id} is held up: {each.held_up}")
    common.echo("" if found.runs else "No runs.")
    if found.runs:
        headings = ("run", "agent", "state", "started", "time", "cost", "branch", "cause")
        common.echo_table(headings, [(each.id, name(each), *_run_cells(each)) for each in found.runs])
    if found.more:
        common.echo(f"For earlier runs, add --before {found.runs[-1].id}.")


def _runner_cells(runner: RunnerSummary) -> tuple[str | None, ...]:
    return (
        runner.state + (f" {runner.last_seen} ago" if runner.state in ("gone", "stopped") else ""),
        f"{runner.running}/{runner.parallel}",
        runner.label or None,
        (runner.machine or "-") + (", in the background" if runner.background else ""),
        f"{run_words.dollars(runner.spent)} of {run_words.dollars(runner.daily_cost)}" if runner.daily_cost else None,
    )


def _run_cells(run: RunSummary) -> tuple[str | None, ...]:
    state = run_words.state(run) + (", calls refused" if run.refused else "")
    cost = run_words.dollars(run.usage.cost)
    return state, f"{run.age} ago", run_words.time_taken(run), cost, run.branch, one_line(_cause(run), 60)


def _cause(run: RunSummary) -> str:
    return run.cause + (f" from {run.sender}" if run.sender else "") + (f": {run.title}" if run.title else "")


@runs.command()
@click.argument("run", metavar="ID")
@click.option("--follow", "-f", is_flag=True, help="Keep showing output until the run ends.")
@common.url_option
@click.option("--json", "as_json", is_flag=True, help="Print an object a line, each with the run and more output.")
def logs(run: str, follow: bool, as_json: bool) -> None:
    """Print a run's output, and then on standard error how the run stands.

    \b
    Example:
      tieline runs logs r7 --follow
    """
    transport, command, last = common.connect(), ReadOutput(run), ""
    try:
        while True:
            page = _page(transport, command)
            click.echo(json.dumps(encode(page)) if as_json else for_terminal(page.text), nl=as_json)
            last = page.text or last
            if not (page.more or (follow and page.run.state in ("running", "stopping"))):
                break
            command = ReadOutput(run, page.cursor, _POLL_SECONDS if follow else 0)
    except KeyboardInterrupt:
        if follow:
            return
        raise
    if not as_json:
        if not last.endswith("\n"):
            common.echo("" if last else "The hub has no output of this run.", err=True)
        common.echo(_described(page.run), err=True)


def _page(transport: Transport, command: ReadOutput) -> RunOutput:
    """A follower outlasts any outage, and leaves a hub that was stopped alone."""
    while True:
        try:
            return _call(transport, command, start=not command.timeout_seconds)
        except Unreachable:
            if not command.timeout_seconds:
                raise
            warn("the hub is out of reach; still trying.")


def _described(run: RunSummary) -> str:
    facts = {
        "Reason": run.reason,
        "Cause": _cause(run),
        "Branch": run.branch,
        "Tokens": run_words.tokens(run.usage),
        "Cost": run_words.dollars(run.usage.cost),
    }
    stands = f"{run_words.state(run)} after {run_words.time_taken(run)}"
    lines = [f"{run.id} of {run.agent}: {stands}. It started {run.age} ago."]
    lines += [f"{name}: {value}" for name, value in facts.items() if value]
    return "\n".join(lines + [f"Refused: {each}" for each in run.refused])


@runs.command()
@click.argument("run", metavar="ID")
@common.url_option
@common.json_option
def stop(run: str, as_json: bool) -> None:
    """End a run's processes, or drop a deferred run's job. Edits are kept, and whoever asked gets an error.

    \b
    Example:
      tieline runs stop r7
    """
    _do(StopRun(run), run_words.stopped, as_json)


@runs.command()
@click.argument("run", metavar="ID")
@common.url_option
@common.json_option
def retry(run: str, as_json: bool) -> None:
    """Try a run's job again at once, and end any back-off or pause. A runner's id does only the second.

    \b
    Example:
      tieline runs retry r7
      tieline runs retry rn2
    """
    _do(RetryRun(run), run_words.retried, as_json)


@runs.command()
@click.argument("runner", metavar="ID")
@common.url_option
@common.json_option
def end(runner: str, as_json: bool) -> None:
    """Stop a runner's runs and make it exit, even in the background. One that has gone is forgotten.

    For one in the background on this machine, its agent's name will do, even while its hub is out of reach.

    \b
    Example:
      tieline runs end rn2
      tieline runs end backend
    """
    if runner and (here := background_runners.named(runner)):
        background_runners.end(here, as_json)
    elif re.fullmatch(r"(?i)\s*(rn?)?[0-9]+\s*", runner):
        _do(EndRunner(runner), run_words.ended, as_json)
    else:
        problem = f"No runner of {quoted(runner)} is in the background on this machine."
        raise Refused("not_found", f"{problem} Give a runner's id, such as rn2; `tieline runs` lists them.")


def _do(command: Command[R], words: Callable[[R], str], as_json: bool) -> None:
    result = _call(common.connect(), command)
    if as_json:
        common.echo_json(encode(result))
    else:
        common.echo(words(result))


def _call(transport: Transport, command: Command[R], *, start: bool = True) -> R:
    return decode_result(command.result_type(), transport.result(command.route, encode(command), start=start))
