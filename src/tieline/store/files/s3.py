"""Blobs as objects in an S3 bucket."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import IO, Any

from obstore.exceptions import BaseError, NotFoundError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from tieline.contract.refusals import Refused
from tieline.store.database import CannotOpen
from tieline.store.files import KEY, Blobs, Missing, checked, store_failed

log = logging.getLogger(__name__)

_ABSENT = (FileNotFoundError, NotFoundError)


class S3(Blobs):
    """`options` are obstore's. What they leave out comes from the `AWS_*` variables, or the machine's role."""

    def __init__(self, url: str, options: Mapping[str, str | None]) -> None:
        found = re.fullmatch(r"s3://([\w.-]+)(?:/([^?#]*))?", url, re.IGNORECASE)
        if not found:
            raise CannotOpen("Write the file store as s3://BUCKET or s3://BUCKET/PREFIX; the rest are s3_* settings.")
        config: Any = {name: value for name, value in options.items() if value}
        variables = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
        endpoint = config.get("endpoint") or next(filter(None, map(os.environ.get, variables)), "https://")
        if not endpoint.startswith(("http://", "https://")):
            raise CannotOpen("The S3 endpoint must start with https:// or http://. Correct s3_endpoint.")
        if ("access_key_id" in config) != ("secret_access_key" in config):
            raise CannotOpen("Set both s3_access_key_id and s3_secret_access_key, or neither.")
        try:
            self._store = S3Store(
                found[1],
                prefix=(found[2] or "").strip("/") or None,
                config=config,
                client_options={"allow_http": endpoint.startswith("http:"), "connect_timeout": "5s", "timeout": "120s"},
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )
        except (BaseError, ValueError) as error:
            raise CannotOpen(f"Cannot use {url}: {_summary(error)}. Check it and the s3_* settings.") from None

    def put(self, key: str, file: IO[bytes]) -> None:
        file.seek(0)
        data = file.read()
        with _explained():
            # In one request: the parts of an unfinished multipart upload would stay in the bucket, unlisted.
            self._store.put(checked(key), data, use_multipart=False)

    def read(self, key: str, start: int, count: int) -> bytes:
        with _explained():
            try:
                data = bytes(self._store.get_range(checked(key), start=start, length=count)) if count else b""
            except _ABSENT:
                raise Missing(key) from None
            except BaseError as error:
                if "InvalidRange" not in str(error) and "StartTooLarge" not in str(error):
                    raise
                data = b""
        if len(data) < count:
            raise Missing(key)
        return data

    def delete(self, key: str) -> None:
        with _explained(), suppress(*_ABSENT):
            self._store.delete(checked(key))

    def keys(self) -> Iterator[str]:
        with _explained():
            for page in self._store.list():
                yield from (each["path"] for each in page if KEY.fullmatch(each["path"]))


@contextmanager
def _explained() -> Iterator[None]:
    """The caller learns the kind of failure, and only the hub's log names the bucket and the endpoint."""
    try:
        yield
    except (BaseError, OSError) as error:
        log.warning("S3: %s", _summary(error))
        if "507 Insufficient Storage" in str(error):
            raise Refused("disk_full", "The hub's S3 store is full. Free some space there, then try again.") from None
        # A listing fails with the general error, whatever its status.
        if isinstance(error, PermissionDeniedError | UnauthenticatedError) or "403 Forbidden" in str(error):
            raise store_failed("S3 refused its credentials") from None
        raise store_failed("the S3 bucket does not exist" if isinstance(error, _ABSENT) else "S3 failed") from None


def _summary(error: Exception) -> str:
    return str(error).partition("\n")[0][:400]
