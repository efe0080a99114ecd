import io
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.scripted_hub import ScriptedHub, refusal, response, result, self_signed, unused_port
from tieline import Refused
from tieline.client.address import Address
from tieline.client.cancel import Cancel, Cancelled
from tieline.client.transport import Transport, Unreachable
from tieline.contract import wire

HANG_UP = ()
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def test_calls_share_a_connection_and_each_has_its_own_key():
    with ScriptedHub(lambda seen: result(seen.json)) as hub:
        transport = Transport(hub.url, "secret")
        assert [transport.result("mail/send", {"n": n, "text": "é😀"})["n"] for n in range(3)] == [0, 1, 2]
    assert len({seen.port for seen in hub.seen}) == 1
    assert len({seen.headers[wire.IDEMPOTENCY] for seen in hub.seen}) == 3
    assert hub.seen[0].headers["Authorization"] == "Bearer secret"
    assert hub.seen[0].json["text"] == "é😀"


@pytest.mark.parametrize(
    "fault",
    [
        HANG_UP,
        (result({"id": "m1"})[:-4],),
        refusal("unavailable", "The database is away.", 503),
        response(b"<html>Bad gateway</html>", 502),
        (b"SSH-2.0-OpenSSH\r\n",),
        (CHUNKED + b'9\r\n{"res',),
        (CHUNKED + b"-5\r\n",),
        (b"HTTP/1.1 200 OK\r\nContent-Ty",),
    ],
    ids=[
        "no answer",
        "half an answer",
        "503",
        "a proxy's 502",
        "not HTTP",
        "half a chunk",
        "a bad chunk size",
        "half a head",
    ],
)
def test_a_fault_is_retried_under_the_same_key(fault):
    with ScriptedHub([fault, fault, result({"id": "m1"})]) as hub:
        assert Transport(hub.url, "t").result("mail/send") == {"id": "m1"}
    assert len({seen.headers[wire.IDEMPOTENCY] for seen in hub.seen}) == 1
    assert wire.WAITED not in hub.seen[0].headers
    assert 0 < float(hub.seen[1].headers[wire.WAITED]) < float(hub.seen[2].headers[wire.WAITED])


def test_a_calls_head_and_body_leave_in_one_write(monkeypatch):
    writes, sendall = [], socket.socket.sendall
    monkeypatch.setattr(socket.socket, "sendall", lambda self, data: writes.append(data) or sendall(self, data))
    with ScriptedHub([result()]) as hub:
        Transport(hub.url, "t").call("x", {"n": 1})
    assert writes[0].startswith(b"POST /api/v1/x ") and writes[0].endswith(b'\r\n\r\n{"n":1}')


def test_a_refusal_is_not_retried_and_keeps_its_news():
    body = {"error": {"code": "unseen_mail", "message": "Read first."}, "news": {"messages": []}, "offer": "o1"}
    with ScriptedHub([response(body, 409)]) as hub:
        answer = Transport(hub.url, "t").call("mail/send")
    assert (answer.offer, answer.news) == ("o1", {"messages": []})
    with pytest.raises(Refused, match="Read first") as raised:
        answer.unwrap()
    assert raised.value.code == "unseen_mail"


def test_giving_up_says_why_and_whether_the_call_may_have_happened():
    with pytest.raises(Unreachable, match="Connection refused") as nobody:
        Transport(f"http://127.0.0.1:{unused_port()}", "t", patience=0).result("mail/send")
    assert not nobody.value.sent
    with ScriptedHub(lambda seen: HANG_UP) as hub, pytest.raises(Unreachable, match="may have been carried out"):
        Transport(hub.url, "t", patience=0.1).result("mail/send")
    away = refusal("unavailable", "Nothing was stored. Try again soon.", 503)
    with ScriptedHub(lambda seen: away) as hub, pytest.raises(Unreachable) as refused:
        Transport(hub.url, "t", patience=0.1).result("mail/send")
    assert refused.value.message == (
        f"The hub at {hub.url} refused the last try: Nothing was stored. Try again soon. "
        "An earlier try may have been carried out; look before repeating it."
    )


def test_a_connection_that_the_hub_closed_costs_no_patience():
    with ScriptedHub(lambda seen: (result({"n": 1}),)) as hub:
        transport = Transport(hub.url, "t", patience=0)
        assert [transport.result("x") for _ in range(5)] == [{"n": 1}] * 5


def test_a_silent_hub_is_given_up_on():
    release = threading.Event()
    with ScriptedHub(lambda seen: release.wait() and HANG_UP) as hub, pytest.raises(Unreachable, match="timed out"):
        Transport(hub.url, "t", patience=0, timeout=0.1).result("x")
    release.set()


def test_a_redirect_is_reported_and_not_followed():
    moved = response(b"", 308, "Location: https://hub.example.com/\r\n")
    with ScriptedHub([moved]) as hub, pytest.raises(Refused, match="308 to 'https://hub.example.com/'"):
        Transport(hub.url, "t").result("x")


