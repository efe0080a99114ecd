"""What a hub does about strangers: names, origins, wrong secrets, large bodies and plain HTTP."""

import pytest

from tests.support import needs
from tests.support.callers import Api, fetch
from tests.support.teams import certificate, status
from tieline.client.transport import Transport
from tieline.contract.refusals import Refused
from tieline.server.http.guard import Guard
from tieline.service.settings import BadSetting, Settings
from tieline.service.settings.network import Network


@needs.sqlite_only
def test_only_the_hubs_own_names_and_pages_are_served(start_hub):
    hub = start_hub(
        public_url="https://hub.example", allowed_hosts="Box.lan:8435", allowed_origins="https://ui.example"
    )
    expected = {
        ("Host", "hub.example"): 200,
        ("Host", "BOX.lan:1"): 200,
        ("Host", "host.docker.internal:8435"): 200,
        ("Host", "[::1]:8435"): 200,
        ("Host", "rebound.example"): 403,
        ("Host", "hub.example.rebound.example"): 403,
        ("Host", 'localhost:1", scope="x'): 403,
        ("Host", "localhost:1@rebound.example"): 403,
        ("Host", ""): 403,
        ("Origin", hub.url): 200,
        ("Origin", "https://hub.example"): 200,
        ("Origin", "https://ui.example"): 200,
        ("Origin", "http://hub.example"): 403,
        ("Origin", "http://127.0.0.1:1"): 403,
        ("Origin", "null"): 403,
    }
    assert {header: status(hub, hub.owner.token, dict([header])) for header in expected} == expected
    for path in ("/mcp", "/oauth/token", "/sign-in"):
        assert fetch(hub.url, path, headers={"Host": "rebound.example"}).status == 403


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("public_url", each) for each in ("hub.example", "ftp://hub", "https://hub/mcp", "https://a:b@hub")),
        *(("public_url", each) for each in ("https://hub:99999", "https://hub?x", "https://", "http://[1.2]")),
        ("allowed_hosts", "*"),
        ("allowed_hosts", "https://hub.example"),
        ("trusted_proxies", "proxy.example"),
        ("tls_key", "key.pem"),
    ],
)
def test_a_setting_that_would_not_work_is_refused_by_name(tmp_path, name, value):
    with pytest.raises(BadSetting, match=f"TIELINE_{name.upper()} is not valid"):
        Settings(tmp_path, {}, {f"TIELINE_{name.upper()}": value})


@pytest.mark.parametrize(
    ("settings", "warns"),
    [
        ({}, False),
        ({"host": "::1", "public_url": "http://localhost:1"}, False),
        ({"host": "0.0.0.0"}, True),
        ({"public_url": "http://hub.example"}, True),
        ({"host": "0.0.0.0", "public_url": "https://hub.example"}, False),
        ({"host": "0.0.0.0", "tls_cert": "cert.pem"}, False),
    ],
)
def test_the_hub_warns_of_plain_http_beyond_loopback(caplog, settings, warns):
    Guard(Network(**settings))
    assert ("unencrypted" in caplog.text) == warns


def test_wrong_secrets_are_limited_and_valid_ones_are_not(start_hub, database_kind):
    hub = start_hub(failed_sign_ins=3)
    replica = start_hub(failed_sign_ins=3) if database_kind == "postgres" else hub
    revoked = hub.owner.do("tokens/create")["token"]
    hub.owner.do("tokens/revoke", id=revoked)
    invitation = hub.owner.do("invitations/create", user="sara")["code"]

    assert [status(hub, "stale") for _ in range(5)] == [401] * 5, "one stale token is not guessing"
    assert status(replica, "guess 2") == Api(hub.url, "guess 3").post("invitations/accept")["status"] == 401
    limited = fetch(replica.url, "/mcp", headers={"Authorization": "Bearer guess-4"})
    assert limited.status == 429 and 0 < int(limited.getheader("Retry-After")) <= 600
    assert status(hub, "guess 5", {"X-Forwarded-For": "192.0.2.1"}) == 429, "no proxy is trusted"
    assert fetch(hub.url, "/sign-in?code=guess-6", method="GET").status == 429

    assert status(hub, hub.owner.token) == Api(hub.url, invitation).post("invitations/accept")["status"] == 200
    assert status(hub, revoked) == fetch(hub.url, "/mcp").status == 401, "a client needs the 401 to sign in again"
    (entry,) = hub.owner.do("audit/list", action="sign_in")["entries"]
    assert entry["detail"] == "3 wrong secrets from 127.0.0.1"
    hub.advance(601)
    assert status(hub, "guess 7") == 401


@needs.sqlite_only
def test_behind_a_trusted_proxy_each_client_has_its_own_count_and_the_scheme_is_believed(start_hub):
    hub = start_hub(failed_sign_ins=1, trusted_proxies="127.0.0.1")
    sources = ["192.0.2.1", "192.0.2.2", "198.51.100.7, 192.0.2.1", "2001:db8::1", "2001:db8::2", "2001:db8:1::1"]
    answers = [status(hub, f"guess {number}", {"X-Forwarded-For": each}) for number, each in enumerate(sources)]
    assert answers == [401, 401, 429, 401, 429, 401]
    challenge = fetch(hub.url, "/mcp", headers={"X-Forwarded-Proto": "https"}).getheader("WWW-Authenticate")
    assert 'resource_metadata="https://127.0.0.1' in challenge


@needs.sqlite_only
def test_routes_that_need_no_token_refuse_a_large_body_unread(hub):
    for path in ("/oauth/register", "/oauth/token", "/oauth/revoke", "/sign-in", "/api/v1/invitations/accept"):
        assert fetch(hub.url, path, b"", {"Content-Length": "100000"}).status == 413, path


@needs.sqlite_only
def test_the_hub_serves_https_itself(start_hub, tmp_path):
    cert, key = certificate(tmp_path, "127.0.0.1")
    hub = start_hub(tls_cert=str(cert), tls_key=str(key))
    assert hub.url.startswith("https://")
    trusting = Transport(hub.url, hub.owner.token, ca_file=str(cert))
    assert trusting.result("invitations/create")["link"].startswith(hub.url)
    trusting.close()
    with pytest.raises(Refused, match="certificate"):
        Transport(hub.url, hub.owner.token, patience=0).result("accounts/me")


@needs.sqlite_only
@pytest.mark.parametrize(
    ("key", "said"),
    [
        (None, r"tls_key \(not set\) its PEM key"),
        ("gone.pem", "gone.pem is not a file that this user can read. Check tls_key"),
        ("other.pem", "other.pem holds the key of another certificate"),
    ],
)
def test_a_certificate_that_cannot_be_served_is_refused_with_the_file_and_the_fix(start_hub, tmp_path, key, said):
    certificate(tmp_path, "127.0.0.1")[1].rename(tmp_path / "other.pem")
    cert, _ = certificate(tmp_path, "127.0.0.1")
    with pytest.raises(BadSetting, match=said):
        start_hub(tls_cert=str(cert), **({"tls_key": str(tmp_path / key)} if key else {}))
