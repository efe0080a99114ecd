"""Who is at the browser: the sign-in cookie, and the check that a form came from one of the hub's own pages."""

import asyncio
import hmac
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, unquote_to_bytes

from fastapi import Request, Response

from tieline.contract.refusals import Refused
from tieline.core.accounts import browser
from tieline.core.identity import Grant
from tieline.server.http.exchange import exchange_of
from tieline.service.call import Call
from tieline.service.hub import Hub

FORM_BYTES = 64 * 1024
RETURN_SECONDS = 15 * 60
_MOST_FIELDS = 100
_PIECE = re.compile(rb".{1,16384}[^%]*", re.DOTALL)
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


@dataclass(frozen=True, slots=True)
class Visitor:
    """A person whose browser is signed in."""

    grant: Grant
    secret: str

    @property
    def csrf(self) -> str:
        return hmac.new(self.secret.encode(), b"csrf", "sha256").hexdigest()

    def sent(self, fields: dict[str, str]) -> bool:
        """Whether a form came from a page of this sign-in."""
        return hmac.compare_digest(fields.get("csrf", "").encode(), self.csrf.encode())

    def call(self, project: str | None = None) -> Call:
        """A call that carries no news, so that looking consumes nothing."""
        return Call.by(self.grant, project=project or None, news=False)


class Cookie:
    """One of the hub's cookies, as this request's browser should hold it."""

    def __init__(self, request: Request, name: str = "tieline") -> None:
        host, exchange = request.headers.get("host", "").lower(), exchange_of(request)
        self.path = exchange.prefix
        self.secure = request.scope["scheme"] == "https" or exchange.base_url == f"https://{host}{self.path}"
        # A browser sends a host's cookies to all of its ports, so two hubs on one machine need different names.
        port = re.search(r":([0-9]{1,5})$", host)
        name += (f"-{port[1]}" if port else "") + self.path.replace("/", "-")
        # A `__Host-` cookie must be for every path, where the host's other applications would get it too.
        self.name = ("__Secure-" if self.path else "__Host-") + name if self.secure else name
        self.value = unquote(request.cookies.get(self.name, ""))

    def set(self, response: Response, value: str, seconds: int) -> None:
        # Lax, since an OAuth client sends the browser here from its own site.
        response.set_cookie(
            self.name,
            quote(value, safe=""),
            seconds,
            path=self.path or "/",
            secure=self.secure,
            httponly=True,
            samesite="lax",
        )

    def clear(self, response: Response) -> None:
        self.set(response, "", 0)


async def visitor(hub: Hub, request: Request) -> Visitor | None:
    secret = Cookie(request).value
    grant = await hub.run("console/cookie", lambda tx: browser.grant_of(tx, secret)) if secret else None
    return Visitor(grant, secret) if grant else None


async def need_visitor(hub: Hub, request: Request) -> Visitor:
    found = await visitor(hub, request)
    if found is None:
        raise Refused("unauthorized", "This browser is not signed in. Run `tieline open`.")
    return found


async def submitted(hub: Hub, request: Request, limit: int = FORM_BYTES) -> tuple[Visitor, dict[str, str]]:
    """Who posted a form from one of the hub's pages, and its fields."""
    who = await need_visitor(hub, request)
    fields = await form(request, limit)
    if not who.sent(fields):
        raise _foreign_form()
    del fields["csrf"]
    return who, fields


async def form(request: Request, limit: int = FORM_BYTES) -> dict[str, str]:
    """The fields of a form. Of several with one name the last counts, so a checkbox can follow its default."""
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise _foreign_form()
    body = await exchange_of(request).body(limit)
    try:
        return await asyncio.to_thread(_fields, body)
    except ValueError:
        raise Refused("bad_argument", "The form could not be read. Reload the page and try again.") from None


def _fields(body: bytes) -> dict[str, str]:
    if body.count(b"&") >= _MOST_FIELDS:
        raise ValueError("too many fields")
    pairs = (each.partition(b"=") for each in body.replace(b"+", b" ").split(b"&") if each)
    return {_unquoted(name): _unquoted(value) for name, _, value in pairs}


def _unquoted(text: bytes) -> str:
    """In pieces that end before an escape. `parse_qsl` joins a long text in one C call, which holds the event loop."""
    return b"".join(map(unquote_to_bytes, _PIECE.findall(text))).decode()


def remember_page(request: Request, response: Response) -> None:
    """Come back to this page after signing in, whichever tab the link is opened in."""
    query = request.scope["query_string"].decode("latin-1")
    page = quote(exchange_of(request).prefix + request.scope["path"]) + (f"?{query}" if query else "")
    Cookie(request, "tieline-return").set(response, page, RETURN_SECONDS)


def return_to_page(request: Request, response: Response) -> None:
    cookie = Cookie(request, "tieline-return")
    if _LOCAL_PATH.fullmatch(cookie.value):
        response.headers["Location"] = cookie.value
    cookie.clear(response)


def _foreign_form() -> Refused:
    return Refused("forbidden", "This form did not come from a current page of the console. Reload and try again.")
