"""The board from a shell. The hub words every answer."""

import json
import os
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from tieline.cli import common, tracker
from tieline.contract.board import NO_STATUS_FOR_REVIEW, by_state
from tieline.contract.refusals import Refused
from tieline.contract.text import decode_text
from tieline.edge.paths import reserving

_KINDS = click.Choice(["task", "request", "decision"])
_body = click.option("--body", metavar="TEXT", help="The details; - reads standard input.")
_PLAN_BYTES = 4 * 1024 * 1024


class _Status(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if "review" in str(value).lower():
            self.fail(NO_STATUS_FOR_REVIEW, param, ctx)
        return super().convert(value, param, ctx)


def _roles(command: Callable[..., Any]) -> Callable[..., Any]:
    priority = click.option("--priority", type=click.Choice(["high", "normal", "low"]), help="Orders `claim next`.")
    reviewer = click.option("--reviewer", metavar="AGENT", help="Who must approve it, or none.")
    assignee = click.option("--assignee", metavar="AGENT", help="Who is to do it, or none.")
    return assignee(reviewer(priority(command)))


@click.group(cls=common.Listing)
def board() -> None:
    """List, add, edit and claim the project's items. Alone, it lists them.

    \b
    Example:
      tieline board
      tieline board add "Streak badge"
    """


board.add_command(tracker.export)
board.add_command(tracker.import_)


@board.command("list")
@click.option("--kind", type=_KINDS, help="Only items of this kind.")
@click.option(
    "--status",
    type=click.Choice(["open", "free", "blocked", "claimed", "in_review", "done", "dropped", "all"]),
    help="Only items in this state.",
)
@click.option("--query", metavar="WORDS", help="Only items with these words.")
@click.option("--limit", type=common.Whole(1), default=100, show_default=True, metavar="N", help="How many to show.")
@common.offset_option
@common.acting_options
@common.json_option
def list_(as_json: bool, **body: object) -> None:
    """List the items, claimed and open work first.

    \b
    Example:
      tieline board list --status free
    """
    common.run("board/lists", by_state(body, as_json), as_json)


@board.command()
@click.argument("key")
@common.offset_option
@common.acting_options
@common.json_option
def show(as_json: bool, **body: object) -> None:
    """Show an item with its notes and history. KEY may be several, comma-separated.

    \b
    Example:
      tieline board show B-k3f9
    """
    common.run("board/lists", body, as_json)


@board.command(cls=common.FreeTextCommand)
@click.argument("title", required=False)
@_body
@click.option("--kind", type=_KINDS, help="By default task. A request is for what only a human can do.")
@click.option("--depends-on", metavar="KEYS", help="Items that must be done first, comma-separated.")
@_roles
@click.option("--option", "options", multiple=True, metavar="TEXT", help="An answer that a request offers. Repeat it.")
@click.option(
    "--items",
    "plan",
    type=click.File("rb"),
    metavar="FILE",
    help="In place of TITLE, a JSON list of up to 100 items; - reads standard input.",
)
@common.acting_options
@common.json_option
def add(body: str | None, options: tuple[str, ...], plan: BinaryIO | None, as_json: bool, **fields: object) -> None:
    """Put an item on the board, or a whole plan.

    \b
    Example:
      tieline board add "Streak badge" --body "Show it on the profile" --assignee frontend --reviewer backend
      tieline board add --items plan.json
    """
    if (plan is None) == (fields["title"] is None):
        raise click.UsageError("Give either a TITLE or --items.")
    given = {"body": common.read_text(body), "options": list(options) or None, "items": _plan(plan) if plan else None}
    common.run("board/add", _given(fields | given), as_json)


def _plan(file: BinaryIO) -> Any:
    data = file.read(_PLAN_BYTES + 1)
    if len(data) > _PLAN_BYTES:
        raise Refused("too_large", "The plan is over 4 MiB. Add it in parts.")
    try:
        plan = json.loads(decode_text(data))
    except (ValueError, RecursionError) as error:
        raise Refused("bad_argument", f"Cannot read the plan as JSON: {error}. Nothing was added.") from error
    if not plan or not isinstance(plan, list):
        raise Refused("bad_argument", 'The plan must be a JSON list of items, such as [{"title": "Schema"}].')
    return plan


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


@board.command()
@click.argument("key")
@click.option("--title", metavar="TEXT", help="A new title.")
@_body
@click.option(
    "--status",
    type=_Status(["open", "done", "dropped"]),
    help="With a reviewer, done asks for review; then done approves, and open with --note sends back.",
)
@click.option("--note", metavar="TEXT", help="Add a note; - reads standard input.")
@click.option("--depends-on", metavar="KEYS", help="Replace the dependencies; +KEY adds, -KEY removes, none clears.")
@click.option("--correct", is_flag=True, help="With --note: replace the answer that a request already has.")
@_roles
@common.acting_options
@common.json_option
def edit(key: str, body: str | None, note: str | None, correct: bool, as_json: bool, **fields: object) -> None:
    """Change an item or add a note. B-k3f9@4 is refused if the item has changed since version 4.

    KEY may be several, comma-separated. They are changed in turn, up to the first that is refused.

    \b
    Example:
      tieline board edit B-k3f9 --status done --note "Merged"
    """
    if body == note == "-":
        raise click.UsageError("Only one of --body and --note can read standard input.")
    changes = {**fields, "body": common.read_text(body), "add_note": common.read_text(note)}
    if all(value is None for value in changes.values()):
        raise click.UsageError(
            "Give --title, --body, --status, --note, --depends-on, --assignee, --reviewer or --priority."
        )
    keys = key.replace(",", " ").split() or [key]
    if as_json and len(keys) > 1:
        raise click.UsageError("With --json, give one KEY.")
    for each in keys:
        common.run("board/edit", _given({"key": each, **changes, "correct": correct or None}), as_json)


@board.command()
@click.argument("key")
@click.option("--paths", metavar="GLOBS", help="Files to reserve, comma-separated.")
@click.option("--release", is_flag=True, help="Give the item up. A person may release anyone's claim.")
@common.acting_options
@common.json_option
def claim(as_json: bool, **body: object) -> None:
    """Take an item, or release it. The KEY next takes your own first, then unassigned ones.

    \b
    Example:
      tieline board claim next --as backend --paths "src/api/**"
      tieline board claim B-k3f9 --release
    """
    if body["paths"]:
        body["paths"] = reserving.placed(common.session_repository(), body["paths"], os.getcwd())
    common.run("board/claim", body, as_json)


@board.command()
@click.argument("key", required=False)
@common.acting_options
@common.json_option
def undo(as_json: bool, **body: object) -> None:
    """Take back your last change to the board, or to one item.

    \b
    Example:
      tieline board undo
    """
    common.run("board/undo", body, as_json)
