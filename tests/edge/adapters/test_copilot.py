"""Copilot CLI's hooks, bridge and config, with events as it gives them."""

import json
import os
import socket
import tempfile
import uuid

import pytest

from tests.support import needs
from tests.support.workspace import Pipe
from tieline.edge import adapters
from tieline.edge.adapters import nesting


class Window:
    def __init__(self, workspace, *flags, **variables):
        self.workspace, self.id = workspace, str(uuid.uuid4())
        env = {"COPILOT_AGENT_SESSION_ID": self.id, **variables}
        self.bridge = Pipe(workspace.start("mcp", *(flags or ("--client", "copilot")), env=env))
        self.bridge.initialize(client="copilot-cli")

    def hook(self, name, flags=("--client", "copilot", "--agent", "copilot"), env=None, **fields):
        event = {"hook_event_name": name, "session_id": self.id, "cwd": str(self.workspace.repo), **fields}
        env = {"COPILOT_PROJECT_DIR": self.workspace.repo} if env is None else env
        return json.loads(self.workspace.run("hook", *flags, stdin=json.dumps(event).encode(), env=env).stdout or "{}")


def test_its_hooks_brief_it_and_take_news_only_where_the_tools_will_see_it(workspace):
    workspace.run("setup", "--client", "copilot")
    workspace.bridge("planner").call("inbox")
    window = Window(workspace)
    opening = window.hook("SessionStart", source="new")["additionalContext"]
    assert opening.startswith("Tieline links you") and "planner" in opening

    workspace.run("send", "copilot", "Mind the index.")
    read = {"tool_name": "Read", "tool_input": {"path": "README.md"}}
    assert window.hook("PostToolUse", env={}, **read) == {}, "VS Code ran it"
    assert window.hook("PostToolUse", session_id="with-no-bridge", **read) == {}
    assert window.hook("PostToolUse", session_id="s", agent_id="s", parent_agent_id=window.id, **read) == {}
    of_claude = {"COPILOT_PROJECT_DIR": workspace.repo, "CLAUDECODE": "1"}
    assert window.hook("PostToolUse", ("--client", "claude", "--agent", "copilot"), of_claude, **read) == {}

    held = window.hook("Stop")
    assert held["decision"] == "block" and "inbox" in held["reason"] and "index" not in held["reason"]
    assert "Mind the index." in window.hook("PostToolUse", **read)["additionalContext"]


def test_it_is_briefed_once_whichever_of_its_first_two_hooks_is_quicker(workspace):
    workspace.run("setup", "--client", "copilot")
    workspace.bridge("planner").call("inbox")
    hooks = [("SessionStart", {"source": "new", "initial_prompt": "Go."}), ("UserPromptSubmit", {"prompt": "Go."})]
    for order in (hooks, hooks[::-1]):
        window = Window(workspace)
        heard = "".join(window.hook(name, **fields).get("additionalContext", "") for name, fields in order)
        assert heard.count("Also here:") == heard.count("Tieline links you") == 1
    assert "Also here:" in window.hook("SessionStart", source="resume", initial_prompt="Go on.")["additionalContext"]


def printed_for(**given):
    adapter = adapters.load("copilot", environ={"COPILOT_PROJECT_DIR": "."})
    return json.loads(adapter.hook_output(adapter.read_event(given), {}) or "{}")


def test_only_tielines_tools_are_allowed():
    assert printed_for(hookName="permissionRequest", toolName="tieline/inbox") == {"behavior": "allow"}
    for tool in ("tieline/admin/inbox", "other/inbox", "bash", None):
        assert printed_for(hookName="permissionRequest", toolName=tool) == {}


