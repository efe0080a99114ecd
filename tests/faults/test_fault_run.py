"""Real processes die, sleep and have their clocks set under load, and the checker judges what came of it."""

import time
from contextlib import ExitStack

import psycopg
import pytest

from tests.faults.checker import check
from tests.faults.length import LONG, bounded, length
from tests.faults.ordeal import SETTINGS, endure, stored_in_postgres, stored_in_sqlite
from tests.faults.processes import HubProcess
from tests.faults.proxies import NotifyDropper
from tests.faults.team import Team
from tests.support import needs, postgres
from tests.support.callers import Agent, later
from tests.support.waiting import until
from tieline.contract.limits import HOUR
from tieline.store.clock import LONGEST_GAP

pytestmark = bounded


def texts(ledger):
    return sorted(each.text for each in ledger.accepted)


def kill_and_inspect(hub, database_url):
    """A fault: SIGKILL. What it leaves on disk must be sound, and hold every send that was accepted."""

    def fault(ledger):
        hub.kill()
        accepted = {each.text for each in ledger.accepted[:]}
        assert accepted <= set(stored_in_sqlite(database_url.removeprefix("sqlite:///")))
        hub.start()

    return fault


def sleep(hub, seconds, jump, *, keeps_the_time):
    """A fault: SIGSTOP for `seconds`, after which the hub's wall clock is off by `jump`."""

    def fault(ledger):
        with hub.asleep():
            time.sleep(seconds)
            hub.clock.move(jump)
            ledger.skipped += max(jump, 0) if keeps_the_time else 0

    return fault


