"""Where the bytes of files are kept: a folder, or S3. A key is 32 hex digits, so no user's text is ever in one."""

import errno
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import IO

from tieline.contract.refusals import Refused
from tieline.store.database import disk_full

CHUNK = 2 * 1024 * 1024
KEY = re.compile("[0-9a-f]{32}")


class Missing(Exception):
    """The store lacks a blob, or has only a part of it."""


class Blobs(ABC):
    """Every method blocks, and threads may share it. A failure of the store is a `Refused`."""

    @abstractmethod
    def put(self, key: str, file: IO[bytes]) -> None:
        """Store all of a seekable file. On return it is durable; until then it is not there."""

    @abstractmethod
    def read(self, key: str, start: int, count: int) -> bytes:
        """Exactly `count` bytes, or `Missing`."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove a blob, and whatever an unfinished `put` left of it. It need not exist."""

    @abstractmethod
    def keys(self) -> Iterator[str]: ...

    def chunks(self, key: str, size: int) -> Iterator[bytes]:
        """A blob, piece by piece. Nothing is held open between pieces, so a slow reader costs nothing."""
        for start in range(0, size, CHUNK):
            yield self.read(key, start, min(CHUNK, size - start))


def checked(key: str) -> str:
    """A key may come from a backup, which is anyone's file."""
    if not KEY.fullmatch(key):
        raise Refused("bad_argument", f"{key[:80]!a} is not the key of a file. Use an undamaged backup.")
    return key


def store_failed(cause: str) -> Refused:
    return Refused(
        "unavailable", f"The hub cannot use its file store ({cause}). Try again soon; if it lasts, tell its operator."
    )


def disk_failed(error: OSError) -> Refused:
    if error.errno in (errno.ENOSPC, errno.EFBIG, getattr(errno, "EDQUOT", errno.ENOSPC)):
        return disk_full()
    return store_failed(error.strerror or type(error).__name__)
