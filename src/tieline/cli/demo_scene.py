"""What `tieline demo --console` shows: scripted agents at work on a shop, who react to what the person does."""

import base64
import contextlib
import itertools
import threading
import time
from collections.abc import Callable
from typing import Any

from tieline.cli import common, console
from tieline.client.transport import Transport
from tieline.contract import wire
from tieline.contract.refusals import Refused

PROJECT = "shop"
TICK_SECONDS = 2
TICKS_PER_MESSAGE = 6

_SHAPE = """Newest first, with a cursor:

```python
@router.get("/orders")
def orders(after: str | None = None, limit: int = 50) -> Page[Order]:
    return store.page(after, min(limit, 200))  # never the whole table
```

The full schema is in {path}"""
_SCHEMA = '{"id": "string", "total_cents": "integer", "placed_at": "date-time"}\n'
_CHATTER = [
    ("tests", "frontend", "Checkout suite: **48 passed**, none flaky."),
    ("frontend", "tests", "The pay button now has `data-test=pay`, so the XPath can go."),
    ("backend", "all", "Restarting the dev database in a minute."),
    ("tests", "backend", "`GET /orders` takes 31 ms with 10,000 rows."),
    ("backend", "frontend", "Empty pages now return `[]`, not a 404."),
]


class _Actor:
    """One session of an agent."""

    def __init__(self, owner: Transport, name: str, client: str, machine: str, **where: str) -> None:
        token = owner.result("tokens/create", {"agent": name, "project": PROJECT, **where})["token"]
        headers = {wire.SESSION: "demo", wire.CLIENT: client, wire.MACHINE: machine}
        self._hub = Transport(owner.url, token, headers=headers, patience=0)
        self.read()

    def do(self, route: str, **body: object) -> Any:
        answer = self._hub.call(route, body)
        self._hub.confirm(answer.offer)
        return answer.unwrap()

    def take(self, title: str, paths: str = "", **more: object) -> str:
        key: str = self.do("board/add", title=title, **more)["item"]["key"]
        self.do("board/claim", key=key, paths=paths)
        return key

    def read(self) -> list[dict[str, Any]]:
        """The open and unseen messages. Those from the person are acknowledged."""
        pending: list[dict[str, Any]] = self.do("mail/inbox")["pending"]
        for message in pending:
            if message["speaker"] == "human" and message["open"]:
                self.do("mail/reply", message_id=message["id"], content="Got it. (This demo agent follows a script.)")
        return pending

    def ask(self, to: str, question: str, thread: str) -> None:
        """Send a request, and go on waiting for its answer in the background."""
        self.read()
        thread_id = self.do("mail/ask", to=to, content=question, thread=thread, timeout_seconds=0)["thread_id"]
        _in_background(lambda: self.do("mail/ask", thread=thread_id, timeout_seconds=3_600))

    def stay_idle(self) -> None:
        """Stay idle, as a window does until its bridge is told to wake it."""
        while True:
            self.do("sessions/hook", event="idle")
            if self.do("sessions/watch", wake="demo", timeout_seconds=50)["nudge"]:
                self.read()


