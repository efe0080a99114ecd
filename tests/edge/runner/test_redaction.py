"""Secrets leave a run's output wherever the pieces are cut."""

import pytest

from tieline.edge.adapters.transcript import call_line, result_lines
from tieline.edge.runner.redaction import Redactor, Stream

TOKEN, KEY, FRONT = "tl_" + "aB3-_" * 8 + "xyz", "the.models/own+key=1", "a-fronts-own-secret"
REDACTOR = Redactor({"OPENAI_API_KEY": KEY, "KEYBOARD": "a-long-layout-name", "DB_PASSWORD": "x"}, [f"Basic {FRONT}"])


def streamed(*pieces):
    stream = Stream(REDACTOR)
    return "".join(stream.add(stream.decoded(each)) for each in pieces) + stream.rest()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_at_every_cut(encoding):
    data = f"é=\x1b[31m{TOKEN}\x1b[0m, x a-long-layout-name\n'{KEY}' Basic {FRONT}".encode(encoding)
    wanted = "é=[token], x a-long-layout-name\n'[token]' Basic [token]"
    assert {streamed(data[:cut], data[cut:]) for cut in range(2, len(data))} == {wanted}


def test_inside_a_word_too_long_to_hold_back():
    stream = Stream(REDACTOR)
    early = stream.add("." * 100_000 + TOKEN[:20])
    assert len(early) > 90_000
    assert (early + stream.add(TOKEN[20:] + "\n")).lstrip(".") == "[token]\n"


def test_a_shortened_call_or_result_holds_no_part_of_one():
    for before in range(700):
        text = "x " * (before // 2) + "y" * (before % 2) + TOKEN
        assert "tl_" not in REDACTOR.cleaned(call_line("Bash", {"command": text}) + result_lines(text))
