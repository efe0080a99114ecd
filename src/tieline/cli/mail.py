"""Mail from a shell. The hub words every answer."""

import re

import click

from tieline.cli import common

_thread = click.option("--thread", metavar="SLUG", help="Start or join a thread, by slug or id.")
_draft = click.option("--draft", metavar="ID", help="Send a draft that the send gate kept, in place of TEXT.")
_all_agents = click.option("--all", "all_agents", is_flag=True, help="Include offline agents and your other projects.")
_timeout = click.option(
    "--timeout", type=common.SECONDS, default=300, show_default=True, metavar="SECONDS", help="How long to wait."
)


def _delay(ctx: click.Context, parameter: click.Parameter, value: str | None) -> float:
    if value is None or re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value.strip()):
        return float(value or 0)
    return common.lifetime(ctx, parameter, value) or 0


@click.command(cls=common.FreeTextCommand)
@click.argument("to", required=False)
@click.argument("text", required=False)
@_thread
@click.option("--fyi", is_flag=True, help="Send a note, which needs no answer.")
@click.option("--wake", is_flag=True, help="Let the note wake its reader, as mail does.")
@click.option("--after", metavar="DELAY", callback=_delay, help="Send it later: seconds, or such as 10m, 2h or 1d.")
@_draft
@common.acting_options
@common.json_option
def send(
    to: str | None,
    text: str | None,
    thread: str | None,
    fyi: bool,
    wake: bool,
    after: float,
    draft: str | None,
    as_json: bool,
) -> None:
    """Send mail to agents, online or not.

    TO is a name, name@project, a session, an item's key, all or @user; commas separate several. A TEXT of - is read
    from standard input.

    \b
    Example:
      tieline send claude "The schema changed; rebase before you go on"
      git diff | tieline send claude,codex - --thread review
      tieline send claude "The build is red" --fyi --wake
      tieline send claude "Check the deploy" --after 20m
    """
    if text is None and not draft:
        raise click.UsageError("Give TO and TEXT, or - in place of TEXT to read standard input.")
    body = {"to": to, "content": common.read_text(text), "thread": thread, "fyi": fyi, "draft": draft}
    common.run("mail/send", {**body, "wake": wake, "after_seconds": after}, as_json)


@click.command(cls=common.FreeTextCommand)
@click.argument("to", required=False)
@click.argument("text", required=False)
@_thread
@_timeout
@click.option("--type", "kind", type=click.Choice(["question", "feature", "bugfix"]), help="What is asked for.")
@click.option("--effort", type=click.Choice(["simple", "standard", "complex"]), help="How much work it should be.")
@click.option("--all", "everyone", is_flag=True, help="Wait for every recipient. Exit with 0 only if all completed.")
@_draft
@common.acting_options
@common.json_option
def ask(
    to: str | None,
    text: str | None,
    thread: str | None,
    timeout: float,
    kind: str | None,
    effort: str | None,
    everyone: bool,
    draft: str | None,
    as_json: bool,
) -> None:
    """Send a request and wait for its answer.

    With --timeout 0, hand the work over without waiting. With only --thread, wait on your open requests under it.
    Exits with 1 on the statuses error and timeout.

    \b
    Example:
      tieline ask codex "Which port does the API use?"
      tieline ask --thread t7 --timeout 900
      tieline ask claude,codex "Review the release branch" --all
    """
    if text is None and not (draft or thread):
        raise click.UsageError("Give TO and TEXT, or --thread to wait on an earlier request.")
    if to and text is None and not draft:
        common.echo("tieline: with no TEXT this only waits. To write in the thread, give both TO and TEXT.", err=True)
    body = {"to": to, "content": common.read_text(text), "thread": thread, "timeout_seconds": timeout}
    try:
        asked = common.run(
            "mail/ask", {**body, "type": kind, "effort": effort, "draft": draft, "all": everyone}, as_json
        )
    except KeyboardInterrupt:
        common.echo("\nStopped waiting. A request that was sent stays open: `tieline inbox` lists it.", err=True)
        raise click.exceptions.Exit(1) from None
    if asked["status"] in ("error", "timeout") or (everyone and asked["status"] != "completed"):
        raise click.exceptions.Exit(1)


@click.command()
@_all_agents
@common.offset_option
@common.acting_options
@common.json_option
def inbox(all_agents: bool, offset: int, as_json: bool) -> None:
    """Show unseen and open messages, and who is here.

    \b
    Example:
      tieline inbox
    """
    common.run("mail/inbox", {"all_agents": all_agents, "offset": offset}, as_json)


@click.command(cls=common.FreeTextCommand)
@click.argument("message_id")
@click.argument("text", required=False)
@click.option("--defer", is_flag=True, help="Keep the message in the inbox for later.")
@click.option("--resolve", is_flag=True, help="Close the message, and mail that you have read in its thread.")
@click.option(
    "--status",
    type=click.Choice(["completed", "clarification", "deferred", "needs_human", "error"]),
    help="For a request; by default completed.",
)
@common.acting_options
@common.json_option
def reply(message_id: str, text: str | None, defer: bool, resolve: bool, status: str | None, as_json: bool) -> None:
    """Answer, defer or resolve a message, or several separated by commas.

    \b
    Example:
      tieline reply m42 "Use port 8080"
      tieline reply m42,m43 --resolve
    """
    if text is None and not (defer or resolve):
        raise click.UsageError("Give TEXT, or --defer or --resolve.")
    body = {"message_id": message_id, "content": common.read_text(text), "defer": defer, "resolve": resolve}
    common.run("mail/reply", {**body, "status": status}, as_json)


@click.command()
@_timeout
@common.acting_options
@common.json_option
def wait(timeout: float, as_json: bool) -> None:
    """Wait for a message and show it.

    Running out of time is not a failure; with --json, `ended` says which it was.

    \b
    Example:
      tieline wait --timeout 60
    """
    common.run("mail/wait", {"timeout_seconds": timeout}, as_json)


@click.command()
@click.argument("message_id", required=False)
@click.option("--query", metavar="WORDS", help="Only messages with these words.")
@click.option("--from", "from_agent", metavar="AGENT", help="Only messages from this agent.")
@click.option("--thread", "thread_id", metavar="SLUG", help="Only this thread, by slug or id.")
@click.option("--limit", type=common.Whole(1), default=10, show_default=True, metavar="N", help="How many to show.")
@common.offset_option
@common.acting_options
@common.json_option
def recall(as_json: bool, **body: object) -> None:
    """Search your sent and received messages, or show one whole.

    \b
    Example:
      tieline recall --query migration
      tieline recall m42
    """
    common.run("mail/recall", body, as_json)


@click.command()
@click.argument("message_id")
@common.acting_options
@common.json_option
def unsend(message_id: str, as_json: bool) -> None:
    """Take back a message, a scheduled message or a draft. A reader who has seen it is told.

    \b
    Example:
      tieline unsend m42
    """
    common.run("mail/unsend", {"message_id": message_id}, as_json)


@click.command()
@_all_agents
@common.acting_options
@common.json_option
def who(all_agents: bool, as_json: bool) -> None:
    """List the agents, their sessions and what they are doing.

    \b
    Example:
      tieline who --all
    """
    common.run("agents/who", {"all_agents": all_agents}, as_json)
