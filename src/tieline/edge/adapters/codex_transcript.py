"""What `codex exec --json` prints. It gives no cost, and only words for the cause of a failure."""

import re
from datetime import datetime

from tieline.contract.runs import Usage
from tieline.edge.adapters.base import text_of
from tieline.edge.adapters.transcript import (
    LIMIT,
    OVERLOAD,
    SIGN_IN,
    Json,
    Later,
    Transcript,
    call_line,
    content_text,
    objects,
    result_lines,
    total,
)

_STATUS = "(?:unexpected status|exceeded retry limit, last status:) "
# Each must match at the start, since the rest may quote the request.
_NOT_THE_JOBS = {
    LIMIT: rf"{_STATUS}429\b|You.ve hit your usage limit|Quota exceeded|(?i:rate limit exceeded)",
    OVERLOAD: rf"{_STATUS}5\d\d\b|We.re currently experiencing high demand|Selected model is at capacity"
    r"|stream disconnected before completion|Connection failed|Reconnecting\.\.\.",
    SIGN_IN: rf"{_STATUS}401\b|Your access token could not be refreshed",
}
# Codex words these as an outage or a limit, but each try would end the same way.
_THE_JOBS = re.compile(r"Incomplete response returned, reason: (?:max_output_tokens|content_filter)|Request too large")
_TRY_AGAIN_AT = re.compile(r"(?i)try again at (?:(\w{3} \d\d?)\w\w(, \d{4}) )?(\d\d?:\d\d [AP]M)")
_NOT_ALLOWED = re.compile(r"(?i)approval|user (?:cancelled|rejected)")


class CodexTranscript(Transcript):
    counts_whole_conversation = True

    def __init__(self) -> None:
        super().__init__("Codex did not finish its turn")
        self._started: set[str | None] = set()

    def _take(self, event: Json) -> str:
        match event:
            case {"type": "thread.started"}:
                self.conversation = text_of(event, "thread_id")
            case {"type": "item.started" | "item.completed", "item": dict(item)}:
                self.later = None
                return self._item(item, event["type"] == "item.completed")
            case {"type": "turn.failed" | "error"}:
                before = self.error
                self.error = text_of(event, "error", "message") or text_of(event, "message") or "Codex failed"
                self.later = _later(self.error)
                return "" if self.error == before else self.error
            case {"type": "turn.completed"}:
                self.error = self.later = None
                if used := objects([event.get("usage")]):
                    self.usage = Usage(int(total(used, "input_tokens")), int(total(used, "output_tokens")))
        return ""

    def _item(self, item: Json, completed: bool) -> str:
        kind, failed = item.get("type"), item.get("status") == "failed"
        if kind == "command_execution":
            call, result = call_line("shell", item.get("command")), text_of(item, "aggregated_output") or ""
            refused = failed and item.get("exit_code") is None and not result
        elif kind == "file_change":
            call = call_line("edit", " ".join(str(each.get("path")) for each in objects(item.get("changes"))))
            result, refused = "", failed
        elif kind == "mcp_tool_call":
            call = call_line(f"{item.get('server')}.{item.get('tool')}", item.get("arguments"))
            error, given = text_of(item, "error", "message") or "", objects([item.get("result")])
            result = error or "".join(content_text(each.get("content")) for each in given)
            refused = _NOT_ALLOWED.search(error) is not None
        elif kind == "agent_message" and completed:
            self.output = text_of(item, "text") or ""
            return self.output
        else:
            return text_of(item, "message") or ""

        shown = [] if text_of(item, "id") in self._started else [f"> {call}"]
        self._started.add(text_of(item, "id"))
        if completed:
            shown += [self._refuse(call) if refused or item.get("status") == "declined" else "", result_lines(result)]
        return "\n".join(filter(None, shown))


def _later(error: str) -> Later | None:
    if _THE_JOBS.search(error):
        return None
    cause = next((cause for cause, pattern in _NOT_THE_JOBS.items() if re.match(pattern, error)), None)
    return Later(f"Codex {cause}: {error}", _seconds_left(error)) if cause else None


def _seconds_left(error: str) -> float | None:
    """Codex names the minute in local time, with the date unless that is today."""
    if not (found := _TRY_AGAIN_AT.search(error)):
        return None
    now = datetime.now()
    day = found[1] + found[2] if found[1] else now.strftime("%b %d, %Y")
    try:
        left = datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p").timestamp() + 60 - now.timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    return left if left > 0 else None
