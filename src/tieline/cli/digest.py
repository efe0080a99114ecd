"""What happened while you were away, within a screen."""

import shutil
import unicodedata

import click

from tieline.cli import common
from tieline.contract import wire
from tieline.contract.digest import HEADINGS, MOST_LINES, Spending
from tieline.contract.text import one_line


@click.command()
@click.option("--since", metavar="AGE", callback=common.lifetime, help="Such as 8h; by default, since you caught up.")
@click.option("--project", metavar="NAME", help="Only this project.")
@click.option("--all", "whole", is_flag=True, help="Show more than fits the screen.")
@click.option("--catch-up", is_flag=True, help="Show all, then start the next digest from now, in the console too.")
@common.url_option
@common.json_option
def digest(since: int | None, project: str | None, whole: bool, catch_up: bool, as_json: bool) -> None:
    """Show what finished or failed while you were away, what the runs cost, and what is still open.

    \b
    Example:
      tieline digest --since 8h
    """
    if catch_up and (since or project):
        raise click.UsageError("--catch-up covers all that is new to you. Leave out --since and --project.")
    whole = whole or catch_up  # What did not fit would be gone from the next digest unread.
    columns, rows = shutil.get_terminal_size()
    limit = MOST_LINES if whole or as_json else rows
    transport = common.connect()
    body = {"since_seconds": since, "project": project, "limit": limit}
    view = transport.call("human/digest", body, headers={wire.NEWS: "off"}).unwrap()
    if as_json:
        common.echo_json(view)
    else:
        # One row is left for the shell's prompt.
        common.echo("\n".join(_lines(view, 1_000 if whole else columns, None if whole else rows - 1)))
    if catch_up:
        transport.result("human/catch-up", {"until": view["until"]})


def _lines(view: common.Json, width: int, height: int | None) -> list[str]:
    start = f"Since you caught up, {view['span']} ago" if view["caught_up"] else f"In the last {view['span']}"
    lines = [_fitted(f"{start}: {Spending(**view['spending'])}", width)]
    sections = {name: view[name] for name in HEADINGS if view[name]["total"]}
    shown = _shared_out({name: len(each["lines"]) for name, each in sections.items()}, height)
    for name, section in sections.items():
        part = f"{shown[name]} of " if shown[name] < section["total"] else ""
        lines.append(f"{HEADINGS[name]} ({part}{section['total']:,})")
        lines += [_line(each, width) for each in section["lines"][: shown[name]]]
    if not sections:
        lines.append("Nothing finished or failed, and nothing is open.")
    elif height and any(shown[name] < each["total"] for name, each in sections.items()):
        lines.append("Add --all for the rest.")
    return lines


def _shared_out(wanted: dict[str, int], height: int | None) -> dict[str, int]:
    """Each section gets a row in turn, of those that the headings and the first and last lines leave."""
    if height is None:
        return wanted
    turns = [name for row in range(height) for name, count in wanted.items() if row < count]
    return {name: turns[: max(0, height - len(wanted) - 2)].count(name) for name in wanted}


def _line(line: common.Json, width: int) -> str:
    """The title gives way to the reason or the state after it."""
    who = _fitted(line["who"], width // 4)
    start = "  " + " ".join(filter(None, (line["id"], line["age"], _fitted(line["project"] or "", width // 6), who)))
    ending = line["reason"] or line["state"]
    room = width - _width(start) - 5
    title = _fitted(line["title"], max(room // 3, room - _width(ending)))
    return f"{start}: {title} ({_fitted(ending, room - _width(title))})"


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(each) in "WF" for each in text)


def _fitted(text: str, width: int) -> str:
    text = one_line(text, max(1, width))
    while _width(text) > max(1, width):
        text = text[:-2] + "…"
    return text
