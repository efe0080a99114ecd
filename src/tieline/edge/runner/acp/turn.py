"""The process that drives an agent through one turn.

It reads an `Order` from the first line of standard input and prints `Event`s. The end of its input cancels the turn.
"""

import asyncio
import json
import logging
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from typing import Any, cast

import acp
from acp import schema

from tieline.contract.version import __version__
from tieline.edge.runner.acp import tools
from tieline.edge.runner.acp.client import Client, in_thread
from tieline.edge.runner.acp.orders import Event, Order

_CANCEL_SECONDS = 2
_EXIT_SECONDS = 1
_LINE_MIB = 64
_NO_ACP = "does not speak the Agent Client Protocol"
_UNFINISHED = {
    "max_tokens": "ran out of tokens",
    "max_turn_requests": "reached its limit of steps in one turn",
    "refusal": "refused to go on",
    "cancelled": "cancelled its turn",
}


def tell(event: Event) -> None:
    """The supervisor may be gone."""
    with suppress(OSError):
        print(json.dumps({name: value for name, value in asdict(event).items() if value is not None}), flush=True)


class _Lines(asyncio.StreamReader):
    """Ends at a line that is over its source's limit. The SDK would gather one until memory ran out."""

    def __init__(self, source: asyncio.StreamReader) -> None:
        super().__init__()
        self._source = source
        self.overran = False

    async def readuntil(self, separator: Any = b"\n") -> bytes:
        try:
            return await self._source.readuntil(separator)
        except asyncio.LimitOverrunError:
            self.overran = True
            return b""


class Turn:
    def __init__(self, order: Order, process: asyncio.subprocess.Process) -> None:
        assert process.stdout
        self._order, self._process, self._client = order, process, Client(tell)
        self._lines = _Lines(process.stdout)
        self._agent = acp.connect_to_agent(cast(acp.Client, self._client), process.stdin, self._lines)
        self._session: str | None = None
        self._has_shaken_hands = self._is_resuming = False

    async def run(self, cancelled: asyncio.Future[Any]) -> None:
        talk, exited = asyncio.create_task(self._talk()), asyncio.create_task(self._exit())
        await asyncio.wait([talk, exited, cancelled], return_when=asyncio.FIRST_COMPLETED)
        is_cut_short = cancelled.done() and not talk.done()
        if is_cut_short and self._session:
            with suppress(OSError, TimeoutError):
                await asyncio.wait_for(self._agent.cancel(self._session), _EXIT_SECONDS)
            self._client.cancel()
        # What an agent wrote before it exited is still to be read.
        await asyncio.wait([talk], timeout=_CANCEL_SECONDS if self._session or exited.done() else 0)
        # An agent may call a cancelled turn finished.
        ending = talk.result() if talk.done() and not is_cut_short else None
        if ending:
            tell(ending)
        # It may have a conversation to save. Some agents never exit, and are left to the supervisor.
        assert self._process.stdin
        self._process.stdin.close()
        await asyncio.wait([exited], timeout=_EXIT_SECONDS)
        if not (ending or cancelled.done()):
            code = self._process.returncode
            how = "closed its output" if code is None else f"exited with code {code}"
            how = f"wrote a line of more than {_LINE_MIB} MiB" if self._lines.overran else how
            fault = f"{how} before its turn was over" if self._has_shaken_hands else f"{_NO_ACP}: it {how}"
            tell(Event(fault=fault, resuming=self._is_resuming))

    async def _exit(self) -> None:
        """`wait` would also wait for any child of the agent's that has its output open."""
        while self._process.returncode is None:
            await asyncio.sleep(0.05)

    async def _talk(self) -> Event | None:
        """How the turn ended; None if the agent went away."""
        try:
            return await self._converse()
        except OSError:
            return None
        except (acp.RequestError, ValueError) as error:
            data = getattr(error, "data", None)
            detail = f"{error} {json.dumps(data, ensure_ascii=False)}" if data else str(error)
            if not self._has_shaken_hands:
                return Event(fault=f"{_NO_ACP}: it gave no valid answer to `initialize`", detail=detail)
            code = error.code if isinstance(error, acp.RequestError) else None
            fault = "gave an answer that the protocol does not allow" if code is None else "gave up"
            return Event(fault=fault, detail=detail, code=code, resuming=self._is_resuming)

    async def _converse(self) -> Event:
        order, us = self._order, schema.Implementation(name="tieline", version=__version__)
        try:
            async with asyncio.timeout(order.start_seconds):
                hello = await self._agent.initialize(acp.PROTOCOL_VERSION, client_info=us)
        except TimeoutError:
            return Event(fault=f"{_NO_ACP}: it did not answer `initialize` within {order.start_seconds:g} s")
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            return Event(fault=f"speaks version {hello.protocol_version} of the protocol, not {acp.PROTOCOL_VERSION}")
        self._has_shaken_hands = True
        can = hello.agent_capabilities or schema.AgentCapabilities()
        if order.http_path and not (can.mcp_capabilities and can.mcp_capabilities.http):
            return Event(fault="takes no tools over HTTP, so leave out --acp-http")
        if order.prompt is None:
            return Event(answer="")

        self._session = await self._open(can)
        self._client.begin(self._session, hello.agent_info)
        done = await self._agent.prompt(self._session, [schema.TextContentBlock(type="text", text=order.prompt)])
        if done.usage:
            tell(Event(tokens=_tokens(done.usage)))
        if done.stop_reason in _UNFINISHED:
            return Event(fault=_UNFINISHED[done.stop_reason], detail=self._client.last_words)
        return Event(answer=self._client.last_words)

    async def _open(self, can: schema.AgentCapabilities) -> str:
        """The id of the conversation, resumed or new."""
        known, where = self._order.conversation, {"cwd": os.getcwd(), "mcp_servers": [tools.server(self._order)]}
        resumes = can.session_capabilities and can.session_capabilities.resume is not None
        if known:
            self._is_resuming = True
            resume: Any = self._agent.resume_session if resumes else self._agent.load_session
            await resume(session_id=known, **where)
            self._is_resuming = False
            return known
        session = (await self._agent.new_session(**cast(Any, where))).session_id
        if resumes or can.load_session:
            tell(Event(conversation=session))
        return session


def _tokens(usage: schema.Usage) -> list[int]:
    """Agents differ on whether the input includes cached tokens, and the output thoughts. The total tells."""
    cached = (usage.cached_read_tokens or 0) + (usage.cached_write_tokens or 0)
    spare = max(usage.total_tokens - usage.input_tokens - usage.output_tokens, 0)
    read = usage.input_tokens + (cached if cached <= spare else 0)
    return [read, max(usage.total_tokens - read, usage.output_tokens)]


async def _run(order: Order) -> None:
    cancelled = in_thread(lambda: os.read(0, 1))
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(*order.command, stdin=pipe, stdout=pipe, limit=_LINE_MIB << 20)
    except OSError as error:
        tell(Event(fault="could not be started", detail=error.strerror or str(error)))
    else:
        await Turn(order, process).run(cancelled)
    # Threads are still blocked, and the SDK would wait for an agent that has stopped reading.
    os._exit(0)


if __name__ == "__main__":
    # The SDK logs a traceback for each notification that it does not know.
    logging.disable()
    asyncio.run(_run(Order(**json.loads(sys.stdin.buffer.readline()))))
