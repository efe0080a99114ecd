"""What a send costs: its latency, the rate, and the hub's CPU."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from bench.mcp_http import Connection
from bench.report import Figure, interleaved, ratio, timed
from bench.stage import Bridge, Hcom, Hub, Stage, body, cpu_ms
from tests.support import postgres

SENDERS = 16
SETTLE_SECONDS = 0.1
"""Time for a waiter to park before the send starts."""


def bridge_to_bridge(stage: Stage, sending: Hub, waiting: Hub, project: str = "bench") -> Callable[[], float]:
    sender = Bridge(stage, {"TIELINE_URL": sending.url, "TIELINE_TOKEN": sending.token("sender", project)})
    waiter = Bridge(stage, {"TIELINE_URL": waiting.url, "TIELINE_TOKEN": waiting.token("waiter", project)})

    def once() -> float:
        text = body()
        waiter.begin("wait_for_message")
        time.sleep(SETTLE_SECONDS)
        started = time.perf_counter()
        sender.begin("send_message", to_agent="waiter", content=text)
        assert text in waiter.text()
        elapsed = time.perf_counter() - started
        sender.text()
        return elapsed * 1000

    return once


def latency(stage: Stage) -> Iterator[Figure]:
    hub, hcom = Hub(stage, "hub"), Hcom(stage, "hcom")
    sender, waiter = hcom.agent(), hcom.agent()

    def theirs() -> float:
        text = body()
        listening = hcom.start("listen", "--timeout", "10", "--json", "--name", waiter)
        time.sleep(SETTLE_SECONDS)
        started = time.perf_counter()
        sending = hcom.start("send", f"@{waiter}", "--name", sender, "--", text)
        assert listening.stdout and text.encode() in listening.stdout.readline()
        elapsed = time.perf_counter() - started
        sending.communicate(), listening.communicate()
        return elapsed * 1000

    ours, hcoms = interleaved(100, bridge_to_bridge(stage, hub, hub), theirs)
    yield ratio("Send to the waiter's return, bridge to bridge, p50", ours, hcoms, "hcom", at_most=1 / 3)


def replicas(stage: Stage) -> Iterator[Figure]:
    url = stage.enter_context(postgres.Cluster()).url
    one, other = Hub(stage, "one", "--database", url), Hub(stage, "other", "--database", url)
    across, within = interleaved(
        100, bridge_to_bridge(stage, one, other, "across"), bridge_to_bridge(stage, one, one, "within")
    )
    yield ratio("Send to wake across two replicas, p50", across, within, "one replica", at_most=2)


def burst(url: str, tokens: list[str], each: int) -> float:
    """Sends a second, when every token's agent sends `each` messages to a reader of its own."""

    async def sender(number: int, token: str) -> None:
        connection = await Connection(url, token).open()
        for _ in range(each):
            assert (await connection.call("send_message", to_agent=f"reader{number}", content=body())).startswith(
                "Sent"
            )
        connection.close()

    async def everyone() -> None:
        await asyncio.gather(*(sender(number, token) for number, token in enumerate(tokens)))

    return len(tokens) * each * 1000 / timed(lambda: asyncio.run(everyone()))


def senders_on(hub: Hub, projects: int = 1) -> list[str]:
    for number in range(SENDERS):
        hub.token(f"reader{number}", f"bench{number % projects}")
    return [hub.token(f"sender{number}", f"bench{number % projects}") for number in range(SENDERS)]


def throughput(stage: Stage) -> Iterator[Figure]:
    hub, hcom = Hub(stage, "hub"), Hcom(stage, "hcom")
    tokens, pairs = senders_on(hub), [(hcom.agent(), hcom.agent()) for _ in range(SENDERS)]

    def hcom_sender(pair: tuple[str, str]) -> int:
        accepted = 0
        for _ in range(10):
            try:
                accepted += "Sent" in hcom.run("send", f"@{pair[1]}", "--name", pair[0], "--", body())
            except subprocess.CalledProcessError:
                continue
        return accepted

    def theirs() -> float:
        with ThreadPoolExecutor(SENDERS) as pool:
            started = time.perf_counter()
            return sum(pool.map(hcom_sender, pairs)) / (time.perf_counter() - started)

    ours, hcoms = interleaved(5, lambda: burst(hub.url, tokens, 100), theirs)
    yield ratio("Accepted sends a second, 16 senders over HTTP", ours, hcoms, "hcom", "/s", at_least=4)


def cpu_for_a_send(processes: Callable[[], list[psutil.Process]], url: str, tokens: list[str], each: int) -> float:
    before = {process.pid: cpu_ms(process) for process in processes()}
    burst(url, tokens, each)
    return sum(cpu_ms(process) - before.get(process.pid, 0) for process in processes()) / (len(tokens) * each)


def cpu(stage: Stage) -> Iterator[Figure]:
    hub = Hub(stage, "hub")
    noop = stage.start(sys.executable, str(Path(__file__).with_name("noop_server.py")), stdout=subprocess.PIPE)
    assert noop.stdout
    noop_url, tokens = f"http://127.0.0.1:{int(noop.stdout.readline())}", senders_on(hub)
    ours, theirs = interleaved(
        7,
        lambda: cpu_for_a_send(lambda: [hub.watched], hub.url, tokens, 100),
        lambda: cpu_for_a_send(lambda: [psutil.Process(noop.pid)], noop_url, tokens, 100),
    )
    yield ratio("Hub CPU for a send", ours, theirs, "a no-op tool", at_most=2)


def capacity(stage: Stage) -> Iterator[Figure]:
    """What the estimate of a PostgreSQL deployment is worked out from."""
    cluster = stage.enter_context(postgres.Cluster())
    hub = Hub(stage, "hub", "--database", cluster.url)
    server = psutil.Process(int((cluster.folder / "data" / "postmaster.pid").read_text().split()[0]))
    together, apart = senders_on(hub), senders_on(hub, projects=SENDERS)
    replica, database, one_project, many = interleaved(
        3,
        lambda: cpu_for_a_send(lambda: [hub.watched], hub.url, apart, 40),
        lambda: cpu_for_a_send(server.children, hub.url, apart, 40),
        lambda: burst(hub.url, together, 40),
        lambda: burst(hub.url, apart, 40),
    )
    yield Figure("PostgreSQL: CPU for a send", "in the replica", replica, " ms")
    yield Figure("PostgreSQL: CPU for a send", "in the database", database, " ms")
    yield Figure("PostgreSQL: sends a second", "16 senders in one project", one_project, "/s")
    yield Figure("PostgreSQL: sends a second", "16 senders in 16 projects", many, "/s")
