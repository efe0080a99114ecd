"""A plan is built and reviewed by runners, with nobody typing, through a crash of the hub and a usage limit."""

import json
import os
import re
import signal
from collections import Counter

from tests.real_clients.dialects import Failure, Step
from tests.real_clients.lab import isolated
from tests.real_clients.test_board import rest, woken
from tests.real_clients.test_runner import start_runner
from tieline.contract import wire

PLAN = {"schema": [], "api": ["#1"], "pages": ["#1"], "search": ["#2", "#3"], "manual": ["#4"]}


def shell(command):
    return Step(tool="Bash", arguments={"command": command})


class Task:
    """The model's side of one item. The tag in its body brings the author's and the reviewer's requests here."""

    def __init__(self, lab, name):
        self.name, self.seat, self.key = name, lab.model.seat(), None
        self.seat.diagnose = lambda: "".join(each.read_text() for each in lab.root.glob("*.log"))
        self.author, self.reviewer = lab.claude.playing(self.seat), lab.codex.playing(self.seat)
        self.entry = {"title": f"Write the {name}", "body": self.seat.tag, "depends_on": ",".join(PLAN[name])}

    def write(self):
        """Merge the branches that the prompt names, and add a file."""
        prompt = self.author.listen()
        assert f"key: {self.key}" in prompt
        merges = [f"git merge -q --no-edit {each}" for each in re.findall(r"\(done, branch: (\S+)\)", prompt)]
        self.seat.answer(shell(" && ".join([*merges, f"echo 'The {self.name} text' > {self.name}.txt"])))
        self.author.listen()

    def commit(self):
        self.seat.answer(shell(f"git add {self.name}.txt && git commit -qm {self.name}"))
        self.author.listen()

    def build(self):
        self.write()
        self.commit()
        self.author.say(f"I wrote {self.name}.txt.")

    def approve(self):
        assert f"I wrote {self.name}.txt." in self.reviewer.request.heard
        assert f"The {self.name} text" in self.reviewer.use(*self.reviewer.driver.read_step(f"{self.name}.txt"))
        self.reviewer.call("edit", key=self.key, status="done", add_note="It is all there.")
        self.reviewer.say()


def printed(lab, *arguments):
    return json.loads(lab.run("tieline", *arguments, "--json"))


def runs_in(lab, state):
    return [(each["agent"], each["cause"]) for each in printed(lab, "runs", "list")["runs"] if each["state"] == state]


def hub_pid(lab):
    return json.loads((lab.tieline_home / wire.HUB_ADDRESS).read_text())["pid"]


@isolated("claude", "codex", "tmux")
def test_a_pool_builds_a_plan_and_a_runner_reviews_it_and_each_item_is_finished_once(lab):
    lab.set_up()
    lab.commit()
    lead = lab.claude.window()
    start_runner(lab, "claude", "--parallel", "2", "--worktrees", "--", "--allowedTools=Bash")
    start_runner(lab, "codex", "--worktrees", agent="checker", log="checker.log")
    tasks = schema, api, pages, search, manual = [Task(lab, name) for name in PLAN]
    added = lead.call("add", items=[each.entry for each in tasks], assignee="backend", reviewer="checker")
    for task, key in zip(tasks, dict.fromkeys(re.findall(r"B-\w{4}", added)), strict=True):
        task.key = key
    rest(lab, "claude", lead, "Planned.")
    schema.build()
    schema.approve()

    # Both are at work when the hub dies. One ends, and its review meets the limit; the other meets it uncommitted.
    api.write()
    pages.write()
    api.commit()
    lab.model.failure, killed = Failure(429), hub_pid(lab)
    os.kill(killed, signal.SIGKILL)
    api.author.say("I wrote api.txt.")
    pages.seat.answer(shell("git status"))
    lab.until(lambda: all("deferred" in each.read_text() for each in lab.root.glob("*.log")))
    lab.model.failure = None

    assert "The pages text" in pages.author.request.whole
    pages.commit()
    assert "in review" in pages.author.call("edit", key=pages.key, status="done", add_note="I wrote pages.txt.")
    pages.author.say("Handed in.")
    api.approve()
    pages.approve()
    search.build()
    search.approve()
    manual.build()
    manual.reviewer.listen()
    assert lead.seat.requests.empty()
    manual.approve()
    assert "Your plan has ended: 5 done" in woken(lead)

    lab.until(lambda: not runs_in(lab, "running"))
    each_once = [(agent, each.key) for agent in ("backend", "checker") for each in tasks]
    assert sorted(runs_in(lab, "finished")) == sorted(each_once)
    assert set(runs_in(lab, "deferred")) == {("backend", pages.key), ("checker", api.key)}
    assert hub_pid(lab) != killed and not printed(lab, "questions")["questions"]
    for task in tasks:
        detail = printed(lab, "board", "show", task.key)["detail"]
        steps = Counter(each["summary"].partition(",")[0] for each in detail["history"])
        assert (steps["put in review"], steps["approved"], detail["item"]["holder"]) == (1, 1, None), steps
    built = lab.run("git", "log", "--no-merges", "--format=%s", f"HEAD..{detail['item']['branch']}")
    assert sorted(built.split()) == sorted(PLAN) and not list(lab.repository.glob("*.txt"))
