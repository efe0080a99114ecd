"""Looking at the hub, and stopping the local one."""

import click

from tieline.cli import background_runners, common
from tieline.client.stderr import mute
from tieline.contract.refusals import Refused
from tieline.edge import credentials, home, local_hub


@click.command()
@common.hub_options
@common.json_option
def status(as_json: bool) -> None:
    """Show the hub, and whom this shell acts as. Starts nothing, and exits with 1 if the hub cannot be used.

    \b
    Example:
      tieline status
    """
    url = common.hub_url()
    facts: common.Json = {"running": False, "url": url, "home": home.folder()}
    try:
        if url:
            facts.update(running=True, version=credentials.open_hub(url).health()["version"])
        elif hub := local_hub.find():
            facts.update(running=True, url=hub.url, version=hub.version, pid=hub.pid)
        else:
            raise Refused("unavailable", "No local hub is running. It starts when needed, or with `tieline serve`.")
        if not as_json and (advice := local_hub.version_advice(facts["version"])):
            mute(advice)
        profile = common.connect(start=False).result("accounts/me")
        facts.update(self=profile["self"], paused=profile["paused"])
    except Refused as refusal:
        facts["problem"] = refusal.message
    if as_json:
        common.echo_json(facts)
    else:
        _describe(facts)
    if "problem" in facts:
        raise click.exceptions.Exit(1)


def _describe(facts: common.Json) -> None:
    lines = {}
    if facts["running"]:
        process = f", process {facts['pid']}" if "pid" in facts else ""
        lines["Hub"] = f"{facts['url']}, version {facts['version']}{process}"
        if advice := local_hub.version_advice(facts["version"]):
            lines["Warning"] = advice
    lines["Home"] = facts["home"]
    if me := facts.get("self"):
        role = "an administrator" if me["admin"] else "a person"
        lines["You"] = f"{me['name']}, " + (role if me["human"] else f"an agent of {me['user']}")
        lines["Project"] = me["project"] or "none here; `tieline setup` makes one"
    if facts.get("paused"):
        lines["Waking"] = "paused, until `tieline agent resume`"
    if "problem" in facts:
        lines["Problem"] = facts["problem"]
    for label, text in lines.items():
        common.echo(f"{label + ':':<9}{text}")


@click.command()
def stop() -> None:
    """Stop the local hub, even a hung one. Nothing is lost, and the next command or tool call starts it again.

    \b
    Example:
      tieline stop
    """
    hub = local_hub.stop()
    if hub is None:
        common.echo("No local hub is running.")
    else:
        common.echo(f"Stopped the hub at {hub.url}." if hub.url else f"Stopped the hub, process {hub.pid}.")
        if names := sorted({each.agent for each in background_runners.named(None) if each.hub == credentials.LOCAL}):
            common.echo(
                f"Background runners stay up, and start nothing until the hub is back: {', '.join(names)}. "
                "`tieline runs end NAME` ends one."
            )
