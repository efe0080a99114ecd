"""Jobs that share a commit or read ahead get the outcomes that each would get alone."""

import asyncio
import threading

import psycopg
import pytest
from sqlalchemy import bindparam, delete, func, select

from tests.support import needs
from tests.support.callers import later
from tests.support.operations import ANNOUNCING_COMMIT, Cable, count, sql
from tests.support.waiting import until
from tieline.contract.refusals import Refused
from tieline.store.postgres import pipeline, queues
from tieline.store.postgres.locks import LOCK_SPACE
from tieline.store.schema.accounts import calls, users
from tieline.store.scopes import LockScope

pytestmark = needs.postgres_only

HERE, ELSEWHERE = LockScope.project(70), LockScope.project(71)
NAMES = select(users.c.name).where(users.c.name != "sam").order_by(users.c.name)
TRANSACTION = select(func.txid_current())
WAITING = "pg_locks JOIN pg_database ON oid = database WHERE NOT granted AND datname = current_database()"


@pytest.fixture(autouse=True)
def patient_groups(monkeypatch):
    monkeypatch.setattr(queues, "GROUP_SECONDS", 600)


def adding(name, then=lambda tx: None):
    def job(tx):
        tx.add(users, name=name)
        number = tx.value(TRANSACTION)
        then(tx)
        return number

    return job


def refuse(tx):
    raise Refused("conflict", "No.")


def together(hub, *jobs):
    """Hand in the jobs so that all are waiting when the first runs. Returns a future for each."""
    all_in = threading.Event()

    async def hand_in():
        first = lambda tx: all_in.wait(30) and jobs[0](tx)  # noqa: E731
        tasks = [asyncio.create_task(hub.service.database.write(job, HERE)) for job in (first, *jobs[1:])]
        await asyncio.sleep(0)
        all_in.set()
        return tasks

    hub.advance()
    return [later(hub.on_loop, asyncio.wait_for(task, None)) for task in hub.on_loop(hand_in())]


def stored(database_url):
    return [name for (name,) in sql(database_url, "SELECT name FROM users WHERE name != 'sam' ORDER BY name")]


def test_waiting_jobs_share_a_commit_and_a_refused_one_leaves_nothing_in_it(hub, database_url):
    first, a, b, c = together(hub, adding("first", refuse), adding("a"), adding("b", refuse), adding("c"))
    assert a.result(30) == c.result(30)
    assert first.exception(30).code == b.exception(30).code == "conflict"
    assert stored(database_url) == ["a", "c"]


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_write_that_fails_after_its_job_has_returned_fails_only_that_job(hub, database_url, place):
    jobs = [adding("a"), adding("b")]
    jobs.insert(place, adding("faulty", lambda tx: tx.add(users, name=None)))
    failures = [each.exception(30) for each in together(hub, *jobs)]
    assert isinstance(failures.pop(place), psycopg.errors.NotNullViolation) and failures == [None, None]
    assert stored(database_url) == ["a", "b"]


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_job_whose_caller_goes_while_it_runs_is_left_out_of_the_commit(hub, database_url, place):
    names, tasks = ["a", "b"], []
    names.insert(place, "gone")

    async def cancel():
        tasks[place].cancel()

    async def hand_in():
        jobs = [adding(name, lambda tx, name=name: name == "gone" and hub.on_loop(cancel())) for name in names]
        tasks.extend(asyncio.create_task(hub.service.database.write(job, HERE)) for job in jobs)
        await asyncio.wait(tasks)
        await hub.service.database.write(adding("last"), HERE)

    hub.on_loop(hand_in())
    assert stored(database_url) == ["a", "b", "last"]


def test_a_job_that_must_wait_for_another_scope_does_not_hold_up_the_commit(hub, database_url):
    with hub.service.database.engine().begin() as holder:
        holder.exec_driver_sql(f"SELECT pg_advisory_xact_lock({LOCK_SPACE}, {ELSEWHERE:d})")
        a, b, c = together(hub, adding("a"), adding("b", lambda tx: tx.lock(ELSEWHERE)), adding("c"))
        assert a.result(30) == c.result(30)
        until(lambda: count(database_url, WAITING))
        assert stored(database_url) == ["a", "c"]
    assert b.result(30) != a.result()
    assert stored(database_url) == ["a", "b", "c"]


def test_a_shared_commit_whose_answer_is_lost_is_in_doubt_for_every_job(start_hub, database_url):
    with Cable(database_url) as cable:
        hub = start_hub(database=cable.url)

        def doom(tx):
            cable.cut_after = ANNOUNCING_COMMIT

        for each in together(hub, adding("a"), adding("b", doom)):
            assert "may or may not be stored" in each.exception(30).message
        hub.stop()
    assert stored(database_url) == ["a", "b"]


def test_what_was_read_ahead_is_read_again_after_a_write_or_a_lock(hub, database_url):
    def job(tx):
        seen = []
        for change in (
            lambda: tx.add(users, name="a"),
            lambda: (sql(database_url, "INSERT INTO users (name) VALUES ('b')"), tx.lock(ELSEWHERE)),
        ):
            tx.rehearse(lambda rehearsal: (rehearsal.add(users, name="made up"), rehearsal.column(NAMES)))
            tx.value(TRANSACTION)
            change()
            seen.append(tx.column(NAMES))
        return seen

    assert hub.on_loop(hub.service.database.write(job, HERE)) == [["a"], ["a", "b"]]


def reading(query, **values):
    def job(tx):
        tx.rehearse(lambda rehearsal: rehearsal.column(query, **values))
        return tx.column(query, **values)

    return job


def early(then):
    """A job that does something more after the next one's reads have travelled with its write."""
    return lambda tx: (tx.insert(users, name="early"), then(tx))


