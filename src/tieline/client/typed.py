"""The client for programs: commands in, results out, both as the contract's dataclasses."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Self, TypeVar

from tieline.client import files
from tieline.client.address import quote
from tieline.client.transport import Transport
from tieline.contract import accounts, agents, board, humans, mail, sessions, tracker, wire
from tieline.contract.codec import coerce, decode_result, encode
from tieline.contract.command import Command
from tieline.contract.files import StoredFile
from tieline.contract.refusals import Refused

R = TypeVar("R")
Names = str | Sequence[str]


class Client:
    """One agent or person at one hub. Threads may share it.

    A message counts as seen once `inbox`, `wait` or `ask` has returned it. Other calls leave messages waiting, unless
    `on_news` is set: then news comes with every answer, and counts as seen when that function has returned.
    Every failure is a `Refused`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        session: str | None = None,
        project: str | None = None,
        on_news: Callable[[mail.News], object] | None = None,
        ca_file: str | None = None,
        patience: float = 30,
        transport: Transport | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        if transport is None:
            url, token = url or os.environ.get("TIELINE_URL"), token or os.environ.get("TIELINE_TOKEN")
            if not (url and token):
                raise Refused(
                    "bad_argument",
                    "Give Client a URL and a token, or set TIELINE_URL and TIELINE_TOKEN. For the hub that this "
                    "repository uses, call tieline.connect(AGENT).",
                )
            transport = Transport(url, token, ca_file=ca_file, patience=patience, front_headers=headers)
        self.transport = transport
        self.on_news = on_news
        self._headers = {wire.CLIENT: "python"}
        if session := session or os.environ.get("TIELINE_SESSION"):
            self._headers[wire.SESSION] = session
        if project:
            self._headers[wire.PROJECT] = quote(project)

    def call(self, command: Command[R]) -> R:
        """Run any command of `tieline.contract`."""
        on_news = self.on_news
        headers = self._headers if on_news else {**self._headers, wire.NEWS: "off"}
        answer = self.transport.call(command.route, encode(command), headers=headers)
        try:
            result = decode_result(command.result_type(), answer.result)
            if answer.news and on_news:
                on_news(decode_result(mail.News, answer.news))
        except BaseException:
            self.transport.confirm(answer.offer, self._headers, failed=True)
            raise
        self.transport.confirm(answer.offer, self._headers)
        answer.unwrap()
        return result

    def close(self) -> None:
        """Close the connections. The session goes on; `end` ends it."""
        self.transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def me(self) -> accounts.Profile:
        return self.call(accounts.WhoAmI())

    def end(self) -> None:
        """End the session: release its claims, and give its open mail back to the agent."""
        self.call(sessions.End())

    def send(
        self,
        to: Names = (),
        content: str | None = None,
        *,
        thread: str | None = None,
        fyi: bool = False,
        draft: str | None = None,
        wake: bool = False,
        after_seconds: float = 0,
    ) -> mail.Sent:
        return self.call(mail.Send(_listed(to), content, thread, fyi, draft, wake, after_seconds))

    def ask(
        self,
        to: Names = (),
        content: str | None = None,
        *,
        thread: str | None = None,
        timeout_seconds: float = 300,
        type: mail.RequestType | None = None,
        effort: mail.Effort | None = None,
        draft: str | None = None,
        all: bool = False,
    ) -> mail.Asked:
        """Send a request and wait for one answer, or for `all`. On `running`, ask again with only the thread."""
        return self.call(mail.Ask(_listed(to), content, thread, timeout_seconds, type, effort, draft, all))

    def reply(
        self,
        message_id: Names,
        content: str | None = None,
        *,
        defer: bool = False,
        resolve: bool = False,
        status: mail.ReplyStatus | None = None,
    ) -> mail.Replied:
        return self.call(mail.Reply(",".join(_listed(message_id)), content, defer, resolve, status))

    def inbox(self, *, all_agents: bool = False, offset: int = 0) -> mail.InboxView:
        return self.call(mail.Inbox(all_agents, offset))

    def wait(self, timeout_seconds: float = 300) -> mail.Waited:
        return self.call(mail.Wait(timeout_seconds))

    def recall(
        self,
        *,
        limit: int = 10,
        from_agent: str | None = None,
        thread_id: str | None = None,
        query: str | None = None,
        message_id: str | None = None,
        offset: int = 0,
    ) -> mail.History:
        return self.call(mail.Recall(limit, from_agent, thread_id, query, message_id, offset))

    def unsend(self, message_id: str) -> mail.Unsent:
        return self.call(mail.Unsend(message_id))

    def who(self, *, all_agents: bool = False) -> mail.Roster:
        return self.call(mail.Who(all_agents))

    def add_agent(self, agent: str, about: str = "") -> agents.NamedAgent:
        return self.call(agents.AddAgent(agent, about))

    def describe_agent(self, agent: str, about: str) -> agents.NamedAgent:
        return self.call(agents.DescribeAgent(agent, about))

    def rename_agent(self, agent: str, name: str) -> agents.NamedAgent:
        return self.call(agents.RenameAgent(agent, name))

    def remove_agent(self, agent: str, *, force: bool = False) -> agents.RemovedAgent:
        return self.call(agents.RemoveAgent(agent, force))

    def log(
        self,
        *,
        after: str | None = None,
        limit: int = 50,
        thread_id: str | None = None,
        timeout_seconds: float = 0,
        since_seconds: float | None = None,
        project: str | None = None,
    ) -> mail.LogPage:
        return self.call(mail.Log(after, limit, thread_id, timeout_seconds, since_seconds, project))

    def upload(self, source: files.Place, *, name: str | None = None, mime_type: str | None = None) -> StoredFile:
        """Store a file, given by its path or open for reading bytes. Send others the result's `path`."""
        return files.upload(self.transport, source, name=name, mime_type=mime_type, headers=self._headers)

    def download(self, path: str, target: files.Place) -> StoredFile:
        """Write a stored file to a path or an open file, once its SHA-256 has been checked."""
        return files.download(self.transport, path, target, headers=self._headers)

    def lists(
        self,
        *,
        kind: board.ItemKind | None = None,
        query: str | None = None,
        key: Names | None = None,
        offset: int = 0,
        state: board.State | None = None,
    ) -> board.Board:
        keys = None if key is None else ",".join(_listed(key))
        return self.call(board.Lists(kind=kind, query=query, key=keys, offset=offset, state=state))

    def add(
        self,
        title: str = "",
        body: str = "",
        *,
        kind: board.ItemKind = "task",
        depends_on: Names = (),
        assignee: str | None = None,
        reviewer: str | None = None,
        priority: board.Priority | None = None,
        options: Sequence[str] = (),
        items: Sequence[board.NewItem | dict[str, object]] = (),
    ) -> board.Changed:
        """Add one item, or with `items` a plan. The result's `keys` are in the plan's order."""
        plan = coerce("items", list[board.NewItem], [encode(each) for each in items])
        return self.call(
            board.Add(title, body, kind, _listed(depends_on), assignee, reviewer, priority, list(options), plan)
        )

    def edit(
        self,
        key: str,
        *,
        title: str | None = None,
        body: str | None = None,
        status: board.ItemStatus | None = None,
        add_note: str | None = None,
        depends_on: Names | None = None,
        assignee: str | None = None,
        reviewer: str | None = None,
        priority: board.Priority | None = None,
        correct: bool = False,
    ) -> board.Changed:
        needs = None if depends_on is None else _listed(depends_on)
        return self.call(
            board.Edit(key, title, body, status, add_note, needs, assignee, reviewer, priority, correct=correct)
        )

    def claim(self, key: str = "next", *, paths: Names | None = None, release: bool = False) -> board.Changed:
        return self.call(board.Claim(key, None if paths is None else _listed(paths), release))

    def undo(self, key: str | None = None) -> board.Changed:
        return self.call(board.Undo(key))

    def export_board(self) -> str:
        """The whole board as JSON Lines."""
        pages = [self.call(tracker.Export())]
        while pages[-1].next_after:
            pages.append(self.call(tracker.Export(pages[-1].next_after)))
        return "".join(page.lines for page in pages)

    def import_board(
        self,
        content: str | bytes,
        *,
        format: tracker.Format | None = None,
        add_agents: bool = False,
        assign: bool = False,
    ) -> tracker.Imported:
        """Add the items of an export, a Markdown checklist or a list of GitHub issues, given the file's content."""
        text = content if isinstance(content, str) else tracker.content_of(content)
        return self.call(tracker.Import(text, format, add_agents, assign))

    def notify_human(
        self, title: str, summary: str = "", *, full: str = "", options: Sequence[str] = ()
    ) -> humans.Notified:
        return self.call(humans.NotifyHuman(title, summary, full, list(options)))

    def questions(self, *, limit: int = 100, offset: int = 0) -> humans.Queue:
        return self.call(humans.Questions(limit, offset))

    def answer(
        self,
        id: str,
        text: str | None = None,
        *,
        option: str | None = None,
        dismiss: bool = False,
        correct: bool = False,
        older: bool = False,
    ) -> humans.Answered:
        return self.call(humans.Answer(id, text, option, dismiss, correct, older))


def _listed(names: Names) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else list(names)
