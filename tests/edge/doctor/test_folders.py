"""Doctor says "Everything works" only where a client would have its tools and its hooks."""

import json
import sys

import pytest
import tomlkit

from tests.edge.doctor.test_doctor import failures
from tests.edge.setup.test_global import write
from tests.support import needs
from tieline.edge import adapters, repository
from tieline.edge.adapters import codex_review
from tieline.edge.adapters.codex import _EVENTS
from tieline.edge.adapters.hook_format import PERMISSION
from tieline.edge.doctor import in_force
from tieline.edge.doctor.findings import NOT_CONNECTED, Finding, verdict
from tieline.edge.setup import plan


@pytest.fixture
def machine(workspace, tmp_path, monkeypatch):
    """The shared hub, and a home of its own for the clients' config, which this process sees too."""
    workspace.user = tmp_path / "user"
    workspace.user.mkdir()
    for name, value in {"HOME": workspace.user, "USERPROFILE": workspace.user, "TIELINE_HOME": workspace.data}.items():
        workspace.env[name] = str(value)
        monkeypatch.setenv(name, str(value))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "QWEN_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    (workspace.repo / "web").mkdir()
    workspace.git("commit", "-q", "--allow-empty", "-m", "First")
    return workspace


def worktree(workspace, name):
    workspace.git("worktree", "add", "-q", workspace.user / name)
    return workspace.user / name


def commit(workspace):
    workspace.git("add", "-A")
    workspace.git("commit", "-qm", "Config")


def works(workspace, **options):
    return workspace.run("doctor", **options).stdout.endswith("\nEverything works.\n")


def approve_in_claude(workspace):
    trusted = {"projects": {workspace.repo.as_posix(): {"hasTrustDialogAccepted": True}}}
    write(workspace.user, {".claude.json": json.dumps(trusted)})
    write(workspace.repo, {".claude/settings.local.json": '{"enabledMcpjsonServers": ["tieline"]}'})


def owed(client, folder, is_global=False):
    adapter = adapters.load(client)
    return adapter.approvals(plan.new_target(adapter, repository.find(str(folder)), is_global=is_global))


def loaded(client, folder):
    return in_force.find(adapters.load(client), repository.find(str(folder)), str(folder))


def test_a_repositorys_config_in_a_subfolder_and_in_worktrees_and_then_with_the_users(machine):
    bare = worktree(machine, "bare")
    machine.run("setup", "--client", "claude")
    commit(machine)
    approve_in_claude(machine)
    assert works(machine, cwd=worktree(machine, "committed"))
    assert list(failures(machine, cwd=machine.repo / "web")) == ["Claude Code hooks"]
    assert "--global" in failures(machine, cwd=bare)["Claude Code config"]["fix"]

    machine.run("setup", "--global", "--client", "claude")
    for folder in (machine.repo, machine.repo / "web", bare):
        assert works(machine, cwd=folder)


def test_the_users_config_alone_where_it_joins_and_where_it_does_not(machine):
    machine.run("setup", "--global", "--client", "opencode")
    assert works(machine, cwd=machine.repo / "web")
    assert sorted(each.name for each in machine.repo.iterdir()) == [".git", "web"]
    assert "is not in a repository" in failures(machine, cwd=machine.user)["project"]["detail"]

    [token] = [each for each in machine.json("token", "list")["tokens"] if each["project"] == machine.repo.name]
    machine.run("token", "revoke", token["id"])
    machine.run(*failures(machine)["OpenCode round trip"]["fix"].split("`")[1].split()[1:])
    assert works(machine)

    machine.run("repo", "off")
    said = machine.run("doctor", code=1).stdout
    assert "tieline repo on" in said and said.endswith("gets nothing of Tieline.\n")


def test_each_client_reads_a_repositorys_config_from_the_folders_that_it_really_does(machine):
    machine.run("setup", "--client", "codex", "--client", "gemini", "--client", "opencode")
    bare, web = worktree(machine, "bare"), machine.repo / "web"
    for client in ("codex", "gemini", "opencode"):
        assert bool(loaded(client, web).hooks) == (client != "gemini")
        assert loaded(client, bare).elsewhere == str(machine.repo)
    machine.run("setup", "--client", "codex", cwd=bare)
    assert loaded("codex", bare).hooks
    machine.run("setup", "--remove", "--client", "codex")
    assert loaded("codex", bare).server and not loaded("codex", bare).hooks


def test_one_reviewed_set_of_codexs_hooks_is_enough(machine):
    machine.run("setup", "--client", "codex")
    machine.run("setup", "--global", "--client", "codex")
    assert owed("codex", machine.repo, is_global=True) == [codex_review.STEP]
    file, hooks = machine.user / ".codex/config.toml", machine.user / ".codex" / "hooks.json"
    config = tomlkit.parse(file.read_text()).unwrap()
    places = codex_review.places(str(hooks), [*_EVENTS, PERMISSION])
    reviews = {f"{hooks}:{each}": {"trusted_hash": "x"} for each in places}
    file.write_text(tomlkit.dumps(config | {"hooks": {"state": reviews}}))
    assert owed("codex", machine.repo, is_global=True) == []
    assert owed("codex", machine.repo) == ["Start `codex` here and trust this folder."]


