"""Quotas, faults and pruning: what is kept, and that nothing else is."""

import errno
import http.client
import io
import os
import socket
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest

from tests.support import needs
from tests.support.callers import Api, later
from tests.support.files import begin_put, blobs, get, noise, offer, path_in, put, reads, store, url_in, visit
from tests.support.waiting import until
from tieline import Client
from tieline.client import files as client_files
from tieline.contract import wire
from tieline.contract.limits import DAY, HOUR, MIB
from tieline.contract.refusals import Refused
from tieline.core.files import removal
from tieline.server.routes import files as routes
from tieline.service.files.blobs import open_blobs
from tieline.service.settings import Settings
from tieline.store.database import CannotOpen
from tieline.store.files import Missing, folder


def used(hub):
    return hub.owner.do("files/list")["used_bytes"]


def stall_writes(hub):
    """Hold each upload just after its blob is written. Gives the keys so far, and the event that lets them go on."""
    its, written, go_on = hub.service.files.blobs, [], threading.Event()
    write = its.put

    def put_and_wait(key, file):
        write(key, file)
        written.append(key)
        go_on.wait(60)

    its.put = put_and_wait
    return written, go_on


def test_the_quota_is_the_users_and_deleting_makes_room(start_hub):
    hub = start_hub(quota_bytes=100)
    claude, backend = hub.online("claude"), hub.online("backend", "api")
    first = store(claude, bytes(60))
    assert "to 101 bytes and the quota is 100 bytes" in offer(backend, bytes(41))
    store(backend, bytes(40))
    store(hub.online("gemini", "app", "sara"), bytes(100))
    assert "quota" in claude.attachment(upload=True)
    hub.owner.do("files/delete", path=first)
    assert len(blobs(hub)) == 2
    store(claude, bytes(60))


def test_uploads_at_once_cannot_pass_the_quota(start_hub, database_kind, tmp_path):
    settings = {"quota_bytes": 3_000, "files": str(tmp_path / "shared")}
    first = start_hub(**settings)
    tokens = [first.token("claude", f"project{number}") for number in range(8)]
    second = start_hub(**settings) if database_kind == "postgres" else first
    uploads = [begin_put(Api(hub.url, token), 1_000) for hub, token in zip([first, second] * 4, tokens, strict=True)]
    until(lambda: first.service.files.turns and second.service.files.turns)
    for connection in uploads:
        connection.sendall(bytes(1_000))
    statuses = []
    for connection in uploads:
        with connection:
            statuses.append(int(connection.recv(100).split()[1]))
    assert sorted(statuses) == [200] * 3 + [429] * 5
    assert len(list((tmp_path / "shared").glob("*/*"))) == 3


def test_a_retry_stores_one_file_even_if_it_overtakes_or_the_quota_is_full(start_hub):
    hub = start_hub(quota_bytes=10)
    api, key = hub.online("claude").api, {wire.IDEMPOTENCY: "once"}
    written, go_on = stall_writes(hub)
    attempts = [later(put, api, b"12345", key) for _ in range(2)]
    until(lambda: len(written) == 2)
    go_on.set()
    result = attempts[0].result()["result"]
    assert attempts[1].result()["result"] == result and len(blobs(hub)) == 1
    assert put(api, b"other", key)["status"] == 409
    assert put(api, b"67890")["status"] == 200
    assert put(api, b"12345", key)["result"] == result


def test_an_interrupted_upload_leaves_nothing_and_its_url_still_works(hub, claude):
    ticket, before = claude.attachment(upload=True, filename="a.bin"), set(hub.home.rglob("*"))
    turns = hub.service.files.turns
    with begin_put(claude.api, 5 * MIB, noise(3 * MIB), urlsplit(url_in(ticket)).path):
        until(lambda: turns)
        assert set(hub.home.rglob("*")) == before
    assert claude.attachment(path_in(ticket)).refused and used(hub) == 0
    assert visit(url_in(ticket), "PUT", b"whole").status == 200
    assert [each.read_bytes() for each in blobs(hub)] == [b"whole"]


