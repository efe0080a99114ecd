"""Host and Origin checks, which keep a web page from reaching the hub through DNS rebinding."""

import ipaddress
from urllib.parse import urlsplit

from tieline.contract.refusals import Refused
from tieline.contract.text import quoted
from tieline.server.exchange import Exchange
from tieline.service.settings.network import Network


class Guard:
    def __init__(self, network: Network) -> None:
        public = urlsplit(network.public_url or "")
        self._hosts = {"localhost", network.host.lower(), public.hostname, *map(_host_of, network.allowed_hosts)}
        self._origins = {
            f"{public.scheme}://{public.netloc}".lower(),
            *(each.lower() for each in network.allowed_origins),
        }

    def check(self, exchange: Exchange) -> None:
        host = exchange.headers.get("host", "").lower()
        name = _host_of(host)
        if name not in self._hosts and not _is_address(name):
            raise Refused(
                "forbidden",
                f"This hub does not answer to {quoted(host)}. Set TIELINE_PUBLIC_URL or TIELINE_ALLOWED_HOSTS on it.",
            )
        origin = exchange.headers.get("origin", "").lower()
        if origin and origin.partition("://")[2] != host and origin not in self._origins:
            raise Refused(
                "forbidden", f"Pages from {quoted(origin)} may not call this hub. Set TIELINE_ALLOWED_ORIGINS."
            )


def _host_of(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0].lower()


def _is_address(name: str) -> bool:
    """Rebinding needs a name, so a bare address is always safe."""
    try:
        return name == "127.0.0.1" or ipaddress.ip_address(name) is not None
    except ValueError:
        return False
