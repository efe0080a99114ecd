"""Where the hub listens, and under which names."""

from pydantic import Field

from tieline.contract.wire import DEFAULT_HOST, DEFAULT_PORT
from tieline.service.settings import Group, Names


class Network(Group):
    host: str = Field(DEFAULT_HOST, description="The address to listen on")
    port: int = Field(DEFAULT_PORT, ge=0, le=65_535, description="The port; 0 takes any free one")
    public_url: str | None = Field(None, description="The URL under which others reach the hub")
    allowed_hosts: Names = Field([], description="More names to accept in the Host header")
    allowed_origins: Names = Field([], description="More origins whose pages may call the hub")
    trusted_proxies: Names = Field([], description="Addresses whose X-Forwarded-For and X-Forwarded-Proto are believed")
    tls_cert: str | None = Field(None, description="A PEM certificate chain, to serve https directly")
    tls_key: str | None = Field(None, description="Its private key")
