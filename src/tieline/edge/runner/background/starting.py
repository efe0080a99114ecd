"""Starting a watchdog apart from the terminal, and waiting to hear how its runner fares."""

import os
import time

from tieline.contract.refusals import Refused
from tieline.edge import home
from tieline.edge.detached import Spawned
from tieline.edge.runner.background import records
from tieline.edge.runner.background.records import Background

DETACHED = "TIELINE_DETACHED"
"""Set where no service manager would replace the watchdog."""

_START_SECONDS = 90


def spawn(record: Background) -> Spawned:
    return Spawned(["runner", "--service", *record.arguments], os.getcwd(), {**os.environ, DETACHED: "1"}, record.log)


def start(wanted: Background) -> tuple[Background, bool]:
    """The runner once it is available, and whether this call started it."""
    records.make_folder()
    with home.Lock(wanted.file("start")):
        if running := records.named(wanted.name):
            if running.arguments != wanted.arguments:
                raise Refused(
                    "conflict",
                    f"{wanted.agent} has a runner in the background here already, with other flags. End it first with "
                    f"`tieline runs end {wanted.agent}`. For more runs at once, give one runner --parallel.",
                )
            return running, False
        wanted.save()  # What a killed watchdog left would pass for the new one's.
        spawned, deadline = spawn(wanted), time.monotonic() + _START_SECONDS
        while not spawned.ended.wait(0.03) and time.monotonic() < deadline:
            if (running := records.named(wanted.name)) and running.crashes:
                break
            if running and running.runner:
                return running, True
        wanted.end()
    said = "\n".join(spawned.said()[-10:]) or "It said nothing."
    raise Refused("unavailable", f"The runner did not start. From {wanted.log}:\n{said}")
