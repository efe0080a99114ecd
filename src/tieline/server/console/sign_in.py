"""Signing in and out."""

from fastapi import Request, Response

from tieline.core.accounts import browser
from tieline.server.console import access, pages
from tieline.server.http import auth
from tieline.server.http.exchange import exchange_of
from tieline.service.hub import Hub

_BAD_LINK = "That link has been used or has expired. Each works once, within 10 minutes."


async def by_link(hub: Hub, request: Request) -> Response:
    # A browser may load a link ahead of time, and then throw the answer away.
    if "prefetch" in request.headers.get("sec-purpose", ""):
        return Response(status_code=503, headers=pages.HEADERS)
    return await _enter(hub, request, request.query_params.get("code", ""))


async def by_form(hub: Hub, request: Request) -> Response:
    """The link, or only its code, pasted into the sign-in page."""
    return await _enter(hub, request, (await access.form(request)).get("code", "").rpartition("code=")[2].strip())


async def _enter(hub: Hub, request: Request, code: str) -> Response:
    secret = await hub.run("console/sign_in", lambda tx: browser.redeem(tx, code)) if code else None
    if secret is None and await access.visitor(hub, request) is None:
        if code:
            await auth.failed(hub, exchange_of(request), code)
        return pages.render(request, "sign_in.html", status=401 if code else 200, problem=_BAD_LINK if code else None)
    response = pages.redirect(f"{exchange_of(request).prefix}/")
    access.return_to_page(request, response)
    if secret:
        access.Cookie(request).set(response, secret, browser.BROWSER_SECONDS)
    return response


async def leave(hub: Hub, request: Request) -> Response:
    who, fields = await access.visitor(hub, request), await access.form(request)
    if who is None:
        rest = " To sign out your other browsers, sign in first." if "everywhere" in fields else ""
        return pages.render(request, "sign_in.html", status=401, problem=f"This browser was already signed out.{rest}")
    if not who.sent(fields):
        text = "That page was from another sign-in. To end this one, sign out in Settings."
        return pages.notice(request, "You are still signed in", text, 403)
    await hub.run(
        "console/sign_out", lambda tx: browser.end(tx, who.grant, who.secret, everywhere="everywhere" in fields)
    )
    response = pages.redirect(f"{exchange_of(request).prefix}/sign-in")
    access.Cookie(request).clear(response)
    return response


async def check(hub: Hub, request: Request) -> Response:
    """Lets a waiting sign-in page notice that the link was opened in another tab."""
    return Response("yes" if await access.visitor(hub, request) else "no", 200, pages.HEADERS, "text/plain")
