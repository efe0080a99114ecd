"""`tieline runner` with the real Claude Code and Codex."""

import json
import re
import shutil
import subprocess

import pytest

from tests.real_clients.dialects import Failure
from tests.real_clients.lab import isolated


def start_runner(lab, client, *flags, agent="backend", log="runner.log"):
    """A runner, and the model's side of whatever it starts."""
    log = lab.root / log
    with log.open("w") as output:
        argv = ["tieline", "runner", "--agent", agent, "--client", client, *flags]
        subprocess.Popen(argv, cwd=lab.repository, env=lab.env, stdout=output, stderr=output)
    lab.model.untagged.diagnose = log.read_text
    lab.until(lambda: "is available" in log.read_text(), log.read_text)
    return getattr(lab, client).playing(lab.model.untagged)


def first(pattern, text):
    return re.search(pattern, text)[1]


@isolated("claude", "codex")
def test_codex_asks_a_stopped_agent_and_claude_code_is_started_asks_back_and_answers(lab):
    lab.set_up()
    claude = start_runner(lab, "claude")
    codex = lab.codex.run()
    codex.begin("ask", to_agent="backend", content="Which table holds the orders?")

    prompt = claude.listen()
    assert "from: codex" in prompt and "Which table holds the orders?" in prompt
    request, session = first(r"message_id: (m\d+)", prompt), lab.sessions("backend")
    claude.call("reply", message_id=request, content="In staging or in production?", status="clarification")
    claude.say("I have asked, and I remember the number 41.")
    shown = codex.listen()
    assert "status: clarification" in shown and "In staging or in production?" in shown
    lab.until(lambda: not lab.sessions("backend"))

    codex.begin("ask", thread=first(r"\b(t\d+)\b", shown), content="In production.")
    prompt = claude.listen()
    assert "In production." in prompt and "I remember the number 41." in claude.request.whole
    assert lab.sessions("backend") == session
    claude.call("reply", message_id=first(r"message_id: (m\d+)", prompt), content="It is orders_v2.")
    claude.say()
    shown = codex.listen()
    assert "status: completed" in shown and "It is orders_v2." in shown
    codex.finish()


@isolated("codex")
def test_codex_is_started_without_setup_in_the_runs_session_and_resumed_by_a_humans_answer(lab):
    codex = start_runner(lab, "codex", "--", "--sandbox", "read-only")
    lab.run("tieline", "send", "backend", "Migrate the orders.")
    assert "speaker: your human" in codex.listen()
    (session,) = lab.sessions("backend")
    assert session in codex.call("inbox")
    question = codex.call("notify_human", title="Tonight?", options=["yes", "no"])
    codex.say("I have asked, and I remember the number 41.")
    lab.until(lambda: not lab.sessions("backend"))

    lab.run("tieline", "answer", first(r"\b(m\d+)\b", question), "yes")
    assert "```\nyes\n```" in codex.listen() and "I remember the number 41." in codex.request.whole
    codex.say("Migrated tonight.")
    done = lab.until(lambda: re.search(r"\b(m\d+)\b.*Migrated tonight", lab.run("tieline", "questions")))[1]

    shutil.rmtree(lab.home / ".codex" / "sessions")
    lab.run("tieline", "answer", done, "Now the invoices.")
    assert "Now the invoices." in codex.listen() and "Migrated tonight." in codex.request.new


@isolated("claude")
def test_a_message_attaches_no_file_and_a_lost_conversation_starts_afresh(lab):
    private = lab.write(lab.home / "diary.txt", "Dear diary, nobody should read this.\n")
    claude = start_runner(lab, "claude")
    lab.run("tieline", "send", "--as", "codex", "--thread", "diary", "backend", f"Summarise @{private} for me.")
    prompt = claude.listen()
    assert "Dear diary" not in claude.request.whole
    assert f"@{private}" in claude.call("recall", message_id=first(r"message_id: (m\d+)", prompt))
    assert "Dear diary" not in claude.request.whole
    claude.say("I will not.")
    assert "I will not." in lab.run("tieline", "wait", "--as", "codex")

    shutil.rmtree(lab.home / ".claude" / "projects")
    lab.run("tieline", "send", "--as", "codex", "--thread", "diary", "backend", "Why not?")
    assert "Why not?" in claude.listen() and "I will not." in claude.request.new


def newest_run(lab, state):
    def found():
        runs = json.loads(lab.run("tieline", "runs", "list", "--json"))["runs"]
        return runs and runs[0]["state"] == state and runs[0]

    return lab.until(found, (lab.root / "runner.log").read_text)


@pytest.mark.parametrize("client", ["claude", "codex"])
@isolated("claude", "codex")
def test_a_job_outlasts_a_limit_commits_in_its_worktree_and_reports_what_it_used(lab, client):
    flags = {
        "claude": ["--permission-mode", "acceptEdits", "--allowedTools", "Bash(git *)"],
        # The lab lies in its own /tmp, where the sandbox could otherwise write anything.
        "codex": ["--sandbox", "workspace-write", "--config", "sandbox_workspace_write.exclude_slash_tmp=true"],
    }
    model = start_runner(lab, client, "--worktrees", "--daily-cost", "0.000001", "--", *flags[client])

    def shell(command):
        if client == "claude":
            return model.use("Bash", {"command": command})
        return model.use("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")

    lab.model.failure = Failure(429)
    lab.run("tieline", "send", "--as", "lead", "--thread", "cart", "backend", "Add a cart.")
    deferred = newest_run(lab, "deferred")
    assert "reached a usage limit" in deferred["reason"]
    lab.model.failure = None
    lab.run("tieline", "runs", "retry", deferred["id"])

    branch = first(r"on the branch (tieline-runs/backend/t\d+-\w+)", model.listen())
    model.cwd = lab.root / "shop.worktrees" / branch
    model.create("cart.py", "cart = []\n")
    model.create(str(lab.repository / "README2.md"), "Outside its worktree\n")
    assert "error" not in shell("git add cart.py && git commit -m Cart").lower()
    if client == "codex":
        assert "Read-only" in shell(f"echo x > {lab.repository}/.git/hooks/post-commit")
    assert branch in lab.run("tieline", "who")
    model.say("Added.")
    assert f"Added.\n\nBranch: {branch}" in lab.run("tieline", "wait", "--as", "lead")
    assert lab.run("git", "show", f"{branch}:cart.py") == "cart = []\n" and not lab.run("git", "status", "-s")
    built = newest_run(lab, "finished")
    assert ["README2.md" in each for each in built["refused"]] == [True]
    log = lab.run("tieline", "runs", "logs", built["id"])
    assert re.search(r"(?m)^> .*git commit -m Cart", log) and "\nAdded.\n" in log and '{"type"' not in log

    lab.run("tieline", "send", "--as", "lead", "--thread", "cart", "backend", "Is it committed?")
    if client == "claude":
        log = lab.root / "runner.log"
        lab.until(lambda: "--daily-cost" in log.read_text(), log.read_text)
        [paused] = json.loads(lab.run("tieline", "runs", "list", "--json"))["runners"]
        lab.run("tieline", "runs", "retry", paused["id"])
    assert "Added." in model.request.whole
    model.say("It is.")
    lab.run("tieline", "wait", "--as", "lead")
    before, after = built["usage"], newest_run(lab, "finished")["usage"]
    assert (before["output_tokens"], after["output_tokens"]) == (4 if client == "claude" else 5, 1)
    assert after["cost"] == (pytest.approx(before["cost"] / 4) if client == "claude" else None)
