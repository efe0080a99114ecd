"""`tieline hook`, as Gemini CLI runs it."""

import json

from tests.support.desks import desk, own_desk, shared_home  # noqa: F401

# ruff: noqa: F811

HOOK = ("hook", "--client", "gemini", "--agent", "gemini")
AFTER_TOOL = json.dumps({"hook_event_name": "AfterTool", "session_id": "s", "tool_name": "read_file"}).encode()


def test_news_is_printed_once_and_then_the_hook_is_silent(desk):
    desk.run("setup", "--client", "gemini")
    desk.run("send", "gemini", "Héllo there.")
    printed = json.loads(desk.run(*HOOK, stdin=AFTER_TOOL).stdout)["hookSpecificOutput"]
    assert printed["hookEventName"] == "AfterTool" and "Héllo there." in printed["additionalContext"]
    for _ in range(5):
        done = desk.run(*HOOK, stdin=AFTER_TOOL)
        assert done.stdout + done.stderr == ""


def test_with_the_hub_down_the_hook_is_silent_and_starts_none(own_desk):
    own_desk.run("setup", "--client", "gemini")
    stopped = own_desk.hub["pid"]
    own_desk.run("stop")
    done = own_desk.run(*HOOK, stdin=AFTER_TOOL)
    assert done.stdout + done.stderr == ""
    assert {process.pid for process in own_desk.hub_processes()} <= {stopped}


def test_the_hook_imports_nothing_heavy(desk):
    desk.run("setup", "--client", "gemini")
    report = desk.run(*HOOK, stdin=AFTER_TOOL, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "tieline.edge.credentials" in imported
    assert not imported & {"click", "typing", "dataclasses", "pathlib", "tomllib", "subprocess", "ssl", "hashlib"}


def test_misuse_is_explained_without_the_exit_code_that_blocks_a_tool(desk):
    assert "Usage" in desk.run("hook", "--client", code=1).stderr
    assert "JSON object" in desk.run(*HOOK, stdin=b"[1", code=1).stderr
