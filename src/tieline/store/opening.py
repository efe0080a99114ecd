"""From a URL to the database that it names."""

import re

from tieline.contract.limits import Limits
from tieline.contract.text import install_extra
from tieline.store.clock import Clock
from tieline.store.database import TIMEOUT_SECONDS, CannotOpen, Database


def open_database(
    url: str,
    limits: Limits,
    clock: Clock | None = None,
    *,
    listen_url: str | None = None,
    timeout: int = TIMEOUT_SECONDS,
) -> Database:
    """The database at `sqlite:///FILE`, at a bare file path, or at `postgresql://…`."""
    clock = clock or Clock()
    scheme, separator, rest = url.partition("://")
    if not separator and re.match(r"(sqlite|postgres|postgresql):|(host|dbname|user|password|port|service) ?=", url):
        raise CannotOpen("The database is not given as a URL. Use sqlite:///FILE or postgresql://USER@HOST/NAME.")
    if not separator or scheme == "sqlite":
        from tieline.store.sqlite import Sqlite

        return Sqlite(rest.removeprefix("/") if separator else url, limits, clock)
    if scheme not in ("postgres", "postgresql", "postgresql+psycopg"):
        raise CannotOpen(f"Unknown kind of database {scheme!r}. Use sqlite:///FILE or postgresql://USER@HOST/NAME.")
    try:
        from tieline.store.postgres.database import Postgres
    except ImportError as error:
        raise CannotOpen(f"PostgreSQL needs the postgres extra: {install_extra('postgres')}.") from error
    return Postgres(f"postgresql://{rest}", limits, clock, listen_url, timeout)
