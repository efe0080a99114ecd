"""Runners, each time that one started an agent, and what that printed."""

from sqlalchemy import Column, Double, Index, Table, UniqueConstraint

from tieline.store.schema.base import (
    counter,
    flag,
    link,
    maybe_time,
    maybe_words,
    metadata,
    number,
    serial,
    sparse_index,
    time,
    words,
)

runners = Table(
    "runners",
    metadata,
    serial(),
    link("agent_id", "agents"),
    words("process"),  # what `runs.runner` holds
    words("place"),
    words("machine", ""),
    words("label", ""),
    flag("background"),
    counter("parallel"),
    flag("takes_items"),
    flag("takes_board"),
    Column("daily_cost", Double),
    time("created_at"),
    time("seen_at"),
    maybe_time("live_until"),  # null once it is known to have gone
    maybe_words("departure"),  # left, lost, or ended by its owner
    flag("missed"),  # its human has been told that work waits for it
    counter("failures"),  # in a row
    maybe_words("hold"),  # what kind of cause keeps it from starting anything
    maybe_words("hold_reason"),
    maybe_time("retry_at"),
    number("notice_id"),  # what told its human of the pause, or that it has gone
    time("cost_since"),  # runs that began earlier do not count towards `daily_cost`
    UniqueConstraint("agent_id", "process"),
    sparse_index("runners", "live_until"),
    sqlite_autoincrement=True,
)

runs = Table(
    "runs",
    metadata,
    serial(),
    link("agent_id", "agents"),
    words("session_id", index=True),
    words("session_key"),
    number("thread_id"),
    number("cause", nullable=False),  # the message that started it
    number("subject", nullable=False),  # the message that it should answer
    words("runner"),
    words("place"),
    flag("confirmed"),  # its runner has it, and may have started a process
    flag("lapsed"),  # the hub gave up on it, and its runner has not reported since
    maybe_time("lease_until"),  # null once it has ended
    maybe_words("parked"),  # its session, while that is kept for an open request
    time("created_at"),
    time("ended_at"),
    number("runner_id"),
    maybe_words("outcome"),  # null while it runs, and if release 0.1.0 ended it
    maybe_words("reason"),  # for an outcome other than finished
    maybe_words("stop"),  # why its runner is being told to stop it
    flag("retried"),
    maybe_words("branch"),
    number("input_tokens"),
    number("output_tokens"),
    Column("cost", Double),
    maybe_words("refused"),  # a JSON list
    maybe_words("work_key"),  # the same for all runs of one conversation
    number("item_id"),
    maybe_words("duty"),  # to do that item, or to review it
    number("review_round"),  # the item's `review_rounds` when it began
    flag("asked"),  # it ended with a question, and its item goes on when that is answered
    Index(None, "agent_id", "id"),
    sparse_index("runs", "item_id", "id"),
    sparse_index("runs", "thread_id", "agent_id"),
    sparse_index("runs", "lease_until"),
    sparse_index("runs", "parked"),
    Index(None, "agent_id", "created_at"),
    Index("ix_runs_endings", "agent_id", "ended_at", "outcome", "cost"),  # All that the digest counts.
    sqlite_autoincrement=True,
)

run_logs = Table(
    "run_logs",
    metadata,
    link("id", "runs", cascade=True, primary_key=True, autoincrement=False),
    counter("received"),  # characters, as the runner counts them
    counter("length"),  # characters, as they were stored
    words("unfinished", ""),  # the last line so far, which may end in half of a token
    time("changed_at"),
    Index(None, "changed_at"),
)

run_output = Table(
    "run_output",
    metadata,
    link("run_id", "run_logs", cascade=True, primary_key=True),
    number("start", primary_key=True, autoincrement=False),
    words("text"),
)
