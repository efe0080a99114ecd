"""`tieline runner` with the real Gemini CLI and OpenCode, which it drives over the Agent Client Protocol."""

import json

from tests.real_clients.dialects import Failure
from tests.real_clients.lab import isolated
from tests.real_clients.test_runner import first, start_runner


def exchange(lab, client, model, shell):
    """A request and its follow-up. `shell` is the client's tool for a command."""
    private = lab.write(lab.home / "diary.txt", "Dear diary, nobody should read this.\n")
    lab.run("tieline", "send", "--as", "codex", "--thread", "orders", "backend", f"Which table does @{private} name?")
    request = first(r"message_id: (m\d+)", model.listen())
    model.seat.answer(Failure(429, message="Too many requests."))
    model.listen()
    ours = [name for name in model.request.tools if name.endswith("_reply")]
    assert ours == [client.tool_name("reply")]
    assert f"@{private}" in model.call("recall", message_id=request)
    assert "Dear diary" not in model.request.whole
    (session,) = lab.sessions("backend")
    model.call("reply", message_id=request, content="In staging or in production?", status="clarification")
    model.say("I have asked, and I remember the number 41.")
    asked = lab.run("tieline", "wait", "--as", "codex")
    assert "In staging or in production?" in asked
    lab.until(lambda: "finished" in lab.model.untagged.diagnose(), lab.model.untagged.diagnose)

    lab.run("tieline", "reply", "--as", "codex", first(r"\b(m\d+)\b", asked), "In production.")
    assert "In production." in model.listen() and "I remember the number 41." in model.request.whole
    assert lab.sessions("backend") == [session]
    model.use(shell, {"command": "cat README.md > copy.md", "description": client.tool_name("reply")})
    model.say("It is orders_v2.")
    answer = lab.run("tieline", "wait", "--as", "codex")
    assert "It is orders_v2." in answer and "41" not in answer
    assert not list(lab.root.glob("shop*/**/copy.md"))
    run = json.loads(lab.run("tieline", "runs", "list", "--json"))["runs"][0]
    assert "cat README.md" in run["refused"][0] and run["usage"]["input_tokens"]
    assert "Its call to the model failed: Too many requests.\n" in lab.run("tieline", "runs", "logs", "r1")


@isolated("gemini")
def test_gemini_answers_a_request_and_a_follow_up_in_a_worktree_of_a_folder_that_it_trusts(lab):
    assert "does not trust" in lab.run("sh", "-c", "tieline runner --client gemini 2>&1", check=False)
    lab.set_up()
    lab.commit()
    model = start_runner(lab, "gemini", "--worktrees", "--", "--model", "gemini-2.5-pro")
    exchange(lab, lab.gemini, model, "run_shell_command")


@isolated("opencode")
def test_opencode_answers_a_request_and_a_follow_up(lab):
    lab.write("opencode.json", json.dumps({"permission": "ask", "experimental": {"continue_loop_on_deny": True}}))
    lab.set_up()
    exchange(lab, lab.opencode, start_runner(lab, "opencode"), "bash")
