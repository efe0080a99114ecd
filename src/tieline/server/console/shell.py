"""What the console's pages share: who is looking, at which projects, and the navigation around the page."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlencode

from fastapi import Request, Response

from tieline.contract import lengths
from tieline.contract.accounts import Profile, WhoAmI
from tieline.contract.codec import coerce
from tieline.contract.command import Command
from tieline.contract.refusals import Refused
from tieline.contract.text import quoted
from tieline.core import directory
from tieline.core.accounts import projects
from tieline.core.caller import Caller
from tieline.core.console import status as person_status
from tieline.server.console import access, pages, refusals
from tieline.server.console.access import Visitor
from tieline.server.http.exchange import exchange_of
from tieline.service.hub import Hub
from tieline.service.operation import Effect
from tieline.store.transaction import Transaction

T = TypeVar("T")


@dataclass
class Shell:
    hub: Hub
    request: Request
    visitor: Visitor
    profile: Profile
    count: int
    """Of the entries in the person's queue."""
    project: str | None = None
    """The one project that the page is narrowed to."""

    @property
    def path(self) -> str:
        return str(self.request.scope["path"])

    @property
    def hub_url(self) -> str:
        return exchange_of(self.request).base_url

    @property
    def project_names(self) -> list[str]:
        return [each.name for each in self.profile.projects if self.project in (None, each.name)]

    def text(self, name: str) -> str:
        given = self.request.query_params.get(name, "")
        lengths.check({name: given}, self.hub.settings.limits)
        return str(coerce(name, str, given)).strip()

    def number(self, name: str, default: int = 0) -> int:
        return int(coerce(name, int, self.text(name))) if self.text(name) else default

    def link(self, path: str, /, **query: object) -> str:
        """To a page, for the same project unless another is named."""
        given = {name: value for name, value in {"project": self.project, **query}.items() if value}
        return exchange_of(self.request).prefix + (f"{path}?{urlencode(given)}" if given else path)

    def here(self, /, **changes: object) -> str:
        """To this page, with some of its query changed."""
        return self.link(self.path, **{**self.request.query_params, **changes})

    def project_ids(self, tx: Transaction, caller: Caller) -> list[int]:
        mine = directory.projects_of(tx, caller.agent.user_id)
        return [each.id for each in mine if self.project in (None, each.name)]

    async def read(self, look: Callable[[Transaction, Caller], T], project: str | None = None) -> T:
        call = self.visitor.call(project or self.project)
        return await self.hub.run_as("console/page", call, look, effect=Effect.SCANS)

    async def ask(self, command: Command[T]) -> T:
        found: T = (await self.hub.call(self.visitor.call(self.project), command)).unwrap()
        return found

    async def render(self, template: str, status: int = 200, **values: Any) -> Response:
        """Off the event loop, since Markdown and highlighting take a while on long texts."""
        return await asyncio.to_thread(
            pages.render, self.request, template, self.visitor, status=status, shell=self, **values
        )


def page(show: Callable[[Shell], Awaitable[Response]]) -> Callable[[Hub, Request], Awaitable[Response]]:
    """A handler for a page that needs a signed-in person."""

    async def handle(hub: Hub, request: Request) -> Response:
        visitor = await access.visitor(hub, request)
        if visitor is None:
            return pages.ask_to_sign_in(request)
        profile, count = await hub.run_as("console/page", visitor.call(), _frame, effect=Effect.SCANS)
        shell = Shell(hub, request, visitor, profile, count)
        try:
            if (wanted := shell.text("project")) and wanted not in shell.project_names:
                raise Refused("not_found", f"You have no project {quoted(wanted)}.")
            shell.project = wanted or None
            return await show(shell)
        except Refused as refusal:
            return await shell.render("missing.html", refusal.status, problem=refusals.for_person(refusal))

    return handle


def _frame(tx: Transaction, caller: Caller) -> tuple[Profile, int]:
    return projects.who_am_i(tx, caller, WhoAmI()), person_status.count(tx, caller)
