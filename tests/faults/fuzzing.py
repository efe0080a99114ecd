"""What the fuzz tests share: a hub with something in it, awkward values, and a filter that keeps it off the network."""

import re

from hypothesis import strategies as st

SETTINGS = {"wait_seconds": 0.01, "send_rate": 0}
"""A wait is not a hang, so the hub's own limit ends each one at once."""

FETCHING = re.compile("relay|url$|uri$", re.IGNORECASE)
"""Arguments that may make the hub fetch something."""


def harmless(value):
    """The value with no argument that fetches, and with nothing in it that is a URL."""
    if isinstance(value, dict):
        kept = {name: each for name, each in value.items() if name == "path_or_url" or not FETCHING.search(name)}
        return {name: harmless(each) for name, each in kept.items()}
    if isinstance(value, list):
        return [harmless(each) for each in value]
    return re.sub(":/+", ":", value) if isinstance(value, str) else value


def furnish(hub):
    """Give a hub agents, mail, a request, a draft, items and a file. Returns what each kind of argument may name."""
    claude, codex = hub.online("claude"), hub.online("codex")
    other = hub.online("claude", session="other")
    hub.online("claude", user="sara"), hub.online("backend", project="api"), hub.online("gemini", "web", "maria")
    mine, theirs, free = (claude.add(title).key for title in ("Store", "Badge", "Docs"))
    claude.claim(mine, "src/**"), codex.claim(theirs)
    sent = claude.send_message("codex", "Please review the store", "review")
    held = claude.send_message("@maria", "Hello from next door")
    codex.inbox()
    asked = codex.ask(claude.session, "Which port?", timeout_seconds=0)
    mail = codex.send_message(claude.session, "The badge is done")
    draft = re.search(r"\bd\d+\b", claude.send_message("codex", "Crossed"))[0]
    question = claude.notify_human("Ship it?", options=["yes", "no"])
    path = claude.api.do("files/store", file_data="aGVsbG8=", filename="hello.txt")["path"]

    keys = [mine, theirs, free, f"{free}@1", "next", "none"]
    threads = [sent.thread, asked.thread, "review"]
    messages = [sent.id, held.id, mail.id, question.id, *threads]
    addresses = ["codex", "sam's claude", "sara's claude", "backend@api", "api", "@maria", "all", other.session, theirs]
    by_kind = {
        "to to_agent from_agent agent lead": addresses,
        "key depends_on": keys,
        "thread thread_id session_id": threads,
        "message_id id after": messages,
        "draft": [draft],
        "path path_or_url": [path],
        "paths": ["src/**", "src/store.py", "[", "**/**/*", "!", "../x"],
        "user": ["sara", "maria", "sam"],
        "project projects": ["app", "api", "web"],
        "file_data": ["aGVsbG8=", "aGVsbG8", "data:text/plain;base64,aGk="],
        "query": ["store", '"', "a AND (", "'x':*"],
    }
    return {name: values for names, values in by_kind.items() for name in names.split()}


ODD_WORDS = [
    *(
        "",
        " ",
        "\n",
        "\0",
        "\ud800",
        "\u202e",
        "İ",
        "ß",
        "²",
        "٣",
        "💥",
        "%",
        "_",
        "\\",
        "'",
        "*",
        ",",
        "@",
        "#",
        "'s ",
    ),
    *("[", '["a", 1, null]', "{}", "null", "true", "-1", "1e999", "nan", "9" * 30, "```"),
    *("m0", "m2147483648", "m" + "9" * 15, "t" + "9" * 15, "d" + "9" * 15, "k" + "9" * 15, "B-0000@999999999"),
]
texts = st.one_of(
    st.sampled_from(ODD_WORDS),
    st.text(max_size=30),
    st.builds(lambda word, times: word * times, st.sampled_from(["a", "💥", "a ", "*/", "'s", "é"]), st.just(9_000)),
)
numbers = st.sampled_from([0, 1, 2, -1, 0.5, 2**31, 2**53, 2**63, 10**30, 1e308, "30"])
anything = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


def fitting(name, schema, known):
    """Mostly what the argument takes, so that calls get past the checks and into the rules."""
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if schema["type"] == "string":
        return st.sampled_from(known.get(name, ["Plain words"])).flatmap(
            lambda word: mostly(st.just(word), texts, st.builds(word.__add__, texts))
        )
    return {"boolean": st.booleans(), "integer": numbers, "array": st.lists(texts, max_size=4)}[schema["type"]]


def mostly(usual, *rare):
    return st.sampled_from([usual] * 3 * len(rare) + list(rare)).flatmap(lambda chosen: chosen)
