"""Reading the history without marking anything seen."""

import json

import click

from tieline.cli import common
from tieline.client.answers import Answer
from tieline.client.stderr import warn
from tieline.client.transport import Transport, Unreachable
from tieline.contract import wire

_PAGE = 200
_LATEST = 50
_POLL_SECONDS = 50


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Keep showing messages as they are sent.")
@click.option("--limit", "-n", type=common.Whole(1, _PAGE), metavar="N", help=f"The latest N; by default {_LATEST}.")
@click.option("--after", metavar="ID", help="Everything after this message; m0 is the beginning.")
@click.option("--since", metavar="AGE", callback=common.lifetime, help="Everything in this time, such as 8h.")
@click.option("--thread", metavar="THREAD", help="Only this thread: its slug, or an id such as t7.")
@click.option("--project", metavar="NAME", help="Only this project.")
@common.as_option
@common.url_option
@click.option("--json", "as_json", is_flag=True, help="Export the whole history; with --follow, an object a line.")
def log(
    follow: bool,
    limit: int | None,
    after: str | None,
    since: int | None,
    thread: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Show the messages in all your projects, oldest first. Nothing is marked as seen.

    \b
    Example:
      tieline log --follow
      tieline log --since 8h --thread orders-api
      tieline log --json > history.json
    """
    if limit and (after or since):
        raise click.UsageError(f"Give --limit or {'--after' if after else '--since'}, not both.")
    export = as_json and not follow
    after = after or ("m0" if since or (export and not limit) else None)
    transport = common.connect(project=project)
    body: common.Json = {"after": after, "limit": _PAGE if after else limit or _LATEST, "thread_id": thread}
    # A hub of an earlier release does not know these two.
    body |= {name: value for name, value in (("since_seconds", since), ("project", project)) if value}
    opening = '{"messages": ['
    try:
        while True:
            answer = _page(transport, body, as_json)
            page = answer.unwrap()
            if as_json:
                for message in page["messages"]:
                    click.echo((opening + "\n" if export else "") + json.dumps(message), nl=not export)
                    opening = ","
            elif page["messages"] or not follow:
                common.echo(answer.text)
            if not (follow or (page["more"] and body["after"])):
                break
            body.update(after=page["cursor"] or body["after"] or "m0", limit=_PAGE)
            body.pop("since_seconds", None)  # The cursor has taken its place, and does not move with the clock.
            body["timeout_seconds"] = _POLL_SECONDS if follow else 0
    except KeyboardInterrupt:
        if not follow:
            raise
    if export:
        click.echo("\n]}" if opening == "," else opening + "]}")


def _page(transport: Transport, body: common.Json, as_json: bool) -> Answer:
    """A follower outlasts any outage, and leaves a hub that was stopped alone."""
    following = bool(body.get("timeout_seconds"))
    while True:
        try:
            return transport.call("mail/log", body, headers={wire.NEWS: "off"}, text=not as_json, start=not following)
        except Unreachable:
            if not following:
                raise
            warn("the hub is out of reach; still trying.")
