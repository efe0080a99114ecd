"""`invite`, `join`, `member`, `gate` and `audit`, as real commands on two people's machines."""

import pytest

from tests.support import needs
from tests.support.workspace import Workspace

pytestmark = needs.sqlite_only


@pytest.fixture
def sam(hub, tmp_path):
    workspace = Workspace(tmp_path / "sam", tmp_path / "sam" / "app")
    workspace.env |= {"TIELINE_URL": hub.url, "TIELINE_TOKEN": hub.person().token}
    return workspace


def test_a_person_is_invited_joins_and_is_removed(hub, sam, tmp_path):
    sara = Workspace(tmp_path / "sara", tmp_path / "sara" / "app")
    invited = sam.run("invite", "sara", "--project", "app", "--expires", "2h")
    link = invited.stdout.strip()
    assert "leads to this machine only" in invited.stderr
    assert "not a whole invitation" in sara.run("join", link[:-5], code=1).stderr
    assert "--url" in sara.run("join", link.partition("#")[2], code=2).stderr

    joined = sara.run("join", "-", stdin=f"{link}\r\n".encode()).stdout
    assert f"tieline setup --url {hub.url} --project app" in joined and "tl_" not in joined
    assert "has been used" in sara.run("join", link.partition("#")[2], "--url", hub.url, code=1).stderr
    listed = sara.run("member", "--url", hub.url).stdout.splitlines()
    assert [line.split()[:3] for line in listed[1:]] == [["app", "sam", "owner"], ["app", "sara", "member"]]
    assert "accepted" in sam.run("invite", "--list").stdout

    assert "Removed sara from app" in sam.run("member", "remove", "sara").stdout
    assert "sara is a member of app" in sam.run("member", "add", "sara", "--project", "app").stdout
    assert "Ended: 1 token," in sam.run("member", "remove", "sara", "--hub").stdout
    assert "no access" in sam.run("member", "list", "--hub").stdout
    assert "revoked" in sara.run("audit", "--url", hub.url, code=1).stderr
    shown = sam.run("audit", "--user", "sara", "-n", "1")
    assert "user.remove" in shown.stdout and "--before" in shown.stderr


def test_revoking_the_shells_own_token_warns_of_it_with_a_way_back_that_works(hub, tmp_path):
    laptop = Workspace(tmp_path / "laptop", tmp_path / "laptop" / "app")
    laptop.env["TIELINE_URL"] = hub.url
    laptop.run("join", hub.owner.do("invitations/create", user="sam")["link"])
    newest = hub.owner.do("tokens/list")["tokens"][-1]["id"]
    warning = laptop.run("token", "revoke", newest).stderr
    assert "the token that this shell uses" in warning and "`tieline invite sam`" in warning
    assert "tieline invite" in laptop.run("token", "list", code=1).stderr
    laptop.run("join", hub.owner.do("invitations/create", user="sam")["link"])
    assert "k1" in laptop.run("token", "list").stdout


def test_a_link_for_someone_else_does_not_silently_replace_who_is_signed_in(hub, tmp_path):
    workspace = Workspace(tmp_path / "sara", tmp_path / "sara" / "app")
    first, again, other = (hub.owner.do("invitations/create", user=each)["link"] for each in ("sara", "sara", "omar"))
    workspace.run("join", first)
    assert "--replace" in workspace.run("join", other, code=1).stderr
    assert workspace.json("join", again)["user"] == "sara"
    assert workspace.json("join", other, "--replace")["user"] == "omar"


def test_an_outsiders_first_words_are_not_called_a_reply(hub, sam):
    maria = hub.person("maria")
    hub.online("helper", project="theirs", user="olga").send_message("@maria", "knock")
    maria.do("gate/approve", user="olga")
    sam.env["TIELINE_TOKEN"] = maria.token
    assert " message from @olga" in sam.run("questions").stdout


def test_a_person_works_their_gate(hub, sam, claude):
    outsider = hub.online("helper", project="theirs", user="maria")
    outsider.send_message("@sam", "knock \x1b[2J knock")
    listed = sam.run("gate").stdout
    assert "pending" in listed and "knock" in listed and "\x1b" not in listed

    sam.run("gate", "set", "maria", code=2)
    outsider.send_message("@sam", "long " * 200)
    sam.run("gate", "set", "maria", "--max-chars", "500")
    terms = sam.json("gate", "set", "@maria", "--agent", "claude", "--per-day", "9", "--no-files", "--wake")
    assert [terms[name] for name in ("agent", "per_day", "files", "wake", "review")] == [
        "claude@app",
        9,
        False,
        True,
        False,
    ]
    assert "Delivered 1 held message.\nYour guardrails rejected 1 held" in sam.run("gate", "approve", "maria").stdout
    assert "knock" in claude.inbox()
    sam.run("gate", "block", "maria")
    assert outsider.send_message("@sam", "again").refused
    hub.person("maria")
    assert "@maria is in app with you. Messages there do not pass the Gate" in sam.run("gate").stdout
