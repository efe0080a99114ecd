"""Recognising text that looks like a credential. It catches slips; it does not stop someone who hides one."""

import functools
import re

_KINDS = {
    "a private key": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY",
    "a Tieline token": r"\btl[a-z]?_[\w-]{40}",
    "an AWS access key": r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{30})",
    "a GitLab token": r"\bglpat-[\w-]{20}",
    "a Slack token": r"\bxox[abeprs]-[\w-]{10}|hooks\.slack\.com/services/T\w{5}",
    "a Google API key": r"\bAIza[\w-]{35}",
    "an API key": r"\b(?:sk-(?=[\w-]{0,40}\d)[\w-]{20}|[sr]k_(?:live|test)_\w{16})",
    "a registry's token": r"\b(?:npm_[A-Za-z0-9]{36}|hf_[A-Za-z]{34}|pypi-AgE[\w-]{20})",
    # It stops where another could start, so that no text is read more than once.
    "a signed web token": r"\beyJ(?:(?!-eyJ)[\w-]){8,2000}+\.eyJ[\w-]{8,8000}\.[\w-]{16}",
    "a bearer token": r"(?i:\bbearer )(?=[\w.~+/-]{0,40}\d)[\w.~+/-]{24}",
    "a password in a URL": r"://[^\s/:@]{1,100}:(?![$<{*]|(?i:pass(?:word)?|secret|x+)@)[^\s/:@]{4,200}@",
    "a password or key": (
        r"(?i:(?:password|passwd|secret|secret_?(?:access_?)?key|api[_-]?key|access[_-]?token))"
        r"[\"']? {0,3}[:=] {0,3}[\"']?(?=[\w+/!@#%^&*=-]{0,40}\d)[\w+/!@#%^&*=-]{12,200}(?![\w(.\[])"
    ),
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _KINDS.items()}

_PRIVATE_KEY = re.compile(r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z)")
_REST = r"[\w.~+/=-]*"
_LINES_OF_A_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-*(?:(?:\s|\\n)++(?:[A-Za-z0-9+/]{16,}+=*|[A-Za-z0-9+/]++=+))*"
)
_WHOLE = [re.compile(f"(?:{each})" + ("" if each.endswith("@") else _REST)) for each in _KINDS.values()]


def removed(text: str, *, sparingly: bool = False) -> str:
    """The text with `[token]` in place of each thing that `find` would report.

    `sparingly` is for a record of what somebody did, who must not be able to hide it behind a key's first line.
    """
    for pattern in (_LINES_OF_A_KEY if sparingly else _PRIVATE_KEY, *_WHOLE):
        text = pattern.sub(lambda found: "://[token]@" if found[0].startswith("://") else "[token]", text)
    return text


@functools.lru_cache(1)  # A send asks once for each recipient.
def find(text: str) -> tuple[str, int] | None:
    """What kind of credential the text seems to hold, and on which line."""
    for kind, pattern in _PATTERNS.items():
        if found := pattern.search(text):
            return kind, text.count("\n", 0, found.start()) + 1
    return None
