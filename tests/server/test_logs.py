"""The log, at its most talkative, holds no token, no message body and no secret URL."""

import json
import logging
import signal

import pytest

from tests.faults.processes import HubProcess
from tests.support import needs
from tests.support.callers import Agent, fetch
from tests.support.operations import get, sql
from tieline.server.logs import Formatter

BODY = "xylophone-merger"
TOKEN = "tl_" + "Ab3-" * 10 + "xyz"

# Each database quotes the failing row in its own way.
REJECT = {
    "sqlite": "CREATE TRIGGER reject BEFORE INSERT ON messages BEGIN SELECT json_extract('{}', new.body); END",
    "postgres": "ALTER TABLE messages ADD CONSTRAINT reject CHECK (body = '') NOT VALID",
}


@needs.posix
def test_no_line_of_a_real_hubs_log_holds_a_secret(database_url, database_kind, tmp_path):
    log_format = {"sqlite": "text", "postgres": "json"}[database_kind]
    with_password = database_url.replace("tieline@", "tieline:hunter2@")
    hub = HubProcess(tmp_path / "hub", with_password, log_level="DEBUG", log_format=log_format, histroy_days=1)
    hub.start()
    try:
        claude, codex = Agent(hub.url, hub.token("claude")), Agent(hub.url, hub.token("codex"))
        claude.send_message("codex", BODY)
        assert BODY in codex.recall(query=BODY) and claude.send_message(BODY, BODY).refused
        link = claude.api.do("files/upload-url", filename="a.txt")["url"].removeprefix(hub.url)
        assert fetch(hub.url, link, BODY.encode(), method="PUT").status in (200, 201)
        get(hub.url, f"/nowhere/{TOKEN}?token={claude.token}", TOKEN)
        path, request, headers = claude.request("send_message", {"to_agent": "codex", "content": BODY})
        old = {name: value for name, value in headers.items() if not name.lower().startswith("mcp-")}
        for broken in (
            {**request, "params": BODY},
            {**request, "method": BODY},
            {**request, "params": {"name": [BODY]}},
        ):
            fetch(hub.url, path, broken, headers)
            fetch(hub.url, path, broken, old)
        sql(database_url, REJECT[database_kind])
        assert claude.api.post("mail/send", to=["codex"], content=f"{BODY} again")["status"] == 500
        secrets = [BODY, TOKEN, claude.token, codex.token, hub.owner.token, link.rpartition("/")[2], "hunter2"]
        hub.process.send_signal(signal.SIGTERM)
        assert hub.process.wait(60) == 0
    finally:
        hub.kill()

    assert [secret for secret in secrets if secret in hub.output] == []
    assert "Did you mean TIELINE_HISTORY_DAYS?" in hub.output
    if log_format == "text":
        assert "call route=mail/send outcome=unknown_address" in hub.output
        assert "mail/send failed\n  sqlite3.OperationalError (SQLITE_ERROR)\n" in hub.output
        return
    lines = [json.loads(line) for line in hub.output.splitlines()]
    assert all({"time", "level", "logger", "message"} <= line.keys() for line in lines)
    assert [line["outcome"] for line in lines if line.get("route") == "mail/send"] == [
        "ok",
        "unknown_address",
        "internal",
    ]
    (error,) = next(line["errors"] for line in lines if line["message"] == "mail/send failed")
    assert error["type"] == "psycopg.errors.CheckViolation (23514) (reject)"
    # A write goes to PostgreSQL with the next read, so its error is raised where the rule asks for the message's id.
    assert any(frame.startswith("tieline.core.mail.sending:") for frame in error["stack"])


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    "logger, message, secret, kept",
    [
        ("tieline.x", f"bad token {TOKEN}", TOKEN[3:], "bad token"),
        ("tieline.x", "sent Bearer abc.def", "abc.def", "sent"),
        ("tieline.x", "cannot reach https://ntfy.example/my-topic?auth=1 now", "my-topic", "https://ntfy.example now"),
        ("tieline.x", "at postgresql://me:hunter2@db:5432/x", "hunter2", "postgresql://db:5432"),
        ("tieline.x", "host=db password=hunter2", "hunter2", "host=db"),
        ("tieline.x", "name\n2026 error forged", "forged", "name"),
        ("tieline.x", "name \x1b[2J", "\x1b", "name"),
        ("asyncio", f"Exception in callback Future.set_result('{BODY}')", BODY, "Exception in callback"),
        ("mcp.server", f"invalid input_value='{BODY}'", BODY, "mcp.server"),
        ("py.warnings", f"unexpected value {BODY}", BODY, "py.warnings"),
    ],
)
def test_what_a_careless_line_would_give_away_is_left_out(as_json, logger, message, secret, kept):
    cause = ExceptionGroup(BODY, [KeyError(BODY)])
    error = RuntimeError(BODY)
    error.__cause__ = cause
    record = logging.makeLogRecord({"name": logger, "msg": message, "exc_info": (type(error), error, None)})
    record.detail = TOKEN
    line = Formatter(as_json).format(record)
    assert kept in line and "KeyError" in line
    assert not any(each in line for each in (secret, BODY, TOKEN))
