"""Browsers that are signed in to the console."""

from sqlalchemy import Table

from tieline.store.schema.base import flag, link, metadata, serial, time, words

# A row starts as a one-time link. Using the link replaces its digest with that of the browser's cookie.
sign_ins = Table(
    "sign_ins",
    metadata,
    serial(),
    words("digest", unique=True),
    link("token_id", "tokens", cascade=True, index=True),
    flag("redeemed"),
    time("created_at"),
    time("expires_at"),
)
