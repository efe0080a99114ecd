"""The authorization endpoint: the page on which a signed-in person lets a client act as one of their agents.

Nothing is fetched, stored or redirected for a browser that is not signed in, so a stranger can use the page neither as
a relay nor as a redirector. The request lives in the page's URL, and is checked again when the form comes back.
"""

import re
from urllib.parse import urlencode, urlsplit

from fastapi import Request, Response

from tieline.contract.accounts import WhoAmI
from tieline.contract.refusals import Refused
from tieline.core import ids
from tieline.core.accounts import oauth_clients, oauth_grants
from tieline.core.accounts.oauth_clients import Client, OAuthError
from tieline.core.accounts.oauth_grants import Authorization
from tieline.core.caller import Caller
from tieline.server.console import access, pages, refusals
from tieline.server.console.access import Visitor
from tieline.server.http.exchange import exchange_of, parse
from tieline.server.oauth import discovery, parameters
from tieline.service.hub import Hub
from tieline.service.operation import Effect
from tieline.store.transaction import Transaction

DOCUMENT_BYTES = 16 * 1024
_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")


async def show(hub: Hub, request: Request) -> Response:
    who = await access.visitor(hub, request)
    return await _handle(hub, request, who, None) if who else pages.ask_to_sign_in(request)


async def decide(hub: Hub, request: Request) -> Response:
    who = await access.visitor(hub, request)
    if who is None:
        return pages.ask_to_sign_in(request)
    try:
        form = await access.form(request)
    except Refused as refusal:
        return pages.notice(request, "Nothing was connected", refusals.for_person(refusal), refusal.status)
    return await _handle(hub, request, who, form)


async def _handle(hub: Hub, request: Request, who: Visitor, form: dict[str, str] | None) -> Response:
    base = exchange_of(request).base_url
    try:
        query = parameters.read(request.scope["query_string"])
        client = await _client(hub, parameters.need(query, "client_id"))
        redirect_uri = client.redirect_for(query.get("redirect_uri"))
        if redirect_uri is None:
            raise OAuthError("invalid_request", "`redirect_uri` is not one that this client has listed.")
    except OAuthError as error:
        return pages.notice(request, "This client cannot connect", f"{error.message} Nothing was connected.", 400)

    def back(**answer: str) -> Response:
        answer |= {"iss": base, **({"state": query["state"]} if "state" in query else {})}
        return pages.redirect(redirect_uri + ("&" if "?" in redirect_uri else "?") + urlencode(answer))

    try:
        asked = _checked(base, client, redirect_uri, query)
    except OAuthError as error:
        return back(error=error.error, error_description=error.message)
    query |= {"redirect_uri": redirect_uri}
    shown = query.pop("shown", "")
    if form is None:
        return await _page(hub, request, who, asked, query, {})
    project, agent = (form.get(name, "").replace("\0", "").strip() for name in ("project", "agent"))

    def answer(tx: Transaction, caller: Caller) -> str | None:
        oauth_grants.check_undecided(tx, caller, asked, shown)
        return oauth_grants.consent(tx, caller, asked, project, agent) if form.get("decision") == "allow" else None

    try:
        if not who.sent(form):
            raise Refused("forbidden", "That page was from another sign-in, so nothing was done. Decide again here.")
        code = await hub.run_as("oauth/consent", who.call(), answer, effect=Effect.WRITES)
    except Refused as refusal:
        return await _page(hub, request, who, asked, query, form, refusal)
    return back(code=code) if code else back(error="access_denied", error_description="The user declined.")


async def _client(hub: Hub, client_id: str) -> Client:
    if not oauth_clients.names_a_document(client_id):
        client = await hub.run("oauth/client", lambda tx: oauth_clients.registered(tx, client_id))
        if client is None:
            raise OAuthError("invalid_client", "This hub does not know the client. Remove it and add it again.")
        return client
    try:
        document = await hub.relay.fetch(client_id, max_bytes=DOCUMENT_BYTES, seconds=5, redirects=0)
        return oauth_clients.from_document(client_id, parse(document.body))
    except Refused as error:
        raise OAuthError("invalid_client", f"The client's metadata document is of no use. {error}") from None


def _checked(base: str, client: Client, redirect_uri: str, query: dict[str, str]) -> Authorization:
    if parameters.need(query, "response_type") != "code":
        raise OAuthError("unsupported_response_type", "`response_type` must be code.")
    if query.get("code_challenge_method") != "S256" or not _CHALLENGE.fullmatch(query.get("code_challenge", "")):
        raise OAuthError("invalid_request", "PKCE is required: a `code_challenge`, with `code_challenge_method` S256.")
    resource = parameters.resource(base, query.get("resource"))
    return Authorization(client, redirect_uri, query["code_challenge"], resource)


async def _page(
    hub: Hub,
    request: Request,
    who: Visitor,
    asked: Authorization,
    query: dict[str, str],
    form: dict[str, str],
    problem: Refused | None = None,
) -> Response:
    profile = (await hub.call(who.call(), WhoAmI())).unwrap()
    allowed = await hub.run_as("oauth/consent", who.call(), lambda tx, caller: oauth_grants.allowed(tx, caller, asked))
    local = oauth_clients.is_loopback(asked.redirect_uri)
    return pages.render(
        request,
        "oauth_consent.html",
        who,
        status=problem.status if problem else 200,
        leaves_site=True,
        client=asked.client,
        destination=None if local else urlsplit(asked.redirect_uri).hostname,
        action=f"{exchange_of(request).prefix}{discovery.AUTHORIZE}?{urlencode(query | {'shown': allowed})}",
        allowed=allowed,
        user=profile.self.user,
        projects=[each.name for each in profile.projects],
        project=form.get("project", ""),
        agent=form.get("agent", _suggested_name(asked.client, local)),
        problem=refusals.for_person(problem) if problem else None,
    )


def _suggested_name(client: Client, local: bool) -> str:
    """A web client gets a suffix, so that by default it does not share a mailbox with its namesake in a terminal."""
    try:
        return ids.new_name("an agent", "-".join(ids.words_in(client.name)[:3]) + ("" if local else "-web"))
    except Refused:
        return "assistant"