def test_what_was_read_during_the_job_before_is_read_again_after_that_writes_locks_or_is_refused(hub, database_url):
    def lock(tx):
        sql(database_url, "INSERT INTO users (name) VALUES ('outside')")
        tx.lock(ELSEWHERE)

    for then, found in [
        (lambda tx: None, ["early"]),
        (lambda tx: tx.add(users, name="late"), ["early", "late"]),
        (lock, ["early", "outside"]),
        (refuse, []),
    ]:
        for before in ([], [lambda tx: True]):
            assert together(hub, *before, early(then), reading(NAMES))[-1].result(30) == found
            sql(database_url, "DELETE FROM users WHERE name != 'sam'")


OF_AGENT, OF_KEY = calls.c.agent_id == bindparam("agent"), calls.c.key == "key"


@pytest.mark.parametrize(("where", "agent"), [(OF_AGENT & OF_KEY, 1), (OF_AGENT | OF_KEY, 2), (~OF_AGENT, 2)])
def test_a_row_that_the_job_before_adds_is_found_by_a_lookup_that_it_fits(hub, where, agent):
    add = early(lambda tx: tx.add(calls, agent_id=1, key="key", digest="", result=""))
    assert together(hub, add, reading(select(calls.c.key).where(where), agent=agent))[-1].result(30) == ["key"]


def test_the_schema_hides_no_read_or_write_from_reading_ahead(hub, database_url):
    """A read ahead is judged by the tables that its text names, so any of these would leave a stale answer."""
    for hidden in (
        "pg_trigger WHERE NOT tgisinternal",
        "pg_constraint WHERE contype = 'f' AND confupdtype NOT IN ('a', 'r')",
        "pg_views WHERE schemaname = current_schema()",
        "pg_proc WHERE pronamespace = current_schema()::regnamespace AND provolatile != 'i'",
    ):
        assert not count(database_url, hidden), hidden


@pytest.mark.parametrize("place", [0, 1])
def test_a_job_that_was_read_for_early_runs_once_when_the_one_before_fails(hub, database_url, place):
    faulty = early(lambda tx: tx.insert(users, name=None))
    following = lambda tx: (reading(NAMES)(tx), tx.add(users, name="next"))[0]  # noqa: E731
    *_, a, b = together(hub, *[lambda tx: True] * place, faulty, following)
    assert isinstance(a.exception(30), psycopg.errors.NotNullViolation)
    assert b.result(30) == [] and stored(database_url) == ["next"]


def test_a_wrong_guess_of_the_next_job_does_not_fail_the_one_before(hub, database_url):
    unfit = select(func.repeat("x", 2**31 - 1))
    a, b = together(hub, early(lambda tx: None), lambda tx: tx.rehearse(lambda rehearsal: rehearsal.value(unfit)))
    assert a.exception(30) is b.exception(30) is None and stored(database_url) == ["early"]


def test_a_wrongly_guessed_read_that_the_database_rejects_fails_nothing(hub, database_url):
    by_id = select(users.c.name).where(users.c.id == bindparam("id"))

    def job(tx):
        tx.rehearse(lambda rehearsal: rehearsal.value(by_id, id=2**70))
        return adding("a")(tx)

    hub.on_loop(hub.service.database.write(job, HERE))
    assert stored(database_url) == ["a"]


def test_a_loop_that_made_up_answers_would_never_end_is_given_up(hub, database_url):
    dropping = delete(users).where(users.c.name == "nobody").returning(users.c.id)
    rounds = []

    def drain(tx):
        while tx.column(dropping) and len(rounds) < 100_000:
            rounds.append(None)

    hub.on_loop(hub.service.database.write(adding("a", lambda tx: (tx.rehearse(drain), drain(tx))), HERE))
    assert len(rounds) < 100_000 and stored(database_url) == ["a"]


@pytest.mark.parametrize("use", [adding("twice"), lambda tx: tx.column(NAMES)])
def test_a_rehearsal_may_not_use_the_real_transaction(hub, database_url, use):
    with pytest.raises(RuntimeError, match="rehearsal"):
        hub.on_loop(hub.service.database.write(lambda tx: tx.rehearse(lambda rehearsal: use(tx)), HERE))
    assert stored(database_url) == []


def test_prepared_statements_that_get_lost_fail_no_call(hub, claude, codex):
    """As behind a pooler that passes its server's process id on."""
    claude.send_message("codex", "one")

    def lose(tx):
        tx._pipeline.queue("DEALLOCATE ALL").once = True

    for text in ("two", "three"):
        hub.on_loop(hub.service.settled())
        hub.on_loop(hub.service.database.write(lose))
        assert not claude.send_message("codex", text).refused
        assert text in codex.inbox()


def test_the_server_watches_for_a_replica_that_vanishes_in_the_middle_of_a_round_trip(hub):
    """It does not count as idle in its transaction, which would stay open for hours."""
    idle, interval = (select(func.current_setting(f"tcp_keepalives_{name}")) for name in ("idle", "interval"))
    assert hub.on_loop(hub.service.database.write(lambda tx: (tx.value(idle), tx.value(interval)))) == ("10", "2")


def test_statements_are_prepared_and_their_number_is_bounded(hub, claude, codex, monkeypatch):
    prepared = select(func.count()).select_from(func.pg_prepared_statement())
    assert hub.on_loop(hub.service.database.read(lambda tx: tx.value(prepared))) > 0
    monkeypatch.setattr(pipeline, "MOST_PREPARED", 3)
    for text in ("one", "two"):
        claude.send_message("codex", text)
        assert text in codex.inbox()
    assert hub.on_loop(hub.service.database.read(lambda tx: tx.value(prepared))) <= 6
