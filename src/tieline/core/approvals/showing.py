"""Open prompts, as their owner sees them."""

import json
from dataclasses import replace

from tieline.contract import signing
from tieline.contract.approvals import Argument, Decision, PermissionPrompt
from tieline.contract.humans import Question
from tieline.contract.text import spelled_out
from tieline.core import directory
from tieline.core.approvals import prompts
from tieline.store.rows import PromptRow
from tieline.store.schema.approvals import prompts as table
from tieline.store.sql import one_of
from tieline.store.transaction import Transaction

_OPEN = prompts.ALL.where(one_of(table.c.id, "ids"), table.c.open_for.is_not(None))


def with_calls(tx: Transaction, entries: list[Question]) -> list[Question]:
    """A queue's entries, with the call and the agent in each that is an open prompt."""
    numbers = [int(each.id[1:]) for each in entries if each.kind == "approval"]
    rows = {f"m{row.id}": row for row in tx.all(_OPEN, ids=numbers)} if numbers else {}
    agents = directory.by_id(tx, {row.agent_id for row in rows.values()})

    def filled(entry: Question, row: PromptRow) -> Question:
        agent, prompt = agents[row.agent_id], shown(tx, row)
        return replace(entry, from_agent=agent.name, project=agent.project, content=as_text(prompt), prompt=prompt)

    return [filled(each, rows[each.id]) if each.id in rows else each for each in entries]


def shown(tx: Transaction, row: PromptRow) -> PermissionPrompt:
    choices: list[Decision] = [] if not prompts.is_awaited(tx, row) else ["deny"] if row.cut else ["allow", "deny"]
    return PermissionPrompt(
        tool=row.tool,
        folder=row.folder,
        session=row.session_id,
        machine=row.machine,
        dialog=row.dialog,
        digest=signing.digest(row.nonce, row.tool, row.arguments, row.folder, row.cut),
        arguments=_arguments(row.arguments),
        choices=choices,
        cut=row.cut,
        key_id=signing.key_id(row.key) if row.key else None,
    )


def as_text(prompt: PermissionPrompt) -> str:
    """Later lines of a value are indented, so that they cannot pass for another argument."""
    pairs = [("tool", prompt.tool), *((each.name, each.value) for each in prompt.arguments), ("folder", prompt.folder)]
    lines = [spelled_out(f"{name}: {value}").replace("\n", "\n    ") for name, value in pairs if value]
    return "\n".join([*lines, *["(The rest is too long to show.)"] * prompt.cut])


def _arguments(text: str) -> list[Argument]:
    """The command first. Whatever is no JSON object is shown as it came."""
    try:
        given = json.loads(text)
        pairs = sorted(given.items(), key=lambda pair: pair[0] != "command")
        return [Argument(_storable(name), _storable(_value(value))) for name, value in pairs]
    except (ValueError, RecursionError, AttributeError):
        return [Argument("arguments", text)]


def _value(value: object) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
