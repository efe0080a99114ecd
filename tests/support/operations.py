"""What the tests of running a hub share."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from sqlalchemy import text

from tests.faults.proxies import BROKEN, Middleman
from tests.support.callers import fetch
from tieline.contract.limits import Limits
from tieline.store.opening import open_database
from tieline.store.postgres.signals import CHANNEL

ANNOUNCING_COMMIT = len(CHANNEL).to_bytes(4) + CHANNEL.encode()
"""On the wire, the value that only a commit with a signal sends."""


def sql(database_url, statement, **values):
    """Run SQL behind the hub's back, and return any rows."""
    with open_database(database_url, Limits()).engine().begin() as connection:
        result = connection.execute(text(statement), values)
        return result.all() if result.returns_rows else None


def count(database_url, table):
    return sql(database_url, f"SELECT count(*) FROM {table}")[0][0]


def get(url, path, token=None):
    return fetch(url, path, headers={"Authorization": f"Bearer {token}"} if token else {}, method="GET")


def contents(messages):
    return [message["content"] for message in messages]


class Cable(Middleman):
    """Lies between a hub and PostgreSQL. While `frozen` it accepts connections and bytes, and passes nothing on.

    With `cut_after` set, the next request that holds those bytes reaches the server, and its answer is lost.
    With `freeze_within` set, it freezes before the Sync that ends the next request with those bytes.
    """

    def __init__(self, database_url):
        self._target, self.frozen, self.cut_after = urlsplit(database_url), False, None
        self.freeze_within = None

    @property
    def url(self):
        netloc = f"{self._target.netloc.rpartition('@')[0]}@127.0.0.1:{self.port}"
        return self._target._replace(netloc=netloc, query="sslmode=disable&gssencmode=disable").geturl()

    async def serve(self, reader, writer):
        from_server, to_server = await asyncio.open_connection(self._target.hostname, self._target.port)
        doomed = False

        async def carry(source, target):
            nonlocal doomed
            with suppress(*BROKEN):
                while data := await source.read(65_536):
                    if source is reader and self.freeze_within and self.freeze_within in data:
                        target.write(data[:-5])
                        data, self.frozen, self.freeze_within = data[-5:], True, None
                    while self.frozen:
                        await asyncio.sleep(0.02)
                    if source is reader and self.cut_after and self.cut_after in data:
                        doomed, self.cut_after = True, None
                    elif source is from_server and doomed:
                        break
                    target.write(data)
            target.close()

        await asyncio.gather(carry(reader, to_server), carry(from_server, writer))
