"""Turning on the answering of permission prompts, and answering one, as a person does."""

import functools
import json
import os
import re
import subprocess
from urllib.parse import urlencode

from tests.support.callers import fetch
from tests.support.forms import FORM
from tieline.contract import signing

PASSPHRASE = "walnut ferry óboe thistle marsh"


@functools.cache
def key():
    return signing.make_key(PASSPHRASE, bytes(signing.SALT_BYTES))


def at_terminal(argv, typed, **options):
    """Run a command on a terminal of its own, and type a line at each question. Gives its exit code and screen."""
    ours, theirs = os.openpty()
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process, screen, lines = subprocess.Popen(argv, **ends, start_new_session=True, **options), b"", iter(typed)
    os.close(theirs)
    try:
        while piece := os.read(ours, 4096):
            screen += piece
            if re.search(rb"(assphrase|more): $", screen):
                os.write(ours, next(lines).encode() + b"\n")
    except OSError:
        pass  # The command has closed its terminal.
    finally:
        os.close(ours)
    return process.wait(), screen.decode()


def answer(browser, entry, decision, passphrase=PASSPHRASE, **changed):
    """Send the form of a queue's entry, and return what the page would say."""
    fields = {"id": entry["id"], "digest": entry["prompt"]["digest"], "decision": decision, "passphrase": passphrase}
    csrf = re.search(r'data-csrf="(\w+)"', browser.go("/for-you").text)[1]
    body = urlencode({"csrf": csrf, **fields, **changed}).encode()
    headers = browser.headers | FORM | {"Accept": "application/json"}
    return json.loads(fetch(browser.url, "/console/do/approvals/answer", body, headers).body)
