"""What starting costs: the bridge, hooks and commands, against a bare interpreter; and an idle hub's memory."""

import json
import sys
import time
from collections.abc import Iterator

import psutil

from bench.report import Figure, interleaved, ratio, timed
from bench.stage import TIELINE, Bridge, Hcom, Hub, Stage, body, megabytes

_EVENT = {"hook_event_name": "PostToolUse", "session_id": "conversation", "tool_name": "Read"}


def starting(stage: Stage) -> Iterator[Figure]:
    """As after `tieline setup`: a repository, the local hub, and stored tokens."""
    hub, hcom = Hub(stage, "hub"), Hcom(stage, "hcom")
    stage.run("git", "init", "--quiet")
    stage.run(TIELINE, "setup", "--client", "claude", "--client", "codex", env=hub.env)
    in_claude = hub.env | {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "conversation", "CLAUDE_PID": "1"}
    event, memory = json.dumps(_EVENT).encode(), []
    window = Bridge(stage, in_claude, "--client", "claude")
    window.call("inbox")
    yield Figure("Idle hub", "resident, after its first calls", megabytes(hub.watched), " MB", at_most=140)

    def bridge() -> float:
        started = time.perf_counter()
        fresh = Bridge(stage, hub.env, "--agent", "codex")
        fresh.send("tools/list")
        assert len(fresh.result()["tools"]) == 14
        elapsed = time.perf_counter() - started
        fresh.call("recall", limit=1)
        memory.append(megabytes(psutil.Process(fresh.process.pid)))
        fresh.process.communicate()
        return elapsed * 1000

    def quiet(output: str | bytes) -> None:
        assert not output, output

    window.call("hook", **_EVENT)
    tool_hook, hcom_hook, bare, command_hook = interleaved(
        100,
        lambda: timed(lambda: quiet(window.call("hook", **_EVENT))),
        lambda: timed(lambda: quiet(hcom.run("post", stdin=event))),
        lambda: timed(lambda: stage.run(sys.executable, "-c", "pass")),
        lambda: timed(lambda: quiet(stage.run(TIELINE, "hook", "--client", "claude", env=in_claude, stdin=event))),
    )
    memory.append(megabytes(psutil.Process(window.process.pid)))  # It has lent its connection to each command hook.
    yield ratio("An `mcp_tool` hook with no news", tool_hook, hcom_hook, "hcom's no-op hook", at_most=1)
    yield ratio("A command hook with no news", command_hook, bare, "`python -c pass`", at_most=6)

    bare, to_tools, helped, sent = interleaved(
        50,
        lambda: timed(lambda: stage.run(sys.executable, "-c", "pass")),
        bridge,
        lambda: timed(lambda: stage.run(TIELINE, "--help")),
        lambda: timed(lambda: stage.run(TIELINE, "send", "claude", body(), env=hub.env)),
    )
    yield ratio("Bridge, from start to `tools/list`", to_tools, bare, "`python -c pass`", at_most=8)
    yield Figure("Bridge", "resident, the largest seen", max(memory), " MB", at_most=25)
    yield ratio("`tieline --help`", helped, bare, "`python -c pass`", at_most=5)
    yield ratio("`tieline send`", sent, bare, "`python -c pass`", at_most=10)