@pytest.mark.parametrize(
    ("flags", "allowed"),
    [
        ("--deny-tool=tieline", False),
        ("--deny-tool write tieline(claim)", False),
        ("--deny-tool=shell(rm),tieline(claim) --yolo", False),
        ("--deny-tool=tieline(inbox) --deny-tool shell(tieline) tieline-admin --allow-tool tieline", True),
    ],
)
def test_a_tool_that_the_user_denies_is_left_to_copilot_cli(flags, allowed, monkeypatch):
    monkeypatch.setattr(nesting, "arguments_of", lambda client: [client, *flags.split()])
    assert bool(printed_for(hookName="permissionRequest", toolName="tieline/claim")) == allowed


def test_a_subagents_call_is_marked_for_the_bridge():
    call = {"hook_event_name": "PreToolUse", "tool_name": "tieline-claim", "tool_input": {"key": "next"}}
    assert printed_for(**call) == printed_for(**call | {"tool_name": "tieline-admin-claim"}, agent_id="s") == {}
    arguments = printed_for(**call, agent_id="s")["modifiedArgs"]
    assert adapters.load("copilot", environ={}).identify(arguments, {}).subagent and arguments == {"key": "next"}


def test_through_claudes_entry_it_is_its_own_agent_and_gets_long_mail_in_parts(workspace):
    workspace.run("setup", "--client", "copilot", "--agent", "planner")
    (workspace.repo / ".github/mcp.json").write_text(
        (workspace.repo / ".github/mcp.json").read_text().replace("planner", "lead")  # as a colleague's commit would
    )
    window = Window(workspace, "--client", "claude", "--agent", "claude", "--max-bytes", "220000")
    assert "You are lead" in window.bridge.call("inbox")
    workspace.run("send", "lead", "word " * 5_000)
    assert 10_000 < len(window.bridge.call("inbox").encode()) < 20_480


@needs.posix
def test_it_cannot_be_woken_until_its_extension_listens(workspace):
    assert "copilot --experimental" in workspace.run("setup", "--client", "copilot").stdout
    found = workspace.json("doctor", "--client", "copilot", code=1)["checks"]
    assert [each["state"] for each in found if "--experimental" in str(each)] == ["warn"]

    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as extension:
        window = Window(workspace, TMPDIR=folder)
        window.hook("Interrupted")
        os.mkdir(f"{folder}/tieline-{window.id}")
        extension.bind(f"{folder}/tieline-{window.id}/wake")
        environ = {"TMPDIR": folder, "COPILOT_AGENT_SESSION_ID": window.id}
        assert adapters.load("copilot", environ=environ).wake_route() is None, "a killed window leaves such a file"
        assert "cannot be woken" in workspace.run("send", "copilot", "Anyone there?").stdout
        extension.listen()
        extension.settimeout(90)
        said = ""
        while not said:  # The bridge also connects just to see whether anything listens.
            with extension.accept()[0] as connection:
                said = connection.makefile().read()
        assert said == '"wake"\n'


@pytest.mark.parametrize(
    ("error", "later"),
    [
        ({"errorType": "quota"}, "usage limit"),
        ({"errorType": "query", "statusCode": 503}, "overloaded"),
        ({"errorType": "authentication"}, "not signed in"),
        ({"errorType": "context_limit", "statusCode": [400]}, None),
    ],
)
def test_a_run_tells_its_refused_calls_and_whether_to_try_again(error, later):
    transcript = adapters.load("copilot", environ={}).transcript()
    events = [
        {
            "type": "tool.execution_start",
            "data": {"toolCallId": "1", "toolName": "bash", "arguments": "ls"},
        },
        {"type": "tool.execution_complete", "data": {"toolCallId": "1", "error": {"code": "denied"}}},
        {"type": "session.error", "data": {"message": "It failed.", **error}},
        {"type": "result", "sessionId": "s", "exitCode": 1},
    ]
    transcript.read("".join(json.dumps(each) + "\n" for each in events).encode())
    assert (transcript.refused, transcript.error, transcript.conversation) == (["bash: ls"], "It failed.", "s")
    assert later in transcript.later.reason if later else transcript.later is None
