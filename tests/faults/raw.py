"""HTTP written by hand, for what a client library would refuse to send."""

import http.client
import json
import socket
from urllib.parse import urlsplit

DEADLINE = 90


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=DEADLINE)


def head(path, headers, length=None):
    """The start of a POST. Without a `length`, its body is chunked."""
    framing = {"Transfer-Encoding": "chunked"} if length is None else {"Content-Length": length}
    fields = {"Host": "127.0.0.1", "Content-Type": "application/json", **framing, **headers}
    return "".join([f"POST {path} HTTP/1.1\r\n", *(f"{k}: {v}\r\n" for k, v in fields.items()), "\r\n"]).encode()


def request(path, body, headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return head(path, headers, len(data)) + data


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def answer(connection):
    """The status and body of the response, or None if the hub hung up without one."""
    with http.client.HTTPResponse(connection) as response:
        try:
            response.begin()
        except ConnectionError:
            return None
        return response.status, response.read().decode()
