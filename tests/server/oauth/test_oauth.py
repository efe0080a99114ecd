"""OAuth step by step, as a client that makes every mistake would go through it."""

import base64
import hashlib
import json
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.support import needs
from tests.support.callers import Agent, Api, fetch, later
from tests.support.forms import FORM, Browser
from tests.support.teams import status
from tieline.contract.limits import DAY, HOUR
from tieline.core.accounts import oauth_clients

CALLBACK = "https://chat.example/callback"
VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
DOCUMENT = "https://files.example/client.json"


def answer_of(response):
    return {"status": response.status, **json.loads(response.body)}


def register(hub, headers=None, **metadata):
    usual = {"client_name": "Chat", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    return answer_of(fetch(hub.url, "/oauth/register", usual | metadata, headers))


def sent_back(response):
    assert response.status == 303, response.text
    return dict(parse_qsl(urlsplit(response.location).query))


class Chat:
    """A client, and the browser of the person who connects it."""

    def __init__(self, hub, person=None, client_id=None):
        self.hub, self.id, self.browser = hub, client_id or register(hub)["client_id"], Browser(hub.url)
        self.browser.sign_in(person or hub.person())

    def link(self, **changes):
        query = {"response_type": "code", "client_id": self.id, "redirect_uri": CALLBACK, "state": "a b&c"}
        query |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256", "resource": f"{self.hub.url}/mcp"}
        return "/oauth/authorize?" + urlencode(query | changes)

    def page(self, **changes):
        return self.browser.go(self.link(**changes))

    def code(self, **changes):
        return sent_back(self.browser.submit(self.page(**changes), decision="allow", project="app", agent="chat"))[
            "code"
        ]

    def post(self, path="/oauth/token", hub=None, headers=None, **fields):
        body = urlencode({"client_id": self.id, **fields}).encode()
        return answer_of(fetch((hub or self.hub).url, path, body, FORM | (headers or {})))

    def trade(self, code, **changes):
        fields = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, "redirect_uri": CALLBACK}
        return self.post(**fields | changes)

    def refresh(self, tokens, **changes):
        return self.post(grant_type="refresh_token", refresh_token=tokens["refresh_token"], **changes)

    def connect(self, **changes):
        return self.trade(self.code(**changes))

    def works(self, tokens, tools="default", **headers):
        request = Agent(self.hub.url, tokens["access_token"], None, tools).request("inbox", {}, headers)
        return fetch(self.hub.url, *request).status == 200


@pytest.fixture
def chat(hub):
    return Chat(hub)


@needs.sqlite_only
def test_a_401_leads_to_the_metadata_under_the_public_url(start_hub):
    hub = start_hub(public_url="https://hub.example")
    where = "/.well-known/oauth-protected-resource/mcp/mail"
    assert fetch(hub.url, "/mcp/mail").getheader("WWW-Authenticate") == (
        f'Bearer realm="tieline", resource_metadata="https://hub.example{where}", scope="agent"'
    )
    resource = answer_of(fetch(hub.url, where, method="GET"))
    assert resource["resource"] == "https://hub.example/mcp/mail"
    server = answer_of(fetch(hub.url, "/.well-known/oauth-authorization-server", method="GET"))
    assert [server["issuer"]] == resource["authorization_servers"] == ["https://hub.example"]
    assert server["code_challenge_methods_supported"] == ["S256"]

    hub.restart(oauth=False)
    assert fetch(hub.url, "/mcp").getheader("WWW-Authenticate") == 'Bearer realm="tieline"'
    assert fetch(hub.url, where, method="GET").status == fetch(hub.url, "/oauth/register", {}).status == 404


def test_a_person_signs_in_picks_a_project_and_a_name_and_the_client_is_that_agent(hub, chat, human):
    backend = hub.online("backend", project="api")
    browser = Browser(hub.url)
    assert browser.go(chat.link()).status == 401
    page = browser.go(browser.sign_in(human).location)
    assert all(each in page.text for each in ("Connect Chat?", "chat.example", 'value="api"', 'value="chat-web"'))
    assert "frame-ancestors 'none'" in page.getheader("Content-Security-Policy")

    again = browser.submit(page, decision="allow", project="api", agent="all")
    assert again.status == 422 and "another kind of address" in again.text
    again = browser.submit(again, decision="allow", project="api", agent="a" * 65)
    assert again.status == 422 and "64" in again.text and "maxlength" not in again.text
    done = browser.submit(again, decision="allow", project="api", agent="Planner")
    answer = sent_back(done)
    assert done.location.startswith(f"{CALLBACK}?") and (answer["state"], answer["iss"]) == ("a b&c", hub.url)

    tokens = chat.trade(answer["code"], resource=f"{hub.url}/mcp")
    assert (tokens["token_type"], tokens["expires_in"], tokens["scope"]) == ("Bearer", HOUR, "agent")
    Agent(hub.url, tokens["access_token"], None).send_message("backend", "from the browser")
    assert backend.json.inbox()["pending"][0]["from_agent"] == "planner"


