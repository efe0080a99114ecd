"""Faulty middlemen on loopback: one before the hubs, and one before PostgreSQL."""

import asyncio
import itertools
import random
import re
import threading
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit

BROKEN = (OSError, asyncio.IncompleteReadError)
BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"


class Middleman:
    """Listens on `port` while it is entered, and runs `serve` for each connection."""

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._listen(ready)), daemon=True)
        self._thread.start()
        assert ready.wait(60)
        return self

    def __exit__(self, *exception):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(60)

    async def _listen(self, ready):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        ready.set()
        await self._closing.wait()
        server.close()

    async def _accept(self, reader, writer):
        with suppress(*BROKEN, asyncio.CancelledError):
            await self.serve(reader, writer)
        writer.close()


class RoundRobin(Middleman):
    """Passes each request to the next hub that is up, and breaks off a share of the replies at a random byte.

    The hub has then written its whole reply, so it cannot know that the caller never got it.
    """

    def __init__(self, hubs, cut_share, seed):
        self.hubs, self.cut_share, self._random = hubs, cut_share, random.Random(seed)
        self._turns = itertools.count()
        self.cuts, self.served = 0, Counter()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    async def serve(self, reader, writer):
        """It reads on while a request is open, so that the hub learns when a caller has hung up."""
        requests = asyncio.Queue()
        answering = asyncio.create_task(self._answer(requests, writer))
        try:
            while True:
                requests.put_nowait(await _http_message(reader))
        finally:
            answering.cancel()

    async def _answer(self, requests, writer):
        kept = {}
        try:
            while True:
                reply = await self._forward(await requests.get(), kept)
                if reply is not BAD_GATEWAY and self._random.random() < self.cut_share:
                    self.cuts += 1
                    writer.write(reply[: self._random.randrange(len(reply))])
                    return
                writer.write(reply)
        finally:
            writer.close()
            for _, upstream in kept.values():
                upstream.close()

    async def _forward(self, request, kept):
        up = [(number, url) for number, hub in enumerate(self.hubs) if (url := hub.url)]
        if not up:
            return BAD_GATEWAY
        number, url = up[next(self._turns) % len(up)]
        try:
            if url not in kept:
                kept[url] = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
            kept[url][1].write(request)
            reply = await _http_message(kept[url][0])
        except BROKEN:
            if url in kept:
                kept.pop(url)[1].close()
            return BAD_GATEWAY
        self.served[number] += 1
        return reply


async def _http_message(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    return head + await reader.readexactly(int(re.search(rb"(?i)\r\ncontent-length: *(\d+)", head)[1]))


class NotifyDropper(Middleman):
    """Passes on everything between a client and PostgreSQL but the server's notifications."""

    def __init__(self, database_url):
        self._target, self.dropped = urlsplit(database_url), 0

    @property
    def url(self):
        netloc = f"{self._target.username}@127.0.0.1:{self.port}"
        return self._target._replace(netloc=netloc, query="sslmode=disable&gssencmode=disable").geturl()

    async def serve(self, reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target.port)

        async def upward():
            with suppress(*BROKEN):
                while data := await reader.read(65_536):
                    to_server.write(data)
            to_server.close()

        copying = asyncio.create_task(upward())
        try:
            while True:
                head = await from_server.readexactly(5)  # A letter for the kind, and a length that counts itself.
                body = await from_server.readexactly(int.from_bytes(head[1:]) - 4)
                if head.startswith(b"A"):
                    self.dropped += 1
                else:
                    writer.write(head + body)
        finally:
            copying.cancel()
            to_server.close()
