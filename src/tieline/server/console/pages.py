"""Turning a template into a response that a browser treats strictly."""

import functools
from typing import TYPE_CHECKING, Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from tieline import install
from tieline.server.console import access, assets
from tieline.server.console.access import Visitor
from tieline.server.http.exchange import exchange_of

if TYPE_CHECKING:
    from jinja2 import Environment

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; form-action 'self'",
    "Cache-Control": "no-store",
    # Under no-referrer a browser posts forms with `Origin: null`, which the hub refuses.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@functools.cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context

    from tieline.server.console import filters

    templates = Environment(
        loader=PackageLoader("tieline.server.console"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(filters.FILTERS)
    templates.globals["asset"] = pass_context(lambda context, name: context["root"] + assets.url(name))
    return templates


def render(
    request: Request,
    template: str,
    visitor: Visitor | None = None,
    /,
    *,
    status: int = 200,
    leaves_site: bool = False,
    **values: Any,
) -> Response:
    """A page. `leaves_site` is for one whose form is answered by a redirect to another site."""
    install.require_unchanged()  # Templates and scripts are read on first use, and must be of this version.
    values |= {"root": exchange_of(request).prefix, "csrf": visitor.csrf if visitor else ""}
    html = _templates().get_template(template).render(values)
    # Browsers hold every redirect after a form to form-action, and the other site may redirect again.
    headers = HEADERS | ({"Content-Security-Policy": _POLICY} if leaves_site else {})
    return HTMLResponse(visible(html).encode(errors="replace"), status, headers)


def redirect(url: str) -> Response:
    return Response(status_code=303, headers={**HEADERS, "Location": url})


def notice(request: Request, title: str, text: str, status: int = 200) -> Response:
    """A page that says one thing. Backticks in `text` mark code."""
    return render(request, "notice.html", status=status, title=title, text=text)


def ask_to_sign_in(request: Request) -> Response:
    """For a browser that is not signed in. Once it is, it comes back to this request's URL."""
    response = render(request, "sign_in.html", status=401, problem=None)
    access.remember_page(request, response)
    return response


def visible(html: str) -> str:
    """Characters that reverse the text around them could make a command or a file name read as another."""
    # One pattern would hold the interpreter's lock for as long as it takes to read a page of megabytes.
    for character in "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069":
        html = html.replace(character, "\ufffd")
    return html
