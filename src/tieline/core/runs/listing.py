"""Runners and runs as their agent's owner sees them. Nobody else does: output may hold anything on that machine."""

import json
from collections import Counter

from sqlalchemy import bindparam, func, or_, select

from tieline.contract.refusals import Refused
from tieline.contract.run_control import (
    ListRuns,
    ReadOutput,
    RunnerState,
    RunnerSummary,
    RunOutput,
    Runs,
    RunState,
    RunSummary,
)
from tieline.contract.runs import Usage
from tieline.contract.text import duration, one_line, quoted
from tieline.core import directory, ids
from tieline.core.caller import Caller
from tieline.core.runs import holds, leases, output, runners
from tieline.store.query import Query, not_null
from tieline.store.rows import AgentRow, RunnerRow, RunRow
from tieline.store.schema.accounts import agents, members, sessions
from tieline.store.schema.board import items
from tieline.store.schema.mail import deliveries, messages
from tieline.store.schema.runs import runs
from tieline.store.sql import one_of, unindexed
from tieline.store.transaction import Transaction

MOST = 200
PAGE_CHARS = 100_000
NEWEST = 2**62


class ListedRun(RunRow):
    sender_id: int | None
    body: str | None
    outsider: bool | None
    followed: bool
    """A later run had the same job."""
    prompted_at: float | None
    item_key: str | None
    item_title: str | None


_later = runs.alias("later")
_SAME_JOB = or_(
    _later.c.cause == runs.c.cause,
    (_later.c.item_id == runs.c.item_id) & (_later.c.review_round == runs.c.review_round),
)
_LISTED = Query(
    ListedRun,
    select(
        runs,
        messages.c.sender_id,
        func.substr(messages.c.body, 1, 400).label("body"),
        select(deliveries.c.outsider)
        .where(deliveries.c.message_id == runs.c.cause, unindexed(deliveries.c.agent_id) == runs.c.agent_id)
        .limit(1)
        .scalar_subquery()
        .label("outsider"),
        select(_later.c.id)
        .where(_later.c.agent_id == runs.c.agent_id, _later.c.id > runs.c.id, _SAME_JOB)
        .exists()
        .label("followed"),
        select(sessions.c.prompted_at).where(sessions.c.id == runs.c.session_id).scalar_subquery().label("prompted_at"),
        items.c.key.label("item_key"),
        items.c.title.label("item_title"),
    )
    .outerjoin_from(runs, messages, messages.c.id == runs.c.cause)
    .outerjoin(items, items.c.id == runs.c.item_id)
    .where(one_of(runs.c.agent_id, "agents"))
    .order_by(runs.c.id.desc()),
)
_ONE = _LISTED.where(runs.c.id == bindparam("id"))
_SOME = _LISTED.where(one_of(runs.c.id, "ids"))
_NEXT = (
    select(_later.c.id)
    .where(runs.c.id == bindparam("id"), _later.c.agent_id == runs.c.agent_id, _later.c.id > runs.c.id, _SAME_JOB)
    .order_by(_later.c.id)
    .limit(1)
)
_PAGE = (
    select(runs.c.id)
    .where(one_of(runs.c.agent_id, "agents"), runs.c.id < bindparam("before"))
    .order_by(runs.c.id.desc())
    .limit(bindparam("most"))
)
_UNDER_WAY = select(runs.c.runner_id).where(runs.c.lease_until > 0, one_of(runs.c.runner_id, "runners"))
_OWNED = directory.AGENTS.join(
    members, (members.c.project_id == agents.c.project_id) & (members.c.user_id == agents.c.user_id)
).where(agents.c.user_id == bindparam("user"))


def owned(tx: Transaction, caller: Caller) -> dict[int, AgentRow]:
    """The caller's agents in the projects that they are still in, with those that were removed."""
    return {each.id: each for each in tx.all(_OWNED, user=caller.agent.user_id)}


def run_number(text: str) -> int:
    if (number := ids.number("r?", text)) is None:
        raise Refused("bad_argument", f"{quoted(text)} is not a run's id. Use one such as r7, from `tieline runs`.")
    return number


def need(tx: Transaction, mine: dict[int, AgentRow], text: str) -> ListedRun:
    number = run_number(text)
    if (run := tx.one(_ONE, agents=list(mine), id=number)) is None:
        raise Refused("not_found", f"None of your agents has a run r{number}. `tieline runs` lists their runs.")
    return run


def by_ids(tx: Transaction, mine: dict[int, AgentRow], run_ids: list[int]) -> list[ListedRun]:
    return tx.all(_SOME, agents=list(mine), ids=run_ids)


def next_try(tx: Transaction, run: ListedRun) -> str | None:
    """The run that had the same job next."""
    return f"r{tx.column(_NEXT, id=run.id)[0]}" if run.followed else None


