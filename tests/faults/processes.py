"""A hub as a process of its own, with nothing inherited, that a test may kill."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

import tieline
from tests.faults.wall_clock import WallClock
from tests.support.callers import Api
from tests.support.waiting import until
from tests.support.workspace import bare_environment
from tieline.contract import wire

PLANTED = Path(__file__).with_name("planted.py")


class HubProcess:
    """Settings are named as in config.toml. `url` is None while the hub is down, and differs after each start."""

    def __init__(self, home, database, **settings):
        self.home, self.url, self.process = Path(home), None, None
        self.plant = None
        self.home.mkdir(parents=True)
        self.env = {**bare_environment(home), "PYTHONPATH": str(Path(tieline.__file__).parents[1])}
        settings = {"home": home, "port": 0, "owner": "sam", "database": database, **settings}
        self.env |= {f"TIELINE_{name.upper()}": str(value) for name, value in settings.items()}

    def with_own_clock(self):
        self.clock = WallClock(self.home / "clock")
        self.env["PYTHONPATH"] += os.pathsep + str(self.clock.folder)
        return self

    def with_fault(self, plant):
        """From its next start, the hub has that fault from planted.py."""
        self.plant = plant
        return self

    def start(self):
        address = self.home / wire.HUB_ADDRESS
        address.unlink(missing_ok=True)
        program = [PLANTED, self.plant] if self.plant else ["-m", "tieline"]
        with open(self.home / "output", "ab") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-P", *program, "serve"],
                env=self.env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        until(lambda: address.exists() or self.process.poll() is not None, seconds=180)
        assert self.process.poll() is None, self.output
        self.url = json.loads(address.read_text())["url"]

    def kill(self):
        self.url = None
        if self.process:
            self.process.kill()
            self.process.wait()

    @contextmanager
    def asleep(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            until(lambda: psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED)
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    @property
    def output(self):
        return (self.home / "output").read_text(errors="replace")

    @property
    def owner_token(self):
        return (self.home / wire.OWNER_TOKEN).read_text().strip()

    @property
    def owner(self):
        return Api(self.url, self.owner_token, {wire.PROJECT: "app"})

    def token(self, agent):
        return self.owner.do("tokens/create", agent=agent, project="app")["token"]

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, kind, *details):
        died = self.url and self.process.poll() is not None
        self.kill()
        assert kind or not (died or "Traceback" in self.output), self.output[-5000:]
