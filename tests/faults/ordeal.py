"""A fault run: a crowd works through a proxy while faults strike at even steps of its progress."""

import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.faults.checker import Ledger
from tests.faults.crowd import Crowd
from tests.faults.length import SEED
from tests.faults.proxies import RoundRobin
from tieline.contract.limits import Limits

SETTINGS = {"send_rate": 0, "wakes_per_hour": 100_000}
_OF_THE_CROWD = "SELECT body FROM messages WHERE kind != 'notice' AND body LIKE 'agent-%'"


@dataclass
class Outcome:
    ledger: Ledger
    proxy: RoundRobin
    seconds: float

    def __str__(self):
        ledger = self.ledger
        return (
            f"{len(ledger.accepted):,} messages accepted, "
            f"{sum(len(each.readers) for each in ledger.accepted):,} copies owed, "
            f"{len({(each.reader, each.text) for each in ledger.shown}):,} arrived, "
            f"{len(ledger.shown):,} showings, {sum(each.repeat for each in ledger.shown):,} labelled as repeats, "
            f"{len(ledger.held):,} claims, {len(ledger.approvals):,} items approved, {len(ledger.turns):,} wake-ups, "
            f"{sum(each.latest <= ledger.ended for each in ledger.delayed):,} delayed messages due, "
            f"{len(ledger.jobs):,} jobs for runners, {ledger.runners_killed} runners killed, "
            f"{sum(each.reported_lost for each in ledger.jobs)} runs lost with them, {self.proxy.cuts:,} replies cut, "
            f"replies by hub {[count for _, count in sorted(self.proxy.served.items())]}, {self.seconds:.0f} s"
        )


def endure(hubs, faults, *, messages, agents=16, readers=16, cut_share=0.03, before=lambda: None, team=None):
    """Each fault is called with the ledger, in the thick of the traffic, and returns once it is over.

    A `team` works beside the crowd.
    """
    started = time.monotonic()
    tokens = {name: hubs[0].token(name) for name in (f"agent-{number}" for number in range(agents))}
    items = [hubs[0].owner.do("board/add", title=f"Task {number}")["item"]["key"] for number in range(4)]
    before()
    with RoundRobin(hubs, cut_share, SEED) as proxy:
        crowd = Crowd(proxy.url, tokens, readers, items, SEED)
        every = max(150, messages // 200)
        with team.joining(hubs[0], proxy.url, crowd.ledger, every, SEED) if team else nullcontext(), crowd:
            step = messages // len(faults)
            for number, fault in enumerate(faults):
                middle = number * step + step // 2
                if team:
                    # The crowd is held back meanwhile, or it might be through its step before the fault.
                    crowd.allow(shortly_before := middle - min(20, step // 4))
                    crowd.reach(shortly_before)
                    team.let_a_wake_up_arrive()
                crowd.allow(messages if number == len(faults) - 1 else (number + 1) * step)
                crowd.reach(middle)
                with team.patience.during_a_fault() if team else nullcontext():
                    fault(crowd.ledger)
            crowd.reach(messages)
        crowd.read_everything()
        if crowd.ledger.missing():
            # An offer that nobody confirmed comes back only when it lapses. Nothing is called lost before that.
            time.sleep(float(hubs[0].env.get("TIELINE_OFFER_SECONDS", Limits().offer_seconds)))
            crowd.read_everything()
    return Outcome(crowd.ledger, proxy, time.monotonic() - started)


def stored_in_sqlite(path):
    """The texts in a dead hub's database, once SQLite has found it sound. A copy is read: recovery is the hub's job."""
    with tempfile.TemporaryDirectory() as folder:
        for file in filter(Path.exists, (Path(path), Path(f"{path}-wal"))):
            shutil.copy(file, folder)
        with closing(sqlite3.connect(Path(folder, Path(path).name))) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
            return [text for (text,) in connection.execute(_OF_THE_CROWD)]


def stored_in_postgres(url):
    """The same, once amcheck has compared every B-tree with its table."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS amcheck")
        checked = connection.execute(
            "SELECT bt_index_check(pg_class.oid, true) FROM pg_class JOIN pg_am ON pg_am.oid = relam"
            " WHERE amname = 'btree' AND relnamespace = 'public'::regnamespace"
        )
        assert checked.fetchall()
        return [text for (text,) in connection.execute(_OF_THE_CROWD)]
