"""The Runs page: the person's runners and runs, or one run with its output."""

import re
from typing import Any

from fastapi import Response

from tieline.contract import run_words
from tieline.core.caller import Caller
from tieline.core.runs import listing, output
from tieline.server.console.shell import Shell
from tieline.store.transaction import Transaction

RUNS = 50
OUTPUT_CHARS = 40_000
_BLOCK_CHARS = 2_000


async def runs(shell: Shell) -> Response:
    if shell.text("run"):
        return await _one(shell)
    before = listing.run_number(shell.text("before")) if shell.text("before") else listing.NEWEST

    def look(tx: Transaction, caller: Caller) -> Any:
        mine = {key: each for key, each in listing.owned(tx, caller).items() if each.project in shell.project_names}
        return listing.of_agents(tx, caller, mine, before, RUNS)

    return await shell.render("runs.html", found=await shell.read(look), words=run_words)


async def _one(shell: Shell) -> Response:
    """With the end of its output, unless the page's address says where to start."""
    wanted, start = shell.text("run"), shell.number("from") - 1 if shell.number("from") else None

    def look(tx: Transaction, caller: Caller) -> dict[str, Any]:
        mine = listing.owned(tx, caller)
        run = listing.need(tx, mine, wanted)
        seen: dict[str, Any] = {"blocks": [], "earlier": None, "later": None, "next_try": listing.next_try(tx, run)}
        seen["run"] = listing.summaries(tx, caller, mine, [run])[0]
        if log := output.log_of(tx, run.id):
            first = max(0, log.length - OUTPUT_CHARS) if start is None else start
            text, cursor = output.read(tx, log, first, OUTPUT_CHARS)
            seen["blocks"] = _blocks(text, first)
            seen["earlier"] = first and output.step_back(tx, log, first, OUTPUT_CHARS) + 1
            seen["later"] = cursor < log.length and cursor + 1
        return seen

    return await shell.render("runs_one.html", **await shell.read(look), words=run_words, kept_days=output.KEPT_DAYS)


def _blocks(text: str, position: int) -> list[tuple[int, str]]:
    """Whole lines, numbered by their place in the output, so that they stay put while earlier ones leave the page."""
    blocks: dict[int, list[str]] = {}
    for line in re.findall(".*\n|.+", text):
        blocks.setdefault(position // _BLOCK_CHARS, []).append(line)
        position += len(line)
    return [(number, "".join(lines)) for number, lines in blocks.items()]
