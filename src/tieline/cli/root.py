"""The table of commands, and the one place where a refusal becomes an exit code."""

from __future__ import annotations

import io
import sys
from typing import TYPE_CHECKING, Any

import click

from tieline.contract.refusals import Refused
from tieline.contract.version import __version__

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Under each heading: the command, its module (and the function's name there, if different), and its line of help.
SECTIONS = {
    "Get started": (
        ("setup", "setup", "Connect the coding clients in this repository."),
        ("demo", "demo", "Show two agents talking, on a scratch hub."),
        ("open", "console:open_", "Open the console in a browser."),
        ("status", "hub", "Show the hub, and whom this shell acts as."),
        ("doctor", "doctor", "Check the hub and each client, and name every fix."),
    ),
    "Messages": (
        ("send", "mail", "Send mail, or a note."),
        ("ask", "mail", "Send a request and wait for its answer."),
        ("inbox", "mail", "Show unseen and open messages."),
        ("reply", "mail", "Answer, defer or resolve a message."),
        ("wait", "mail", "Wait for a message."),
        ("recall", "mail", "Search your history, or show one message whole."),
        ("unsend", "mail", "Take a message back."),
        ("who", "mail", "List the agents and what they are doing."),
        ("log", "log", "Show, follow or export the messages."),
        ("upload", "files", "Store a file and print its path."),
        ("download", "files", "Fetch a stored file."),
        ("files", "files", "List or delete your stored files."),
    ),
    "Work": (
        ("board", "board", "List, add, edit and claim items."),
        ("questions", "humans", "Show what your agents need from you."),
        ("answer", "humans", "Answer one of those questions."),
    ),
    "Agents and people": (
        ("mcp", "bridge", "Serve MCP on standard input and output, for a client."),
        ("runner", "runner", "Start a stopped agent when a message comes for it."),
        ("agent", "accounts", "Switch waking on or off, or pause all agents."),
        ("project", "accounts", "List projects and change their settings."),
        ("token", "accounts", "Create, list and revoke tokens."),
        ("invite", "team", "Invite a person to this hub."),
        ("join", "team", "Accept an invitation."),
        ("member", "team", "Manage a project's members."),
        ("gate", "gate", "Decide which other users may reach your agents."),
        ("audit", "team", "Show who changed access, and when."),
    ),
    "The hub": (
        ("serve", "serve", "Run the hub in the foreground."),
        ("stop", "hub", "Stop the local hub."),
        ("backup", "backup", "Copy the hub's data to a file."),
        ("restore", "backup", "Fill an empty hub from a backup."),
        ("completion", "completion", "Print the script that completes commands in a shell."),
    ),
}
COMMANDS = {name: (place, summary) for rows in SECTIONS.values() for name, place, summary in rows}


class Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, function = COMMANDS[cmd_name][0].partition(":")
        command: click.Command = getattr(__import__(f"tieline.cli.{module}", fromlist=["*"]), function or cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0], COMMANDS)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {' or '.join(close)}?" if close else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, rows in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(10), summary) for name, _, summary in rows])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        names = [CompletionItem(name, help=row[1]) for name, row in COMMANDS.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # Programs that read a pipe expect UTF-8; a terminal gets what it can show.
                stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except Refused as refusal:
            problem = f"Refused: {refusal.message}"
        except BrokenPipeError:
            raise
        except OSError as error:
            problem = f"Failed: {error}. Mend that and try again."
        from tieline.contract.text import for_terminal

        click.echo(for_terminal(problem), err=True)
        raise click.exceptions.Exit(1)


@click.group(cls=Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="tieline %(version)s")
def tieline() -> None:
    """Let coding agents message each other, share a board and reach you.

    \b
    Example:
      tieline setup
      tieline send claude "Review the last commit"
    """
