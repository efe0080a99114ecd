import os
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.workspace import Workspace
from tieline import Refused
from tieline.edge import repository

SETTINGS = 'project = "café"\nidentity = "abc"\n'


@pytest.fixture
def checkout(tmp_path):
    workspace = Workspace(tmp_path / "home", tmp_path / "my répos" / "api")
    workspace.git("commit", "-q", "--allow-empty", "-m", "First")
    return workspace


def project(folder):
    found = repository.find(str(folder))
    return found.name, found.identity


@needs.posix
def test_subfolders_worktrees_and_clones_share_a_project(checkout, tmp_path):
    (checkout.repo / "src/deep").mkdir(parents=True)
    (tmp_path / "link").symlink_to(checkout.repo)
    checkout.git("worktree", "add", "-q", tmp_path / "feature")
    checkout.git("clone", "-q", checkout.repo, tmp_path / "copy/api")
    others = (checkout.repo / "src/deep", tmp_path / "link", tmp_path / "feature", tmp_path / "copy/api")
    assert [project(folder) for folder in others] == [project(checkout.repo)] * 4
    assert repository.find(str(tmp_path / "feature")).root == str(tmp_path / "feature")


@pytest.mark.parametrize("leave", [Path.mkdir, Path.touch])
def test_an_empty_dot_git_that_a_sandbox_left_is_no_repository(checkout, tmp_path, leave):
    inside, configured, plain = checkout.repo / "src", checkout.repo / "web", tmp_path / "notes"
    for folder in (inside, configured, plain):
        folder.mkdir()
    (configured / ".tieline.toml").write_text('project = "web"\n')
    before = [project(folder) for folder in (inside, configured, plain)]
    for folder in (inside, configured, tmp_path):
        leave(folder / ".git")
    assert [project(folder) for folder in (inside, configured, plain)] == before
    assert repository.nearest(str(plain), *repository.MARKS) is None


def test_an_unrelated_repository_of_the_same_name_is_another_project(checkout, tmp_path):
    name, identity = project(Workspace(tmp_path / "home", tmp_path / "elsewhere/api").repo)
    assert name == "api"
    assert identity != project(checkout.repo)[1]


def test_every_spelling_of_one_remote_is_one_project(checkout):
    def identity(url):
        checkout.git("config", "remote.origin.url", url)
        return project(checkout.repo)[1]

    spellings = ("git@example.com:Shop/api.git", "https://me:pw@example.com/shop/api", "ssh://example.com:22/shop/api/")
    assert len({identity(url) for url in spellings}) == 1
    assert identity("git@example.com:other/api.git") != identity(spellings[0])


def test_a_worktree_uses_settings_that_are_not_committed_yet(checkout, tmp_path):
    checkout.git("worktree", "add", "-q", tmp_path / "feature")
    repository.find(str(checkout.repo)).save_settings("api-2", "abc", None)
    assert project(tmp_path / "feature") == ("api-2", "abc")


def test_paths_are_relative_to_the_root_or_nothing(checkout):
    found = repository.find(str(checkout.repo))
    assert (
        found.relative(str(checkout.repo / "src/a.py")) == found.relative("a.py", f"{checkout.repo}/src") == "src/a.py"
    )
    assert found.relative("../api-2/a.py") is None


@pytest.mark.parametrize(
    "saved",
    [
        SETTINGS.encode("utf-8-sig"),
        SETTINGS.encode("utf-16"),
        SETTINGS.replace("\n", "\r\n").encode(),
        SETTINGS.strip().encode(),
        b'# ours\n\tproject\t=\t\'caf\xc3\xa9\'  # the name\nidentity="a\\u0062c"\nurl = ""\n',
    ],
    ids=["BOM", "UTF-16", "CRLF", "no last newline", "by hand"],
)
def test_settings_are_read_however_they_were_saved(checkout, saved):
    (checkout.repo / ".tieline.toml").write_bytes(saved)
    assert repository.find(str(checkout.repo)).settings == {"project": "café", "identity": "abc"}


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b'project = "api"\nurl = https://hub\n', "line 2"),
        (b'project = "a"\nproject = "b"\n', "line 2"),
        (SETTINGS.encode("latin-1"), "line 1 is not UTF-8"),
        (b"project = 7\n", "must be text"),
        (b'URL = "https://hub"\n', "unknown key 'URL'"),
    ],
)
def test_broken_settings_are_named_and_left_alone(checkout, saved, cause):
    (checkout.repo / ".tieline.toml").write_bytes(saved)
    with pytest.raises(Refused, match=cause):
        project(checkout.repo)
    with pytest.raises(Refused, match=cause):
        repository.find(str(checkout.repo)).save_settings("api", "abc", None)
    assert (checkout.repo / ".tieline.toml").read_bytes() == saved