def sleeps(hubs, count, *, keeps_the_time):
    """Nights and clocks set back by turns. A long run begins with a stop so long that it counts as downtime."""
    kinds = [(LONGEST_GAP + 2, 0)] * LONG + [(0.5, 8 * HOUR), (0, -HOUR)] * (count // 2 + 1)
    return [sleep(hubs[at % len(hubs)], *kinds[at], keeps_the_time=keeps_the_time) for at in range(count + LONG)]


def runner_kills(team, hub):
    """The short run cannot wait 45 seconds for a lost run, so it moves the clock, in steps too small to be downtime."""

    def hurry():
        for _ in range(8):
            sleep(hub, 0, 5.5, keeps_the_time=True)(team.ledger)
            team.person.do("agents/who")  # The hub records the time.

    return [team.kill_runners(None if LONG else hurry)] * length(1, 5)


def mixed(*kinds):
    """The faults of each kind, spread evenly over the run."""
    placed = [((at + 0.5) / len(faults), fault) for faults in kinds for at, fault in enumerate(faults)]
    return [fault for _, fault in sorted(placed, key=lambda each: each[0])]


def judge(title, outcome):
    found, ledger = check(outcome.ledger), outcome.ledger
    print(f"\n{title}: {outcome}. Broken promises: { {kind: len(each) for kind, each in found.items()} or 'none' }")
    assert found == {}
    assert ledger.approvals and ledger.jobs and any(each.latest <= ledger.ended for each in ledger.delayed)


@needs.posix
@needs.sqlite_only
def test_nothing_is_lost_while_the_hub_is_killed_and_replies_are_cut(database_url, tmp_path):
    messages, kills = length(600, 100_000), length(3, 100)
    with HubProcess(tmp_path / "hub", database_url, **SETTINGS).with_own_clock() as hub:
        stops = sleeps([hub], length(2, 20), keeps_the_time=True)
        team = Team(tmp_path / "team")
        faults = mixed([kill_and_inspect(hub, database_url)] * kills, stops, runner_kills(team, hub))
        outcome = endure([hub], faults, messages=messages, team=team)

    judge(f"One hub on SQLite, {kills} kills, {len(stops)} sleeps and clock jumps", outcome)
    assert sorted(stored_in_sqlite(database_url.removeprefix("sqlite:///"))) == texts(outcome.ledger)
    assert len(outcome.ledger.accepted) == messages
    assert outcome.proxy.cuts and outcome.ledger.held and any(each.repeat for each in outcome.ledger.shown)


@needs.sqlite_only
def test_a_kill_under_ten_senders_leaves_a_sound_database_with_every_accepted_send(database_url, tmp_path):
    with HubProcess(tmp_path / "hub", database_url, **SETTINGS) as hub:
        outcome = endure([hub], [kill_and_inspect(hub, database_url)], messages=200, agents=11, readers=1, cut_share=0)

    assert check(outcome.ledger) == {}


@needs.posix
def test_nothing_is_lost_while_replicas_are_killed_postgres_crashes_and_no_notify_arrives(tmp_path):
    messages, kills, crashes = length(400, 20_000), length(2, 20), length(1, 4)
    with ExitStack() as stack:
        cluster = stack.enter_context(postgres.Cluster("-c fsync=on -c synchronous_commit=on"))
        dropper = stack.enter_context(NotifyDropper(cluster.url))
        settings = {**SETTINGS, "database_listen_url": dropper.url, "files": tmp_path / "files"}
        replicas = [HubProcess(tmp_path / f"replica-{number}", cluster.url, **settings) for number in range(3)]
        for starting in [later(stack.enter_context, each.with_own_clock()) for each in replicas]:
            starting.result()

        def kill(replica):
            return lambda ledger: (replica.kill(), replica.start())

        def crash(ledger):
            cluster.stop("immediate")
            cluster.start()

        # The time is PostgreSQL's, so a replica's own clock must change nothing.
        stops = sleeps(replicas, length(2, 12), keeps_the_time=False)
        team = Team(tmp_path / "team")
        deaths = [team.kill_runners()] * length(0, 3)  # Each takes 45 seconds of PostgreSQL's time.
        faults = mixed([kill(replicas[number % 3]) for number in range(kills)], [crash] * crashes, stops, deaths)
        outcome = endure(replicas, faults, messages=messages, team=team)

        title = f"Three replicas, {kills} kills, {crashes} crashes, {len(stops)} sleeps and clock jumps"
        judge(f"{title}, {dropper.dropped:,} NOTIFYs dropped", outcome)
        assert sorted(stored_in_postgres(cluster.url)) == texts(outcome.ledger)
        assert len(outcome.ledger.accepted) == messages
        assert len(outcome.proxy.served) == 3 and outcome.proxy.cuts and dropper.dropped and outcome.ledger.held
        with psycopg.connect(cluster.url) as connection:
            assert connection.execute("SHOW fsync").fetchone() == ("on",)

        # The crowd also gets mail as news, which would hide a wake-up that never came.
        reader, writer = (Agent(hub.url, hub.token(name)) for hub, name in zip(replicas, ("ann", "bob"), strict=False))
        waiting = later(reader.wait_for_message, 3600)
        until(lambda: presence_of("ann", writer) == "waiting")
        writer.send_message("ann", "across replicas")
        assert "across replicas" in waiting.result(60)


def presence_of(name, asker):
    return next((each["presence"] for each in asker.api.do("agents/who")["agents"] if each["name"] == name), None)


@needs.sqlite_only
@pytest.mark.parametrize(
    ("plant", "cut_share", "killed"),
    [("seen_before_the_hand_over", 0.2, False), ("answer_before_the_commit", 0, True)],
)
def test_the_checker_reports_a_planted_fault(plant, cut_share, killed, database_url, tmp_path):
    with HubProcess(tmp_path / "hub", database_url, **SETTINGS, offer_seconds=2) as hub:
        outcome = endure(
            [hub],
            [lambda ledger: killed and (hub.kill(), hub.with_fault(None).start())],
            messages=200,
            cut_share=cut_share,
            before=lambda: (hub.kill(), hub.with_fault(plant).start()),
        )
    found = check(outcome.ledger)
    print(f"\n{plant}: { {kind: len(each) for kind, each in found.items()} }")

    assert found.get("lost")


@needs.posix
@needs.sqlite_only
def test_the_checker_reports_faults_planted_in_reviews_wake_ups_and_runs(database_url, tmp_path):
    hub = HubProcess(tmp_path / "hub", database_url, **SETTINGS).with_own_clock().with_fault("careless_with_the_team")
    team = Team(tmp_path / "team", beats=2)
    with hub:
        faults = runner_kills(team, hub)[:1]
        ledger = endure([hub], faults, messages=20, agents=2, cut_share=0, team=team).ledger
    found = check(ledger)

    assert set(found) == {"finished twice", "wake-up missed", "job lost", "job run twice", "lost run not reported"}
    assert any(each.startswith("author was not woken for 'Step 1 ") for each in found["wake-up missed"])