@pytest.mark.parametrize(
    ("client", "files"),
    [
        ("claude", {".claude/settings.json": '{"disableAllHooks": true}'}),
        ("codex", {".codex/config.toml": "[mcp_servers.tieline]\nenabled = false"}),
        ("codex", {".codex/config.toml": "[features]\nhooks = false"}),
        ("gemini", {".gemini/settings.json": '{"hooksConfig": {"disabled": ["tieline"]}}'}),
        ("gemini", {".gemini/settings.json": '{"mcp": {"allowed": ["another"]}}'}),
        ("gemini", {".gemini/mcp-server-enablement.json": '{"tieline": {"enabled": false}}'}),
        ("qwen", {".qwen/settings.json": '{"disableAllHooks": true}'}),
        ("opencode", {".config/opencode/opencode.json": '{"mcp": {"tieline": {"enabled": false}}}'}),
    ],
)
def test_a_clients_own_switch_is_named(machine, client, files):
    before = owed(client, machine.repo, is_global=True)
    write(machine.user, files)
    assert len(owed(client, machine.repo, is_global=True)) == len(before) + 1


@pytest.mark.parametrize(
    ("client", "files"),
    [
        (
            "claude",
            {
                ".claude/settings.json": '{"enabledPlugins": {"tieline@market": true}}',
                ".claude/plugins/installed_plugins.json": '{"plugins": {"tieline@market": []}}',
            },
        ),
        ("codex", {".codex/config.toml": '[plugins."tieline@market"]\nenabled = true'}),
        ("gemini", {".gemini/extensions/tieline/gemini-extension.json": "{}"}),
    ],
)
def test_a_plugin_counts_in_a_repository(machine, client, files):
    assert loaded(client, machine.repo).server is None
    write(machine.user, files)
    assert loaded(client, machine.repo).hooks.is_plugin
    assert loaded(client, machine.user).server is None


@needs.linux
@pytest.mark.parametrize(
    ("client", "platform", "trusted"),
    [
        ("gemini", "darwin", True),
        ("gemini", "win32", True),
        ("gemini", "linux", False),
        ("codex", "win32", True),
        ("codex", "darwin", False),
    ],
)
def test_a_trusted_folder_is_compared_as_its_client_compares_it(machine, monkeypatch, client, platform, trusted):
    machine.git("init", "-q", folder := machine.user / "MyShop")
    recorded = folder.as_posix().lower()
    write(machine.user, {".gemini/trustedFolders.json": json.dumps({recorded: "TRUST_FOLDER"})})
    write(machine.user, {".codex/config.toml": tomlkit.dumps({"projects": {recorded: {"trust_level": "trusted"}}})})
    adapter = adapters.load(client)
    target = plan.new_target(adapter, repository.find(str(folder)))
    adapter.approvals(target)  # Its imports must see the true system.
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        steps = adapter.approvals(target)
    assert any("trust this folder" in step for step in steps) != trusted


def test_trust_reaches_as_far_as_each_client_lets_it(machine):
    def trusted(client, folder):
        return not any("trust this folder" in step for step in owed(client, folder))

    tree, parent = worktree(machine, "tree"), machine.repo.parent.as_posix()
    write(machine.user, {".claude.json": json.dumps({"projects": {parent: {"hasTrustDialogAccepted": True}}})})
    write(machine.user, {".gemini/trustedFolders.json": json.dumps({f"{machine.repo}/": "TRUST_FOLDER"})})
    assert not trusted("claude", machine.repo)
    assert trusted("gemini", machine.repo) and not trusted("gemini", tree)
    rules = {str(machine.repo / "web"): "TRUST_PARENT", parent: "DO_NOT_TRUST"}
    write(machine.user, {".gemini/trustedFolders.json": json.dumps(rules)})
    assert trusted("gemini", machine.repo) and not trusted("gemini", tree)


def test_an_installed_client_that_is_not_connected_is_named_in_the_verdict():
    findings = [Finding("Claude Code config", "ok", "agent claude"), Finding("Codex config", "warn", NOT_CONNECTED)]
    assert verdict(findings) == "The connected clients work. Not connected here: Codex."


def test_an_editor_is_not_said_to_work(machine):
    machine.run("setup", "--client", "zed")
    said = machine.run("doctor").stdout
    assert "the editor itself was not run" in said and "\nTieline's side works. To check Zed, ask" in said


def test_a_repository_with_only_a_generic_client_passes_without_a_promise(workspace):
    workspace.run("doctor", code=1)
    workspace.run("setup", "--client", "generic")
    assert workspace.run("doctor").stdout.endswith("The hub works, but no client was checked.\n")
