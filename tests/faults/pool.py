"""Real runners, the items and requests that they are given, and what becomes of those when a runner is killed."""

import itertools
import re
import threading
from collections import Counter

from tests.faults.checker import Job
from tests.faults.length import LONG
from tests.support.runners import Machine, is_gone
from tests.support.waiting import until
from tests.support.workspace import TIELINE

RUNNERS = 3 if LONG else 2
PARALLEL = 8
"""A dead runner's runs count until the hub gives them up, and must leave room for the others."""
BACKLOG = 30
"""So that the open items fit on one page, and the run does not end long before its jobs."""
LOST_BEATS = 45 + 20
"""The manual gives a lost run about 45 seconds."""
COMMAND = """
prompt=$(cat); job=${TIELINE_ITEM:-$TIELINE_MESSAGE}; echo "$job" >>started
case $prompt in *Endless*)
    [ -e "$job" ] || { echo "$0 $$" >"$job.part"; mv "$job.part" "$job"; exec sleep 3600; }
esac
sleep 0.3; echo "did $job"
"""
"""An endless job names its runner and its process in a file, and is endless only the first time."""


class Pool:
    def __init__(self, url, token, folder, planner, person, patience):
        self.planner, self.person, self.patience, self.ledger = planner, person, patience, planner.ledger
        self.machine, self._env = Machine(folder), {"TIELINE_URL": url, "TIELINE_TOKEN": token}
        self.items, self._requests = [], []
        self._runners, self._numbers = {}, itertools.count(1)
        self._giving = threading.Lock()
        self._deaths, self._endless = Counter(), {}

    def fill(self):
        names = [f"runner-{next(self._numbers)}" for _ in range(RUNNERS - len(self._runners))]
        for name in names:
            (self.machine.repo / name).touch()
            runner = (*TIELINE, "runner", "--parallel", PARALLEL, "--", "sh", "-c", COMMAND, name)
            self._runners[name] = self.machine.launch("sh", "-c", 'exec "$@" >"$0" 2>&1', name, *runner, env=self._env)
        for name in names:
            until(lambda name=name: self._is_well(name) and "is available" in self._output(name), name)

    def give_jobs(self, number):
        self.patience.wait(lambda: max(0, len(self._unfinished()) - BACKLOG), LOST_BEATS, pause=0.2)
        with self._giving:
            self._add({"title": f"Job {number}"}, {"title": f"Job {number}, continued", "depends_on": ["#1"]})
            self._ask(f"Question {number}?")

    def kill_runners(self, hurry=None):
        """SIGKILL for the runners of an endless item and an endless request, whatever else they are doing.

        `hurry` puts the hub's time forward, which would lose healthy runs too. So with it, those end first.
        """
        with self._giving:
            # An item that is lost twice rightly waits for a person.
            self._await(lambda job: hurry or job in self._deaths)
            number, repo = self.ledger.runners_killed + 1, self.machine.repo
            endless = [*self._add({"title": f"Endless Job {number}"}), self._ask(f"Endless question {number}?")]
            self.patience.wait(lambda: sum(not (repo / job).exists() for job in endless), LOST_BEATS)
            running = {job: (repo / job).read_text().split() for job in endless}
            self._deaths.update(self._unfinished())
            for name in {name for name, _ in running.values()}:
                assert self._is_well(name)
                runner = self._runners.pop(name)
                runner.kill()
                runner.wait()
                self.ledger.runners_killed += 1
            pids = {job: int(pid) for job, (_, pid) in running.items()}
            self.patience.wait(lambda: sum(not is_gone(pid) for pid in pids.values()), LOST_BEATS)
            self._endless |= {job: not is_gone(pid) for job, pid in pids.items()}
            if hurry:
                hurry()
            self.fill()

    def finish(self):
        self._await(lambda job: True)
        assert all(map(self._is_well, self._runners))

    def jobs(self, histories):
        """What became of each, by the runners' own record, the items' histories and what the asker heard."""
        started = self.machine.repo / "started"
        starts = Counter(started.read_text().split() if started.exists() else [])
        told = {key: [each["note"] or "" for each in histories[key]] for key in self.items}
        for id in self._requests:
            told[id] = list({each.id: each.text for each in self.ledger.heard if each.reply_to == id}.values())
        return [
            Job(
                id,
                starts[id],
                answered=any(re.search(rf"did {id}\b", text) for text in texts),
                is_item=id in histories,
                deaths=self._deaths[id],
                killed=id in self._endless,
                reported_lost=sum("its runner stopped answering" in text for text in texts),
                outlived=self._endless.get(id, False),
            )
            for id, texts in told.items()
        ]

    def _add(self, *items):
        keys = self.planner.do("board/add", items=items, assignee="backend")["keys"]
        self.items += keys
        return keys

    def _ask(self, question):
        asked = self.planner.do("mail/ask", to=["backend"], content=question, timeout_seconds=0)
        self._requests.append(asked["request_id"])
        return asked["request_id"]

    def _unfinished(self):
        listed = self.person.do("board/lists", status="open", query="Job")["items"]
        return {each["key"] for each in listed} | (set(self._requests) - {each.reply_to for each in self.ledger.heard})

    def _await(self, matters):
        self.patience.wait(lambda: sum(bool(matters(job)) for job in self._unfinished()), LOST_BEATS, pause=0.2)

    def _output(self, name):
        return (self.machine.repo / name).read_text(errors="replace")

    def _is_well(self, name):
        assert self._runners[name].poll() is None and "Traceback" not in self._output(name), self._output(name)[-3000:]
        return True