@needs.sqlite_only
def test_a_body_that_stalls_or_never_ends_is_cut_off(start_hub, monkeypatch):
    hub = start_hub(file_bytes=1_000)
    api = hub.online("claude").api
    for length, start, status in [(10**12, b"", b"413"), (None, b"3e9\r\n" + bytes(1_001), b"413"), (9, b"x", b"408")]:
        monkeypatch.setattr(routes, "STALL_SECONDS", 0.05 if status == b"408" else 30)
        with begin_put(api, length, start) as connection, connection.makefile("rb") as answer:
            assert answer.read().split()[1] == status
    assert blobs(hub) == []


def test_an_upload_whose_token_is_revoked_midway_leaves_nothing(hub, claude):
    written, go_on = stall_writes(hub)
    upload = later(put, claude.api, b"late")
    until(lambda: written)
    token = next(each for each in hub.owner.do("tokens/list")["tokens"] if each["agent"] == "claude")
    hub.owner.do("tokens/revoke", id=token["id"])
    go_on.set()
    assert upload.result()["status"] == 401
    assert blobs(hub) == [] and used(hub) == 0


DIES_WHILE_WRITING = """
import os, signal, sys
from tieline.__main__ import main
from tieline.store.files import folder
rename = os.replace
os.replace = lambda old, new: os.kill(os.getpid(), signal.SIGKILL) if str(old).endswith(".part") else rename(old, new)
sys.argv[1:] = ["serve", "--port", "0", "--database", sys.argv[1]]
main()
"""


