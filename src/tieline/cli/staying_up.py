"""What `tieline runner` does for --background, --service and --print-unit."""

import os
import sys

import click

from tieline.cli import common
from tieline.contract.refusals import Refused
from tieline.edge import credentials, repository
from tieline.edge.runner.background import starting, units
from tieline.edge.runner.background.records import Background
from tieline.edge.runner.background.watchdog import Watchdog


def _described(agent: str, project: str | None, command: tuple[str, ...]) -> Background:
    """This runner as it was typed, less the flags that say how to keep it up. No hub is asked."""
    typed = sys.argv[2 : len(sys.argv) - len(command)]
    words, flags = iter(typed), []
    for word in words:
        if word in ("--agent", "--print-unit"):
            next(words)
        elif word not in ("--background", "--service", "--") and not word.startswith(("--agent=", "--print-unit=")):
            flags.append(word)
    return Background(
        agent,
        os.path.realpath(repository.find().root),
        common.hub_url() or credentials.LOCAL,
        project or os.environ.get("TIELINE_PROJECT") or None,
        ["--agent", agent, *flags, "--", *command],
    )


def serve(agent: str | None, project: str | None, command: tuple[str, ...]) -> int:
    if not agent:
        raise click.UsageError("--service needs --agent NAME. --print-unit writes the whole command.")
    return Watchdog(_described(agent, project, command)).serve()


def start(agent: str, project: str | None, command: tuple[str, ...]) -> None:
    runner, is_new = starting.start(_described(agent, project, command))
    process = f" (process {runner.pid})" if runner.pid else ""
    if is_new:
        common.echo(f"{agent} is available. Its runner{process} stays up in the background.")
    else:
        common.echo(f"{agent} has this runner{process} in the background already, so no other was started.")
    common.echo(f"Its log is {runner.log}\n`tieline runs` lists it, and `tieline runs end {agent}` ends it.")


def print_unit(manager: str, agent: str, project: str | None, command: tuple[str, ...]) -> None:
    runner = _described(agent, project, command)
    if os.environ.pop("TIELINE_TOKEN", "").strip():
        try:
            credentials.connect(agent, project=project, url=runner.hub).result("accounts/me")
        except Refused as refusal:
            problem = f"A unit holds no token, and this runner cannot connect without TIELINE_TOKEN. {refusal.message}"
            raise Refused(refusal.code, problem) from refusal
    unit = units.written(manager, runner)
    click.echo(unit.text, nl=False)
    click.echo(unit.advice, err=True)
