"""OAuth: registered clients, and the secrets that stand for a token."""

from sqlalchemy import Table

from tieline.store.schema.base import link, maybe_time, maybe_words, metadata, serial, time, words

oauth_clients = Table(
    "oauth_clients",
    metadata,
    words("id", primary_key=True),
    words("name"),
    words("redirect_uris"),  # a JSON list
    maybe_words("secret_digest"),
    words("address"),  # from which it was registered
    time("created_at"),
    maybe_time("approved_at"),
)

# A consent is one row of `tokens`, whose own secret nobody is given. So its session outlasts every refresh, and
# revoking that row ends the code and all access and refresh tokens here.
oauth_secrets = Table(
    "oauth_secrets",
    metadata,
    serial(),
    words("digest", unique=True),
    words("kind"),  # code, access or refresh
    link("token_id", "tokens", cascade=True, index=True),
    words("client_id"),
    maybe_words("redirect_uri"),  # of a code
    maybe_words("challenge"),  # of a code
    maybe_time("access_until"),  # no refresh goes beyond it
    time("expires_at"),
    maybe_time("used_at"),
)
