"""Tokens and projects."""

import sys

import click

from tieline.cli import common
from tieline.contract.accounts import WAY_BACK, WAY_BACK_HERE
from tieline.contract.refusals import Refused
from tieline.edge import credentials, local_hub


@click.group(cls=common.Listing)
def token() -> None:
    """Create, list and revoke tokens.

    \b
    Example:
      tieline token create backend --project api
    """


@token.command()
@click.argument("agent", required=False)
@click.option(
    "--project", metavar="NAME", envvar="TIELINE_PROJECT", help="The agent's project; by default this repository's."
)
@click.option("--user", metavar="NAME", help="Whose token it is; only an administrator may name another user.")
@click.option("--label", metavar="TEXT", help="A reminder of where the token is used.")
@click.option("--expires", metavar="TIME", callback=common.lifetime, help="A lifetime such as 12h or 30d.")
@common.url_option
@common.json_option
def create(
    agent: str | None, project: str | None, user: str | None, label: str | None, expires: int | None, as_json: bool
) -> None:
    """Print a new token for an agent or, without one, for the person.

    The user, project and agent are made if they do not exist. The token is shown only this once.

    \b
    Example:
      tieline token create backend --project api
      tieline token create --user sara
    """
    if agent is not None and not agent.strip():
        raise click.UsageError("AGENT is empty. Name the agent, or leave it out for a person's token.")
    transport = common.connect()
    if agent and not project:
        project = credentials.ensure_project(transport, common.session_repository())["name"]
    body = {"agent": agent, "project": project, "user": user, "label": label, "expires_seconds": expires}
    made = transport.result("tokens/create", body)
    if as_json:
        common.echo_json(made)
    else:
        common.echo(made["token"])


@token.command("list")
@common.url_option
@common.json_option
def list_tokens(as_json: bool) -> None:
    """List your tokens; for an administrator, everyone's.

    \b
    Example:
      tieline token list
    """
    listed = common.connect().result("tokens/list")
    if as_json:
        common.echo_json(listed)
        return
    rows = (
        [each[name] for name in ("id", "user", "agent", "project", "label")]
        + [_minute(each["last_used_at"]), "revoked" if each["revoked"] else _minute(each["expires_at"])]
        for each in listed["tokens"]
    )
    common.echo_table(("id", "user", "agent", "project", "label", "last used (UTC)", "ends"), rows)


def _minute(moment: str | None) -> str | None:
    return moment and moment[:16].replace("T", " ")


@token.command()
@click.argument("which", metavar="ID")
@common.url_option
@common.json_option
def revoke(which: str, as_json: bool) -> None:
    """Revoke a token at once, given its id or the token itself; - reads it from standard input.

    \b
    Example:
      tieline token revoke k3
    """
    transport, which = common.connect(), (common.read_text(which) or "").strip()
    (in_use,) = transport.result("tokens/list", {"token": transport.token})["tokens"]
    way_back = WAY_BACK_HERE if transport.token == local_hub.owner_token() else WAY_BACK.format(user=in_use["user"])
    if which.lower() in (in_use["id"], in_use["id"][1:]) or which == transport.token:
        warning = f"{in_use['id']} is the token that this shell uses, and signs out the browsers opened with it. "
        common.echo(warning + way_back, err=True)
        if sys.stdin.isatty() and sys.stderr.isatty():
            click.confirm("Revoke it?", abort=True, err=True)
    revoked = transport.result("tokens/revoke", {"id": which})
    if as_json:
        common.echo_json(revoked)
    else:
        holder = f"{revoked['agent']}@{revoked['project']}" if revoked["agent"] else revoked["user"]
        common.echo(f"Revoked {revoked['id']}, a token of {holder}.")


@click.group(cls=common.Listing)
def project() -> None:
    """List your projects and change their settings.

    \b
    Example:
      tieline project settings --send-gate strict
    """


@project.command("list")
@common.url_option
@common.json_option
def list_projects(as_json: bool) -> None:
    """List your projects with their settings.

    \b
    Example:
      tieline project list
    """
    projects = common.connect().result("accounts/me")["projects"]
    if as_json:
        common.echo_json({"projects": projects})
    elif projects:
        _show_projects(projects)
    else:
        common.echo("You have no project yet. Run `tieline setup` in a repository.")


@project.command()
@click.argument("name", required=False)
@click.option("--lead", metavar="AGENT", help="The agent that the project's name alone reaches.")
@click.option(
    "--send-gate",
    type=click.Choice(["on", "off", "strict"]),
    help="Refuse an agent's send once while it has unseen mail, never, or until all its mail is handled.",
)
@click.option(
    "--reserved-paths",
    type=click.Choice(["warn", "refuse"]),
    help="What meets an edit to a path that another reserved.",
)
@common.hub_options
@common.json_option
def settings(name: str | None, as_json: bool, **changes: str | None) -> None:
    """Show or change the settings of a project; by default this repository's.

    \b
    Example:
      tieline project settings api --lead backend --reserved-paths refuse
    """
    transport = common.connect(project=name)
    if any(changes.values()):
        info = transport.result("projects/set", {"project": name, **changes})
    else:
        profile = transport.result("accounts/me")
        projects = {each["name"].lower(): each for each in profile["projects"]}
        info = projects.get((name or profile["self"]["project"] or "").lower())
        if info is None:
            raise Refused("not_found", f"Name one of your projects: {', '.join(projects) or 'you have none yet'}.")
    if as_json:
        common.echo_json(info)
    else:
        _show_projects([info])


def _show_projects(projects: list[common.Json]) -> None:
    rows = ([each[name] for name in ("name", "lead", "send_gate", "reserved_paths")] for each in projects)
    common.echo_table(("project", "lead", "send gate", "reserved paths"), rows)
