"""A night's work: 12 agents in two projects, 1,000 messages, runs and items, beside a project that is not sam's."""

from collections import defaultdict

from tests.server.console.scenes import ask, window
from tests.support.runners import StandIn
from tieline.core import directory
from tieline.core.delivery import posting
from tieline.core.delivery.posting import Letter, Recipient

NAMES = ["backend", "frontend", "tests", "docs", "reviewer", "builder"]
PROJECTS = ["app", "mobile"]
HIDDEN = "hush|vault"
MESSAGES = 1_000


def chatter(hub, count):
    """Notes between sam's agents, in one transaction. Each sent by itself would take seconds."""

    def job(tx):
        mine = [each.id for each in directory.projects_of(tx, directory.user(tx, "sam").id)]
        agents = directory.in_projects(tx, mine)
        for n in range(count):
            to = Recipient(agents[n % len(agents) ^ 1])
            posting.post(tx, agents[n % len(agents)], None, [to], Letter("note", f"Step {n} passed."))

    hub.on_loop(hub.service.database.write(job))


def play(hub, messages=MESSAGES):
    """Returns the ids that belong in each section of the digest. All of that lies under the night's chatter."""
    due, teams = defaultdict(list), {}
    for project in PROJECTS:
        teams[project] = {name: window(hub, name, project=project) for name in NAMES[:-1]}
        hub.owner.do("projects/set", project=project, send_gate="off")
        _early(hub, project, teams[project], due)
    hub.advance(3 * 3_600)
    for project in PROJECTS:
        _late(project, teams[project], due)
    one, _ = (window(hub, name, project="vault", user="maria") for name in ("hush-1", "hush-2"))
    ask(one, "hush-2", "hush")
    one.do("board/claim", key=one.do("board/add", title="hush")["item"]["key"])
    chatter(hub, messages)
    return due


def _early(hub, project, team, due):
    backend, frontend, tests = (team[name] for name in NAMES[:3])
    for asker, to, text in (
        (frontend, "backend", "Which fields does an order have?"),
        (tests, "docs", "Is it public?"),
    ):
        due["overdue"].append(ask(asker, f"{to}@{project}", text)["request_id"])
    key = backend.do("board/add", title="Write the upgrade guide", assignee="docs")["item"]["key"]
    due["overdue"].append(key)

    runner = StandIn(hub, "builder", project=project)
    runner.take()
    for text, error in (("Build the release", "it exited with code 1: no space left on device"), ("Tag it", None)):
        request = ask(backend, f"builder@{project}", text)["request_id"]
        run = runner.take()
        runner.api.do("runs/end", run=run["id"], output="Done.", error=error, usage={"cost": 0.75})
        due["failed" if error else "finished"].append(f"r{run['id']}" if error else request)


def _late(project, team, due):
    backend, frontend, tests, _, reviewer = team.values()
    for agent in (backend, frontend, tests):
        agent.do("mail/inbox")
    for text, why in (("Run the migration on staging", "Staging refuses the password."), ("Deploy", "No token.")):
        request = ask(frontend, f"tests@{project}", text)["request_id"]
        tests.do("mail/reply", message_id=request, content=why, status="error")
        due["failed"].append(request)
    due["open"].append(ask(tests, f"frontend@{project}", "May I rename `data-test=pay`?", thread="pay")["request_id"])
    due["open"].append(backend.do("mail/send", to=f"reviewer@{project}", content="Look at src/**/__init__.py")["id"])

    def take(title, **more):
        key = backend.do("board/add", title=title, **more)["item"]["key"]
        backend.do("board/claim", key=key)
        return key

    for section, title, more in (
        ("finished", "Store prices in cents", {}),
        ("review", "Page the orders", {"reviewer": "reviewer"}),
    ):
        due[section].append(take(title, **more))
        backend.do("board/edit", key=due[section][-1], status="done")
    reviewer.do("mail/inbox")
    due["open"].append(take("Export orders as CSV"))
    backend.do("board/add", title="Email a receipt")
    due["for_you"].append(frontend.do("human/notify", title="Drop the old endpoint?", options=["Yes", "No"])["id"])
