"""Hubs with something to look at."""

from tests.support.runners import StandIn
from tieline.contract import wire

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'><b id=planted>&amp;"
LONG_WORD = "Unbroken" * 24
LONG_TEXT = (
    "# A heading\n\nA paragraph with `code`, **bold** and https://example.com/a/link. " + "More words follow. " * 20
    + f"\n\n{LONG_WORD}\n\n| Name | Rows |\n|:--|--:|\n| orders | 10,000 |\n| {LONG_WORD} | 3 |\n\n"
    + "> Quoted\n\n- one\n- two\n\n"
    + '```python\ndef total(order):  # cents\n    return sum(line.price * 2 for line in order.lines if line.kind != "'
    + LONG_WORD + '")\n```\n\n'
)  # fmt: skip
TECHNICAL = [
    *("src/__init__.py", "__init__ and _private_", "2*3*4 or 2**3**4", r"C:\Users\me\_x", r"\\host\share\*.log"),
    *("*.py and *.js", "src/**/a/** and **/*.py", "find -name *test*", "f(*args, **kwargs) or g(**kwargs)"),
    *(r"^\d+\.\[a\]$", "a &amp;&amp; b &lt; c&copy;", "x~~y~~z", ">>> 1 + 1", ">=3.11", "# a comment", "Total\n====="),
    *("* * * * *", "* */2 * * 1-5 backup.sh"),
    *("make \\\n  all", 'Traceback:\n  File "a.py"\n    f()', "https://a.example/__a__/b*c*"),
]


def window(hub, name, client="claude", machine="laptop", **where):
    """A live session of an agent, over the API."""
    api = hub.agent(name, **where).api
    api.headers |= {wire.CLIENT: client, wire.MACHINE: machine}
    api.session = api.do("mail/inbox")["self"]["session"]
    return api


def ask(asker, to, content="Well?", **more):
    return asker.do("mail/ask", to=to, content=content, timeout_seconds=0, **more)


def crowd(hub, size=50):
    """Many agents with long names and texts, in every state. Returns the key of an item and the id of a thread."""
    names = [
        f"worker-{n}" if n % 7 else f"a-very-long-agent-name-that-goes-on-and-on-and-on-number-{n}" for n in range(size)
    ]
    agents = [
        window(hub, name, machine="a-long-machine-name.internal.example" * (n % 2) or "laptop")
        for n, name in enumerate(names)
    ]
    for name in ("app", "a-second-project-with-a-long-name"):
        hub.owner.do("projects/set", project=hub.owner.do("projects/ensure", name=name)["name"], send_gate="off")
    window(hub, "claude", project="a-second-project-with-a-long-name")
    window(hub, names[1], client="codex", session="second")
    window(hub, "worker-4", user="sara")
    keys = []
    for n, agent in enumerate(agents):
        title = f"Item {n}: " + ("a title that is long enough to wrap " * 5 if n % 3 else LONG_WORD[:150])
        keys.append(
            agent.do("board/add", title=title, body=LONG_TEXT, depends_on=keys[-1:] * (n % 5 == 1))["item"]["key"]
        )
        if n % 4 < 2:
            agent.do("board/claim", key=keys[-1], paths=f"src/{n}/**")
        elif n % 8 == 2:
            agent.do("board/edit", key=keys[-1], status="done")
        if n % 6 < 2:
            agent.do("sessions/hook", event="tool", paths=[f"src/{'deep/' * 12}module_{n // 6}.py"])
    agents[1].do("board/edit", key=keys[1], add_note=LONG_TEXT)
    for waiter, on in [(1, 2), (2, 3), (3, 1), (5, 9), (8, 9), (7, 6), *((n, n % 3 + 10) for n in range(13, size, 3))]:
        thread = ask(agents[waiter], names[on], LONG_TEXT * (1 + 3 * (waiter == 7)))["thread_id"]
    agents[0].do("human/notify", title=LONG_WORD, summary=LONG_TEXT, options=[LONG_WORD, "A long option " * 12, "No"])
    agents[5].do("human/notify", title="Finished", summary=LONG_TEXT * 4)
    agents[4].do("board/add", title="Sign the contract", kind="request")
    window(hub, "claude", project="other", user="maria").do("mail/send", to="@sam", content=LONG_TEXT)
    hub.person().do("mail/send", to="all", content="Freeze at five.")
    for agent in agents[9::10]:
        agent.do("sessions/end")
    for agent in agents[12::10]:
        agent.do("sessions/hook", event="idle")
    return keys[1], thread


