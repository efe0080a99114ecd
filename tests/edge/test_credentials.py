import shutil

from tests.support.desk import Desk
from tests.support.scripted_hub import ScriptedHub, result
from tieline.edge import credentials


def me(desk, *flags, **options):
    return desk.json("who", *flags, **options)["self"]


def test_worktrees_and_clones_reach_the_same_agents_and_a_namesake_does_not(desk, tmp_path):
    desk.git("commit", "-q", "--allow-empty", "-m", "First")
    desk.git("worktree", "add", "-q", tmp_path / "feature")
    desk.git("clone", "-q", desk.repo, tmp_path / "clone")
    namesake = Desk(desk.home, tmp_path / "elsewhere" / desk.repo.name)
    folders = (desk.repo, tmp_path / "feature", tmp_path / "clone", namesake.repo)
    projects = [me(desk, "--as", "claude", cwd=folder)["project"] for folder in folders]
    assert projects[:3] == [desk.repo.name] * 3
    assert projects[3] != desk.repo.name
    assert me(desk, cwd=tmp_path / "feature")["project"] == desk.repo.name


def test_a_fresh_clone_makes_the_project_that_its_settings_name(desk):
    (desk.repo / ".tieline.toml").write_text('project = "ledger"\nidentity = "from-a-colleague"\n')
    assert me(desk)["project"] == me(desk, "--as", "claude")["project"] == "ledger"


def test_a_repository_cannot_redirect_a_stored_token(desk, monkeypatch):
    desk.agents("claude")
    monkeypatch.setenv("TIELINE_HOME", str(desk.data))
    with ScriptedHub(lambda seen: result(text="ours")) as ours, ScriptedHub(lambda seen: result()) as theirs:
        credentials.remember(ours.url, "issued-by-ours")
        (desk.repo / ".tieline.toml").write_text(f'url = "{theirs.url}"\n')
        assert "no token for the hub" in desk.run("who", code=1).stderr
        assert "no token for the hub" in desk.bridge("claude").call("inbox")
        assert theirs.seen == []

        assert desk.run("who", "--url", ours.url).stdout == "ours\n"
        assert ours.seen[0].headers["Authorization"] == "Bearer issued-by-ours"


def test_a_token_in_the_environment_decides_who_acts(desk, own_desk):
    backend = desk.run("token", "create", "backend").stdout.strip()
    sara = desk.run("token", "create", "--user", "sara").stdout.strip()
    remote = {"TIELINE_URL": desk.hub["url"]}
    assert me(own_desk, env={**remote, "TIELINE_TOKEN": backend})["name"] == "backend"
    hers = me(own_desk, "--as", "claude", env={**remote, "TIELINE_TOKEN": sara})
    assert (hers["name"], hers["user"]) == ("claude", "sara")
    refusal = own_desk.run("who", "--as", "claude", env={**remote, "TIELINE_TOKEN": backend}, code=1)
    assert "stands for backend" in refusal.stderr
    assert own_desk.hub_processes() == []


def test_a_revoked_token_stays_revoked_until_setup_replaces_it(desk):
    window = desk.bridge("claude")
    window.call("inbox")
    [token] = [each for each in desk.json("token", "list")["tokens"] if each["project"] == desk.repo.name]
    desk.run("token", "revoke", token["id"])
    for _ in range(2):
        assert "tieline setup" in window.call("inbox")
    desk.run("setup", "--client", "claude")
    assert not window.call("inbox").startswith("Refused")


def test_a_hub_with_a_new_database_issues_new_tokens(own_desk):
    own_desk.agents("claude")
    own_desk.run("stop")
    stored = (own_desk.data / "credentials.json").read_bytes()
    shutil.rmtree(own_desk.data)
    own_desk.data.mkdir()
    (own_desk.data / "credentials.json").write_bytes(stored)
    assert me(own_desk, "--as", "claude")["name"] == "claude"
