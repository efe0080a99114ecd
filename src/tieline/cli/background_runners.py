"""What `tieline runs` does for this machine's background runners. It needs no hub, since theirs may be out of reach."""

import os
from typing import Any

from tieline.cli import common
from tieline.contract.refusals import Refused
from tieline.edge import repository
from tieline.edge.runner.background import records
from tieline.edge.runner.background.records import Background


def named(name: str | None) -> list[Background]:
    """By their agent's name or their own; all for None."""
    return [each for each in records.running() if not name or name.strip().lower() in (each.agent, each.name)]


def as_json(runner: Background) -> dict[str, Any]:
    facts = {name: getattr(runner, name) for name in ("name", "agent", "checkout", "pid", "crashes", "log")}
    return facts | {"state": "up" if runner.pid else "restarting" if runner.crashes else "starting"}


def show(runners: list[Background]) -> None:
    if runners:
        common.echo("In the background on this machine:")
        headings = ("name", "state", "pid", "crashes", "checkout", "log")
        common.echo_table(headings, [[as_json(each)[heading] for heading in headings] for each in runners])


def end(runners: list[Background], in_json: bool) -> None:
    """Of an agent's several, the one in this checkout is meant."""
    checkout = os.path.realpath(repository.find().root)
    meant = [each for each in runners if each.checkout == checkout] or runners
    if len(meant) > 1:
        choices = " or ".join(f"{each.name} (in {each.checkout})" for each in meant)
        raise Refused("conflict", f"{meant[0].agent} has several runners in the background. Name one: {choices}.")
    (runner,) = meant
    runner.end()
    if in_json:
        common.echo_json(as_json(runner) | {"state": "ended", "pid": None})
    else:
        common.echo(f"Ended the runner of {runner.agent} in {runner.checkout}, and its runs.")
