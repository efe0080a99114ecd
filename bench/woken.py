"""From a send to the model's next request, in each real client that can be woken.

Clients run only in the lab, which is entered as a test. So `clients` runs pytest on this file, once for each.
"""

import json
import os
import re
import signal
import subprocess
import sys
import sysconfig
import time
import venv
from collections.abc import Iterator
from pathlib import Path

import pytest

from bench.report import Figure
from bench.stage import Bridge, Stage, body
from tests.real_clients.lab import isolated
from tests.real_clients.table import ROWS
from tests.real_clients.test_every_client import AGENT, rests
from tests.real_clients.test_windows import own_session
from tests.support import needs
from tieline.contract.wire import NUDGE

WAKES = 5
ALLOWED_MS = 100
SECONDS_FOR_A_CLIENT = 120
WOKEN = [name for name, row in ROWS.items() if row.wakes == "yes"]

# `tieline`, but for writing down when it hands a nudge to its client, and when it serves that client's hooks.
_STAMPING = """#!{python}
import sys, time
launched = time.monotonic() - time.process_time()
from tieline.__main__ import main

def stamped(kind, work, since=None):
    def run(*arguments):
        began = since or time.monotonic()
        try:
            return work(*arguments)
        finally:
            with open({stamp!r}, "a") as file:
                file.write(f"{{kind}} {{began}} {{time.monotonic()}}\\n")
    return run

if sys.argv[1:2] == ["hook"]:
    from tieline.edge import hook
    hook.main = stamped("hook", hook.main, launched)
elif sys.argv[1:2] == ["mcp"]:
    from tieline.edge.adapters.base import Adapter
    from tieline.edge.bridge.calls import Calls
    Adapter.wake, Calls._hook = stamped("nudge", Adapter.wake), stamped("hook", Calls._hook)
sys.exit(main())
"""


def clients(stage: Stage) -> Iterator[Figure]:
    env = stage.env | {"PATH": os.environ["PATH"], "TIELINE_TEST_TOOLS": str(needs.TOOLS)}
    for name in WOKEN:
        command = [sys.executable, "-m", "pytest", "-qs", "--tb=short", f"{__file__}::test_waking[{name}]"]
        done = subprocess.Popen(command, env=env, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, text=True)
        try:
            printed, _ = done.communicate(timeout=SECONDS_FOR_A_CLIENT)
        except subprocess.TimeoutExpired:
            done.send_signal(signal.SIGINT)  # It then ends its lab, and the client with it.
            printed, _ = done.communicate()
        measure = f"From a send to the model's next request in {ROWS[name].title}, p50"
        measure = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", measure)
        if found := re.search(r"^measured (.*)$", printed, re.MULTILINE):
            added, hooks, own = json.loads(found[1])
            detail = f"{added + own:,.0f} ms; the client's own {own:,.0f}, Tieline's hooks {hooks:,.0f}"
            yield Figure(measure, detail, added, " ms more", at_most=ALLOWED_MS)
        else:
            print(printed, file=sys.stderr)
            yield Figure(measure, "it failed" if done.returncode else "a program is missing", None, "")


def install_stamping(lab) -> Path:
    """Setup names its own install in a client's config, so this is one, with the packages of ours."""
    install, stamp, link = lab.root / "install", lab.root / "stamps", lab.root / "bin" / "tieline"
    venv.create(install, symlinks=True)
    (packages,) = install.glob("lib/*/site-packages")
    (packages / "ours.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    program = install / "bin" / "tieline"
    program.write_text(_STAMPING.format(python=install / "bin" / "python", stamp=str(stamp)))
    program.chmod(0o755)
    link.unlink()
    link.symlink_to(program)
    return stamp


def shares(stamps: str, sent: float, asked: float) -> list[float]:
    """Of one wake's milliseconds: all that are Tieline's, those of them in its hooks, and the client's own."""
    spans = sorted((float(began), float(ended), kind) for kind, began, ended in map(str.split, stamps.splitlines()))
    nudged = next(began for began, _, kind in spans if kind == "nudge" and sent < began < asked)
    hooks, counted_to = 0.0, nudged
    for began, ended, kind in spans:
        if kind == "hook" and (more := min(ended, asked) - max(began, counted_to)) > 0:
            hooks, counted_to = hooks + more, ended
    return [(nudged - sent + hooks) * 1000, hooks * 1000, (asked - nudged - hooks) * 1000]


@pytest.mark.parametrize("name", WOKEN)
@isolated("tmux")
def test_waking(lab, name):
    stamp = install_stamping(lab)
    lab.set_up("--global", "--client", name)
    driver = getattr(lab, name)
    window = driver.window(*driver.may_edit, agent=AGENT)
    session, wakes = own_session(window), []
    with Stage(lab.repository, lab.env) as stage:
        sender = Bridge(stage, {}, "--agent", "sender")
        sender.call("inbox")
        for number in range(WAKES + 1):
            rests(lab, window, session, f"Turn {number} is over.")
            time.sleep(0.5)  # For the client to finish drawing.
            sent = time.monotonic()
            sender.begin("send_message", to_agent=session, content=body(), fyi=True, wake=True)
            heard, asked = window.listen(), time.monotonic()
            assert NUDGE in heard
            wakes.append((sent, asked))
            sender.text()
            window.call("inbox")
        rests(lab, window, session, "That was the last.")  # A stamp is written when its work has ended.
    samples = [shares(stamp.read_text(), *each) for each in wakes[1:]]  # The first wake warms up.
    print("\nmeasured", json.dumps(sorted(samples)[WAKES // 2]))
