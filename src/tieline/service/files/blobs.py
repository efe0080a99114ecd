"""From settings to the store that holds the bytes of files."""

from pathlib import Path

from tieline.contract.text import install_extra
from tieline.service.settings import Settings
from tieline.service.settings.files import Files
from tieline.service.settings.storage import Storage
from tieline.store.database import CannotOpen
from tieline.store.files import Blobs
from tieline.store.files.folder import Folder


def open_blobs(settings: Settings) -> Blobs:
    """It makes the folder if need be, but does not yet call S3."""
    where = settings[Storage].files or str(settings.home / "files")
    scheme, separator, rest = where.partition("://")
    if not separator or scheme.lower() == "file":
        return Folder(Path(rest if separator else where).expanduser().absolute())
    if scheme.lower() != "s3":
        raise CannotOpen(f"Unknown kind of file store {scheme!r}. Give --files a folder, or s3://BUCKET/PREFIX.")
    try:
        from tieline.store.files.s3 import S3
    except ImportError as error:
        raise CannotOpen(f"S3 needs the s3 extra: {install_extra('s3')}.") from error
    options = ("endpoint", "region", "access_key_id", "secret_access_key")
    return S3(where, {name: getattr(settings[Files], f"s3_{name}") for name in options})
