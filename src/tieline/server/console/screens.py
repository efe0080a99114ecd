"""Conversations, and the files that messages name."""

from typing import Any

from fastapi import Request, Response

from tieline.contract.codec import coerce
from tieline.contract.files import StoredFile
from tieline.contract.refusals import Refused
from tieline.contract.text import quoted
from tieline.core import directory, ids
from tieline.core.board import claims
from tieline.core.caller import Caller
from tieline.core.console import history, sight, threads
from tieline.core.console.now import addresses_of
from tieline.core.files.access import named_in
from tieline.core.humans import questions
from tieline.server.console import access
from tieline.server.console.shell import Shell
from tieline.server.http.download import download
from tieline.service.hub import Hub
from tieline.store.transaction import Transaction

AGENTS = 100


async def conversations(shell: Shell) -> Response:
    query, thread, address, message = (shell.text(name) for name in ("q", "thread", "agent", "message"))
    span = history.Span(
        *(shell.number(name) if shell.text(name) else None for name in ("at", "after", "before", "keep"))
    )
    threads_before = shell.number("threads_before", history.NEWEST)
    state = coerce("state", sight.State, shell.text("state")) if shell.text("state") else None

    def look(tx: Transaction, caller: Caller) -> dict[str, Any]:
        seen = sight.of(tx, caller, shell.project)
        agents = directory.in_projects(tx, list(seen.projects))
        addresses = addresses_of(caller, agents)
        agent = next((each for each in agents if addresses[each.id] == address), None)
        if message:
            page = history.one(tx, seen, ids.message_number(message))
        elif thread:
            page = history.of_thread(tx, seen, ids.number("t", thread) or 0, span)
        elif address and agent is None:
            raise Refused("not_found", f"There is no agent {quoted(address)} in your projects.")
        elif state and not query:
            page = history.in_state(tx, seen, state, span, agent)
        elif agent:
            page = history.of_agent(tx, seen, agent, span)
        else:
            page = history.latest(tx, seen, span, query)
        # One message's page writes into that message's thread.
        into = thread or (page.messages[0].thread_id if message and page.messages else None)
        return {
            "into": into,
            "awaited": questions.entries(tx, [each.delivery_id for each in questions.decisions_in(tx, caller, into)]),
            "page": page,
            "found": None if span.at is None else f"m{span.at}",
            "state": state,
            "files": files_in(tx, caller, [each.id for each in page.messages]),
            "threads": threads.recent(tx, seen, threads_before, state),
            "addresses": list(addresses.values()),
            "claimed": [item for each in seen.projects for item in claims.in_project(tx, each)][:AGENTS],
        }

    seen = await shell.read(look)
    # In a thread, the box writes to the agent that awaits a decision, or else that spoke last.
    speakers = [each.from_agent for each in seen["page"].messages if each.speaker == "peer"]
    speakers += [each.from_agent for each in seen["awaited"][:1]]
    to = address or (speakers[-1] if speakers and (thread or message) else "")
    return await shell.render(
        "conversations.html", **seen, query=query, thread=thread, agent=address, message=message, to=to
    )


async def file(hub: Hub, request: Request) -> Response:
    visitor = await access.need_visitor(hub, request)
    return await download(hub, visitor.call(), coerce("path", str, request.query_params.get("path", "")))


def files_in(tx: Transaction, caller: Caller, message_ids: list[str]) -> dict[str, list[StoredFile]]:
    named = named_in(tx, caller, [ids.message_number(each) for each in message_ids])
    return {f"m{number}": its for number, its in named.items()}
