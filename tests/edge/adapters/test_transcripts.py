"""Reading a headless client's events. tests/real_clients/test_limits.py checks the same against the clients."""

import json
from datetime import datetime, timedelta

import pytest

from tieline.contract.runs import Usage
from tieline.edge import adapters
from tieline.edge.runner.conversations import Conversations

CUT_OFF = "stream disconnected before completion"
MENTION = "You’ve hit your usage limit. API Error: 429 rate limit, overloaded, unexpected status 401"


def read(client, *events):
    transcript = adapters.load(client, environ={}).transcript()
    data = "".join(json.dumps(each, ensure_ascii=False) + "\r\n" for each in events).encode()
    return transcript, "".join(transcript.read(data[at : at + 7]) for at in range(0, len(data), 7))


def says(words, **fields):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": words}]}, **fields}


def fails(words):
    return {"type": "turn.failed", "error": {"message": words}}


RETRY = {"type": "system", "subtype": "api_retry", "error": "rate_limit", "error_status": 429}
RECONNECTING = {"type": "error", "message": "Reconnecting... waiting for network (Connection failed: error sending)"}
GAVE_UP = {"type": "result", "is_error": True, "result": MENTION}


@pytest.mark.parametrize(
    ("client", "events", "deferred"),
    [
        ("claude", [says(MENTION), GAVE_UP], False),
        ("claude", [RETRY], True),
        ("claude", [RETRY, says("Back at work"), GAVE_UP], False),
        ("claude", [says(MENTION, error="rate_limit", parent_tool_use_id="a subagent"), GAVE_UP], False),
        ("codex", [{"type": "item.completed", "item": {"type": "agent_message", "text": MENTION}}], False),
        ("codex", [fails(f"unexpected status 404 Not Found: {MENTION}")], False),
        ("codex", [{"type": "error", "message": MENTION}, fails("The context window is full")], False),
        ("codex", [RECONNECTING], True),
        ("codex", [RECONNECTING, {"type": "item.started", "item": {"type": "command_execution"}}], False),
        ("codex", [fails("exceeded retry limit, last status: 429 Too Many Requests")], True),
        ("codex", [fails(f"{CUT_OFF}: error sending request")], True),
        ("codex", [fails(f"{CUT_OFF}: Incomplete response returned, reason: max_output_tokens")], False),
        ("codex", [fails(f"{CUT_OFF}: Incomplete response returned, reason: content_filter")], False),
        ("codex", [fails("rate limit exceeded: Request too large for gpt-5 on tokens per min (TPM)")], False),
        ("codex", [fails("Quota exceeded. Check your plan and billing details.")], True),
        ("codex", [fails("Selected model is at capacity. Please try a different model.")], True),
        ("codex", [fails("We’re currently experiencing high demand, which may cause temporary errors.")], True),
    ],
)
def test_only_the_clients_own_last_word_defers_a_job(client, events, deferred):
    transcript, _ = read(client, *events)
    assert transcript.error and bool(transcript.later) == deferred


def test_codex_names_a_later_day_in_local_time():
    then = datetime.now() + timedelta(days=3)
    transcript, _ = read("codex", fails(f"You’ve hit your usage limit. Try again at {then:%b %dth, %Y %I:%M %p}."))
    assert transcript.later.seconds == pytest.approx(3 * 86_400, abs=3_700)


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_events_of_any_shape_are_survived(client):
    kinds = ["assistant", "user", "system", "result", "rate_limit_event", "item.completed", "turn.completed", "error"]
    fields = ["message", "item", "usage", "error", "modelUsage", "permission_denials", "rate_limit_info", "content"]
    shapes = [None, 7, "text", [7, {}], {"content": [7, {"type": "tool_use", "id": []}], "type": [], "usage": 7}]
    transcript, shown = read(client, *({"type": k, **dict.fromkeys(fields, s)} for k in kinds for s in shapes), 7, [])
    assert '"type"' not in shown
    assert transcript.read(b'{"type": "cut sh\nSegmentation fault \xff\n') == "Segmentation fault \ufffd\n"


def test_a_conversations_totals_count_once(tmp_path, monkeypatch):
    monkeypatch.setenv("TIELINE_HOME", str(tmp_path))
    totals = [Usage(5, 5), Usage(9, 6), Usage(2, 1)]
    assert [Conversations("here").growth("one", each) for each in totals] == [Usage(5, 5), Usage(4, 1), Usage(2, 1)]
