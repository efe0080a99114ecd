"""A command hook borrows its bridge's connection, and connects by itself where it cannot."""

import json
import os
import re
import signal
import socket
import tempfile
import time
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.scripted_hub import ScriptedHub, result
from tests.support.waiting import DEADLINE, until
from tieline.contract import wire
from tieline.contract.limits import DAY

pytestmark = needs.posix


@pytest.fixture
def short():
    """A folder whose path leaves room for a socket's."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def env(workspace, short):
    workspace.agents("backend", "peer")
    (short / "home").symlink_to(workspace.data)
    return {"TIELINE_HOME": short / "home"}


class Window:
    def __init__(self, workspace, env, key="one"):
        self.workspace, self.env = workspace, {**env, "TIELINE_OPENCODE_SOCKET": workspace.repo / key}
        self.bridge = workspace.bridge("backend", "--client", "opencode", env=self.env)
        self.key = key

    def open(self):
        """Returns its session's id."""
        self.hook("start")
        return re.search(r"session ([0-9a-f]{8})", self.bridge.call("inbox"))[1]

    def hook(self, event, cwd=None):
        """What it printed, and whether it made a connection of its own."""
        said = {"event": event, "session": self.key}
        return run_hook(self.workspace, "opencode", said, self.env, cwd)[:2]


def run_hook(workspace, client, event, env, cwd=None):
    env = {**env, "PYTHONPROFILEIMPORTTIME": "1"}
    flags = ("--client", client, "--agent", "backend")
    done = workspace.run("hook", *flags, stdin=json.dumps(event).encode(), env=env, cwd=cwd)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    return done.stdout, "http.client" in imported, imported


def test_each_windows_hooks_bring_its_own_news_once_and_report_its_own_state(workspace, env):
    one = Window(workspace, env)
    first = one.open()
    two = Window(workspace, env, "two")
    second = two.open()
    workspace.run("send", "--as", "peer", second, "Für das zweite Fenster.", "--fyi")

    assert one.hook("idle") == ("", False)
    news, connected = two.hook("prompt")
    assert "Für das zweite Fenster." in json.loads(news)["context"] and not connected
    assert two.hook("tool") == ("", False)
    assert "zweite Fenster" not in two.bridge.call("inbox")
    agents = workspace.json("who")["agents"]
    presence = {each["id"]: each["presence"] for agent in agents for each in agent["sessions"]}
    assert (presence[first], presence[second]) == ("idle", "working")


def test_news_that_a_hook_cannot_print_comes_with_the_next(workspace, env):
    window = Window(workspace, env)
    workspace.run("send", "--as", "peer", window.open(), "Nobody was reading.", "--fyi")
    hook = workspace.start("hook", "--client", "opencode", "--agent", "backend", env=window.env)
    hook.stdout.close()
    with hook.stdin:
        hook.stdin.write(json.dumps({"event": "tool", "session": window.key}).encode())
    assert hook.wait(DEADLINE) == 0
    assert "Nobody was reading." in window.hook("tool")[0]


def test_a_hook_connects_by_itself_beside_a_bridge_that_is_stopped_or_killed(workspace, env):
    window = Window(workspace, env)
    session = window.open()
    for number in (signal.SIGSTOP, signal.SIGKILL):
        window.bridge.process.send_signal(number)
        workspace.run("send", "--as", "peer", session, f"After {number.name}.", "--fyi")
        news, connected = window.hook("tool")
        assert f"After {number.name}." in news and connected


def test_a_hook_of_another_repository_does_not_take_this_ones_news(workspace, env, tmp_path):
    window = Window(workspace, env)
    workspace.run("send", "--as", "peer", window.open(), "For this repository.", "--fyi")
    workspace.git("init", "-q", tmp_path / "other")
    news, connected = window.hook("tool", cwd=tmp_path / "other")
    assert "For this repository." not in news and connected