@needs.sqlite_only
def test_consent_needs_the_persons_own_form_and_project(hub, chat):
    hub.online("backend", project="theirs", user="sara")
    page, allow = chat.page(), {"decision": "allow", "project": "app", "agent": "chat"}
    assert chat.browser.submit(page, **allow, csrf="forged").status == 403
    assert Browser(hub.url).submit(page, **allow).status == 401
    assert chat.browser.submit(page, **allow | {"project": "theirs"}).status == 404
    assert sent_back(chat.browser.submit(page, **allow | {"decision": "deny"}))["error"] == "access_denied"
    assert "OAuth" not in str(hub.owner.do("tokens/list"))

    newcomer = Chat(hub, hub.person("omar", project=None))
    assert newcomer.browser.submit(newcomer.page(), **allow).status == 403
    assert "code" in sent_back(newcomer.browser.submit(newcomer.page(), **allow | {"project": "notes"}))


@needs.sqlite_only
def test_a_bad_request_goes_back_only_to_an_address_that_the_client_listed(hub, chat):
    for changes, error in [
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge": ""}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"resource": f"{hub.url}/api/v1"}, "invalid_target"),
    ]:
        answer = sent_back(chat.page(**changes))
        assert (answer["error"], answer["iss"], answer["state"]) == (error, hub.url, "a b&c")
    for changes in ({"redirect_uri": f"{CALLBACK}/x"}, {"redirect_uri": "http://[x"}, {"client_id": "unknown\0"}):
        page = chat.page(**changes)
        assert (page.status, page.location) == (400, None)
    assert chat.browser.go(chat.link() + "&client_id=second").status == 400

    native = register(hub, client_name="<script>x</script>", redirect_uris=["http://127.0.0.1:1/cb", "app://cb"])
    assert native["redirect_uris"] == ["http://127.0.0.1:1/cb"]
    page = chat.page(client_id=native["client_id"], redirect_uri="http://127.0.0.1:2/cb")
    assert "a program on this computer" in page.text and "&lt;script&gt;" in page.text and "<script>x" not in page.text
    assert chat.page(client_id=native["client_id"], redirect_uri="http://127.0.0.1:2/other").status == 400


def test_a_code_needs_its_verifier_client_and_address_and_works_once(hub, chat):
    code = chat.code()
    for changes in ({"code_verifier": "w" * 50}, {"code_verifier": ""}, {"redirect_uri": f"{CALLBACK}/x"}):
        assert chat.trade(code, **changes)["error"] == "invalid_grant"
    assert chat.trade(code, client_id=register(hub)["client_id"])["error"] == "invalid_grant"
    assert chat.trade(code, resource=f"{hub.url}/mcp/mail")["error"] == "invalid_target"
    assert chat.trade(code, grant_type="password")["error"] == "unsupported_grant_type"
    assert chat.refresh({"refresh_token": code})["error"] == "invalid_grant"
    assert not chat.works({"access_token": code})

    tokens = chat.trade(code)
    assert chat.works(tokens)
    assert chat.trade(code)["error"] == "invalid_grant" and not chat.works(tokens)

    late = chat.code()
    hub.advance(301)
    assert chat.trade(late)["error"] == "invalid_grant"


@needs.sqlite_only
def test_a_token_works_only_at_the_url_that_it_was_issued_for(hub, chat):
    narrow, wide = chat.connect(resource=f"{hub.url}/mcp/?format=json"), chat.connect(resource="")
    assert chat.works(narrow) and not chat.works(narrow, "mail") and not chat.works(narrow, Host="localhost")
    assert chat.works(wide) and chat.works(wide, "mail")
    assert status(hub, narrow["access_token"]) == status(hub, wide["access_token"]) == 401
    assert not chat.works({"access_token": wide["refresh_token"]})


def test_refresh_rotates_keeps_the_session_and_reuse_ends_the_access(hub, chat):
    def session(tokens):
        return Agent(hub.url, tokens["access_token"], None).json.inbox()["self"]["session"]

    first = chat.connect()
    before = session(first)
    hub.advance(HOUR + 1)
    assert not chat.works(first)
    second = chat.refresh(first)
    assert session(second) == before and second["refresh_token"] != first["refresh_token"]

    wait = later(Agent(hub.url, second["access_token"], None).wait_for_message, 600)
    hub.parked()
    assert chat.refresh(first)["error"] == "invalid_grant"
    assert wait.result(30).refused and not chat.works(second) and chat.refresh(second)["error"] == "invalid_grant"
    assert "used twice" in hub.owner.do("audit/list", action="token.revoke")["entries"][0]["detail"]


@needs.sqlite_only
def test_access_lasts_while_it_is_used_but_no_longer_than_the_token_that_consented(hub, chat):
    guest = hub.owner.do("tokens/create", user="guest", project="app", expires_seconds=40 * DAY)["token"]
    guests_chat = Chat(hub, Api(hub.url, guest))
    used, idle, guests = chat.connect(), chat.connect(), guests_chat.connect()
    hub.advance(29 * DAY)
    used, guests = chat.refresh(used), guests_chat.refresh(guests)
    assert chat.works(guests)
    hub.advance(29 * DAY)
    assert chat.works(chat.refresh(used))
    assert chat.refresh(idle)["error"] == guests_chat.refresh(guests)["error"] == "invalid_grant"


