"""`tieline runner` with the real Claude Code and Codex."""

import re
import shutil
import subprocess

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