def plan(hub, size):
    """Features of four items each, on shared groundwork and with one end. The first items are under way."""
    agents = [window(hub, name) for name in ("backend", "frontend", "reviewer")]
    entries = [{"title": "Choose the database and write the schema", "assignee": "backend"}]
    for n in range(1, size - 1):
        part = ("Design", "Build the API for", "Build the page for", "Test and document")[(n - 1) % 4]
        needs = ([1, n - 5] if n > 8 and n % 3 else [1], [n], [n - 1], [n - 1, n])[(n - 1) % 4]
        entry = {"title": f"{part} feature {(n + 3) // 4}", "depends_on": [f"#{each}" for each in needs]}
        entries.append(entry | {"assignee": ("backend", "frontend")[n % 2], "priority": ("high", "normal")[n % 7 > 0]})
    last = [f"#{n}" for n in range(5, size, 4)] + [f"#{size - 1}"]
    entries.append({"title": "Release", "depends_on": last, "assignee": "backend"})
    keys = agents[0].do("board/add", items=entries, reviewer="reviewer")["keys"]
    agents[2].do("board/edit", key=keys[0], status="done")
    agents[1].headers[wire.BRANCH] = "tieline/frontend/design-feature-1"
    agents[1].do("board/claim", key=keys[1])
    agents[1].do("board/edit", key=keys[1], status="done")
    return keys


def runs_of_every_kind(hub, text=LONG_WORD):
    """Runners and runs in most states, with `text` in all that they report. The last run, r7, is under way."""
    usage = {"input_tokens": 1_204_311, "output_tokens": 18_220, "cost": 1.2345}
    endings = {
        "docs": [{"output": "Done", "usage": usage}, *[{"error": f"it exited with code 1.\n{text}"}] * 3],
        "a-very-long-agent-name-that-goes-on-and-on-and-on": [{"deferred": text, "retry_after_seconds": 600}],
        "tests": [{"output": "Done", "refused": [f"Bash: {text}", "Write: .env"], "usage": usage}],
        "builder": [None],
    }
    for name, ends in endings.items():
        runner = StandIn(hub, name, options={"label": text[:60], "daily_cost": 40, "background": True})
        runner.api.headers[wire.MACHINE] = "laptop"
        for number, end in enumerate(ends):
            runner.poll()
            ask(window(hub, f"lead-{number}", session=name), name, f"Count the orders. {text}")
            run = runner.take()
            runner.report(run, f"Reading orders.py\n{text}\n", branch=f"tieline-runs/{name}/{text}", usage=usage)
            if end:
                runner.end(run, **end)
    return runner, run


def markup_everywhere(hub):
    """MARKUP in every field that an agent controls. Returns the pages that show it, and at least how often."""
    one, other = (window(hub, name, client=MARKUP, machine=MARKUP) for name in ("claude", "codex"))
    key = one.do("board/add", title=MARKUP, body=MARKUP)["item"]["key"]
    one.do("board/claim", key=key, paths=[MARKUP])
    one.do("board/edit", key=key, add_note=MARKUP)
    one.do("board/add", title=MARKUP, body=f"{MARKUP}.", kind="request")
    one.do("human/notify", title=MARKUP, summary=MARKUP, full=f"```{MARKUP}\n{MARKUP}\n```", options=[MARKUP, "no"])
    path = one.do("files/store", filename=MARKUP, file_data="aGk=", mime_type="text/html")["path"]
    for agent in (one, other):
        agent.do("sessions/hook", event="tool", paths=[MARKUP])
    text = f'{MARKUP} {path}\n\n```html\n{MARKUP}\n```\n\n[{MARKUP}](https://example.com/ "{MARKUP}") ![{MARKUP}](https://example.com/i.png)'
    asked = ask(one, "codex", text, thread=MARKUP)
    other.do(
        "mail/reply", message_id=asked["request_id"], content=MARKUP, status="needs_human", what_to_decide=f"{MARKUP}?"
    )
    failed = other.do("mail/send", to="claude", content=MARKUP)["id"]
    one.do("mail/reply", message_id=failed, content=MARKUP, status="error")
    window(hub, "claude", project="other", user="maria").do("mail/send", to="@sam", content=MARKUP)
    hub.owner.do("tokens/create", agent="claude", project="app", label=MARKUP)
    return {
        "/": 12,
        "/digest": 6,
        "/conversations?state=failed": 2,
        "/for-you": 9,
        "/conversations": 12,
        f"/conversations?thread={asked['thread_id']}": 5,
        "/board": 2,
        f"/board?item={key}": 6,
        "/settings?tab=gate": 1,
        "/settings?tab=tokens": 1,
    }
