"""`python -m bench.console [postgres]`: the console's page times on a hub with 100,000 messages among 50 agents."""

import statistics
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from bench.stage import Hub, Stage, body, cpu_ms
from tests.support import postgres
from tieline.client.transport import Transport
from tieline.contract.limits import Limits
from tieline.store.opening import open_database

MESSAGES, AGENTS, UNSEEN, ROUNDS = 100_000, 50, 5_000, 20
THREADS = RUNS = MESSAGES // 10

PAGES = {
    "Now": "/",
    "Since you were away, whole": "/digest",
    "For you": "/for-you",
    "All messages": "/conversations",
    "All messages, 99,000 back": "/conversations?before=1000&threads_before=1000",
    "One agent's messages": "/conversations?agent=agent7",
    "One thread": "/conversations?thread=t5",
    "A message in its place": "/conversations?at=50000",
    "Open messages": "/conversations?state=open",
    "Failed messages": "/conversations?state=failed",
    "Timed-out messages": "/conversations?state=timed_out",
    "Search, one match": "/conversations?q=n4242x",
    "Search, every message matches": "/conversations?q=payment",
    "Board": "/board",
    "Runs": "/runs",
    "One run, with long output": f"/runs?run=r{RUNS}",
}


def _history(now: float) -> list[str]:
    """Half of the mail is in threads of five, and the newest is unseen."""
    counted = f"WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {MESSAGES})"
    agent = "(SELECT min(id) FROM agents WHERE project_id IS NOT NULL) + {0} - ({0}) / {1} * {1}"
    unseen = f"id > {MESSAGES - UNSEEN}"
    printed = f"{'.' * 79}\n" * 100
    return [
        f"{counted} INSERT INTO threads (id, slug) SELECT n, 'thread-' || n FROM counted WHERE n <= {THREADS + 1}",
        f"{counted} INSERT INTO messages (id, kind, sender_id, thread_id, created_at, length, body)"
        f" SELECT n, 'mail', {agent.format('n', AGENTS)}, CASE WHEN n / 2 * 2 = n THEN n / 10 + 1 END, {now}, 200,"
        f" 'n' || n || 'x {body()[9:]}' FROM counted",
        "INSERT INTO deliveries (message_id, agent_id, sender_id, kind, size, state, owed, created_at, changed_at)"
        f" SELECT id, {agent.format('id + 1', AGENTS)}, sender_id, kind, 200,"
        f" CASE WHEN {unseen} THEN 'queued' ELSE 'seen' END, CASE WHEN {unseen} THEN 'open' ELSE 'answered' END,"
        " created_at, created_at FROM messages",
        # One in 100 was a request that was answered, and one in 1,000 each failed or timed out.
        "UPDATE deliveries SET kind = 'request', status = 'completed' WHERE id / 100 * 100 = id AND owed = 'answered'",
        "UPDATE deliveries SET kind = 'request', status = 'error', owed = 'resolved' WHERE id / 1000 * 1000 = id - 2",
        "UPDATE deliveries SET kind = 'request', status = 'timeout', owed = 'open' WHERE id / 1000 * 1000 = id - 4",
        "INSERT INTO archive SELECT (SELECT id FROM projects), id FROM messages",
        # One message in ten started a run, and the last run printed as much as is kept.
        "INSERT INTO runs (id, agent_id, session_id, session_key, cause, subject, runner, place, created_at, ended_at,"
        " outcome, cost) SELECT message_id / 10, agent_id, 'gone', 'gone', message_id, message_id, '', '', created_at,"
        " created_at, 'finished', 0.1 FROM deliveries WHERE message_id / 10 * 10 = message_id",
        f"INSERT INTO run_logs (id, length, changed_at) VALUES ({RUNS}, 62 * {len(printed)}, {now})",
        f"{counted} INSERT INTO run_output (run_id, start, text)"
        f" SELECT {RUNS}, (n - 1) * {len(printed)}, '{printed}' FROM counted WHERE n <= 62",
    ]


def measure(stage: Stage, on_postgres: bool) -> None:
    url = f"sqlite:///{stage.folder}/tieline.db"
    if on_postgres:
        url = stage.enter_context(postgres.database(stage.enter_context(postgres.server())))
    hub = Hub(stage, "hub", "--database", url)
    for number in range(AGENTS):
        agent = Transport(hub.url, hub.token(f"agent{number}"))
        agent.result("board/claim", {"key": agent.result("board/add", {"title": f"Item {number}"})["item"]["key"]})
    hub.stop()
    with open_database(url, Limits()).engine().begin() as connection:
        # PostgreSQL gathers its statistics by itself after a while; SQLite runs without any.
        for statement in [*_history(time.time()), *["ANALYZE"] * on_postgres]:
            connection.exec_driver_sql(statement)

    hub = Hub(stage, "hub", "--database", url)
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    browser.open(hub.owner.result("console/link")["url"]).read()
    print("| Page | Median, ms | The hub's CPU, ms | Size, KB |\n|---|--:|--:|--:|")
    for name, path in PAGES.items():
        size, times, cpu_before = len(browser.open(hub.url + path).read()), [], cpu_ms(hub.watched)
        for _ in range(ROUNDS):
            started = time.perf_counter()
            browser.open(hub.url + path).read()
            times.append(1000 * (time.perf_counter() - started))
        cpu = (cpu_ms(hub.watched) - cpu_before) / ROUNDS
        print(f"| {name} | {statistics.median(times):.0f} | {cpu:.0f} | {size / 1000:.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="tieline-bench-") as folder, Stage(Path(folder)) as stage:
        measure(stage, on_postgres=sys.argv[1:] == ["postgres"])
