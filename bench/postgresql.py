"""A hub on PostgreSQL: its round trips, its rate near and far, and what a deployment would carry."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median_low

import psutil

from bench.report import Figure, interleaved, ratio
from bench.sending import SENDERS, bridge_to_bridge, burst, cpu_for_a_send, senders_on
from bench.stage import Hub, Stage, Window, body
from tests.support import postgres
from tests.support.round_trips import Meter

SESSIONS, CHAIN, PLAN = 500, 2_500, 100
CALLS = 9
DISTANCES_MS = (0, 1, 5)
SENDS_A_MINUTE = 9
"""What a busy agent costs. Its one message is three writes, and each of its twelve hooks counts as half of one."""


def trips(stage: Stage) -> Iterator[Figure]:
    meter = stage.enter_context(Meter(stage.enter_context(postgres.Cluster()).url))
    hub = Hub(stage, "hub", "--database", meter.url)
    sender, reader = Window(hub, hub.token("sender")), Window(hub, hub.token("reader"))

    def counted(what: str, call: Callable[[], object], at_most: int | None) -> Figure:
        """The hub's periodic tasks pass the meter too, and fall into a few of the calls."""
        counts = []
        for _ in range(CALLS):
            before = meter.round_trips
            call()
            time.sleep(0.05)  # The hub may end a read after it has answered.
            counts.append(meter.round_trips - before)
        return Figure("Round trips to PostgreSQL", what, median_low(counts), "", at_most=at_most)

    yield counted("an empty `inbox`", partial(reader.tool, "inbox"), 5)
    yield counted("a hook with no news", reader.hook, 2)
    yield counted("a send", lambda: sender.tool("send_message", to_agent="reader", content=body()), 7)

    herald = Window(hub, hub.token("herald", "crowd"))
    tokens = [hub.token(f"reader{number}", "crowd") for number in range(50)]
    for number in range(SESSIONS):
        last_window = Window(hub, tokens[number % len(tokens)], f"window{number}")
    note = partial(herald.tool, "send_message", to_agent="all")
    yield counted(f"a note to {SESSIONS} sessions", lambda: note(content=body()), 10)
    assert "payment service" in last_window.hook()

    planner, last = Window(hub, hub.token("planner", "chain")), []
    for _ in range(CHAIN // PLAN):
        plan = [{"title": "Step", "depends_on": [f"#{at}"] if at else last} for at in range(PLAN)]
        last = planner.transport.result("board/add", {"items": plan})["keys"][-1:]
    add = partial(planner.tool, "add", depends_on=last)
    yield counted(f"an `add` after a chain of {CHAIN:,} items", lambda: add(title=body()[:40]), 10)
    # Unlike a new item, one that exists could close a cycle, so the whole chain is searched.
    loose = planner.transport.result("board/add", {"items": [{"title": "Loose"}] * CALLS})["keys"]
    edit = partial(planner.tool, "edit", depends_on=last)
    yield counted("an `edit` that makes an item depend on that chain", lambda: edit(key=loose.pop()), None)


def replicas(stage: Stage) -> Iterator[Figure]:
    url = stage.enter_context(postgres.Cluster()).url
    one, other = Hub(stage, "one", "--database", url), Hub(stage, "other", "--database", url)
    across, within = interleaved(
        100, bridge_to_bridge(stage, one, other, "across"), bridge_to_bridge(stage, one, one, "within")
    )
    yield ratio("Send to wake across two replicas, p50", across, within, "one replica", at_most=2)


def capacity(stage: Stage) -> Iterator[Figure]:
    cluster = stage.enter_context(postgres.Cluster())
    server = psutil.Process(int((cluster.folder / "data" / "postmaster.pid").read_text().split()[0]))
    hub, sqlite = Hub(stage, "hub", "--database", cluster.url), Hub(stage, "sqlite")
    together, apart, on_sqlite = senders_on(hub), senders_on(hub, projects=SENDERS), senders_on(sqlite)
    replica, database, one_project, sqlites = interleaved(
        3,
        lambda: cpu_for_a_send(lambda: [hub.watched], hub.url, apart, 40),
        lambda: cpu_for_a_send(server.children, hub.url, apart, 40),
        lambda: burst(hub.url, together, 40),
        lambda: burst(sqlite.url, on_sqlite, 100),
    )
    yield ratio("PostgreSQL's sends a second in one project", one_project, sqlites, "SQLite", "/s", at_least=0.33)
    sqlite.stop()

    meter = stage.enter_context(Meter(cluster.url))
    far = Hub(stage, "far", "--database", meter.url)

    def rate(ms: int, tokens: list[str]) -> float:
        if ms:
            meter.add_in_all(ms / 1000)
        return burst(far.url if ms else hub.url, tokens, 40)

    rates = interleaved(5, *(partial(rate, ms, tokens) for tokens in (together, apart) for ms in DISTANCES_MS))
    in_one, in_many = rates[: len(DISTANCES_MS)], rates[len(DISTANCES_MS) :]
    yield ratio("The same with 1 ms added to each round trip", in_one[1], in_one[0], "none", "/s", at_least=0.6)

    for ms, sends in zip(DISTANCES_MS, in_one, strict=True):
        yield _estimate(f"one project, the database {ms} ms away", sends)
    for ms, sends in zip(DISTANCES_MS, in_many, strict=True):
        yield _estimate(f"one replica with {SENDERS} projects, the database {ms} ms away", sends)
    yield _estimate(f"a replica's one core, at {replica:.2f} ms a send", 1000 / replica)
    yield _estimate(f"each core of the database, at {database:.2f} ms a send", 1000 / database)


def _estimate(limit: str, sends: float) -> Figure:
    agents = float(f"{sends * 60 / SENDS_A_MINUTE:.2g}")
    return Figure(f"Estimate: {limit}", f"{sends:,.0f} sends a second", int(agents), " busy agents")
