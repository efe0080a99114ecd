"""What `claude --print --output-format stream-json` prints."""

import time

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

_NOT_THE_JOBS = {
    "rate_limit": LIMIT,
    "billing_error": LIMIT,
    "server_error": OVERLOAD,
    "overloaded": OVERLOAD,
    "authentication_failed": SIGN_IN,
}


class ClaudeTranscript(Transcript):
    def __init__(self) -> None:
        super().__init__("Claude Code printed no result")
        self._calls: dict[object, str] = {}
        self._refused_calls: set[object] = set()
        self._by_message: dict[str | None, object] = {}
        self._by_model: list[object] = []
        self._resets_at = 0.0

    def _take(self, event: Json) -> str:
        if event.get("type") == "result" or event.get("subtype") == "init":
            self.conversation = text_of(event, "session_id") or self.conversation
        match event:
            case {"type": "assistant", "message": dict(message)}:
                return self._step(event, message)
            case {"type": "user", "message": {"content": list(blocks)}}:
                results = [each for each in objects(blocks) if each.get("type") == "tool_result"]
                return "\n".join(result_lines(content_text(each.get("content"))) for each in results)
            case {"type": "system", "subtype": "permission_denied"}:
                return self._denied(event)
            case {"type": "system", "subtype": "api_retry"}:
                cause = f"{event.get('error')} (HTTP {event.get('error_status') or 'failed'})"
                self._blame(text_of(event, "error"), cause)
                return f"Trying the model again after {cause}."
            case {"type": "system", "content": str(words)}:
                return words
            case {"type": "rate_limit_event", "rate_limit_info": dict(limit)}:
                self._resets_at = total([limit], "resetsAt") if limit.get("status") == "rejected" else 0
            case {"type": "result"}:
                return self._result(event)
        return ""

    def _step(self, event: Json, message: Json) -> str:
        shown = []
        for block in objects(message.get("content")):
            if block.get("type") == "tool_use":
                call = self._calls[text_of(block, "id")] = call_line(str(block.get("name")), block.get("input"))
                shown.append(f"> {call}")
            elif words := text_of(block, "text"):
                shown.append(words)
        if not event.get("parent_tool_use_id"):
            self._blame(text_of(event, "error"), " ".join(shown))
        # Each block of a message is an event that repeats the message's usage. Only a result has the cost.
        if not self._by_model and not event.get("error"):
            self._by_message[text_of(message, "id")] = message.get("usage")
            used = list(self._by_message.values())
            read = total(used, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
            self.usage = Usage(int(read), int(total(used, "output_tokens")))
        return "\n".join(shown)

    def _blame(self, error: str | None, words: str) -> None:
        """The latest word from the model's API decides."""
        cause = _NOT_THE_JOBS.get(error or "")
        left = self._resets_at - time.time()
        self.later = Later(f"Claude Code {cause}: {words}", left if left > 0 else None) if cause else None

    def _denied(self, denial: Json) -> str:
        call_id = text_of(denial, "tool_use_id")
        if call_id in self._refused_calls:
            return ""
        self._refused_calls.add(call_id)
        call = self._calls.get(call_id) or call_line(str(denial.get("tool_name")), denial.get("tool_input"))
        return self._refuse(call)

    def _result(self, event: Json) -> str:
        # `total_cost_usd` and `modelUsage` include the earlier runs of a resumed conversation.
        if isinstance(by_model := event.get("model_usage_since_last_result"), dict):
            self._by_model += by_model.values()
        elif isinstance(by_model := event.get("modelUsage"), dict):
            self._by_model, self.counts_whole_conversation = list(by_model.values()), True
        if used := self._by_model:
            read = total(used, "inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
            self.usage = Usage(int(read), int(total(used, "outputTokens")), total(used, "costUSD"))

        shown = [self._denied(each) for each in objects(event.get("permission_denials"))]
        words = text_of(event, "result") or ""
        self.output, self.error = words, None
        if event.get("is_error"):
            causes = "; ".join(map(str, event["errors"])) if isinstance(event.get("errors"), list) else ""
            self.output, self.error = "", words or causes or text_of(event, "subtype") or "Claude Code failed"
            shown.append("" if words else self.error)
        else:
            self.later = None
        return "\n".join(filter(None, shown))