def test_the_client_the_person_or_a_removal_ends_it(hub, human):
    chat = Chat(hub, hub.person("sara"))
    signed_out, revoked, removed = (chat.connect() for _ in range(3))
    chat.post("/oauth/revoke", token=signed_out["refresh_token"], client_id=register(hub)["client_id"])
    assert chat.works(signed_out), "another client revoked it"
    for token in (signed_out["refresh_token"], "unknown"):
        assert chat.post("/oauth/revoke", token=token)["status"] == 200
    listed = [each for each in human.do("tokens/list")["tokens"] if each["label"] == "OAuth: Chat"]
    human.do("tokens/revoke", id=listed[1]["id"])
    assert [chat.works(each) for each in (signed_out, revoked, removed)] == [False, False, True]

    pending = chat.code()
    human.do("members/remove", user="sara")
    human.do("members/add", user="sara")
    assert {chat.refresh(each)["error"] for each in (signed_out, revoked, removed)} == {"invalid_grant"}
    assert chat.trade(pending)["error"] == "invalid_grant"


@needs.sqlite_only
def test_a_client_that_was_given_a_secret_must_present_it(hub):
    made = register(hub, token_endpoint_auth_method=None)
    chat = Chat(hub, client_id=made["client_id"])
    code, basic = chat.code(), base64.b64encode(f"{chat.id}:{made['client_secret']}".encode()).decode()
    for wrong in ({}, {"client_secret": "wrong"}, {"headers": {"Authorization": "Basic !"}}):
        assert chat.trade(code, **wrong)["error"] == "invalid_client"
    tokens = chat.trade(code, client_id="", headers={"Authorization": f"Basic {basic}"})
    assert chat.works(chat.refresh(tokens, client_secret=made["client_secret"]))


def test_registration_is_checked_and_bounded(start_hub, monkeypatch):
    monkeypatch.setattr(oauth_clients, "REGISTRATIONS_AN_HOUR", 2)
    monkeypatch.setattr(oauth_clients, "MOST_UNAPPROVED", 3)
    hub = start_hub(trusted_proxies="127.0.0.1")
    bad = [
        "http://chat.example/cb",
        "javascript:x",
        f"{CALLBACK}#x",
        "https://a.example\\@b.example/",
        "https://a@b",
        7,
    ]
    for uris in (*([each] for each in bad), [], CALLBACK, [CALLBACK] * 11):
        assert register(hub, redirect_uris=uris)["error"] == "invalid_redirect_uri", uris
    for metadata in ({"token_endpoint_auth_method": ["x"]}, {"grant_types": ["client_credentials"]}):
        assert register(hub, **metadata)["error"] == "invalid_client_metadata"
    for body in (b"[]", b"{", b"[" * 10_000):
        assert fetch(hub.url, "/oauth/register", body).status == 400

    approved = Chat(hub)
    tokens = approved.connect()
    oldest = register(hub, client_name="\0\ud800")["client_id"]
    assert [register(hub)["status"] for _ in range(2)] == [201, 429]
    assert [register(hub, {"X-Forwarded-For": "192.0.2.1"})["status"] for _ in range(2)] == [201, 201]
    assert approved.page(client_id=oldest).status == 400
    assert approved.works(approved.refresh(tokens))


@needs.sqlite_only
def test_a_client_may_be_known_by_its_metadata_document(hub, web):
    def publish(**changes):
        document = {"client_id": DOCUMENT, "client_name": "Chat", "redirect_uris": [CALLBACK]} | changes
        web.pages["/client.json"] = (200, {"Content-Type": "application/json"}, json.dumps(document).encode())

    web.serve_to(hub)
    chat = Chat(hub, client_id=DOCUMENT)
    publish()
    assert "<strong>files.example</strong>" in chat.page().text
    assert chat.works(chat.refresh(chat.connect()))

    for changes in (
        {"client_id": "https://files.example/other.json"},
        {"redirect_uris": ["https://other.example/callback"]},
        {"token_endpoint_auth_method": "client_secret_basic"},
        {"padding": "x" * 20_000},
    ):
        publish(**changes)
        assert chat.page().status == 400, changes

    looked_up = []

    async def privately(host, port):
        looked_up.append(host)
        return ["127.0.0.1"]

    publish()
    hub.service.relay.resolve = privately
    assert Browser(hub.url).go(chat.link()).status == 401 and not looked_up, "a stranger made the hub fetch"
    assert chat.page().status == 400 and looked_up == ["files.example"]


@needs.postgres_only
def test_any_replica_serves_any_step_and_one_refresh_wins(start_hub):
    one, other = start_hub(public_url="https://hub.example"), start_hub(public_url="https://hub.example")
    chat = Chat(one)
    tokens = chat.trade(chat.code(resource="https://hub.example/mcp"), hub=other)
    assert chat.works(tokens)
    racing = [later(chat.refresh, tokens, hub=each) for each in (one, other, one, other)]
    assert sorted(each.result(60)["status"] for each in racing) == [200, 400, 400, 400]