def list_runs(tx: Transaction, caller: Caller, command: ListRuns) -> Runs:
    mine = owned(tx, caller)
    if command.agent:
        name = ids.tidy(command.agent)
        mine = {each.id: each for each in mine.values() if name in (each.name, f"{each.name}@{each.project}")}
        if not mine:
            raise Refused("not_found", f"You have no agent {quoted(command.agent)}. `tieline agent` lists yours.")
    before = run_number(command.before) if command.before else NEWEST
    return of_agents(tx, caller, mine, before, max(1, min(command.limit, MOST)))


def of_agents(tx: Transaction, caller: Caller, mine: dict[int, AgentRow], before: int, most: int) -> Runs:
    found = tx.column(_PAGE, agents=list(mine), before=before, most=most + 1)
    rows = tx.all(_SOME, agents=list(mine), ids=found[:most])
    every = runners.of_agents(tx, [each.id for each in mine.values() if not each.removed_at])
    shown = [each for each in every if each.departure != "ended" or (each.live_until or 0) > tx.now]
    return Runs(runner_summaries(tx, mine, shown), summaries(tx, caller, mine, rows), len(found) > most)


def read_output(tx: Transaction, caller: Caller, command: ReadOutput) -> RunOutput:
    mine = owned(tx, caller)
    run = need(tx, mine, command.run)
    log = output.log_of(tx, run.id)
    text, cursor = output.read(tx, log, command.after, PAGE_CHARS) if log else ("", command.after)
    return RunOutput(summaries(tx, caller, mine, [run])[0], text, cursor, bool(log and cursor < log.length))


def state_of(run: RunRow) -> RunState:
    if run.lease_until:
        return "stopping" if run.stop else "running"
    return run.outcome or ("lost" if run.lapsed else "ended")


def summaries(tx: Transaction, caller: Caller, mine: dict[int, AgentRow], rows: list[ListedRun]) -> list[RunSummary]:
    senders = directory.by_id(tx, {each.sender_id for each in rows if each.sender_id})

    def summary(run: ListedRun) -> RunSummary:
        agent, sender = mine[run.agent_id], senders.get(run.sender_id)
        return RunSummary(
            id=f"r{run.id}",
            agent=agent.name,
            project=not_null(agent.project),
            state=state_of(run),
            cause=run.item_key or f"m{run.cause}",
            title=one_line(("Review: " if run.duty == "review" else "") + (run.item_title or run.body or ""), 100),
            started_at=ids.timestamp(tx, run.created_at),
            age=duration(tx.now - run.created_at),
            seconds=round((tx.now if run.lease_until else run.ended_at) - run.created_at, 1),
            usage=Usage(run.input_tokens, run.output_tokens, run.cost),
            sender=(f"@{sender.user}" if run.outsider else directory.label_for(agent, sender)) if sender else None,
            thread_id=f"t{run.thread_id}" if run.thread_id else None,
            runner=f"{runners.PREFIX}{run.runner_id}" if run.runner_id else None,
            branch=run.branch,
            reason=run.stop if run.lease_until else run.reason,
            refused=json.loads(run.refused or "[]"),
            retried=bool(run.retried or run.followed),
            needs_approval=state_of(run) == "running" and bool(run.prompted_at),
        )

    return list(map(summary, rows))


def runner_state(tx: Transaction, runner: RunnerRow, running: int = 0) -> RunnerState:
    if runner.departure == "ended":
        return "ending" if (runner.live_until or 0) > tx.now else "stopped"
    if not runners.is_there(tx, runner):
        return "stopped" if runner.departure == "left" else "gone"
    if holds.is_holding(tx, runner):
        return "paused" if holds.is_paused(runner) else "backing off"
    return "working" if running else "idle"


def runner_summaries(tx: Transaction, mine: dict[int, AgentRow], rows: list[RunnerRow]) -> list[RunnerSummary]:
    running = Counter(tx.column(_UNDER_WAY, runners=[each.id for each in rows]))
    costs = holds.recent_costs(tx, [each.agent_id for each in rows if each.daily_cost])

    def summary(runner: RunnerRow) -> RunnerSummary:
        agent, state = mine[runner.agent_id], runner_state(tx, runner, running[runner.id])
        holding = state in ("paused", "backing off")
        has_room = state in ("idle", "working") and running[runner.id] < runner.parallel
        return RunnerSummary(
            id=runners.name(runner),
            agent=agent.name,
            project=not_null(agent.project),
            state=state,
            machine=runner.machine,
            label=runner.label,
            background=runner.background,
            parallel=runner.parallel,
            running=running[runner.id],
            started_at=ids.timestamp(tx, runner.created_at),
            last_seen=duration(tx.now - runner.seen_at),
            reason=runner.hold_reason if holding else None,
            retry_in=duration(not_null(runner.retry_at) - tx.now) if holding else None,
            daily_cost=runner.daily_cost,
            spent=sum(each.cost for each in holds.counted(runner, costs)) if runner.daily_cost else None,
            held_up=leases.held_up(tx, agent, items=runner.takes_items, board=runner.takes_board) if has_room else None,
        )

    return list(map(summary, rows))
