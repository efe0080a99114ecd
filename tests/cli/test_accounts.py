from tests.support.scripted_hub import unused_port


def test_a_token_is_printed_alone_listed_without_its_secret_and_revoked(desk):
    printed = desk.run("token", "create", "backend", "--project", "billing", "--label", "CI", "--expires", "2d").stdout
    [token] = printed.split()
    as_backend = {"TIELINE_TOKEN": token}
    assert desk.json("status", env=as_backend)["self"].items() >= {"name": "backend", "project": "billing"}.items()

    listed = desk.run("token", "list").stdout
    assert "billing" in listed and token not in listed
    [info] = [each for each in desk.json("token", "list")["tokens"] if each["label"] == "CI"]
    assert info["expires_at"] > info["created_at"]

    assert "backend@billing" in desk.run("token", "revoke", "-", stdin=printed.encode()).stdout
    assert desk.json("inbox", env=as_backend, code=1)["error"]["code"] == "unauthorized"


def test_a_projects_settings_are_shown_and_changed(desk):
    desk.agents("frontend", "backend")
    assert desk.json("project", "settings").items() >= {"name": desk.repo.name, "lead": "frontend"}.items()
    desk.run("project", "settings", "--lead", "backend", "--send-gate", "strict")
    [row] = [line.split() for line in desk.run("project").stdout.splitlines() if line.split()[0] == desk.repo.name]
    assert row[1:] == ["backend", "strict", "warn"]
    desk.run("project", "settings", "nowhere", code=1)


def test_waking_is_switched_and_paused(desk):
    desk.agents("backend")
    assert desk.json("agent", "waking", "backend", "off")["wake"] is False
    assert "Waking is on for backend" in desk.run("agent", "waking", "backend", "on").stdout
    desk.run("agent", "pause")
    paused = desk.run("status").stdout
    desk.run("agent", "resume")
    assert "paused" in paused and desk.hub["url"] in paused
    assert desk.json("status")["paused"] is False


def test_status_names_the_problem_and_starts_nothing(own_desk):
    assert "No local hub is running" in own_desk.run("status", code=1).stdout
    url = f"http://127.0.0.1:{unused_port()}"
    assert "Connection refused" in own_desk.json("status", "--url", url, code=1)["problem"]
    assert not own_desk.data.exists()