def test_answers_may_be_chunked_or_end_with_the_connection():
    chunked = (
        b'HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n5;x=y\r\n{"res\r\n7\r\nult":1}\r\n0\r\nA: b\r\n\r\n'
    )
    with ScriptedHub([b"HTTP/1.1 103 Early\r\n\r\n" + chunked, (b'HTTP/1.0 200 OK\r\n\r\n{"result":2}',)]) as hub:
        transport = Transport(hub.url + "/behind/proxy/", "t")
        assert [transport.result("x"), transport.result("x")] == [1, 2]
    assert hub.seen[0].port == hub.seen[1].port
    assert hub.seen[0].path == "/behind/proxy/api/v1/x"


def test_a_handed_over_offer_is_confirmed_on_its_sessions_next_call_only():
    one, other = {wire.SESSION: "one"}, {wire.SESSION: "other"}
    with ScriptedHub(lambda seen: result()) as hub:
        transport = Transport(hub.url, "t")
        transport.handed_over("o1", one)
        for headers in (other, one, one):
            transport.call("x", headers=headers)
    assert [seen.headers[wire.CONFIRM] for seen in hub.seen] == ["-", "o1", "-"]


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
def test_a_waiting_call_can_be_cancelled(tmp_path, secure):
    release, cancel = threading.Event(), Cancel()
    tls = self_signed(tmp_path) if secure else None
    with ScriptedHub(lambda seen: release.wait() and HANG_UP, tls=tls) as hub, ThreadPoolExecutor() as pool:
        transport = Transport(hub.url, "t", ca_file=str(tmp_path / "ca.pem"))
        call = pool.submit(transport.call, "mail/wait", {"timeout_seconds": 600}, cancel=cancel)
        hub.next("mail/wait")
        cancel.request()
        assert isinstance(call.exception(60), Cancelled)
    release.set()
    assert len(hub.seen) == 1


def test_no_value_can_add_a_header():
    with ScriptedHub([result()]) as hub:
        Transport(hub.url, "t").call("x", headers={wire.SESSION: "é\r\nX-Evil: 1"})
    assert "X-Evil" not in hub.seen[0].headers
    with pytest.raises(Refused, match="stray characters"):
        Transport(hub.url, "to\nken")


def test_files_arrive_whole_after_a_broken_first_try():
    data = bytes(range(256)) * 2_000
    with ScriptedHub([HANG_UP, result({"path": "p"}), (response(data + b"longer")[:-3],), response(data)]) as hub:
        transport, saved = Transport(hub.url, "t"), io.BytesIO()
        assert transport.upload("PUT", "/files", io.BytesIO(data)).result == {"path": "p"}
        transport.download("/files/p", saved)
    assert hub.seen[1].body == saved.getvalue() == data


def test_a_private_authority_is_trusted_only_when_named(tmp_path):
    tls = self_signed(tmp_path)
    with ScriptedHub(lambda seen: result({"ok": True}), tls=tls) as hub:
        with pytest.raises(Refused, match="not trusted.*TIELINE_CA_FILE"):
            Transport(hub.url, "t").result("x")
        with pytest.raises(Refused, match="Cannot read certificates"):
            Transport(hub.url, "t", ca_file=str(tmp_path / "key.pem")).result("x")
        assert hub.seen == []
        assert Transport(hub.url, "t", ca_file=str(tmp_path / "ca.pem")).result("x") == {"ok": True}


def test_plain_http_beyond_loopback_is_warned_of_before_anything_is_sent(capsys):
    for url in ("http://127.0.0.1:1", "http://localhost", "http://[::1]:8435", "https://hub.example.com"):
        Transport(url, "t")
    assert capsys.readouterr().err == ""
    Transport("http://127.0.0.1.example.com", "t")
    assert "unencrypted to http://127.0.0.1.example.com" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (" HTTPS://Hub.Example.com:443/ ", "https://hub.example.com"),
        ("http://hub:8435/mcp", "http://hub:8435"),
        ("http://hub:8435/under/mcp/crosstalk/", "http://hub:8435/under"),
        ("http://[::1]:80/a b/", "http://[::1]/a%20b"),
    ],
)
def test_a_url_has_one_spelling(written, meant):
    assert Address(written).url == meant


@pytest.mark.parametrize(
    "url",
    [
        "hub:8435",
        "ftp://hub",
        "http://",
        "http://hub:0",
        "http://hub:x",
        "http://a b",
        "http://me:pw@hub",
        "http://me:pw#@hub",
        "http://me:pw@[hub",
        "http://hub/?token=pw",
        "http://h\nub",
        "http://[::1]x",
        "http://hub:65536",
        "http://hub/#",
    ],
)
def test_a_bad_url_is_refused_without_showing_a_password(url):
    with pytest.raises(Refused, match="URL") as raised:
        Address(url)
    assert "pw" not in raised.value.message
