"""A real client's permission prompt is reported, and answered in its window or from the console."""

import json
import subprocess

import pytest

from tests.real_clients.dialects import Step
from tests.real_clients.lab import isolated
from tests.support import approvals
from tests.support.forms import Browser

_WAITS = "until [ -e go ]; do /bin/sleep 0.1; done"


def shell(client, command):
    if client == "codex":
        call = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?"}
        return Step(tool="exec", arguments=f"text(await tools.exec_command({json.dumps(call)}))")
    tool = {"claude": "Bash", "gemini": "run_shell_command", "opencode": "bash"}[client]
    return Step(tool=tool, arguments={"command": command, "description": "A step"})


def prompts(lab):
    return [each for each in json.loads(lab.run("tieline", "questions", "--json"))["questions"] if each["prompt"]]


def prompted(lab, client, conversation, command):
    conversation.seat.answer(shell(client, command))
    (entry,) = lab.until(lambda: prompts(lab), conversation.seat.diagnose)
    assert command in entry["content"] and entry["from_agent"] == client
    return entry


def turn_on(lab):
    typed = [approvals.PASSPHRASE] * 2
    code, screen = approvals.at_terminal(["tieline", "approvals", "on"], typed, env=lab.env, cwd=lab.repository)
    assert code == 0, screen
    link = lab.run("tieline", "open", "--print").strip()
    browser = Browser(link.partition("/sign-in")[0])
    browser.go(link)
    return browser


def allow(lab, client, conversation, browser):
    entry = prompted(lab, client, conversation, f"echo '{client} ${{cwd}}' > allowed.txt")
    assert "needs approval" in lab.run("tieline", "who")
    assert not approvals.answer(browser, entry, "allow")["code"]
    conversation.listen()
    assert (lab.repository / "allowed.txt").read_text() == f"{client} ${{cwd}}\n"  # not taken for a hook's field


def allow_and_deny(lab, client, conversation, browser):
    allow(lab, client, conversation, browser)
    assert not approvals.answer(browser, prompted(lab, client, conversation, "echo no > denied.txt"), "deny")["code"]
    assert "Your human denied this call" in conversation.listen()
    assert not (lab.repository / "denied.txt").exists() and not prompts(lab)


@isolated("claude", "tmux")
def test_a_window_of_claude_code(lab):
    lab.set_up()
    window = lab.claude.window()
    window.listen()
    assert prompted(lab, "claude", window, f"echo > begun; {_WAITS}")["prompt"]["choices"] == []
    window.choose("1. Yes")
    lab.until(lambda: not prompts(lab), window.screen)  # while the command still runs
    lab.write("go", "")
    window.listen()

    allow_and_deny(lab, "claude", window, turn_on(lab))
    # A hook's "allow" would leave this dialog open, and the window stuck with nothing in the queue.
    options = [{"label": each, "description": each} for each in ("Tea", "Coffee")]
    question = {"question": "Which one?", "header": "Pick", "multiSelect": False, "options": options}
    window.seat.answer(Step(tool="AskUserQuestion", arguments={"questions": [question]}))
    (entry,) = lab.until(lambda: prompts(lab), window.screen)
    assert "Which one?" in entry["content"] and entry["prompt"]["choices"] == []
    window.shows("Coffee")
    window.press("Escape")
    lab.until(lambda: not prompts(lab), window.screen)


@isolated("codex", "tmux")
def test_a_window_of_codex(lab):
    lab.set_up()
    browser = turn_on(lab)
    window = lab.codex.window("--no-daemon", "--ask-for-approval", "on-request")
    window.listen()
    assert prompted(lab, "codex", window, "echo > here.txt")["prompt"]["choices"] == []
    window.choose("Yes, proceed")
    window.listen()
    assert not prompts(lab)

    lab.run("tieline", "approvals", "away")
    allow_and_deny(lab, "codex", window, browser)
    prompted(lab, "codex", window, "echo > never.txt")
    assert "Yes, proceed" not in window.screen()
    lab.run("tieline", "approvals", "back")
    window.shows("Yes, proceed")
    window.press("Escape")
    lab.until(lambda: not prompts(lab), window.screen)


@isolated("claude", "codex")
def test_runs(lab):
    browser = None
    for client, flags in (
        ("claude", ["--permission-mode", "manual"]),
        ("codex", ["--sandbox", "workspace-write", "--config", 'approval_policy="on-request"']),
    ):
        if client == "codex":  # Claude Code needs no setup, but Codex runs only hooks that its user has reviewed.
            lab.set_up()
        runner = ["tieline", "runner", "--client", client, "--", *flags]
        process = subprocess.Popen(
            runner, env=lab.env, cwd=lab.repository, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        assert b"is available" in process.stdout.readline()
        browser, run = browser or turn_on(lab), getattr(lab, client).playing(lab.model.seat())
        lab.run("tieline", "send", client, f"Get to work. {run.seat.tag}")
        run.listen()
        allow(lab, client, run, browser)
        lab.run("tieline", "answer", prompted(lab, client, run, "echo > unanswered.txt")["id"], "--dismiss")
        run.listen()
        assert not (lab.repository / "unanswered.txt").exists()


@pytest.mark.parametrize("client", ["gemini", "opencode"])
@isolated("gemini", "opencode", "tmux")
def test_other_clients_only_report(lab, client):
    lab.opencode._update(".config/opencode/opencode.json", permission={"bash": "ask"})
    lab.set_up("--client", client)
    window = getattr(lab, client).window()
    window.listen()
    assert prompted(lab, client, window, "git tag asked")["prompt"]["choices"] == []
    window.shows("Allow once")
    window.press("Enter")
    window.listen()
    lab.until(lambda: not prompts(lab), window.screen)
