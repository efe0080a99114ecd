"""The human's queue. The hub words every answer."""

import click

from tieline.cli import common


@click.command()
@click.option("--limit", type=common.Whole(1), default=100, show_default=True, metavar="N", help="How many to show.")
@common.offset_option
@common.url_option
@common.json_option
def questions(as_json: bool, **body: object) -> None:
    """Show your agents' questions, notices and replies.

    \b
    Example:
      tieline questions
    """
    common.run("human/questions", body, as_json)


@click.command(cls=common.FreeTextCommand)
@click.argument("entry", metavar="ID")
@click.argument("text", required=False)
@click.option("--dismiss", is_flag=True, help="Take the entry off the queue with no answer. TEXT is then the reason.")
@click.option("--correct", is_flag=True, help="Replace the answer that it already has.")
@common.hub_options
@common.json_option
def answer(entry: str, text: str | None, dismiss: bool, correct: bool, as_json: bool) -> None:
    """Answer an entry of `tieline questions`, which wakes the agent that asked.

    A number picks that option, and - reads standard input.

    \b
    Example:
      tieline answer m42 "Keep the old endpoint for a week"
      tieline answer m43 --dismiss
    """
    text = common.read_text(text)
    if not (dismiss or (text and text.strip())):
        raise click.UsageError("Give TEXT or --dismiss.")
    flags = {name: True for name, given in {"dismiss": dismiss and text, "correct": correct}.items() if given}
    common.run("human/answer", {"id": entry, "text": text, **flags}, as_json)
