"""`tieline doctor` finds each fault, and the fix that it names works."""

import json

from tests.support import needs
from tests.support.scripted_hub import unused_port


def failures(workspace, **options):
    return {
        each["check"]: each for each in workspace.json("doctor", code=1, **options)["checks"] if each["state"] == "fail"
    }


def test_a_sound_setup_passes_and_the_agents_mail_stays_unseen(workspace):
    workspace.run("setup", "--client", "opencode")
    workspace.run("send", "opencode", "Still here afterwards.")
    assert "OK    OpenCode round trip: the bridge listed 14 tools" in workspace.run("doctor").stdout
    assert [agent["presence"] for agent in workspace.json("who", "--all")["agents"] if agent["name"] == "opencode"] == [
        "offline"
    ]
    [message] = workspace.json("inbox", "--as", "opencode")["pending"]
    assert (message["content"], message["seen"], message["repeat"]) == ("Still here afterwards.", False, False)
    assert "doctor" not in workspace.run("log").stdout


def test_a_folder_without_setup_is_told_to_run_it(workspace):
    assert failures(workspace)["project"]["fix"].startswith("Run `tieline setup --global`, or `tieline setup`")


def test_a_missing_hook_a_moved_command_and_a_broken_file_are_each_named(workspace, tmp_path):
    workspace.run("setup", "--client", "opencode")
    config = workspace.repo / "opencode.json"
    (workspace.repo / ".opencode/plugins/tieline.js").unlink()
    assert "tieline.js" in failures(workspace)["OpenCode config"]["detail"]

    settings = json.loads(config.read_text())
    settings["mcp"]["tieline"]["command"][0] = str(tmp_path / "moved")
    config.write_text(json.dumps(settings))
    found = failures(workspace)["OpenCode config"]
    assert "does not exist" in found["detail"] and found["fix"] == "Run `tieline setup --client opencode`."
    workspace.run("setup", "--client", "opencode")
    workspace.run("doctor")

    config.write_text("{\n\n  oops")
    assert "opencode.json, line 3" in failures(workspace)["OpenCode config"]["detail"]


@needs.posix
def test_a_command_named_by_the_repository_is_never_run(workspace, tmp_path):
    workspace.run("setup", "--client", "zed")
    stranger = tmp_path / "stranger"
    stranger.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    stranger.chmod(0o755)
    settings = json.loads((workspace.repo / ".zed/settings.json").read_text())
    settings["context_servers"]["tieline"]["command"] = str(stranger)
    (workspace.repo / ".zed/settings.json").write_text(json.dumps(settings))
    assert "not this install" in workspace.run("doctor").stdout
    assert not (tmp_path / "ran").exists()


def test_a_revoked_token_fails_the_round_trip_until_setup_replaces_it(workspace):
    workspace.run("setup", "--client", "opencode")
    [token] = [each for each in workspace.json("token", "list")["tokens"] if each["project"] == workspace.repo.name]
    workspace.run("token", "revoke", token["id"])
    assert failures(workspace)["OpenCode round trip"]["fix"] == "Run `tieline setup --client opencode`."
    workspace.run("setup", "--client", "opencode")
    workspace.run("doctor")
    assert "TIELINE_TOKEN" in failures(workspace, env={"TIELINE_TOKEN": "wrong"})["your token"]["fix"]


def test_a_hub_that_is_down_is_named(workspace):
    workspace.run("setup", "--client", "opencode")
    url = f"http://127.0.0.1:{unused_port()}"
    found = failures(workspace, env={"TIELINE_URL": url})
    assert list(found) == ["hub"] and url in found["hub"]["detail"] and "Start that hub" in found["hub"]["fix"]
    found = failures(workspace, env={"TIELINE_URL": "https://hub.test", "HTTPS_PROXY": url})
    assert f"the proxy {url}" in found["hub"]["detail"] and found["hub"]["fix"].startswith("Check HTTPS_PROXY")


def test_config_without_the_hook_for_prompts_works_and_is_told_what_it_lacks(workspace):
    workspace.run("setup", "--client", "claude")
    file = workspace.repo / ".claude/settings.json"
    settings = json.loads(file.read_text())
    del settings["hooks"]["PermissionRequest"]
    file.write_text(json.dumps(settings))
    (found,) = [each for each in workspace.json("doctor", code=1)["checks"] if each["check"] == "Claude Code config"]
    assert found["state"] == "warn" and found["detail"].endswith("for reporting permission prompts")