@needs.posix
def test_saving_keeps_comments_line_ends_and_a_symlink(checkout, tmp_path):
    (tmp_path / "real.toml").write_bytes(b'# ours\r\nurl = "https://old"\r\nproject = "api" # keep\r\n')
    (checkout.repo / ".tieline.toml").symlink_to(tmp_path / "real.toml")
    found = repository.find(str(checkout.repo))
    assert found.save_settings("api", "abc", None)
    assert (tmp_path / "real.toml").read_bytes() == b'# ours\r\nproject = "api" # keep\r\nidentity = "abc"\r\n'
    assert not found.save_settings("api", "abc", None)


def test_worktrees_beside_a_bare_repository_are_named_after_their_folder(checkout, tmp_path):
    top = tmp_path / "shop"
    checkout.git("clone", "-q", "--bare", checkout.repo, top / ".bare")
    (top / ".git").write_text("gitdir: ./.bare\n")
    for name in ("main", "feature"):
        checkout.git("worktree", "add", "-q", "-b", f"{name}-work", name, cwd=top)
    assert {project(top / name) for name in ("main", "feature", "")} == {("shop", project(checkout.repo)[1])}
    repository.find(str(top)).save_settings("shop-2", "abc", None)
    assert project(top / "feature") == ("shop-2", "abc")


def jj_workspaces(first, second, git_target):
    """The files that `jj git init` and `jj workspace add` leave."""
    (first / ".jj/repo/store").mkdir(parents=True)
    (first / ".jj/repo/store/git_target").write_text(git_target)
    (second / ".jj").mkdir(parents=True)
    (second / ".jj/repo").write_text(os.path.relpath(first / ".jj/repo", second / ".jj"))
    (second / "src").mkdir()


@pytest.mark.parametrize("git_target", ["../../../.git", "git"])
def test_the_workspaces_of_a_jj_repository_share_a_project_and_their_paths(checkout, tmp_path, git_target):
    jj_workspaces(checkout.repo, tmp_path / "second", git_target)
    if git_target == "git":
        (checkout.repo / ".git").rename(checkout.repo / ".jj/repo/store/git")
    assert project(tmp_path / "second/src") == project(checkout.repo)
    assert project(checkout.repo)[0] == "api"
    assert repository.find(str(checkout.repo)).place(str(tmp_path / "second/src/a.py")) == "src/a.py"
    repository.find(str(checkout.repo)).save_settings("api-2", "abc", None)
    assert project(tmp_path / "second") == ("api-2", "abc")


def test_aliases_of_ssh_and_git_name_the_same_remote(checkout, monkeypatch):
    def identity(url):
        checkout.git("config", "remote.origin.url", url)
        return project(checkout.repo)[1]

    monkeypatch.setenv("HOME", str(checkout.home))
    (checkout.home / ".ssh/conf.d").mkdir(parents=True)
    (checkout.home / ".ssh/conf.d/work").write_text("Host example.com-*\n  HostName=ssh.example.com\n")
    (checkout.home / ".ssh/config").write_text(
        "Include conf.d/*\nHost other\n HostName example.org\nHost x work\n\thostname Example.com\n"
        "Host example.com\n HostName 192.0.2.1\n"
    )
    checkout.git("config", "--global", "url.git@work:.insteadOf", "ex:")
    hosts = ("https://example.com/", "git@example.com:", "work:", "ssh://git@work/", "git@example.com-me:", "ex:")
    assert len({identity(f"{host}shop/api.git") for host in hosts}) == 1
    assert identity("other:shop/api.git") != identity("work:shop/api.git")
