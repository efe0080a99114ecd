import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.desk import DEADLINE
from tieline import Client, Refused
from tieline.contract.board import Lists


def test_a_request_and_its_answer(desk):
    with desk.client("frontend") as frontend, desk.client("backend") as backend, ThreadPoolExecutor() as pool:
        asking = pool.submit(frontend.ask, "backend", "Which port?", timeout_seconds=DEADLINE)
        [request] = backend.wait(DEADLINE).messages
        backend.reply(request.id, "8080")
        asked = asking.result()
        assert (asked.status, asked.answer.content, asked.answer.from_agent) == ("completed", "8080", "backend")
        assert frontend.wait(0).messages == []
        assert [message.content for message in frontend.recall().messages] == ["8080", "Which port?"]


def test_the_board_and_any_other_command(desk):
    backend = desk.client("backend", session="one")
    schema = backend.add("Schema").item.key
    endpoint = backend.add("Endpoint", depends_on=schema).item.key
    assert backend.claim(paths=["db/*.sql", "docs"]).item.paths == ["db/*.sql", "docs"]
    assert backend.edit(schema, status="done").unblocked == [endpoint]
    assert [item.key for item in backend.call(Lists(status="done")).items] == [schema]
    backend.claim(endpoint)
    backend.end()
    assert desk.client("frontend").lists(key=endpoint).detail.item.holder is None


def test_a_file_goes_up_and_comes_down(desk, tmp_path):
    (tmp_path / "report.bin").write_bytes(bytes(range(256)) * 1_000)
    stored = desk.client("frontend").upload(tmp_path / "report.bin")
    desk.client("backend").download(stored.path, tmp_path / "copy.bin")
    assert (tmp_path / "copy.bin").read_bytes() == (tmp_path / "report.bin").read_bytes()


def test_a_refusal_is_raised_with_its_code(desk):
    with pytest.raises(Refused) as raised:
        desk.client("frontend").send("nobody", "hello")
    assert raised.value.code == "unknown_address"


def test_other_calls_leave_messages_waiting(desk):
    frontend, backend = desk.client("frontend"), desk.client("backend")
    frontend.send("backend", "a note", fyi=True)
    backend.lists()
    backend.who()
    assert [message.content for message in backend.wait(0).messages] == ["a note"]


def test_mail_behind_the_send_gate_is_not_lost(desk):
    frontend, backend = desk.client("frontend"), desk.client("backend")
    frontend.send("backend", "read me first")
    with pytest.raises(Refused) as raised:
        backend.send("frontend", "crossing")
    assert raised.value.code == "unseen_mail"
    assert [message.content for message in backend.wait(0).messages] == ["read me first"]


def test_news_comes_again_if_its_handler_fails(desk):
    heard = []
    frontend, backend = desk.client("frontend"), desk.client("backend", on_news=lambda news: 1 / 0)
    frontend.send("backend", "a note", fyi=True)
    with pytest.raises(ZeroDivisionError):
        backend.lists()
    backend.on_news = lambda news: heard.extend(news.messages)
    backend.lists()
    backend.lists()
    assert [message.content for message in heard] == ["a note"]


def test_a_client_needs_to_be_told_its_hub(monkeypatch):
    monkeypatch.delenv("TIELINE_URL", raising=False)
    with pytest.raises(Refused, match="tieline.connect"):
        Client(token="t")


def test_the_manuals_examples_run(desk):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    script = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    token = desk.run("token", "create", "ci").stdout.strip()
    script = script.replace('"https://hub.example.com"', repr(desk.hub["url"]))
    env = {**desk.env, "CI_TOKEN": token}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=desk.repo, env=env, text=True)
    assert printed.splitlines() == re.findall(r"# prints: (.*)", page)
