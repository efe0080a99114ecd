"""Uploading and downloading files: streamed, retried, and checked by SHA-256."""

import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, cast

from tieline import disk
from tieline.client.address import quote
from tieline.client.transport import Transport
from tieline.contract import wire
from tieline.contract.codec import decode_result
from tieline.contract.files import CONTENT, CheckRoom, DescribeFile, StoredFile
from tieline.contract.limits import Limits
from tieline.contract.refusals import Refused

Place = str | os.PathLike[str] | IO[bytes]
"""A path, or a file that is open for bytes."""

Progress = Callable[[int, int], object]
"""Told how many bytes have travelled, and of how many. A retry starts again from 0."""

Headers = Mapping[str, str] | None

_CHUNK = 1024 * 1024


def upload(
    transport: Transport,
    source: Place,
    *,
    name: str | None = None,
    mime_type: str | None = None,
    headers: Headers = None,
    progress: Progress | None = None,
) -> StoredFile:
    """Store a file. One that is already open is sent from its start, or from where it stands if it is a pipe."""
    called = os.fspath(source) if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    called = called if isinstance(called, str) and not called.startswith("<") else ""
    with _explained(f"read {called or 'the file'}"), ExitStack() as opened:
        file = opened.enter_context(open(source, "rb")) if isinstance(source, str | os.PathLike) else source
        allowed = Limits().file_bytes
        if not file.seekable():
            pipe, file = file, opened.enter_context(tempfile.TemporaryFile())
            while chunk := pipe.read(_CHUNK):
                file.write(chunk)
                allowed = _allowed(transport, headers, file.tell(), allowed)
        size = file.seek(0, io.SEEK_END)
        _allowed(transport, headers, size, allowed)
        fields = {"filename": name or os.path.basename(called), "mime_type": mime_type, "sha256": digest(file, size)}
        query = "&".join(f"{key}={_encoded(value)}" for key, value in fields.items() if value)
        answer = transport.upload("PUT", f"{CONTENT}?{query}", _watched(file, size, progress), headers)
    return decode_result(StoredFile, answer.unwrap())


def _allowed(transport: Transport, headers: Headers, size: int, assumed: int) -> int:
    """The hub is asked only past the usual limit: before a huge file is hashed, or an endless pipe fills the disk."""
    if size <= assumed:
        return assumed
    return int(transport.result(CheckRoom.route, {"size": size}, headers=headers or {})["file_bytes"])


def download(
    transport: Transport, path: str, target: Place, *, headers: Headers = None, progress: Progress | None = None
) -> StoredFile:
    """Write a stored file to `target`, which is not touched until the file is here whole and has passed its check."""
    file = describe(transport, path, headers)
    with fetched(transport, file, headers, progress) as content:
        save(content, target)
    return file


def describe(transport: Transport, path: str, headers: Headers = None) -> StoredFile:
    file = decode_result(StoredFile, transport.result(DescribeFile.route, {"path": path}, headers=headers or {}))
    # The hub keeps names plain, but this one may become a path on this machine.
    if file.name in ("", ".", "..") or any(each in file.name for each in "/\\:\0"):
        file.name = "file"
    return file


@contextmanager
def fetched(
    transport: Transport, file: StoredFile, headers: Headers = None, progress: Progress | None = None
) -> Iterator[IO[bytes]]:
    """The checked content, in a temporary file that has no name."""
    with _explained("keep a temporary copy of the file"), tempfile.TemporaryFile() as content:
        transport.download(f"{CONTENT}?path={_encoded(file.path)}", _watched(content, file.size, progress), headers)
        if not matches(content, file):
            raise Refused("conflict", f"{file.path} failed its SHA-256 check, so nothing was saved. Download it again.")
        content.seek(0)
        yield content


def check_target(path: str | os.PathLike[str]) -> None:
    """Whoever writes the key's file can approve calls. It is known by name, since a caller chooses TIELINE_HOME."""
    # Windows passes over what follows a colon, and trailing dots and spaces.
    names = {
        os.path.basename(each).partition(":")[0].rstrip(". ") for each in (os.fspath(path), os.path.realpath(path))
    }
    if wire.APPROVALS_KEY in {name.casefold() for name in names}:
        raise Refused("forbidden", f"Only `tieline approvals` writes a file named {wire.APPROVALS_KEY}. Name another.")


def save(content: IO[bytes], target: Place) -> None:
    """A file at a path is replaced at once or not at all, and keeps its mode."""
    if not isinstance(target, str | os.PathLike):
        with _explained("write the file"):
            shutil.copyfileobj(content, target, _CHUNK)
            target.flush()
        return
    check_target(target)
    with _explained(f"write {os.fspath(target)}"):
        if os.path.exists(target) and not os.path.isfile(target):
            with open(target, "wb") as device:
                shutil.copyfileobj(content, device, _CHUNK)
            return
        final = os.path.realpath(target)
        part = os.path.join(os.path.dirname(final), f".tieline-{os.urandom(6).hex()}.part")
        try:
            with open(part, "xb") as copy:
                with suppress(FileNotFoundError):
                    shutil.copymode(final, part)
                shutil.copyfileobj(content, copy, _CHUNK)
                copy.flush()
                os.fsync(copy.fileno())
            disk.replace(part, final)
        finally:
            with suppress(OSError):
                os.unlink(part)


def matches(content: IO[bytes], file: StoredFile) -> bool:
    return content.seek(0, io.SEEK_END) == file.size and digest(content, file.size) == file.sha256


def digest(file: IO[bytes], size: int) -> str:
    """The SHA-256 of the first `size` bytes."""
    found = hashlib.sha256()
    file.seek(0)
    while size and (chunk := file.read(min(size, _CHUNK))):
        found.update(chunk)
        size -= len(chunk)
    return found.hexdigest()


def _encoded(text: str) -> str:
    """A name from the disk may not be UTF-8."""
    return quote(text.encode(errors="replace").decode())


@contextmanager
def _explained(doing: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Refused(
            "not_found" if isinstance(error, FileNotFoundError) else "bad_argument",
            f"Cannot {doing}: {error.strerror or error}. Check the path, its permissions and the free space.",
        ) from error


class _Watched:
    def __init__(self, file: IO[bytes], size: int, progress: Progress) -> None:
        self._file, self._size, self._progress = file, size, progress

    def read(self, count: int) -> bytes:
        data = self._file.read(count)
        self._progress(self._file.tell(), self._size)
        return data

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self._progress(self._file.tell(), self._size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _watched(file: IO[bytes], size: int, progress: Progress | None) -> IO[bytes]:
    return cast(IO[bytes], _Watched(file, size, progress)) if progress else file