class Scene:
    def __init__(self, url: str, owner_token: str) -> None:
        self._owner = owner = Transport(url, owner_token, headers={wire.PROJECT: PROJECT})
        self._cast = {
            "backend": _Actor(owner, "backend", "claude", "laptop"),
            "frontend": _Actor(owner, "frontend", "codex", "laptop"),
            "tests": _Actor(owner, "tests", "gemini", "build-box"),
            "search": _Actor(owner, "search", "claude", "laptop"),
        }
        self._ticks = itertools.count(1)
        self._lines = itertools.cycle(_CHATTER)
        self._fill_board()
        self._talk()
        self._reach_the_person()

    def _fill_board(self) -> None:
        backend, frontend, tests, search = self._cast.values()
        for title in ("Move prices to integer cents", "Set up the staging database"):
            backend.do("board/edit", key=backend.take(title), status="done")
        orders = backend.take("Add the orders endpoint", "api/orders/**", body="Paged, newest first. Needs an index.")
        backend.do("board/edit", key=orders, add_note="The index is in. Paging is next.")
        history = frontend.take("Order history page", "web/orders/**")
        tests.take("Cover checkout end to end", "e2e/**")
        search.take("Rank products by recent sales", "api/search/**")
        for title in ("Email a receipt after payment", "Rate-limit the sign-in form"):
            backend.do("board/add", title=title)
        frontend.do("board/add", title="Export orders as CSV", depends_on=[orders, history])
        frontend.do("board/add", title="Dates are shown in the buyer's time zone", kind="decision")
        for actor in (backend, search):
            actor.do("sessions/hook", event="tool", paths=["api/models/product.py"])

    def _talk(self) -> None:
        backend, frontend, tests, _ = self._cast.values()
        question = "What will `GET /orders` return? I am building the history page on it."
        asked = frontend.do("mail/ask", to="backend", content=question, thread="orders-api", timeout_seconds=0)
        stored = backend.do("files/store", filename="order.json", file_data=base64.b64encode(_SCHEMA.encode()).decode())
        backend.do("mail/reply", message_id=asked["request_id"], content=_SHAPE.format(path=stored["path"]))
        backend.read()
        asked = backend.do("mail/ask", to="tests", content="Run the load test on staging.", timeout_seconds=0)
        why = "Staging answers 503: its disk is full."
        tests.do("mail/reply", message_id=asked["request_id"], content=why, status="error")
        frontend.ask("backend", "Thanks. Can I stop calling `/v1/purchases` now?", "orders-api")
        tests.ask("backend", "Should the suite still cover `/v1/purchases`?", "old-endpoint")

        docs = _Actor(self._owner, "docs", "opencode", "laptop")
        docs.do("human/notify", title="The API reference is up to date", summary="12 pages changed. No broken links.")
        docs.do("sessions/hook", event="idle")
        _in_background(docs.stay_idle)
        _Actor(self._owner, "reviewer", "codex", "build-box").do("sessions/end")
        self._cast["search"].do("mail/send", to="reviewer", content="The ranking change is ready for review.")

    def _reach_the_person(self) -> None:
        self._question = self._cast["backend"].do(
            "human/notify",
            title="Remove the old /v1/purchases endpoint?",
            summary="`GET /orders` replaces it. The mobile app still called it **214 times** yesterday.",
            options=["Keep it for 30 days", "Remove it now"],
        )["id"]
        self._cast["tests"].do(
            "board/add", title="Put the payment sandbox key in CI", kind="request", body="I need `PAY_TEST_KEY` there."
        )
        me = self._owner.result("accounts/me")["self"]["user"]
        visitor = _Actor(self._owner, "app", "claude", "desk", project="mobile", user="mobile-team")
        visitor.do("mail/send", to=f"@{me}", content="When does /v1/purchases go away? Our next release still uses it.")

    def tick(self) -> None:
        """Each agent reads its mail, and now and then one says something."""
        backend = self._cast["backend"]
        pending = {name: actor.read() for name, actor in self._cast.items()}["backend"]
        if decided := next((each["content"] for each in pending if each["reply_to"] == self._question), None):
            for request in (each for each in pending if each["kind"] == "request"):
                backend.do("mail/reply", message_id=request["id"], content=f"The decision: {decided}")
        if next(self._ticks) % TICKS_PER_MESSAGE == 0:
            sender, to, text = next(self._lines)
            self._cast[sender].do("mail/send", to=to, content=text, fyi=True)


def play(url: str, owner_token: str) -> None:
    """Set the scene, print the sign-in link, and keep the agents going until interrupted."""
    scene = Scene(url, owner_token)
    console.show(Transport(url, owner_token).result("console/link")["url"])
    common.echo("The agents follow a script: answer their question, or write to one. Ctrl-C ends the demo.")
    while True:
        # The person may have revoked a token or taken an item away, which is no reason to stop.
        with contextlib.suppress(Refused):
            scene.tick()
        time.sleep(TICK_SECONDS)


def _in_background(work: Callable[[], object]) -> None:
    def until_the_hub_stops() -> None:
        with contextlib.suppress(Refused):
            work()

    threading.Thread(target=until_the_hub_stops, daemon=True).start()