def test_a_hook_that_resumes_another_agents_conversation_does_not_take_the_windows_news(workspace, env):
    named = Window(workspace, {**env, "TIELINE_AGENT": "frontend"}, "named")
    named.open()
    named.bridge.close()
    window = Window(workspace, env)
    window.open()
    workspace.run("send", "--as", "peer", "backend", "For the backend.", "--fyi")
    workspace.run("send", "--as", "peer", "frontend", "For the frontend.")
    window.key = "named"
    news, _ = window.hook("prompt")
    assert "For the frontend." in news and "For the backend." not in news


def test_a_named_copilot_windows_hook_looks_at_no_processes(workspace, env):
    env |= {"TIELINE_AGENT": "frontend", "COPILOT_AGENT_SESSION_ID": "c", "COPILOT_PROJECT_DIR": workspace.repo}
    workspace.bridge("backend", "--client", "copilot", env=env).call("inbox")
    workspace.run("send", "--as", "peer", "frontend", "For the frontend.")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "c"}
    news, connected, imported = run_hook(workspace, "copilot", event, env)
    assert "For the frontend." in news and not connected and "psutil" not in imported


def test_the_socket_passes_on_only_what_hooks_send_and_comes_back_if_it_is_removed(own_workspace, short):
    with ScriptedHub(lambda seen: result({"self": {"human": False}, "context": ""})) as hub:
        window = Window(own_workspace, {"TIELINE_URL": hub.url, "TIELINE_TOKEN": "secret", "TIELINE_HOME": short})
        hub.next("sessions/watch")
        (address,) = short.glob("windows/*.sock")
        assert address.parent.stat().st_mode & 0o077 == address.stat().st_mode & 0o077 == 0
        address.unlink()
        until(address.exists, "a new socket")
        until(lambda: window.hook("tool") == ("", False), "a hook that borrows")
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rwb", 0) as lines:
            connection.settimeout(DEADLINE)
            connection.connect(str(address))
            assert b"secret" not in lines.readline()
            for request in ({"route": "mail/send", "body": {}, "headers": {}}, {"route": "sessions/hook"}, []):
                lines.write(json.dumps(request).encode() + b"\n")
                assert json.loads(lines.readline())["refused"][0] == "forbidden"
            others = {"Host": "other", "authorization": "other", wire.CONFIRM.lower(): "other", "A\r\nB": "other"}
            headers = {wire.SESSION: "one\r\nHost: two", **others}
            request = {"route": "approvals/close", "body": {"timeout_seconds": "long"}, "headers": headers}
            lines.write(json.dumps(request).encode() + b"\n")
            assert json.loads(lines.readline())["result"]
            passed_on = hub.next("approvals/close").headers
            assert "other" not in passed_on.values() and passed_on[wire.SESSION].startswith("one%0D%0A")
            lines.write(b"{\n")
            assert lines.readline() == b""
        assert window.bridge.close() == 0 and not address.exists()


def test_what_killed_bridges_left_long_ago_is_removed_and_an_open_window_loses_nothing(workspace, env):
    folder = workspace.data / "windows"
    of_other_tests = set(folder.glob("*"))
    killed, idle = Window(workspace, env, "killed"), Window(workspace, env, "idle")
    killed.open()
    session = idle.open()
    killed.bridge.process.kill()
    killed.bridge.process.wait()
    os.mkfifo(folder / "waiting.standby")
    old = set(folder.iterdir()) - of_other_tests
    assert len(old) == 5
    for path in old:
        os.utime(path, (time.time() - 31 * DAY,) * 2)
    (folder / "0123abcd").touch()
    Window(workspace, env, "new").open()
    until(lambda: len(old & set(folder.iterdir())) == 3, "only the open window's files and the standby")
    assert (folder / "waiting.standby").exists() and (folder / "0123abcd").exists()
    workspace.run("send", "--as", "peer", session, "Still there?", "--fyi")
    news, connected = idle.hook("tool")
    assert "Still there?" in news and not connected


def test_hooks_work_where_the_path_is_too_long_for_a_socket(workspace, env, short):
    (short / ("x" * 120)).symlink_to(workspace.data)
    window = Window(workspace, {"TIELINE_HOME": short / ("x" * 120)})
    workspace.run("send", "--as", "peer", window.open(), "It is a long way.", "--fyi")
    news, connected = window.hook("tool")
    assert "It is a long way." in news and connected
