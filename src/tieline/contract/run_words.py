"""Words for runs that the command line and the console share."""

from tieline.contract.run_control import Retried, RunnerSummary, RunSummary
from tieline.contract.runs import Usage


def dollars(cost: float | None) -> str | None:
    if cost is None:
        return None
    return f"${cost:,.4f}" if 0 < cost < 0.01 else f"${cost:,.2f}"


def tokens(usage: Usage) -> str | None:
    counts = ((usage.input_tokens, "in"), (usage.output_tokens, "out"))
    return ", ".join(f"{count:,} {way}" for count, way in counts if count is not None) or None


def state(run: RunSummary) -> str:
    return "needs approval" if run.needs_approval else run.state


def time_taken(run: RunSummary) -> str:
    """`45s`, `12m 5s`, `1h 59m`."""
    minutes, seconds = divmod(max(0, int(run.seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes}m" if hours else f"{minutes}m {seconds}s" if minutes else f"{seconds}s"


def stopped(run: RunSummary) -> str:
    if run.state == "stopping":
        held = f" If it leaves {run.cause} unfinished, that starts no other run until you retry {run.id}."
        return f"Told the runner to stop {run.id}. Its edits are kept." + ("" if run.cause[1:].isdigit() else held)
    return f"Stopped {run.id}: {run.cause} will not be tried again."


def retried(result: Retried) -> str:
    said = [f"{result.queued} is queued."] if result.queued else []
    if result.resumed:
        said.append(f"Resumed {' and '.join(result.resumed)}.")
    if result.waits_for:
        said.append(f"Nothing starts yet: {result.waits_for}.")
    return " ".join(said)


def ended(runner: RunnerSummary) -> str:
    if runner.state == "ending":
        return f"Told {runner.id}, the runner of {runner.agent}, to stop its runs and exit."
    return f"Forgot {runner.id}, which was not connected. If it comes back, it is told to exit."
