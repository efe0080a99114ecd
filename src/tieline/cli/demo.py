"""Two agents on a hub that exists only for the occasion."""

import contextlib
import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tieline.cli import common
from tieline.contract.refusals import Refused
from tieline.edge import local_hub

if TYPE_CHECKING:
    from mcp import Client


@click.command()
@click.option("--console", is_flag=True, help="Keep the hub up, with a live scene to look at in the console.")
def demo(console: bool) -> None:
    """Show two agents talking, over real MCP connections to a scratch hub.

    Your own hub, repository and clients are not touched, and no model is called.

    \b
    Example:
      tieline demo
      tieline demo --console
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _scratch_hub() as (url, folder):
        if console:
            _run_for_console(url)
        else:
            import anyio

            common.echo(f"A scratch hub runs at {url}. Two agents connect to it, each through `tieline mcp`.")
            if problem := anyio.run(_exchange, folder):
                raise Refused("internal", f"The demo went wrong: {problem}")
            common.echo("\nThat was the demo. To connect your own agents, run `tieline setup` in a repository.")


@contextlib.contextmanager
def _scratch_hub() -> Iterator[tuple[str, str]]:
    # None of the user's settings may reach this hub: one of them could name their real database.
    for name in [name for name in os.environ if name.upper().startswith("TIELINE_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="tieline-demo-", ignore_cleanup_errors=True) as scratch:
        folder = os.path.join(scratch, "shop")
        os.makedirs(os.path.join(folder, ".git"))
        Path(folder, ".git", "HEAD").write_text("ref: refs/heads/main\n")
        os.environ.update(TIELINE_HOME=os.path.join(scratch, "home"), TIELINE_PORT="0")
        try:
            yield local_hub.start().url, folder
        finally:
            local_hub.stop()


def _run_for_console(url: str) -> None:
    from tieline.cli import demo_scene

    with contextlib.suppress(KeyboardInterrupt):
        demo_scene.play(url, local_hub.owner_token() or "")
        while True:
            time.sleep(3_600)


class _Agent:
    def __init__(self, name: str, colour: str, client: "Client") -> None:
        self._label = click.style(name, fg=colour, bold=True)
        self._client = client

    async def call(self, tool: str, **arguments: object) -> str:
        self.announce(tool, arguments)
        return self.report(await self.quietly(tool, arguments))

    def announce(self, tool: str, arguments: dict[str, object]) -> None:
        click.echo(f"\n{self._label} calls {tool}({', '.join(f'{k}={v!r}' for k, v in arguments.items())})")

    def report(self, text: str) -> str:
        common.echo("\n".join(f"  | {line}".rstrip() for line in text.splitlines()))
        return text

    def returned(self, tool: str, text: str) -> None:
        click.echo(f"\n{self._label}'s {tool} returns")
        self.report(text)

    async def quietly(self, tool: str, arguments: dict[str, object]) -> str:
        result = await self._client.call_tool(tool, arguments)
        return "\n".join(block.text for block in result.content if block.type == "text")


async def _exchange(folder: str) -> str | None:
    """Play the scene. Returns what went wrong, since the SDK would wrap an exception in several groups."""
    from mcp import Client, StdioServerParameters

    def bridge(agent: str) -> Client:
        command = ["-P", "-m", "tieline", "mcp", "--agent", agent]
        return Client(StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ), cwd=folder))

    async with bridge("frontend") as first, bridge("backend") as second:
        try:
            await _scene(_Agent("frontend", "cyan", first), _Agent("backend", "magenta", second))
        except Refused as refusal:
            return refusal.message
    return None


async def _scene(frontend: _Agent, backend: _Agent) -> None:
    import asyncio

    for agent in (frontend, backend):
        _find("", await agent.quietly("inbox", {}))
    key = _find(r"B-\w+", await backend.call("add", title="Add the orders endpoint"))
    await backend.call("claim", key=key, paths="api/**")
    await frontend.call("claim", key=key)

    question: dict[str, object] = {"to_agent": key, "content": "What will the endpoint return?", "timeout_seconds": 45}
    frontend.announce("ask", question)
    asking = asyncio.create_task(frontend.quietly("ask", question))
    try:
        request = _find(r"\bm\d+\b", await backend.call("wait_for_message", timeout_seconds=45))
        content = "A list of {id, total}, newest first."
        _find("", await backend.call("reply", message_id=request, content=content, status="completed"))
        answer = await asking
    finally:
        asking.cancel()
    frontend.returned("ask", answer)
    _find("^status: completed", answer)


def _find(pattern: str, reply: str) -> str:
    found = re.search(pattern, reply)
    if found is None or reply.startswith("Refused:"):
        raise Refused("internal", f"a tool answered {reply!r}")
    return found[0]