@needs.posix
def test_a_hub_killed_while_it_writes_leaves_nothing(hub, claude, database_kind, tmp_path):
    kept = store(claude, b"kept")
    hub.stop()
    environment = {"HOME": str(tmp_path), "TIELINE_HOME": str(hub.home)}
    command = [sys.executable, "-c", DIES_WHILE_WRITING, hub.database_url]
    with subprocess.Popen(command, env=environment, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as doomed:
        try:
            with pytest.raises(ConnectionError):
                put(Api(url_in(doomed.stdout.readline()), claude.token), noise(3 * MIB))
        finally:
            doomed.kill()
    assert len(blobs(hub)) == 2

    hub.start()
    if database_kind == "postgres":
        hub.advance()
        assert len(blobs(hub)) == 2, "another replica may still be writing it"
    hub.advance(0 if database_kind == "sqlite" else 601)
    assert [each.read_bytes() for each in blobs(hub)] == [b"kept"]
    assert used(hub) == 4 and reads(claude, kept)


def test_a_full_disk_is_a_clear_refusal_and_the_hub_recovers(hub, claude, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for place in ("tieline.store.files.folder._sync", "tempfile.TemporaryFile"):
        with monkeypatch.context() as patch:
            patch.setattr(place, full)
            assert "disk is full, so nothing was stored" in offer(claude, noise(MIB))
            assert put(claude.api, noise(MIB))["status"] == 507
        assert blobs(hub) == [] and used(hub) == 0
    assert get(claude.api, store(claude, noise(MIB))).body == noise(MIB)


def test_a_blob_is_synced_before_it_has_its_name_and_its_name_after(tmp_path, monkeypatch):
    its, key, synced = folder.Folder(tmp_path), "ab" * 16, []
    final = tmp_path / "ab" / key
    monkeypatch.setattr(
        folder, "_sync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, final.exists()))
    )
    its.put(key, io.BytesIO(b"x"))
    assert synced == [(final.stat().st_ino, False), (final.parent.stat().st_ino, True), (tmp_path.stat().st_ino, True)]


@needs.sqlite_only
def test_a_damaged_file_is_never_handed_over(hub, claude, tmp_path):
    small = store(claude, b"fine")
    blobs(hub)[0].write_bytes(b"fire")
    assert "damaged" in claude.attachment(small) and get(claude.api, small).status == 409
    blobs(hub)[0].unlink()
    assert "missing or damaged" in claude.attachment(small)

    large = store(claude, noise(3 * MIB))
    blobs(hub)[0].write_bytes(b"\1" + noise(3 * MIB)[1:])
    with pytest.raises(http.client.IncompleteRead):
        get(claude.api, large)
    with Client(hub.url, claude.token) as client, pytest.raises(Refused, match="damaged"):
        client_files.download(client.transport, large, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    blobs(hub)[0].write_bytes(noise(3 * MIB))
    assert get(claude.api, large).body == noise(3 * MIB)


def test_old_files_are_pruned_unless_unseen_or_open_mail_names_them(hub, claude, codex, monkeypatch):
    monkeypatch.setattr(removal, "BATCH", 2)
    gemini = hub.agent("gemini")
    unseen, still_open, asked, closed, *unsent = (store(claude) for _ in range(8))
    claude.send_message("gemini", unseen, fyi=True)
    claude.notify_human("Is this right?", asked, options=["yes", "no"])
    waiting, done = claude.send_message("codex", still_open), claude.send_message("codex", closed)
    codex.inbox()
    codex.reply(done.id, resolve=True)
    hub.advance(90 * DAY - HOUR)
    young = store(claude)
    assert len(blobs(hub)) == 9

    hub.advance(2 * HOUR)
    assert {each["path"] for each in hub.owner.do("files/list")["files"]} == {unseen, still_open, asked, young}
    assert len(blobs(hub)) == 4 and used(hub) == 20 and not reads(claude, unsent[0])
    gemini.inbox()
    codex.reply(waiting.id, resolve=True)
    hub.advance(HOUR)
    assert reads(gemini, unseen), "whoever has just seen a path can still fetch the file"
    hub.advance(DAY)
    assert {each["path"] for each in hub.owner.do("files/list")["files"]} == {asked, young}


def test_a_blob_that_cannot_be_removed_holds_up_no_other(hub, claude):
    store(claude)
    (stuck,) = blobs(hub)
    stuck.unlink()
    stuck.mkdir()
    store(claude)
    hub.advance(91 * DAY)
    hub.advance(60)
    assert blobs(hub) == [] and used(hub) == 0
    stuck.rmdir()
    stuck.touch()
    hub.advance(60)
    assert blobs(hub) == []


@needs.sqlite_only
def test_zero_days_keeps_files_and_zero_quota_is_no_limit(start_hub):
    hub = start_hub(file_days=0, quota_bytes=0)
    claude = hub.online("claude")
    path = store(claude)
    hub.advance(1_000 * DAY)
    assert reads(claude, path)


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_both_stores_behave_alike(kind, tmp_path, request):
    its = open_blobs(Settings(tmp_path, request.getfixturevalue("s3").settings if kind == "s3" else {}))
    key, empty, data = "a" * 32, "b" * 32, noise(3 * MIB)
    its.put(key, io.BytesIO(data))
    its.put(empty, io.BytesIO())
    assert sorted(its.keys()) == [key, empty]
    assert b"".join(its.chunks(key, len(data))) == data and its.read(key, 5, 3) == data[5:8]
    for beyond in ((key, len(data) - 1, 2), (key, len(data) + 5, 1), ("c" * 32, 0, 1)):
        with pytest.raises(Missing):
            its.read(*beyond)
    its.delete(key)
    its.delete(key)
    assert list(its.keys()) == [empty]
    with pytest.raises(Refused):
        its.put("../outside", io.BytesIO(b"x"))


@needs.sqlite_only
def test_s3_that_refuses_or_is_away_gives_a_refusal_and_files_are_pruned_from_it(start_hub, s3):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        hub = start_hub(**s3.settings | {"s3_endpoint": f"http://127.0.0.1:{unused.getsockname()[1]}"})
        claude = hub.online("claude")
        assert "cannot use its file store" in offer(claude)
    hub.restart(**s3.settings | {"s3_secret_access_key": "wrong"})
    assert "refused its credentials" in offer(claude) and used(hub) == 0
    with pytest.raises(Refused, match="refused its credentials"):
        list(hub.service.files.blobs.keys())  # A restore begins with this.
    hub.restart(**s3.settings)
    assert reads(claude, store(claude)) and len(s3.keys()) == 1
    hub.advance(91 * DAY)
    assert s3.keys() == []


def test_a_store_that_cannot_be_opened_names_the_fix(tmp_path):
    (tmp_path / "taken").touch()
    account = {"s3_endpoint": "http://127.0.0.1:1", "s3_access_key_id": "a", "s3_secret_access_key": "b"}
    for settings, advice in [
        ({"files": "gs://bucket"}, "s3://BUCKET/PREFIX"),
        ({"files": "s3://"}, "s3://BUCKET"),
        ({"files": "s3://bucket", "s3_endpoint": "127.0.0.1:1"}, "https://"),
        ({"files": "s3://bucket", "s3_secret_access_key": None}, "both"),
        ({"files": str(tmp_path / "taken")}, "another folder"),
    ]:
        with pytest.raises(CannotOpen, match=advice):
            open_blobs(Settings(tmp_path, account | settings))
