from tests.support.scripted_hub import unused_port


def test_a_token_is_printed_alone_listed_without_its_secret_and_revoked(workspace):
    printed = workspace.run(
        "token", "create", "backend", "--project", "billing", "--label", "CI", "--expires", "2d"
    ).stdout
    [token] = printed.split()
    as_backend = {"TIELINE_TOKEN": token}
    assert workspace.json("status", env=as_backend)["self"].items() >= {"name": "backend", "project": "billing"}.items()

    listed = workspace.run("token", "list").stdout
    assert "billing" in listed and token not in listed
    [info] = [each for each in workspace.json("token", "list")["tokens"] if each["label"] == "CI"]
    assert info["expires_at"] > info["created_at"]

    assert "backend@billing" in workspace.run("token", "revoke", "-", stdin=printed.encode()).stdout
    assert workspace.json("inbox", env=as_backend, code=1)["error"]["code"] == "unauthorized"


def test_a_projects_settings_are_shown_and_changed(workspace):
    workspace.agents("frontend", "backend")
    assert workspace.json("project", "settings").items() >= {"name": workspace.repo.name, "lead": "frontend"}.items()
    workspace.run("project", "settings", "--lead", "backend", "--send-gate", "strict")
    [row] = [
        line.split() for line in workspace.run("project").stdout.splitlines() if line.split()[0] == workspace.repo.name
    ]
    assert row[1:] == ["backend", "strict", "warn"]
    workspace.run("project", "settings", "nowhere", code=1)


def test_waking_is_switched_and_paused(workspace):
    workspace.agents("backend")
    assert workspace.json("agent", "waking", "backend", "off")["wake"] is False
    assert "Waking is on for backend" in workspace.run("agent", "waking", "backend", "on").stdout
    workspace.run("agent", "pause")
    paused = workspace.run("status").stdout
    workspace.run("agent", "resume")
    assert "paused" in paused and workspace.hub["url"] in paused
    assert workspace.json("status")["paused"] is False


def test_status_names_the_problem_and_starts_nothing(own_workspace):
    assert "No local hub is running" in own_workspace.run("status", code=1).stdout
    url = f"http://127.0.0.1:{unused_port()}"
    assert "Connection refused" in own_workspace.json("status", "--url", url, code=1)["problem"]
    assert not own_workspace.data.exists()
