"""What the real Claude Code and Codex print when their model's API fails, as a runner reads it."""

import time

import pytest

from tests.real_clients.dialects import Failure
from tests.real_clients.lab import isolated
from tieline.edge import adapters


@isolated("claude", "codex")
def test_a_limit_an_overload_and_an_expired_sign_in_are_not_the_jobs_failure(lab):
    # Only a subscription's limit has a time.
    lab.env["CLAUDE_CODE_OAUTH_TOKEN"] = lab.env.pop("ANTHROPIC_API_KEY")
    for name in ("claude", "codex"):
        adapter = adapters.load(name, environ={})

        def later(failure, adapter=adapter):
            lab.model.failure, transcript = failure, adapter.transcript()
            transcript.read(lab.run(*adapter.headless(), stdin="Go.", check=False).encode())
            assert transcript.error
            return transcript.later

        limit = later(Failure(429, resets_at=int(time.time()) + 7_200))
        assert "reached a usage limit" in limit.reason and limit.seconds == pytest.approx(7_200, abs=200)
        assert "its model overloaded" in later(Failure(529)).reason
        assert "sign-in has expired" in later(Failure(401)).reason
        assert later(Failure(400, message="You've hit your usage limit: 429, rate limit, overloaded")) is None
