"""The declared schema, a module for each subject."""

from sqlalchemy import MetaData

from tieline.store.schema import accounts, approvals, board, clock, console, files, mail, notify, oauth, runs, teams
from tieline.store.schema.base import metadata

__all__ = [
    "accounts",
    "approvals",
    "board",
    "clock",
    "console",
    "declared",
    "files",
    "mail",
    "notify",
    "oauth",
    "runs",
    "teams",
]


def declared() -> MetaData:
    """Every table."""
    return metadata
